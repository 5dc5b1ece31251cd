//! What `#[vertex]` and `#[fragment]` generate: the twins of a `#[function]`, and an entry point
//! that calls it.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, FnArg, Item, Pat, PatType, Result, Type};

use crate::argument::{argument, constants};
use crate::item::{self, INPUTS, bare_type, has_marker, reject};
use crate::signature::result_type;
use crate::tokens::{allow_all_lints, name_of, private, tracer, wgweave};
use crate::{function, kernel};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    Vertex,
    Fragment,
}

pub fn expand(stage: Stage, options: TokenStream, item: &Item) -> Result<TokenStream> {
    let attribute = format!("{stage:?}").to_lowercase();
    let Item::Fn(function) = item else {
        return Err(Error::new(
            item::first_span(item),
            format!("`#[{attribute}]` goes on a function with a body"),
        ));
    };
    let fast_math = match &options.to_string()[..] {
        "" => None,
        "fast_math" => Some(quote!(.fast_math())),
        _ => return reject(options, &format!("`#[{attribute}]` takes only `fast_math`")),
    };
    item::reject_lifetimes(
        &function.sig.generics,
        "a shader needs no named lifetimes; remove this one",
    )?;

    let (mut function, mut declarations, mut arguments, mut has_interpolated) =
        (function.clone(), Vec::new(), Vec::new(), false);
    for parameter in &mut function.sig.inputs {
        let FnArg::Typed(parameter) = parameter else {
            return reject(parameter, "a shader is no method; remove `self`");
        };
        let mut markers = INPUTS
            .into_iter()
            .filter(|&(name, _)| (name == "interpolated") == (stage == Stage::Fragment));
        let Some((marker, rate)) = markers.find(|(name, _)| has_marker(&parameter.attrs, name))
        else {
            let argument = argument(parameter)?;
            declarations.push(argument.declaration.clone());
            arguments.push(argument);
            continue;
        };
        if stage == Stage::Fragment && std::mem::replace(&mut has_interpolated, true) {
            return reject(
                &parameter.pat,
                "a vertex function passes one value; gather these in a struct or a tuple",
            );
        }
        parameter.attrs.retain(|it| !it.path().is_ident(marker));
        declarations.push(input(parameter, rate, stage)?);
    }

    let (ident, name, variant) =
        (&function.sig.ident, name_of(&function.sig.ident), format_ident!("{stage:?}"));
    let (wgweave, private, tracer, allow) = (wgweave(), private(), tracer(), allow_all_lints());
    let check = match (stage, result_type(&function.sig)) {
        (Stage::Vertex, Some(ty)) => {
            Some(quote_spanned!(ty.span()=> #private::vertex_result::<#ty>();))
        }
        (Stage::Vertex, None) => {
            return reject(ident, "a `#[vertex]` function returns a position; add `-> Vec4`");
        }
        (Stage::Fragment, ty) => {
            ty.map(|ty| quote_spanned!(ty.span()=> <#ty as #private::Field>::field_type();))
        }
    };
    let twins = function::expand_documented(
        &function,
        &format!("The {attribute} function `{name}`, as a shader."),
    )?;
    let (constants, signature) = constants(&arguments);
    let cached = kernel::cached(&function, &constants);
    let ((generics, generic_arguments, _), bounds) =
        (function.sig.generics.split_for_impl(), item::twin_bounds(&function.sig.generics));
    Ok(quote! {
        #twins

        #allow
        impl #generics #ident #generic_arguments where #bounds {
            /// The shader, for its WGSL or for `Device::render_layout`. It is built once.
            pub fn shader(#(#signature),*) -> #wgweave::graphics::RenderShader {
                #wgweave::graphics::RenderShader::new({ #cached }, #wgweave::Stage::#variant)
            }

            fn __build(#(#signature),*) -> #wgweave::Kernel {
                #check
                #private::Tracer::for_stage(#name, #wgweave::Stage::#variant) #fast_math
                    .shader(&|#tracer| ::std::vec![#(#declarations),*], Self::__describe())
            }
        }
    })
}

/// Declares a parameter that reaches the function by location.
fn input(
    PatType { attrs, pat, ty, .. }: &PatType,
    rate: &str,
    stage: Stage,
) -> Result<TokenStream> {
    if has_marker(attrs, "comptime")
        || matches!(bare_type(ty), Type::Reference(_) | Type::ImplTrait(_))
    {
        return reject(
            ty,
            "an input is one value, which changes as the shader runs; write a plain type",
        );
    }
    let name = match &**pat {
        Pat::Ident(pat) => name_of(&pat.ident),
        _ if stage == Stage::Fragment => "input".to_owned(),
        other => {
            return reject(other, "give this parameter a plain name, which its buffer is bound by");
        }
    };
    let (private, tracer, rate) = (private(), tracer(), format_ident!("{rate}"));
    let ty = quote_spanned!(ty.span()=> <#ty as #private::Field>::field_type());
    Ok(quote_spanned!(pat.span()=> #tracer.input(#name, #ty, #private::Rate::#rate)))
}
