//! A function's signature, as its twins need it: `self` as a parameter, and each `impl Trait` named.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::{
    FnArg, GenericArgument, GenericParam, Generics, Ident, PatType, PathArguments, ReceiverKind,
    ReturnType, Signature, TraitBound, Type, TypeImplTrait, TypeParamBound,
};

use crate::item::{bare_type, bounds_of};
use crate::screen::{ITERATORS, lists};
use crate::tokens::{SELF, mentions, private};

/// The parameters, with `self` as an ordinary one.
pub fn parameters(signature: &Signature) -> Vec<PatType> {
    let typed = signature.inputs.iter().map(|input| match input {
        FnArg::Typed(typed) => typed.clone(),
        FnArg::Receiver(receiver) => {
            let (name, mutability) =
                (Ident::new(SELF, receiver.self_token.span), receiver.mutability);
            let own = Ident::new("Self", receiver.self_token.span);
            match &receiver.kind {
                ReceiverKind::Reference(and, _, exclusive) => {
                    syn::parse_quote!(#name: #and #exclusive #own)
                }
                ReceiverKind::Typed(_, ty) => syn::parse_quote!(#mutability #name: #ty),
                _ => syn::parse_quote!(#mutability #name: #own),
            }
        }
    });
    typed.collect()
}

/// The function's result, unless it is `()`.
pub fn result_type(signature: &Signature) -> Option<&Type> {
    let ReturnType::Type(_, ty) = &signature.output else { return None };
    Some(bare_type(ty)).filter(|ty| !matches!(ty, Type::Tuple(unit) if unit.elems.is_empty()))
}

/// Its result, if that is an `impl Trait`.
pub fn opaque_result(signature: &Signature) -> Option<&TypeImplTrait> {
    if let Type::ImplTrait(opaque) = result_type(signature)? { Some(opaque) } else { None }
}

/// The same signature, in which a type parameter stands for each `impl Trait` among the inputs.
pub fn with_named_generics(signature: &Signature) -> Signature {
    fn name(ty: &mut Type, generics: &mut Generics) {
        match ty {
            Type::Reference(it) => name(&mut it.elem, generics),
            Type::Paren(it) => name(&mut it.elem, generics),
            Type::Group(it) => name(&mut it.elem, generics),
            Type::ImplTrait(TypeImplTrait { bounds, .. }) => {
                let parameter = format_ident!("{UNNAMED}{}", generics.params.len());
                generics.params.push(syn::parse_quote!(#parameter: #bounds));
                *ty = syn::parse_quote!(#parameter);
            }
            _ => {}
        }
    }
    let mut named = signature.clone();
    for input in &mut named.inputs {
        if let FnArg::Typed(typed) = input {
            name(&mut typed.ty, &mut named.generics);
        }
    }
    named
}

const UNNAMED: &str = "__Impl";

/// It stands for an `impl Trait`, so the user cannot give it in a turbofish.
pub fn is_unnamed(parameter: &GenericParam) -> bool {
    matches!(parameter, GenericParam::Type(it) if it.ident.to_string().starts_with(UNNAMED))
}

/// The name of a parameter that is no lifetime.
pub fn argument_for(parameter: &GenericParam) -> Option<&Ident> {
    match parameter {
        GenericParam::Type(it) => Some(&it.ident),
        GenericParam::Const(it) => Some(&it.ident),
        GenericParam::Lifetime(_) => None,
    }
}

/// `::<A, B>` for some parameters, or nothing if none of them takes an argument.
pub fn turbofish<'g>(
    parameters: impl IntoIterator<Item = &'g GenericParam>,
) -> Option<TokenStream> {
    let arguments: Vec<_> = parameters.into_iter().filter_map(argument_for).collect();
    (!arguments.is_empty()).then(|| quote!(::<#(#arguments),*>))
}

/// The generics `__F` and `__R`, through which rustc infers a twin's arguments from the type of the
/// function. No lifetime matters to a twin, so all are `'static`.
pub fn inferring_generics(signature: &Signature, outer: Option<&Generics>) -> TokenStream {
    let inputs = parameters(signature).into_iter().map(|input| match bare_type(&input.ty) {
        Type::Reference(syn::TypeReference { mutability, elem, .. }) => {
            quote!(&'static #mutability #elem)
        }
        other => other.to_token_stream(),
    });
    let generics =
        signature.generics.params.iter().chain(outer.into_iter().flat_map(|it| &it.params));
    let is_generic =
        |name: &Ident| name == "Self" || generics.clone().any(|it| argument_for(it) == Some(name));
    let result = result_type(signature).map(ToTokens::to_token_stream).filter(|ty| {
        let has_lifetime = ty.to_string().contains(['&', '\'']);
        mentions(ty.clone(), &is_generic) && !has_lifetime && opaque_result(signature).is_none()
    });
    let private = private();
    let is_result = result.map(|ty| quote!(: #private::Is<#ty>));
    quote!(__F: 'static + ::core::ops::Fn(#(#inputs),*) -> __R, __R #is_result)
}

fn trait_bounds<'b>(
    bounds: impl IntoIterator<Item = &'b TypeParamBound>,
) -> impl Iterator<Item = &'b TraitBound> {
    bounds
        .into_iter()
        .filter_map(|bound| if let TypeParamBound::Trait(it) = bound { Some(it) } else { None })
}

/// What the bounds of a closure or an iterator say of it.
enum Shape<'b> {
    /// Its inputs and its result.
    Closure(Vec<&'b Type>, &'b ReturnType),
    Iterator(Option<&'b Type>),
}

fn shape_of<'b>(bounds: impl IntoIterator<Item = &'b TypeParamBound>) -> Option<Shape<'b>> {
    let shapes = trait_bounds(bounds).filter_map(|bound| {
        let last = bound.path.segments.last()?;
        match &last.arguments {
            PathArguments::Parenthesized(it) => {
                Some(Shape::Closure(it.inputs.iter().map(|it| &it.ty).collect(), &it.output))
            }
            _ if !lists(ITERATORS, &last.ident.to_string()) => None,
            PathArguments::AngleBracketed(it)
                if let Some(GenericArgument::AssocType(item)) = it.args.first() =>
            {
                Some(Shape::Iterator(Some(&item.ty)))
            }
            _ => Some(Shape::Iterator(None)),
        }
    });
    shapes.min_by_key(|shape| matches!(shape, Shape::Iterator(None)))
}

/// A type that can stand for a parameter that is a closure or an iterator. A call as a method does not
/// show which it is given, and the tracer needs no more than its signature.
pub fn stand_in(generics: &Generics, parameter: &GenericParam) -> Option<TokenStream> {
    let GenericParam::Type(parameter) = parameter else { return None };
    Some(match shape_of(bounds_of(generics, &parameter.ident))? {
        Shape::Closure(inputs, output) => quote!(fn(#(#inputs),*) #output),
        Shape::Iterator(item) => quote!(::core::iter::Empty<(#item)>),
    })
}

/// The function that gives the body of a function its type, where the result is an `impl Trait`.
pub fn typing_function(opaque: &TypeImplTrait) -> Option<TokenStream> {
    let private = private();
    Some(match shape_of(&opaque.bounds)? {
        Shape::Iterator(item) => item.map(|item| quote!(#private::iterator_of::<#item>))?,
        Shape::Closure(inputs, output) => {
            let name = Ident::new(&format!("closure_of_{}", inputs.len()), Span::call_site());
            let result = if let ReturnType::Type(_, ty) = output {
                ty.to_token_stream()
            } else {
                quote!(())
            };
            (inputs.len() <= 4).then(|| quote!(#private::#name::<#(#inputs,)* #result>))?
        }
    })
}
