//! What `#[function]` generates for a free function.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{ItemFn, Result};

use crate::body::Role;
use crate::callee::{Body, Function};
use crate::derivative::Derivative;
use crate::item::{self, reject};
use crate::signature::{inferring_generics, is_unnamed, turbofish, with_named_generics};
use crate::tokens::{allow_all_lints, local, name_of, private};

pub fn expand(function: &ItemFn, body: Body) -> Result<TokenStream> {
    twins(function, body, false, quote!(#[doc(hidden)]), None)
}

/// For a user's function, which may have an option.
pub fn expand_own(function: &ItemFn, derivative: Option<Derivative>) -> Result<TokenStream> {
    twins(function, Body::Traced, false, quote!(#[doc(hidden)]), derivative)
}

/// For a function whose twin has methods for users, under this summary.
pub fn expand_documented(function: &ItemFn, summary: &str) -> Result<TokenStream> {
    twins(function, Body::Traced, false, quote!(#[doc = #summary]), None)
}

/// For a function that is declared within a kernel or another function.
pub fn expand_nested(function: &ItemFn, derivative: Option<Derivative>) -> Result<TokenStream> {
    twins(function, Body::Traced, true, quote!(#[doc(hidden)]), derivative)
}

fn twins(
    function: &ItemFn,
    body: Body,
    is_nested: bool,
    docs: TokenStream,
    derivative: Option<Derivative>,
) -> Result<TokenStream> {
    let (signature, ident) = (&with_named_generics(&function.sig), &function.sig.ident);
    item::check_signature(signature)?;
    if let Some(receiver) = signature.receiver() {
        return reject(
            receiver,
            "for a method, put `#[function]` on its whole `impl` block instead",
        );
    }
    let (name, path, block) = (name_of(ident), ident.to_token_stream(), &*function.block);
    let described =
        Function { signature, block, outer_generics: None, name, path, role: Role::Function, body }
            .describe();
    // One mistake gives one error, so the twins are there for the function's callers.
    let (derivative, refusal) = match derivative.map(|it| it.describe(signature)).transpose() {
        Ok(derivative) => (derivative, None),
        Err(error) => (None, Some(error.into_compile_error())),
    };

    let (private, allow, slot) = (private(), allow_all_lints(), local("__slot"));
    let twin = item::twin_struct(function, docs);
    let (generics, bounds) = (&function.sig.generics, item::twin_bounds(&function.sig.generics));
    let (parameters, arguments) = (generics.params.iter(), turbofish(&generics.params));
    let unnamed: Vec<_> = signature.generics.params.iter().filter(|it| is_unnamed(it)).collect();
    let (given, names) = (
        turbofish(unnamed.iter().copied()),
        unnamed.iter().filter_map(|it| crate::signature::argument_for(it)),
    );
    let own_bounds = quote!(#(#names: 'static,)*);
    let inferring = match signature.generics.type_params().count()
        + signature.generics.const_params().count()
    {
        0 => quote!(__F: 'static),
        _ => inferring_generics(signature, None),
    };
    // The witness has its own copy of a nested function, which is of another type.
    let check = (!is_nested).then(|| quote!(.called_as(#slot.id())));
    Ok(quote! {
        #refusal
        #twin

        #allow
        impl<#(#parameters),*> #ident #arguments where #bounds {
            #[doc(hidden)]
            pub fn __callee<#(#unnamed,)* #inferring>(#slot: #private::Slot<__F>) -> #private::Callee where #own_bounds {
                Self::__describe #given() #check
            }

            #[doc(hidden)]
            pub fn __describe<#(#unnamed),*>() -> #private::Callee where #own_bounds {
                let described = #described;
                described #derivative
            }
        }
    })
}
