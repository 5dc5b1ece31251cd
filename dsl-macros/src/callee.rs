//! The description of a function or method, which a call hands to the tracer.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{
    Block, Error, FnArg, Generics, Ident, Pat, PatType, ReceiverKind, Result, ReturnType,
    Signature, Type,
};

use crate::body::{self, Role, Source};
use crate::item::{bare_type, has_marker, reject};
use crate::screen::screen;
use crate::tokens::{SELF, local, name_of, private, rename_self, tracer};

#[derive(Clone, Copy, PartialEq)]
pub enum Body {
    Traced,
    /// The tracer knows the function by its name, and the body is only for the host.
    Builtin,
}

/// A function, wherever it is declared.
pub struct Function<'f> {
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

/// The parameters, with `self` as an ordinary one.
pub fn parameters(signature: &Signature) -> Vec<PatType> {
    let typed = signature.inputs.iter().map(|input| match input {
        FnArg::Typed(typed) => typed.clone(),
        FnArg::Receiver(receiver) => {
            let (name, mutability) =
                (Ident::new(SELF, receiver.self_token.span), receiver.mutability);
            let own = Ident::new("Self", receiver.self_token.span);
            match &receiver.kind {
                ReceiverKind::Reference(and, _, exclusive) => {
                    syn::parse_quote!(#name: #and #exclusive #own)
                }
                ReceiverKind::Typed(_, ty) => syn::parse_quote!(#mutability #name: #ty),
                _ => syn::parse_quote!(#mutability #name: #own),
            }
        }
    });
    typed.collect()
}

/// `Fn(A, B) -> R`, through which rustc infers a twin's generic arguments from the function's.
pub fn fn_bound(signature: &Signature) -> TokenStream {
    let (types, output) = (parameters(signature).into_iter().map(|it| it.ty), &signature.output);
    quote!(::core::ops::Fn(#(#types),*) #output)
}

/// The function's result, unless it is `()`.
pub fn result_type(signature: &Signature) -> Option<&Type> {
    let ReturnType::Type(_, ty) = &signature.output else { return None };
    Some(bare_type(ty)).filter(|ty| !matches!(ty, Type::Tuple(unit) if unit.elems.is_empty()))
}

impl Function<'_> {
    /// An expression for the `Callee`. After an error, callers still compile.
    pub fn describe(&self) -> TokenStream {
        self.try_describe().unwrap_or_else(Error::into_compile_error)
    }

    fn try_describe(&self) -> Result<TokenStream> {
        let (private, parameters) = (private(), parameters(self.signature));
        let type_of =
            |ty: &Type| quote_spanned!(ty.span()=> <#ty as #private::Referent>::referent_type);
        let mut described = Vec::new();
        for PatType { attrs, pat, ty, .. } in &parameters {
            let (passing, ty) = match (bare_type(ty), has_marker(attrs, "comptime")) {
                (Type::Reference(_), true) => {
                    return reject(ty, "a `#[comptime]` parameter is a value; remove the `&`");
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
        let result = match result_type(self.signature) {
            Some(ty @ Type::Reference(_)) => {
                return reject(
                    ty,
                    "a kernel's function cannot give a reference; give an index or a copy",
                );
            }
            Some(ty) => type_of(ty),
            None => quote!(#private::unit_type),
        };
        let body = match self.body {
            Body::Traced => self.trace(&parameters)?,
            Body::Builtin => quote!(::core::option::Option::None),
        };
        let (_, arguments, _) = self.signature.generics.split_for_impl();
        let (path, name, turbofish) = (&self.path, &self.name, arguments.as_turbofish());
        Ok(quote! {
            #private::Callee::new(#private::function_id(#path #turbofish), #name, &[#(#described),*], #result, #body)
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
        let body = body::translate(Source {
            name: Some(&self.signature.ident),
            role: self.role,
            parameters,
            arguments,
            output: self.signature.output.to_token_stream(),
            returns: result_type(self.signature).is_some(),
            block,
        })?;
        Ok(quote!(::core::option::Option::Some(|#tracer, #values| { #bounds #body; })))
    }
}
