//! What the attributes share: the user's item, the checks on a signature, and the hidden struct.

use std::collections::BTreeMap;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::{
    Attribute, Error, GenericArgument, GenericParam, Generics, Ident, Item, ItemFn, PathArguments,
    PathSegment, Result, Safety, Signature, Type, TypeParamBound, WherePredicate,
};

use crate::screen::{OPERATORS, lists};
use crate::tokens::{allow_all_lints, private, wgweave, without_markers};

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
    // Most kernels are launched and never called, and indices and loops are their ordinary style.
    quote! {
        #[allow(
            dead_code, clippy::needless_range_loop, clippy::explicit_counter_loop,
            clippy::manual_memcpy, clippy::manual_swap, clippy::manual_find, clippy::manual_map,
            clippy::manual_unwrap_or_default, clippy::too_many_arguments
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

/// Those that mark the inputs of a render pipeline, each with the tracer's name for its rate.
pub const INPUTS: [(&str, &str); 3] = [
    ("per_vertex", "PerVertex"),
    ("per_instance", "PerInstance"),
    ("interpolated", "Interpolated"),
];

pub fn reject_inputs(attributes: &[Attribute]) -> Result<()> {
    match attributes.iter().find(|it| INPUTS.iter().any(|(name, _)| it.path().is_ident(name))) {
        Some(marker) => reject(
            marker,
            "only a `#[vertex]` function has `#[per_vertex]` and `#[per_instance]` parameters, and only a `#[fragment]` function an `#[interpolated]` one",
        ),
        None => Ok(()),
    }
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
    Ok(())
}

pub fn reject_lifetimes(generics: &Generics, message: &str) -> Result<()> {
    match generics.lifetimes().next() {
        Some(lifetime) => reject(lifetime, message),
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
    let lifetimes = generics.lifetimes().map(|param| &param.lifetime);
    quote!(#(#written,)* #(#types: 'static,)* #(#lifetimes: 'static,)*)
}

/// Those of a type parameter, wherever they are written.
pub fn bounds_of<'g>(
    generics: &'g Generics,
    name: &'g Ident,
) -> impl Iterator<Item = &'g TypeParamBound> {
    let inline =
        generics.type_params().filter(move |it| it.ident == *name).flat_map(|it| &it.bounds);
    let predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let later = predicates.filter_map(move |predicate| match predicate {
        WherePredicate::Type(it) if matches!(&it.bounded_ty, Type::Path(ty) if ty.path.is_ident(name)) => Some(&it.bounds),
        _ => None,
    });
    inline.chain(later.flatten())
}

fn traits_of<'g>(generics: &'g Generics, name: &'g Ident) -> impl Iterator<Item = &'g PathSegment> {
    bounds_of(generics, name).filter_map(|bound| match bound {
        TypeParamBound::Trait(it) => it.path.segments.last(),
        _ => None,
    })
}

/// A type parameter is bound to be one of a kernel's numbers.
pub fn is_numeric(generics: &Generics, name: &Ident) -> bool {
    traits_of(generics, name)
        .any(|it| lists("Numeric Signed Float Integer Scalar", &it.ident.to_string()))
}

/// The `T` of `Name<T>`.
pub fn type_argument(segment: &PathSegment) -> Option<&Type> {
    let PathArguments::AngleBracketed(generics) = &segment.arguments else { return None };
    if let GenericArgument::Type(argument) = generics.args.first()? { Some(argument) } else { None }
}

/// As `static_bounds`, and that kernels have each operator that a type's bounds give it.
pub fn twin_bounds(generics: &Generics) -> TokenStream {
    let (mut bounds, private, wgweave) = (static_bounds(generics), private(), wgweave());
    for name in
        generics.type_params().map(|it| &it.ident).filter(|name| !is_numeric(generics, name))
    {
        let mut operators = BTreeMap::new();
        for bound in traits_of(generics, name) {
            let other =
                type_argument(bound).map_or(name.to_token_stream(), ToTokens::to_token_stream);
            let (left, right, of_traits) = match &bound.ident.to_string()[..] {
                "Into" => (other, name.to_token_stream(), vec!["From".to_owned()]),
                "Ord" | "PartialOrd" => (
                    name.to_token_stream(),
                    other,
                    vec!["PartialOrd".to_owned(), "PartialEq".to_owned()],
                ),
                "Eq" => (name.to_token_stream(), other, vec!["PartialEq".to_owned()]),
                it if lists(OPERATORS, it) => (name.to_token_stream(), other, vec![it.to_owned()]),
                _ => continue,
            };
            for op in of_traits.iter().map(|it| format_ident!("{it}")) {
                let bound = quote!(#left: #private::Operator<#private::op::#op, #right>,);
                operators.insert(bound.to_string(), bound);
            }
        }
        // A literal that is passed for it then has a type.
        bounds.extend((!operators.is_empty()).then(|| quote!(#name: #wgweave::lang::KernelType,)));
        bounds.extend(operators.into_values());
    }
    bounds
}

/// The struct that shares the function's name, visibility and generics. Being braced, it takes
/// the name only among types.
pub fn twin_struct(function: &ItemFn, attributes: TokenStream) -> TokenStream {
    let (visibility, ident) = (&function.vis, &function.sig.ident);
    let generics = function.sig.generics.params.iter().filter_map(|param| match param {
        GenericParam::Type(param) => Some(param.ident.to_token_stream()),
        GenericParam::Const(param) => Some(param.to_token_stream()),
        GenericParam::Lifetime(_) => None,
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
