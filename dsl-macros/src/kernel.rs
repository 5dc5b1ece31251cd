//! What `#[kernel]` generates.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::{
    Error, Expr, ExprLit, GenericArgument, ItemFn, Lit, Pat, PatType, PathArguments, Result,
    ReturnType, Type,
};

use crate::body::{self, Role, SCALAR_TYPES, Source};
use crate::item::{self, bare_type, has_marker, reject};
use crate::screen::{lists, screen};
use crate::signature::parameters;
use crate::tokens::{allow_all_lints, local, name_of, private, tracer, wgweave};

/// One parameter, as each generated method uses it.
pub struct Argument {
    ident: syn::Ident,
    /// Declares it to the tracer.
    pub declaration: TokenStream,
    /// Its name and type in `launch`.
    signature: TokenStream,
    /// Makes an `Arg` of it. A `#[comptime]` parameter has none.
    passed: Option<TokenStream>,
    /// The generic for its tensor's elements, and its bound, if they may differ from the buffer's.
    view: Option<(syn::Ident, TokenStream)>,
}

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

/// The name and the declaration of each `#[comptime]` parameter.
pub fn constants(arguments: &[Argument]) -> (Vec<&syn::Ident>, Vec<&TokenStream>) {
    arguments.iter().filter(|it| it.passed.is_none()).map(|it| (&it.ident, &it.signature)).unzip()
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
