//! What `#[kernel]` generates.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::Parser;
use syn::{Error, Expr, ExprLit, ItemFn, Lit, PatType, Result, ReturnType};

use crate::argument::{Argument, argument, constants};
use crate::body::{self, Role, Source};
use crate::item::{self, reject};
use crate::screen::screen;
use crate::signature::parameters;
use crate::tokens::{allow_all_lints, local, name_of, private, tracer, wgweave};

pub fn expand(options: TokenStream, function: &ItemFn) -> Result<TokenStream> {
    item::check_signature(&function.sig)?;
    item::reject_lifetimes(
        &function.sig.generics,
        "a kernel needs no named lifetimes; remove this one",
    )?;
    let parameters = parameters(&function.sig);
    let arguments: Vec<_> = parameters.iter().map(argument).collect::<Result<_>>()?;
    let (ident, name) = (&function.sig.ident, name_of(&function.sig.ident));
    let (wgweave, private, allow) = (wgweave(), private(), allow_all_lints());
    let (device, pipeline, grid) = (local("device"), local("pipeline"), local("grid"));

    let signature: Vec<_> = arguments.iter().map(|argument| &argument.signature).collect();
    let (constants, constant_signature) = constants(&arguments);
    let (stored, views): (Vec<_>, Vec<_>) = arguments.iter().flat_map(|it| it.view.clone()).unzip();
    let passed = arguments.iter().flat_map(|argument| &argument.passed);
    let passed = quote!(&Self::kernel(#(#constants),*), #grid, &[#(#passed),*]);
    // Callers still compile after an error, and nothing else reports it again.
    let (build, launch, submit) = match build(options, function, &parameters, &arguments) {
        Ok(build) => (
            build,
            quote!(#private::launch(#device, #passed)),
            quote!(#private::submit(#pipeline, #passed)),
        ),
        Err(error) => (error.into_compile_error(), quote!(loop {}), quote!(loop {})),
    };
    let cached = cached(function, &constants);

    let summary = format!("Launches the kernel `{name}`.");
    let twin = item::twin_struct(function, quote!(#[doc = #summary]));
    let ((generics, generic_arguments, _), bounds) =
        (function.sig.generics.split_for_impl(), item::twin_bounds(&function.sig.generics));
    Ok(quote! {
        #twin

        #allow
        impl #generics #ident #generic_arguments where #bounds {
            /// The kernel, for its WGSL, its bindings, or `execute_named`. It is built once.
            pub fn kernel(#(#constant_signature),*) -> #wgweave::Kernel {
                #cached
            }

            /// Launches the kernel, and returns without waiting for it.
            pub fn launch<#(#stored),*>(
                #device: &#wgweave::Device,
                #grid: impl #wgweave::LaunchGrid,
                #(#signature),*
            ) -> #wgweave::Result<()> where #(#views),* {
                #launch
            }

            /// Submits a launch of the kernel to a pipeline, and gives its ticket.
            pub fn submit<#(#stored),*>(
                #pipeline: &#wgweave::AsyncPipeline,
                #grid: impl #wgweave::LaunchGrid,
                #(#signature),*
            ) -> #wgweave::Result<#wgweave::Ticket> where #(#views),* {
                #submit
            }

            fn __build(#(#constant_signature),*) -> #wgweave::Kernel {
                #build
            }
        }
    })
}

/// The expression for the kernel of `Self::__build`, which is built once.
pub fn cached(function: &ItemFn, constants: &[&syn::Ident]) -> TokenStream {
    let (wgweave, private) = (wgweave(), private());
    if function.sig.generics.params.is_empty() && constants.is_empty() {
        quote! {
            static KERNEL: ::std::sync::OnceLock<#wgweave::Kernel> = ::std::sync::OnceLock::new();
            #private::cached_kernel(&KERNEL, Self::__build)
        }
    } else {
        let bits = constants.iter().fold(
            quote!(::std::vec::Vec::new()),
            |bits, it| quote!(#private::append_bits(#bits, #it)),
        );
        quote!(#private::specialised_kernel(::core::any::TypeId::of::<Self>(), &#bits, &|| Self::__build(#(#constants),*)))
    }
}

fn build(
    options: TokenStream,
    function: &ItemFn,
    parameters: &[PatType],
    arguments: &[Argument],
) -> Result<TokenStream> {
    if let ReturnType::Type(_, ty) = &function.sig.output {
        return reject(ty, "a kernel returns nothing; write its results to a `&mut [T]`");
    }
    let (size, is_fast) = parse_options(options)?;
    let fast_math = is_fast.then(|| quote!(.fast_math()));
    let bounds = screen(&function.sig, None, &function.block)?;
    let body = body::translate(Source {
        name: Some(&function.sig.ident),
        role: Role::Kernel,
        parameters,
        arguments: arguments.iter().map(|argument| argument.declaration.clone()).collect(),
        generics: [Some(&function.sig.generics), None],
        output: quote!(),
        typed_by: None,
        returns: false,
        block: (*function.block).clone(),
    })?;
    let (name, private, tracer) = (name_of(&function.sig.ident), private(), tracer());
    Ok(quote! {
        #bounds
        #private::Tracer::new(#name, #size) #fast_math .kernel(&|#tracer| { #body; })
    })
}

/// The workgroup size, and whether `fast_math` is given.
fn parse_options(options: TokenStream) -> Result<(Expr, bool)> {
    let (mut size, mut is_fast) = (None, false);
    let parser = syn::meta::parser(|option| {
        if option.path.is_ident("workgroup_size") && size.is_none() {
            size = Some(option.value()?.parse::<Expr>()?);
        } else if option.path.is_ident("fast_math")
            && !is_fast
            && !option.input.peek(syn::Token![=])
        {
            is_fast = true;
        } else {
            return Err(option.error(
                "`#[kernel]` takes `workgroup_size = 256` and `fast_math`, each at most once",
            ));
        }
        Ok(())
    });
    parser.parse2(options)?;
    let size = size.unwrap_or_else(|| syn::parse_quote!(256));
    let axes = match &size {
        Expr::Array(array) => array.elems.iter().collect(),
        one => vec![one],
    };
    for axis in axes {
        if let Expr::Lit(ExprLit { lit: Lit::Int(int), .. }) = axis
            && int.base10_digits() == "0"
        {
            return Err(Error::new(
                int.span(),
                "a workgroup's size is at least 1 along every axis",
            ));
        }
    }
    Ok((size, is_fast))
}
