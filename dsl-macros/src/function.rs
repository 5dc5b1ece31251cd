//! What `#[function]` generates for a free function.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{ItemFn, Result};

use crate::body::Role;
use crate::callee::{self, Body, Function};
use crate::item::{self, reject};
use crate::tokens::{allow_all_lints, local, name_of, private};

pub fn expand(function: &ItemFn, body: Body) -> Result<TokenStream> {
    let (signature, ident) = (&function.sig, &function.sig.ident);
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

    let (private, allow, slot) = (private(), allow_all_lints(), local("__slot"));
    let twin = item::twin_struct(function, quote!(#[doc(hidden)]));
    let (generics, arguments, _) = signature.generics.split_for_impl();
    let (bounds, fn_bound) =
        (item::static_bounds(&signature.generics), callee::fn_bound(signature));
    Ok(quote! {
        #twin

        #allow
        impl #generics #ident #arguments where #bounds {
            #[doc(hidden)]
            pub fn __callee<__F: 'static + #fn_bound>(#slot: #private::Slot<__F>) -> #private::Callee {
                Self::__describe().called_as(#slot.id())
            }

            #[doc(hidden)]
            pub fn __describe() -> #private::Callee {
                #described
            }
        }
    })
}
