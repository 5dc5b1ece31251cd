//! A parameter of a kernel, a vertex function or a fragment function, as the host passes it.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{GenericArgument, Pat, PatType, PathArguments, Result, Type};

use crate::body::SCALAR_TYPES;
use crate::item::{self, bare_type, has_marker, reject};
use crate::screen::lists;
use crate::tokens::{name_of, private, tracer, wgweave};

/// One parameter, as each generated method uses it.
pub struct Argument {
    ident: syn::Ident,
    /// Declares it to the tracer.
    pub declaration: TokenStream,
    /// Its name and type in `launch`.
    pub signature: TokenStream,
    /// Makes an `Arg` of it. A `#[comptime]` parameter has none.
    pub passed: Option<TokenStream>,
    /// The generic for its tensor's elements, and its bound, if they may differ from the buffer's.
    pub view: Option<(syn::Ident, TokenStream)>,
}

pub fn argument(PatType { attrs, pat, ty, .. }: &PatType) -> Result<Argument> {
    item::reject_inputs(attrs)?;
    let ident = match &**pat {
        Pat::Ident(pat) if pat.by_ref.is_none() && pat.subpat.is_none() => &pat.ident,
        other => {
            return reject(other, "give this parameter a plain name, which a launch binds it by");
        }
    };
    let (name, wgweave, private, tracer, span) =
        (name_of(ident), wgweave(), private(), tracer(), ident.span());
    let (mut signature, mut passed) =
        (quote!(#ident: #ty), Some(quote!(#wgweave::Arg::from(#ident))));
    let mut view = None;
    let declaration = match (bare_type(ty), has_marker(attrs, "comptime")) {
        (Type::Reference(_), true) => {
            return reject(
                ty,
                "a `#[comptime]` parameter is a value; use an array in place of a slice",
            );
        }
        (Type::Reference(reference), _) => match bare_type(&reference.elem) {
            buffer if let Some((element, rank)) = buffer_of(buffer) => {
                let (element, writable) = (bare_type(element), reference.mutability.is_some());
                let atomic = argument_of(element, "Atomic");
                let mutability = (writable || atomic.is_some()).then(|| quote!(mut));
                let stored = match (atomic, element) {
                    (Some(scalar), _) => quote!(#scalar),
                    (_, Type::Path(it))
                        if it
                            .path
                            .get_ident()
                            .is_some_and(|it| lists(SCALAR_TYPES, &it.to_string())) =>
                    {
                        quote!(#element)
                    }
                    _ if rank.is_some() => quote!(#element),
                    _ => {
                        let stored = quote::format_ident!("__Stored_{name}");
                        view = Some((
                            stored.clone(),
                            quote!(#element: #wgweave::lang::ViewOf<#stored>),
                        ));
                        quote!(#stored)
                    }
                };
                signature = quote!(#ident: &#mutability #wgweave::Tensor<#stored>);
                let element = quote_spanned!(element.span()=> #private::element_type::<#element>());
                match rank {
                    Some(rank) => {
                        quote_spanned!(span=> #tracer.shaped_buffer(#name, #element, #writable, #rank))
                    }
                    None => quote_spanned!(span=> #tracer.buffer(#name, #element, #writable)),
                }
            }
            texture if let Some((format, axes, is_storage)) = texture_of(texture) => {
                let (mutability, writable) = (reference.mutability, reference.mutability.is_some());
                if writable && !is_storage {
                    return reject(
                        ty,
                        "a kernel reads a `&SampledTexture`, and writes a `&mut StorageTexture`",
                    );
                }
                signature = quote!(#ident: &#mutability #wgweave::Texture<#format, #axes>);
                quote_spanned!(span=> #tracer.texture(#name, <#texture as #private::Referent>::referent_type(), #writable))
            }
            value => {
                if let Some(token) = reference.mutability {
                    return reject(
                        token,
                        "a kernel cannot change a parameter; write its results to a `&mut [T]`",
                    );
                }
                let field = quote_spanned!(value.span()=> <#value as #private::Field>);
                signature = quote!(#ident: impl ::core::borrow::Borrow<#value>);
                passed = Some(
                    quote!(#field::pass(*::core::borrow::Borrow::borrow(&#ident), #private::value_arg)),
                );
                quote_spanned!(span=> #tracer.borrow(#tracer.parameter(#name, #field::field_type())))
            }
        },
        (Type::ImplTrait(_), _) => {
            return reject(
                ty,
                "a launch passes data; for code, declare a generic that is bound by a `#[function]` trait",
            );
        }
        (_, true) => {
            passed = None;
            quote_spanned!(span=> #tracer.constant(#ident))
        }
        (ty, false) => {
            // Both uses name the bound in the same way, so rustc reports a wrong type once.
            let field = quote_spanned!(ty.span()=> <#ty as #private::Field>);
            passed = Some(quote!(#field::pass(#ident, #private::value_arg)));
            quote_spanned!(span=> #tracer.parameter(#name, #field::field_type()))
        }
    };
    Ok(Argument { ident: ident.clone(), declaration, signature, passed, view })
}

/// The name and the declaration of each `#[comptime]` parameter.
pub fn constants(arguments: &[Argument]) -> (Vec<&syn::Ident>, Vec<&TokenStream>) {
    arguments.iter().filter(|it| it.passed.is_none()).map(|it| (&it.ident, &it.signature)).unzip()
}

/// The elements of a slice or of an `NdSlice`, and the rank of the latter.
fn buffer_of(ty: &Type) -> Option<(&Type, Option<&GenericArgument>)> {
    match ty {
        Type::Slice(slice) => Some((&slice.elem, None)),
        Type::Path(it)
            if let PathArguments::AngleBracketed(generics) =
                &it.path.segments.last()?.arguments =>
        {
            Some((argument_of(ty, "NdSlice")?, Some(generics.args.get(1)?)))
        }
        _ => None,
    }
}

/// The format of a texture, its axes, and whether it is a storage texture.
fn texture_of(ty: &Type) -> Option<(&Type, usize, bool)> {
    let kinds = [
        ("SampledTexture", 2),
        ("StorageTexture", 2),
        ("SampledTexture3d", 3),
        ("StorageTexture3d", 3),
    ];
    kinds
        .into_iter()
        .find_map(|(name, axes)| Some((argument_of(ty, name)?, axes, name.starts_with("Storage"))))
}

/// The `T` of `Name<T>`.
fn argument_of<'t>(ty: &'t Type, name: &str) -> Option<&'t Type> {
    let Type::Path(path) = ty else { return None };
    item::type_argument(path.path.segments.last().filter(|last| last.ident == name)?)
}
