//! The description of a function or method, which a call hands to the tracer.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Block, Error, Generics, Pat, PatType, Result, Signature, Type};

use crate::body::{self, Role, Source};
use crate::item::{bare_type, has_marker, reject, reject_inputs};
use crate::screen::{lists, screen};
use crate::signature::{
    is_unnamed, opaque_result, parameters, result_type, turbofish, typing_function,
};
use crate::tokens::{DECLARES_MEMORY, local, mentions, name_of, private, rename_self, tracer};

#[derive(Clone, Copy, PartialEq)]
pub enum Body {
    Traced,
    /// The tracer knows the function by its name, and the body is only for the host.
    Builtin,
}

/// A function, wherever it is declared.
pub struct Function<'f> {
    /// With its generics named.
    pub signature: &'f Signature,
    pub block: &'f Block,
    /// Those of its `impl` or `trait`.
    pub outer_generics: Option<&'f Generics>,
    /// What to call it in errors and in WGSL.
    pub name: String,
    /// The expression that names it, without its own generic arguments.
    pub path: TokenStream,
    pub role: Role,
    pub body: Body,
}

impl Function<'_> {
    /// An expression for the `Callee`. After an error, callers still compile.
    pub fn describe(&self) -> TokenStream {
        self.try_describe().unwrap_or_else(Error::into_compile_error)
    }

    fn try_describe(&self) -> Result<TokenStream> {
        let (private, parameters) = (private(), parameters(self.signature));
        let type_of = |ty: &Type| match bare_type(ty) {
            Type::ImplTrait(_) => quote!(::core::option::Option::None),
            _ => quote_spanned!(ty.span()=> #private::Slot::<#ty>::EMPTY.described()),
        };
        let mut described = Vec::new();
        for PatType { attrs, pat, ty, .. } in &parameters {
            reject_inputs(attrs)?;
            let (passing, ty) = match (bare_type(ty), has_marker(attrs, "comptime")) {
                (Type::Reference(_), true) => {
                    return reject(ty, "a `#[comptime]` parameter is a value; remove the `&`");
                }
                // Its inner `&` is part of the value.
                (Type::Reference(it), _) if matches!(bare_type(&it.elem), Type::Reference(_)) => {
                    (quote!(Value), &**ty)
                }
                (Type::Reference(it), _) if it.mutability.is_some() => {
                    (quote!(Exclusive), &*it.elem)
                }
                (Type::Reference(it), _) => (quote!(Shared), &*it.elem),
                (ty, true) => (quote!(Constant), ty),
                (ty, false) => (quote!(Value), ty),
            };
            let name =
                if let Pat::Ident(pat) = &**pat { name_of(&pat.ident) } else { "value".to_owned() };
            let ty = type_of(ty);
            described.push(quote!((#name, #private::Passing::#passing, #ty)));
        }
        let result = result_type(self.signature).map_or(quote!(#private::unit_type()), type_of);
        let body = match self.body {
            Body::Traced => self.trace(&parameters)?,
            Body::Builtin => quote!(::core::option::Option::None),
        };
        let declares_memory = self.body == Body::Traced
            && mentions(self.block.to_token_stream(), &|name| {
                lists(DECLARES_MEMORY, &name.to_string())
            });
        let (name, key, inlined) =
            (&self.name, self.key(&parameters), declares_memory.then(|| quote!(.inlined())));
        Ok(quote!({
            use #private::SlotOfValue as _;
            #private::Callee::new(#key, #name, &[#(#described),*], #result, #body) #inlined
        }))
    }

    /// The `TypeId` of the function.
    fn key(&self, parameters: &[PatType]) -> TokenStream {
        let (private, path, generics) = (private(), &self.path, &self.signature.generics.params);
        let named = turbofish(generics.iter().filter(|it| !is_unnamed(it)));
        if !generics.iter().any(is_unnamed) {
            return quote!(#private::function_id(#path #named));
        }
        // Only a coercion can tell rustc what an `impl Trait` is.
        let (function, types) = (local("__function"), parameters.iter().map(|it| &it.ty));
        quote!({
            let #function = #path #named;
            let _: fn(#(#types),*) -> _ = #function;
            #private::function_id(#function)
        })
    }

    fn trace(&self, parameters: &[PatType]) -> Result<TokenStream> {
        let bounds = screen(self.signature, self.outer_generics, self.block)?;
        let block = match self.signature.receiver() {
            Some(_) => syn::parse2(rename_self(self.block))?,
            None => self.block.clone(),
        };
        let (tracer, values) = (tracer(), local("__values"));
        let arguments = (0..parameters.len()).map(|position| quote!(#values[#position])).collect();
        let opaque = opaque_result(self.signature);
        let typed_by = |opaque| match typing_function(opaque) {
            Some(function) => Ok(function),
            None => reject(
                opaque,
                "a kernel's function can return an `impl Iterator<Item = T>` or an `impl Fn`; name any other type",
            ),
        };
        let body = body::translate(Source {
            name: Some(&self.signature.ident),
            role: self.role,
            parameters,
            arguments,
            generics: [self.outer_generics, Some(&self.signature.generics)],
            output: opaque.map_or(self.signature.output.to_token_stream(), |_| quote!()),
            typed_by: opaque.map(typed_by).transpose()?,
            returns: result_type(self.signature).is_some(),
            block,
        })?;
        Ok(quote!(::core::option::Option::Some(|#tracer, #values| { #bounds #body })))
    }
}
