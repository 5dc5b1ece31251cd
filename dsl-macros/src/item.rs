//! What the attributes share: the user's item, the checks on a signature, and the hidden struct.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{
    Attribute, Error, GenericParam, Generics, Item, ItemFn, Result, Safety, Signature, Type,
};

use crate::tokens::{allow_all_lints, without_markers};

/// Emits the item whatever else goes wrong, so that one mistake gives one error.
pub fn expand(
    original: TokenStream,
    generate: impl FnOnce(&Item) -> Result<TokenStream>,
) -> TokenStream {
    let generated = syn::parse2(original.clone()).and_then(|item| generate(&item));
    let (original, generated) =
        (as_written(original), generated.unwrap_or_else(Error::into_compile_error));
    quote!(#original #generated)
}

/// The user's item, for rustc and the host.
pub fn as_written(item: TokenStream) -> TokenStream {
    let item = without_markers(&item).unwrap_or(item);
    // Most kernels are launched and never called, and these lints ask for iterators and methods
    // that kernels do not have.
    quote! {
        #[allow(
            dead_code, clippy::needless_range_loop, clippy::explicit_counter_loop,
            clippy::manual_memcpy, clippy::manual_swap, clippy::manual_find, clippy::manual_map,
            clippy::manual_unwrap_or_default
        )]
        #item
    }
}

pub fn first_span(tokens: impl ToTokens) -> Span {
    tokens.into_token_stream().into_iter().next().map_or_else(Span::call_site, |first| first.span())
}

pub fn reject<T>(tokens: impl ToTokens, message: &str) -> Result<T> {
    Err(Error::new_spanned(tokens, message))
}

pub fn has_marker(attributes: &[Attribute], name: &str) -> bool {
    attributes.iter().any(|attribute| attribute.path().is_ident(name))
}

pub fn check_signature(signature: &Signature) -> Result<()> {
    if let Some(token) = &signature.asyncness {
        return reject(
            token,
            "kernels cannot be `async`; remove this, and await the launch instead",
        );
    }
    if let Safety::Unsafe(token) = &signature.safety {
        return reject(token, "kernels are safe code; remove `unsafe`");
    }
    check_generics(&signature.generics)
}

pub fn check_generics(generics: &Generics) -> Result<()> {
    match generics.lifetimes().next() {
        Some(lifetime) => reject(lifetime, "kernels need no named lifetimes; remove this one"),
        None => Ok(()),
    }
}

/// Without parentheses, or the invisible ones of `macro_rules`.
pub fn bare_type(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => bare_type(&group.elem),
        Type::Paren(paren) => bare_type(&paren.elem),
        _ => ty,
    }
}

/// The predicates of a `where` clause, and `'static` for each type, which `TypeId` needs.
pub fn static_bounds(generics: &Generics) -> TokenStream {
    let written = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let types = generics.type_params().map(|param| &param.ident);
    quote!(#(#written,)* #(#types: 'static,)*)
}

/// The struct that shares the function's name, visibility and generics. Being braced, it takes
/// the name only among types.
pub fn twin_struct(function: &ItemFn, attributes: TokenStream) -> TokenStream {
    let (visibility, ident) = (&function.vis, &function.sig.ident);
    let generics = function.sig.generics.params.iter().map(|param| match param {
        GenericParam::Type(param) => param.ident.to_token_stream(),
        other => other.to_token_stream(),
    });
    let types = function.sig.generics.type_params().map(|param| &param.ident);
    let allow = allow_all_lints();
    quote! {
        #attributes
        #allow
        #[allow(missing_debug_implementations, missing_copy_implementations)]
        #visibility struct #ident<#(#generics),*> {
            _generics: ::core::marker::PhantomData<(#(#types,)*)>,
        }
    }
}
