//! What `#[kernel]` and `#[function]` share: the checks on a signature, and the hidden struct.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{Error, FnArg, GenericParam, Ident, ItemFn, Pat, Result, Safety, Type};

/// Emits the function whatever else goes wrong, so that one mistake gives one error.
pub fn expand(
    original: TokenStream,
    generate: impl FnOnce(&ItemFn) -> Result<TokenStream>,
) -> TokenStream {
    let function = syn::parse2::<ItemFn>(original.clone());
    let generated = function
        .map_err(|error| Error::new(error.span(), "this attribute goes on a function with a body"))
        .and_then(|function| check_signature(&function).and_then(|()| generate(&function)))
        .unwrap_or_else(Error::into_compile_error);
    // Most kernels are launched and never called, and these lints ask for iterators and methods
    // that kernels do not have.
    quote! {
        #[allow(
            dead_code, clippy::needless_range_loop, clippy::explicit_counter_loop,
            clippy::manual_memcpy, clippy::manual_range_contains, clippy::manual_slice_fill,
            clippy::manual_swap
        )]
        #original
        #generated
    }
}

pub fn reject<T>(tokens: impl ToTokens, message: &str) -> Result<T> {
    Err(Error::new_spanned(tokens, message))
}

fn check_signature(function: &ItemFn) -> Result<()> {
    let signature = &function.sig;
    if let Some(token) = &signature.asyncness {
        return reject(
            token,
            "kernels cannot be `async`; remove this, and await the launch instead",
        );
    }
    if let Safety::Unsafe(token) = &signature.safety {
        return reject(token, "kernels are safe code; remove `unsafe`");
    }
    if let Some(lifetime) = signature.generics.lifetimes().next() {
        return reject(lifetime, "kernels need no named lifetimes; remove this one");
    }
    Ok(())
}

/// A parameter of the user's function.
pub struct Parameter<'f> {
    pub ident: &'f Ident,
    pub mutable: bool,
    pub ty: &'f Type,
}

pub fn parameters(function: &ItemFn) -> Result<Vec<Parameter<'_>>> {
    let parameters = function.sig.inputs.iter().map(|input| match input {
        FnArg::Receiver(receiver) => {
            reject(receiver, "kernels cannot call methods of your own; make this a free function")
        }
        FnArg::Typed(typed) => match &*typed.pat {
            Pat::Ident(pat) if pat.by_ref.is_none() && pat.subpat.is_none() => Ok(Parameter {
                ident: &pat.ident,
                mutable: pat.mutability.is_some(),
                ty: bare_type(&typed.ty),
            }),
            other => reject(other, "give this parameter a plain name, such as `x` or `_unused`"),
        },
    });
    parameters.collect()
}

impl Parameter<'_> {
    /// Binds the parameter's name to `value`, through a variable if it is a `mut` value.
    pub fn bind(&self, value: TokenStream) -> TokenStream {
        let (ident, name, tracer) = (self.ident, name_of(self.ident), tracer());
        if self.mutable && !matches!(self.ty, Type::Reference(_)) {
            quote! { let #ident = #tracer.variable(#name, #value); }
        } else {
            quote! { let #ident = #value; }
        }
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

/// The user's name, without any `r#`.
pub fn name_of(ident: &Ident) -> String {
    ident.unraw().to_string()
}

/// A local of the generated code, which the user's names can neither see nor hide.
pub fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

pub fn tracer() -> Ident {
    local("__tracer")
}

/// The path of the `wgweave` crate.
pub fn wgweave() -> TokenStream {
    quote!(::wgweave)
}

/// The path of what only generated code uses.
pub fn private() -> TokenStream {
    let wgweave = wgweave();
    quote!(#wgweave::__private)
}

/// Lints apply to the function as written, and never to its copies.
pub fn allow_all_lints() -> TokenStream {
    quote! {
        #[allow(
            warnings, unused, nonstandard_style, unreachable_pub, arithmetic_overflow,
            overflowing_literals, unconditional_panic, clippy::all, clippy::pedantic,
            clippy::nursery, clippy::restriction
        )]
    }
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
