//! Calls by path: of functions, of associated functions, and of constructors.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprCall, ExprPath, PathArguments, Result};

use super::method::is_number_function;
use super::witness::TokenRange;
use super::{Body, Role, SCALAR_TYPES, bare, optional};
use crate::item::reject;
use crate::screen::{lists, substitute_for};
use crate::tokens::path_twin;
use crate::tokens::{is_capitalised, name_of};

pub(super) const NO_RECURSION: &str = "GPUs have no recursion; write this as a loop";

impl Body<'_> {
    pub(super) fn arguments<'e>(
        &mut self,
        list: impl IntoIterator<Item = &'e mut Expr>,
    ) -> Result<Vec<TokenStream>> {
        list.into_iter().map(|argument| self.argument(argument)).collect()
    }

    /// `declares_memory` if this is the value of a `let` at a kernel's top level.
    pub(super) fn call(&mut self, expr: &mut Expr, declares_memory: bool) -> Result<TokenStream> {
        let Expr::Call(call) = expr else { return self.value(expr) };
        let Expr::Path(callee) = bare(&mut call.func).clone() else {
            self.value(&mut call.func)?;
            return reject(&call.func, "call a function by its name or path");
        };
        let mut segments = callee.path.segments.iter().rev().map(|segment| &segment.ident);
        let (name, owner) = (segments.next().expect("a path has a segment"), segments.next());
        if let Some((owner, substitute)) =
            owner.and_then(|owner| Some((owner, substitute_for(&owner.to_string())?)))
        {
            return reject(owner, &format!("kernels have no `{owner}`; use {substitute}"));
        }
        let is_scalar = owner.is_some_and(|owner| lists(SCALAR_TYPES, &owner.to_string()));
        let is_associated =
            callee.qself.is_some() || is_scalar || owner.is_some_and(is_capitalised);
        let is_itself = match self.role {
            Role::InherentMethod => owner.is_some_and(|owner| owner == "Self"),
            Role::Kernel | Role::Function => owner.is_none() && !is_associated,
            Role::TraitMethod | Role::Snippet => false,
        };
        if is_itself && self.function == Some(name) {
            return reject(&callee, NO_RECURSION);
        }
        if name == "workgroup_memory" && !declares_memory {
            return reject(
                &callee,
                "declare workgroup memory with a `let` at the top level of the kernel, \
                 since it lasts as long as the kernel does",
            );
        }
        match (is_capitalised(name), is_associated) {
            (true, _) => self.constructor(expr, &callee),
            (_, true) if name == "default" && call.args.is_empty() => Ok(self.on_host(expr)),
            (_, true) => self.associated_call(call, &callee, is_scalar),
            _ => self.function_call(call, &callee),
        }
    }

    fn function_call(&mut self, call: &mut ExprCall, callee: &ExprPath) -> Result<TokenStream> {
        let (span, mut module_path) = (callee.span(), callee.path.clone());
        let last = module_path.segments.pop().expect("a path has a segment");
        let (slot, private, name) = (self.slot(span), self.private.clone(), &last.ident);
        let generics = match &last.arguments {
            PathArguments::AngleBracketed(generics) => Some(generics),
            _ => None,
        };
        let import = quote_spanned!(name.span()=> use #module_path #name as __Callee;);
        // Through the same import as below, so that a misspelt name is not reported once more.
        *call.func =
            Expr::Verbatim(quote_spanned!(span=> #slot.pin({ #import __Callee #generics })));
        let arguments = self.arguments(&mut call.args)?;
        // The inner import hides the outer one only if the function has a struct of its name.
        let callee = quote_spanned! {name.span()=> {
            use #private::PlainFunction as __Callee;
            {
                #import
                __Callee #generics::__callee(#slot)
            }
        }};
        Ok(self.trace(name.span(), "call", quote!(&[#(#arguments),*], #callee)))
    }

    /// `f32::max(a, b)`, `Vec3::splat(x)`, `Op::combine(a, b)`
    fn associated_call(
        &mut self,
        call: &mut ExprCall,
        callee: &ExprPath,
        is_scalar: bool,
    ) -> Result<TokenStream> {
        let mut twin = callee.clone();
        let last = twin.path.segments.last_mut().expect("a path has a segment");
        let (span, name) = (last.ident.span(), name_of(&last.ident));
        if is_scalar && is_number_function(&name) {
            twin.path.segments.pop();
            twin.path.segments.pop_punct();
            let (arguments, wgweave) = (self.arguments(&mut call.args)?, crate::tokens::wgweave());
            let ty = quote!(<#twin as #wgweave::lang::Scalar>::TYPE);
            return Ok(self.trace(span, "associated", quote!(#ty, #name, &[#(#arguments),*])));
        }
        last.ident = path_twin(&last.ident);
        if is_number_function(&name) {
            self.path_twins.insert(last.ident.clone());
        }
        if let PathArguments::AngleBracketed(generics) = &mut last.arguments {
            generics.args.push(syn::parse_quote!(_));
        }
        let slot = self.slot(callee.span());
        *call.func = Expr::Verbatim(quote_spanned!(callee.span()=> #slot.pin(#callee)));
        let arguments = self.arguments(&mut call.args)?;
        Ok(self.trace(span, "associated_call", quote!(#name, &[#(#arguments),*], #twin(#slot))))
    }

    /// `Meters(1.0)`, `Some(x)`
    fn constructor(&mut self, expr: &mut Expr, callee: &ExprPath) -> Result<TokenStream> {
        let extent = TokenRange::of(expr);
        let Expr::Call(call) = expr else { return self.value(expr) };
        let mut fields = Vec::new();
        for (position, argument) in call.args.iter_mut().enumerate() {
            let (name, value) = (position.to_string(), self.operand(argument)?);
            fields.push(quote!((#name, #value)));
        }
        // A function with a capital is no constructor, and no pattern either.
        let (slot, written) = (self.slot(extent.first), expr.to_token_stream());
        extent.wrap(
            expr,
            quote!(#slot.constructed),
            quote!(#written, |it| ::core::matches!(it, #callee(..))),
        );
        let (ty, rest) = (quote_spanned!(extent.first=> #slot.ty()), optional(None));
        Ok(self.trace(extent.first, "structure", quote!(#ty, &[#(#fields),*], #rest)))
    }
}
