//! What `#[function]` generates for an `impl` of one of Rust's own traits, which can hold no twins.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{ItemImpl, Result};

use super::{describe_in, functions};
use crate::body::Role;
use crate::callee::Body;
use crate::item::{reject, twin_bounds, type_argument};
use crate::screen::{OPERATORS, lists};
use crate::tokens::{allow_all_lints, local, name_of, private, replace_output};

pub fn expand(block: &ItemImpl) -> Result<TokenStream> {
    let Some((path, last)) =
        block.trait_.as_ref().and_then(|(it, _)| Some((it, it.segments.last()?)))
    else {
        return Ok(quote!());
    };
    match &last.ident.to_string()[..] {
        // The host evaluates a default.
        "Default" | "Eq" | "Copy" => return Ok(quote!()),
        "Into" => return reject(path, "implement `From` instead, which gives `into` too"),
        "Ord" => {
            return reject(
                path,
                "kernels compare with `PartialOrd`; put `#[function]` on that `impl` instead",
            );
        }
        name if lists(OPERATORS, name) => {}
        _ => {
            return reject(path, "kernels cannot use this trait; write a method in a plain `impl`");
        }
    }
    let (private, allow, wanted, owner) =
        (private(), allow_all_lints(), local("__name"), quote!(<Self as #path>));
    let (ty, arguments) = (&block.self_ty, &last.arguments);
    let output = match last.ident == "IndexMut" {
        true => quote!(<Self as ::core::ops::Index #arguments>::Output),
        false => quote!(#owner::Output),
    };
    let mut arms = Vec::new();
    for function in functions(block)? {
        let function = syn::parse2(replace_output(function.to_token_stream(), &output))?;
        let callee = describe_in(block, &function, &owner, Role::TraitMethod, Body::Traced);
        let name = name_of(&function.sig.ident);
        arms.push(quote!(#name => ::core::option::Option::Some(#callee),));
    }
    let (op, (generics, ..), bounds) = (
        format_ident!("{}", last.ident),
        block.generics.split_for_impl(),
        twin_bounds(&block.generics),
    );
    let is_self = |it: &&syn::Type| it.to_token_stream().to_string() == "Self";
    let right = type_argument(last).filter(|it| !is_self(it)).unwrap_or(ty);
    let operator = |right: TokenStream| quote!(#private::Operator<#private::op::#op, #right>);
    let own = operator(right.to_token_stream());
    // Rust applies these through references too.
    let through = match &op.to_string()[..] {
        "PartialEq" | "PartialOrd" => {
            [quote!(&), quote!(&&), quote!(&mut)].map(|it| (it.clone(), it)).to_vec()
        }
        "Index" | "IndexMut" => {
            [quote!(&), quote!(&&), quote!(&mut)].map(|it| (it, quote!())).to_vec()
        }
        _ => Vec::new(),
    };
    let forwarded = through.into_iter().map(|(left, before_right)| {
        let operator = operator(quote!(#before_right #right));
        quote! {
            #allow
            #[diagnostic::do_not_recommend]
            impl #generics #operator for #left #ty where Self: 'static, #bounds {
                fn own() -> #private::OwnOperator { <#ty as #own>::own() }
            }
        }
    });
    Ok(quote! {
        #allow
        #[diagnostic::do_not_recommend]
        impl #generics #own for #ty where Self: 'static, #bounds {
            fn own() -> #private::OwnOperator {
                ::core::option::Option::Some(|#wanted| match #wanted { #(#arms)* _ => ::core::option::Option::None })
            }
        }

        #(#forwarded)*
    })
}
