//! What `#[function]` generates.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Error, ItemFn, Result, ReturnType, Type};

use crate::body::{self, Role};
use crate::item::{self, Parameter, local, name_of, private, reject, tracer};

pub fn expand(options: TokenStream, function: &ItemFn) -> Result<TokenStream> {
    let parameters = item::parameters(function)?;
    let (ident, name, output) =
        (&function.sig.ident, name_of(&function.sig.ident), &function.sig.output);
    let (private, tracer, allow) = (private(), tracer(), item::allow_all_lints());
    let trace = match options.is_empty() {
        true => trace(function, &parameters),
        false => reject(options, "`#[function]` takes no options"),
    };
    // Callers still compile after an error here.
    let trace = trace.unwrap_or_else(Error::into_compile_error);

    let twin = item::twin_struct(function, quote!(#[doc(hidden)]));
    let (generics, arguments, where_clause) = function.sig.generics.split_for_impl();
    let (types, values) = (parameters.iter().map(|parameter| parameter.ty), local("__arguments"));
    let (callee, turbofish) = (local("__callee"), arguments.as_turbofish());
    let generic_types = function.sig.generics.type_params().map(|param| &param.ident);
    Ok(quote! {
        #twin

        #allow
        impl #generics #ident #arguments #where_clause {
            // The bound on the function's type lets rustc infer the struct's generics.
            #[doc(hidden)]
            #[track_caller]
            pub fn __call<__F: 'static + Fn(#(#types),*) #output>(
                #callee: #private::Slot<__F>,
                #tracer: &#private::Tracer,
                #values: &[#private::Value],
            ) -> #private::Value
            where
                #(#generic_types: 'static,)*
            {
                #tracer.check_callee(#callee, #ident #turbofish, #name);
                #tracer.call(::core::any::TypeId::of::<Self>(), #name, Self::__trace, #values)
            }

            fn __trace(#tracer: &#private::Tracer) {
                #trace
            }
        }
    })
}

fn trace(function: &ItemFn, parameters: &[Parameter]) -> Result<TokenStream> {
    let tracer = tracer();
    let mut prologue = TokenStream::new();
    for parameter @ Parameter { ident, ty, .. } in parameters {
        if let Type::Reference(_) = ty {
            return reject(
                ty,
                "a `#[function]` takes values; index the buffer in the kernel, and pass the element",
            );
        }
        let name = name_of(ident);
        let value = quote_spanned!(ident.span()=> #tracer.function_parameter::<#ty>(#name));
        prologue.extend(parameter.bind(value));
    }
    let result = match &function.sig.output {
        ReturnType::Type(_, ty) => Some(item::bare_type(ty)),
        ReturnType::Default => None,
    };
    let result = result.filter(|ty| !matches!(ty, Type::Tuple(unit) if unit.elems.is_empty()));
    if let Some(ty) = result {
        prologue.extend(quote!(#tracer.function_result::<#ty>();));
    }
    body::translate(function, Role::Function { gives_value: result.is_some() }, prologue)
}
