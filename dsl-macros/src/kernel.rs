//! What `#[kernel]` generates.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::parse::Parser;
use syn::{
    Error, Expr, ExprLit, GenericArgument, ItemFn, Lit, PathArguments, Result, ReturnType, Type,
};

use crate::body::{self, Role};
use crate::item::{self, Parameter, bare_type, local, name_of, private, reject, tracer, wgweave};

/// One parameter, as each generated method uses it.
struct Argument {
    /// Declares it to the tracer.
    declaration: TokenStream,
    /// Its name and type in `launch`.
    signature: TokenStream,
    /// Makes an `Arg` of it.
    passed: TokenStream,
}

pub fn expand(options: TokenStream, function: &ItemFn) -> Result<TokenStream> {
    let arguments: Vec<_> =
        item::parameters(function)?.iter().map(argument).collect::<Result<_>>()?;
    let (ident, name) = (&function.sig.ident, name_of(&function.sig.ident));
    let (wgweave, private, allow) = (wgweave(), private(), item::allow_all_lints());
    let (device, pipeline, grid) = (local("device"), local("pipeline"), local("grid"));

    let signature: Vec<_> = arguments.iter().map(|argument| &argument.signature).collect();
    let passed = arguments.iter().map(|argument| &argument.passed);
    let passed = quote!(&Self::kernel(), #grid, &[#(#passed),*]);
    // Callers still compile after an error, and nothing else reports it again.
    let (build, launch, submit) = match build(options, function, &arguments) {
        Ok(build) => (
            build,
            quote!(#private::launch(#device, #passed)),
            quote!(#private::submit(#pipeline, #passed)),
        ),
        Err(error) => (error.into_compile_error(), quote!(loop {}), quote!(loop {})),
    };
    let cached = if function.sig.generics.params.is_empty() {
        quote! {
            static KERNEL: ::std::sync::OnceLock<#wgweave::Kernel> = ::std::sync::OnceLock::new();
            ::core::clone::Clone::clone(KERNEL.get_or_init(Self::__build))
        }
    } else {
        quote!(#private::generic_kernel::<Self>(Self::__build))
    };

    let summary = format!("Launches the kernel `{name}`.");
    let twin = item::twin_struct(function, quote!(#[doc = #summary]));
    let (generics, generic_arguments, where_clause) = function.sig.generics.split_for_impl();
    Ok(quote! {
        #twin

        #allow
        impl #generics #ident #generic_arguments #where_clause {
            /// The kernel, for its WGSL, its bindings, or `execute_named`. It is built once.
            pub fn kernel() -> #wgweave::Kernel {
                #cached
            }

            /// Launches the kernel, and returns without waiting for it.
            pub fn launch(
                #device: &#wgweave::Device,
                #grid: #wgweave::Grid,
                #(#signature),*
            ) -> #wgweave::Result<()> {
                #launch
            }

            /// Submits a launch of the kernel to a pipeline, and gives its ticket.
            pub fn submit(
                #pipeline: &#wgweave::AsyncPipeline,
                #grid: #wgweave::Grid,
                #(#signature),*
            ) -> #wgweave::Result<#wgweave::Ticket> {
                #submit
            }

            fn __build() -> #wgweave::Kernel {
                #build
            }
        }
    })
}

fn build(options: TokenStream, function: &ItemFn, arguments: &[Argument]) -> Result<TokenStream> {
    if let ReturnType::Type(_, ty) = &function.sig.output {
        return reject(ty, "a kernel returns nothing; write its results to a `&mut [T]`");
    }
    let size = workgroup_size(options)?;
    let prologue = arguments.iter().map(|argument| argument.declaration.clone()).collect();
    let body = body::translate(function, Role::Kernel, prologue)?;
    let (name, private, tracer) = (name_of(&function.sig.ident), private(), tracer());
    Ok(quote! {
        let #tracer = &#private::Tracer::new(#name, #size);
        #body
        #tracer.finish_or_keep_error()
    })
}

fn workgroup_size(options: TokenStream) -> Result<Expr> {
    let mut size = None;
    let parser = syn::meta::parser(|option| {
        if !option.path.is_ident("workgroup_size") || size.is_some() {
            return Err(
                option.error("`#[kernel]` takes one option, such as `workgroup_size = 256`")
            );
        }
        size = Some(option.value()?.parse::<Expr>()?);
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
    Ok(size)
}

fn argument(parameter: &Parameter) -> Result<Argument> {
    let Parameter { ident, ty, .. } = parameter;
    let (name, wgweave, private, tracer) = (name_of(ident), wgweave(), private(), tracer());
    let Type::Reference(reference) = ty else {
        // Both uses name the bound in the same way, so rustc reports a wrong type once.
        let scalar = quote!(<#ty as #wgweave::lang::Scalar>);
        let value = quote_spanned!(ident.span()=> #tracer.parameter(#name, #scalar::TYPE));
        return Ok(Argument {
            declaration: parameter.bind(value),
            signature: quote!(#ident: #ty),
            passed: quote!(#private::scalar_arg(#scalar::literal(#ident))),
        });
    };
    let Type::Slice(slice) = bare_type(&reference.elem) else {
        return reject(ty, "a kernel takes scalars by value, and buffers as `&[T]` or `&mut [T]`");
    };
    let element = bare_type(&slice.elem);
    let atomic = atomic_element(element);
    let writable = reference.mutability.is_some() || atomic.is_some();
    let (mutability, stored) = (writable.then(|| quote!(mut)), atomic.unwrap_or(element));
    let value = quote_spanned!(ident.span()=> #tracer.buffer::<#element>(#name, #writable));
    Ok(Argument {
        declaration: parameter.bind(value),
        signature: quote!(#ident: &#mutability #wgweave::Tensor<#stored>),
        passed: quote!(#wgweave::Arg::from(#ident)),
    })
}

/// The `T` of `Atomic<T>`.
fn atomic_element(ty: &Type) -> Option<&Type> {
    let Type::Path(path) = ty else { return None };
    let last = path.path.segments.last().filter(|last| last.ident == "Atomic")?;
    let PathArguments::AngleBracketed(generics) = &last.arguments else { return None };
    match generics.args.first()? {
        GenericArgument::Type(element) => Some(element),
        _ => None,
    }
}
