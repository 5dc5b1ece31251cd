//! What `#[library]` generates: the twins of `#[function]`, and a method of the builder for each
//! public function, so that the macro and the builder cannot drift apart.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{Attribute, ImplItem, Item, Pat, Result, Signature, Type, Visibility};

use crate::callee::Body;
use crate::item::reject;
use crate::signature::{parameters, result_type};
use crate::tokens::{name_of, replace};
use crate::{function, methods};

/// The options are `builtin` and `not_in_builder`.
pub fn expand(options: &str, item: &Item) -> Result<TokenStream> {
    let body = if options.contains("builtin") { Body::Builtin } else { Body::Traced };
    let (twins, builder) = match item {
        Item::Fn(it) => {
            let (name, (_, arguments, _)) = (&it.sig.ident, it.sig.generics.split_for_impl());
            let method =
                builder_method(&it.attrs, &it.sig, None, quote!(<#name #arguments>::__describe()));
            (function::expand(it, body)?, quote!(impl crate::builder::KernelBuilder { #method }))
        }
        Item::Impl(block) => {
            let ((generics, ..), ty) = (block.generics.split_for_impl(), &*block.self_ty);
            let methods = block.items.iter().filter_map(|item| match item {
                ImplItem::Fn(it) if matches!(it.vis, Visibility::Public(_)) => {
                    let (describer, (_, arguments, _)) =
                        (methods::describer(&it.sig.ident), it.sig.generics.split_for_impl());
                    let turbofish = arguments.as_turbofish();
                    Some(builder_method(
                        &it.attrs,
                        &it.sig,
                        Some(ty),
                        quote!(<#ty>::#describer #turbofish()),
                    ))
                }
                _ => None,
            });
            (
                methods::expand_inherent(block, body)?,
                quote!(impl #generics crate::builder::Expr<#ty> { #(#methods)* }),
            )
        }
        _ => return reject(item, "`#[library]` goes on a function or an `impl`"),
    };
    Ok(if options.contains("not_in_builder") { twins } else { quote!(#twins #builder) })
}

/// A free function becomes a method of the builder, a method one of `Expr`, and an associated
/// function one of `Expr` that takes the builder first.
fn builder_method(
    attributes: &[Attribute],
    signature: &Signature,
    owner: Option<&Type>,
    callee: TokenStream,
) -> TokenStream {
    let spelled =
        |ty: &Type| replace(ty.to_token_stream(), "Self", true, &|_| owner.to_token_stream());
    let (first, tracer, mut values) = match (signature.receiver(), owner) {
        (Some(_), _) => (quote!(self), quote!(&self.tracer()), vec![quote!(self.value)]),
        (None, Some(_)) => {
            (quote!(builder: &crate::builder::KernelBuilder), quote!(builder.tracer()), Vec::new())
        }
        (None, None) => (quote!(&self), quote!(self.tracer()), Vec::new()),
    };
    let mut inputs = vec![first];
    for parameter in parameters(signature).into_iter().skip(values.len()) {
        let Pat::Ident(pat) = &*parameter.pat else { continue };
        let name = format_ident!("{}", name_of(&pat.ident).trim_start_matches('_'));
        let (ty, value) = match &*parameter.ty {
            Type::Reference(reference) if let Type::Slice(slice) = &*reference.elem => {
                let element = spelled(&slice.elem);
                let ty = match reference.mutability {
                    Some(_) => quote!(crate::builder::Array<#element>),
                    None => quote!(impl ::core::convert::Into<crate::builder::Input<#element>>),
                };
                (
                    ty,
                    quote!(::core::convert::Into::<crate::builder::Input<#element>>::into(#name).value),
                )
            }
            ty => {
                let ty = spelled(ty);
                (quote!(impl crate::builder::IntoExpr<#ty>), quote!(#name.into_value(tracer)))
            }
        };
        inputs.push(quote!(#name: #ty));
        values.push(value);
    }
    let call = quote!(tracer.call(&[#(#values),*], #callee));
    let (output, result) = match result_type(signature).map(spelled) {
        Some(ty) => (quote!(-> crate::builder::Expr<#ty>), quote!(crate::builder::Expr::of(#call))),
        None => (quote!(), quote!(#call;)),
    };
    let docs = attributes.iter().filter(|attribute| attribute.path().is_ident("doc"));
    let (name, generics) = (&signature.ident, &signature.generics);
    quote! {
        #(#docs)*
        #[track_caller]
        #[allow(clippy::wrong_self_convention)]
        pub fn #name #generics(#(#inputs),*) #output {
            let tracer: &crate::trace::Tracer = #tracer;
            #result
        }
    }
}

/// A method for each way to choose two, three or four of the axes. The tracer knows them by their names.
pub fn swizzles(axes: &str) -> TokenStream {
    let longer = |names: &Vec<String>| {
        Some(
            names
                .iter()
                .flat_map(|name| axes.chars().map(move |axis| format!("{name}{axis}")))
                .collect(),
        )
    };
    let names = std::iter::successors(Some(vec![String::new()]), longer).take(5).skip(2).flatten();
    let methods = names.map(|name| {
        let (method, vector) = (format_ident!("{name}"), format_ident!("Vector{}", name.len()));
        let (parts, summary) = (name.chars().map(|axis| format_ident!("{axis}")), format!("Its components `{name}`."));
        quote!(#[doc = #summary] pub const fn #method(self) -> #vector<T> { #vector::new(#(self.#parts),*) })
    });
    methods.collect()
}
