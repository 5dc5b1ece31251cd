//! The options of `#[function]`, which replace the derivative that its body would have.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, Path, Result, Signature, Type};

use crate::item::{bare_type, has_marker, reject};
use crate::signature::{parameters, result_type, turbofish};
use crate::tokens::private;

const USAGE: &str = "`#[function]` takes `no_gradient`, or `gradient = name`";

pub enum Derivative {
    Stopped,
    Given(Path),
}

impl Derivative {
    pub fn parse(options: &TokenStream) -> Result<Option<Self>> {
        let mut found = None;
        let parser = syn::meta::parser(|option| {
            found = Some(match option.path.get_ident() {
                Some(name) if name == "no_gradient" && found.is_none() => Self::Stopped,
                Some(name) if name == "gradient" && found.is_none() => {
                    Self::Given(option.value()?.parse()?)
                }
                _ => return Err(Error::new_spanned(option.path, USAGE)),
            });
            Ok(())
        });
        syn::parse::Parser::parse2(parser, options.clone()).map(|()| found)
    }

    /// What follows the function's description.
    pub fn describe(&self, signature: &Signature) -> Result<TokenStream> {
        let private = private();
        let Self::Given(rule) = self else {
            return Ok(quote!(.with_derivative(#private::ir::Derivative::Stopped)));
        };
        let parameters = parameters(signature);
        for parameter in &parameters {
            if matches!(bare_type(&parameter.ty), Type::Reference(_) | Type::ImplTrait(_))
                || has_marker(&parameter.attrs, "comptime")
            {
                return reject(
                    &parameter.ty,
                    "a function with a `gradient` takes plain values; read them in its caller",
                );
            }
        }
        let Some(result) = result_type(signature) else {
            return reject(rule, "a function with a `gradient` must give a value");
        };
        let types = Vec::from_iter(parameters.iter().map(|it| &it.ty));
        let generics = turbofish(&signature.generics.params);
        let gradients = if let [only] = types[..] { quote!(#only) } else { quote!((#(#types),*)) };
        Ok(quote_spanned!(rule.span()=> .with_derivative({
            let _: fn(#(#types,)* #result) -> #gradients = #rule #generics;
            #private::ir::Derivative::Given(#private::ir::Rule(|| {
                #private::record_rule(&<#rule #generics>::__describe())
            }))
        })))
    }
}
