//! Small rewrites of token streams, and the names that generated code uses.

use std::cell::RefCell;
use std::ffi::OsString;

use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{Ident, Member};

/// Our attributes, which rustc does not know.
pub const MARKERS: [&str; 5] = ["unroll", "comptime", "per_vertex", "per_instance", "interpolated"];

/// What `self` is called in a closure, which cannot have one.
pub const SELF: &str = "__self";

fn regroup(group: &Group, stream: TokenStream) -> TokenTree {
    let mut rebuilt = Group::new(group.delimiter(), stream);
    rebuilt.set_span(group.span());
    rebuilt.into()
}

/// The stream without our attributes. `None` if it has none.
pub fn without_markers(stream: &TokenStream) -> Option<TokenStream> {
    let is_marker = |group: &Group| {
        let first = group.stream().into_iter().next();
        group.delimiter() == Delimiter::Bracket
            && matches!(first, Some(TokenTree::Ident(name)) if MARKERS.iter().any(|it| name == it))
    };
    let (mut trees, mut changed) = (Vec::new(), false);
    for tree in stream.clone() {
        match (&tree, trees.last()) {
            (TokenTree::Group(group), Some(TokenTree::Punct(last)))
                if last.as_char() == '#' && is_marker(group) =>
            {
                trees.pop();
                changed = true;
            }
            (TokenTree::Group(group), _) if let Some(inner) = without_markers(&group.stream()) => {
                trees.push(regroup(group, inner));
                changed = true;
            }
            _ => trees.push(tree),
        }
    }
    changed.then(|| trees.into_iter().collect())
}

/// Replaces each `name` that does not start a path, or with `in_paths`, every one.
pub fn replace(
    stream: TokenStream,
    name: &str,
    in_paths: bool,
    with: &dyn Fn(Span) -> TokenStream,
) -> TokenStream {
    let (mut trees, mut replaced) = (stream.into_iter().peekable(), TokenStream::new());
    while let Some(tree) = trees.next() {
        let starts_path = matches!(trees.peek(),
            Some(TokenTree::Punct(next)) if next.as_char() == ':' && next.spacing() == proc_macro2::Spacing::Joint);
        match tree {
            TokenTree::Ident(ident) if ident == name && (in_paths || !starts_path) => {
                replaced.extend(with(ident.span()));
            }
            TokenTree::Group(group) => {
                replaced.extend([regroup(&group, replace(group.stream(), name, in_paths, with))]);
            }
            other => replaced.extend([other]),
        }
    }
    replaced
}

pub fn rename_self(tokens: impl ToTokens) -> TokenStream {
    replace(tokens.into_token_stream(), "self", false, &|span| {
        Ident::new(SELF, span).into_token_stream()
    })
}

/// The user's name, without any `r#`.
pub fn name_of(ident: &Ident) -> String {
    if ident == SELF { "self".to_owned() } else { ident.unraw().to_string() }
}

pub fn member_name(member: &Member) -> String {
    match member {
        Member::Named(ident) => name_of(ident),
        Member::Unnamed(index) => index.index.to_string(),
    }
}

/// Types, constants and variants start with a capital, and functions and locals do not.
pub fn is_capitalised(ident: &Ident) -> bool {
    name_of(ident).starts_with(char::is_uppercase)
}

/// A local of the generated code, which the user's names can neither see nor hide.
pub fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

pub fn tracer() -> Ident {
    local("__tracer")
}

/// The path of the `wgweave` crate, by the name that the user's manifest gives it.
pub fn wgweave() -> TokenStream {
    thread_local! {
        // By the manifest's folder, since an IDE expands many crates in one process.
        static FOUND: RefCell<Option<(Option<OsString>, String)>> = const { RefCell::new(None) };
    }
    let folder = std::env::var_os("CARGO_MANIFEST_DIR");
    FOUND.with_borrow_mut(|found| {
        found.take_if(|(known, _)| *known != folder);
        let (_, name) = found.get_or_insert_with(|| match crate_name("wgweave") {
            Ok(FoundCrate::Name(name)) => (folder, name),
            // wgweave's own crates, and builds without Cargo.
            Ok(FoundCrate::Itself) | Err(_) => (folder, "wgweave".to_owned()),
        });
        let name = Ident::new(name, Span::call_site());
        quote!(::#name)
    })
}

/// The path of what only generated code uses.
pub fn private() -> TokenStream {
    let wgweave = wgweave();
    quote!(#wgweave::__private)
}

/// Lints apply to the code as written, and never to its copies.
pub fn allow_all_lints() -> TokenStream {
    quote! {
        #[allow(
            warnings, unused, nonstandard_style, unreachable_pub, arithmetic_overflow,
            overflowing_literals, unconditional_panic, clippy::all, clippy::pedantic,
            clippy::nursery, clippy::restriction
        )]
    }
}

/// The twin for `value.name(..)`.
pub fn method_twin(name: &Ident) -> Ident {
    format_ident!("__method_{}", name, span = name.span())
}

/// The twin for `Type::name(..)`. Where it is missing, rustc's error shows its name.
pub fn path_twin(name: &Ident) -> Ident {
    // Every type has this one, so rustc would offer it in place of any long name that it misses.
    if name == "from" {
        return Ident::new("__from", name.span());
    }
    format_ident!("{}__needs_the_function_attribute_on_its_impl", name, span = name.span())
}

/// The functions that declare workgroup memory.
pub const DECLARES_MEMORY: &str = "workgroup_memory workgroup_array workgroup_scratch";

/// Whether any identifier of the stream passes the test.
pub fn mentions(stream: TokenStream, test: &dyn Fn(&Ident) -> bool) -> bool {
    stream.into_iter().any(|tree| match tree {
        TokenTree::Ident(ident) => test(&ident),
        TokenTree::Group(group) => mentions(group.stream(), test),
        _ => false,
    })
}

/// Replaces each `Self::Output`.
pub fn replace_output(stream: TokenStream, with: &TokenStream) -> TokenStream {
    let mut trees: Vec<TokenTree> = Vec::new();
    for tree in stream {
        let start = trees.len().saturating_sub(3);
        let follows_self = || trees[start..].iter().map(ToString::to_string).eq(["Self", ":", ":"]);
        match tree {
            TokenTree::Ident(name) if name == "Output" && follows_self() => {
                trees.splice(start.., with.clone());
            }
            TokenTree::Group(group) => {
                trees.push(regroup(&group, replace_output(group.stream(), with)))
            }
            other => trees.push(other),
        }
    }
    trees.into_iter().collect()
}
