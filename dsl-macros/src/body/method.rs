//! Method calls. rustc finds the twin of a `#[function]` method on the receiver's type; the
//! methods of Rust's own types have none, and are known by name.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::{AngleBracketedGenericArguments, Expr, GenericArgument, Ident, Lit, RangeLimits, Result};

use super::call::NO_RECURSION;
use super::scope::Known;
use super::witness::TokenRange;
use super::{Body, Role, bare};
use crate::item::reject;
use crate::screen::lists;
use crate::standard::{Fallback, is_of};
use crate::tokens::{SELF, local, method_twin, name_of};

/// Rust's own methods that take a value of any type.
const GENERIC_METHODS: &str = "fold try_fold scan map_or unwrap_or then_some ok_or replace";

impl Body<'_> {
    pub(super) fn method_call(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        let whole = TokenRange::of(expr);
        let Expr::MethodCall(call) = expr else { return self.value(expr) };
        let (span, name) = (call.method.span(), name_of(&call.method));
        if let (Expr::Range(_), "contains") = (bare(&mut call.receiver), &name[..]) {
            return self.range_contains(call);
        }
        let is_on_self =
            matches!(bare(&mut call.receiver), Expr::Path(it) if it.path.is_ident(SELF));
        if is_on_self && self.role == Role::InherentMethod && self.function == Some(&call.method) {
            return reject(&call.method, NO_RECURSION);
        }
        let is_rusts = match self.known(&call.receiver) {
            Known::Sequence(_) => lists("len is_empty iter iter_mut", &name),
            Known::Iterator => is_of("Iterators", &name),
            _ => false,
        };

        let extent = TokenRange::of(&call.receiver);
        let receiver = self.place_for(&mut call.receiver, name.ends_with("_mut"))?;
        if let ("expect", Some(Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. }))) =
            (&name[..], call.args.first())
        {
            return Ok(self.trace(span, "expect", quote!(#receiver, #text)));
        }
        let receiver = self.trace(span, "receiver", receiver);
        let arguments = match call
            .args
            .first_mut()
            .filter(|_| lists("map map_err", &name))
            .and_then(|it| self.constructor(it))
        {
            Some(first) => {
                [vec![first], self.arguments(call.args.iter_mut().skip(1), false)?].concat()
            }
            None => self.arguments(&mut call.args, lists(GENERIC_METHODS, &name))?,
        };
        let values = quote!(#name, &[#receiver, #(#arguments),*]);
        if is_rusts {
            return Ok(self.trace(span, "method", values));
        }

        let slot = self.slot_of(&mut call.receiver, extent);
        let (twin, turbofish, fallback) =
            (method_twin(&call.method), call.turbofish.clone(), Fallback::of(&name));
        let result = matches!(fallback, Fallback::Giving(_))
            .then(|| self.slot_of_result(expr, whole, quote!()));
        let own_fallback =
            turbofish.as_ref().map(|generics| self.generic_fallback(&twin, generics, &fallback));
        if result.is_some() && turbofish.is_none() {
            self.method_twins.insert(twin.clone(), fallback);
        }
        let (referent, private) = (quote_spanned!(span=> #slot.referent()), &self.private);
        let found = quote_spanned! {span=>
            (#referent, { #own_fallback if true { #private::Slot::EMPTY } else { #referent.never().#twin #turbofish(#result) } })
        };
        Ok(self.trace(span, "method_call", quote!(#values, #found)))
    }

    /// A fallback that takes these generic arguments. It takes `&self`, and so comes before the others.
    fn generic_fallback(
        &self,
        twin: &Ident,
        generics: &AngleBracketedGenericArguments,
        fallback: &Fallback,
    ) -> TokenStream {
        let parameters = generics.args.iter().enumerate().map(|(position, argument)| {
            let name = format_ident!("__A{position}");
            if let GenericArgument::Const(_) = argument {
                quote!(const #name: usize)
            } else {
                quote!(#name)
            }
        });
        let method =
            fallback.method(twin, quote!(<#(#parameters),*>), quote!(&self), &self.private);
        let given = if let Fallback::Giving(_) = fallback { quote!(__G) } else { quote!() };
        quote! {
            trait __Generic<#given> { #method }
            impl<__R: ?Sized, #given> __Generic<#given> for &__R {}
        }
    }

    /// `(a..b).contains(&x)`
    fn range_contains(&mut self, call: &mut syn::ExprMethodCall) -> Result<TokenStream> {
        let span = call.method.span();
        let (Expr::Range(range), Some(value)) = (bare(&mut call.receiver), call.args.first_mut())
        else {
            return reject(&call.method, "`contains` takes one value");
        };
        let (low, high, tested) = (local("__low"), local("__high"), local("__tested"));
        let mut bound =
            |expr: &mut Option<Box<Expr>>| expr.as_mut().map(|it| self.value(it)).transpose();
        let (start, end) = (bound(&mut range.start)?, bound(&mut range.end)?);
        let within = if let RangeLimits::Closed(_) = range.limits { "Le" } else { "Lt" };
        let tests = [
            start.as_ref().map(|_| self.trace_binary(span, "Ge", &quote!(#tested), &quote!(#low))),
            end.as_ref().map(|_| self.trace_binary(span, within, &quote!(#tested), &quote!(#high))),
        ];
        let test = self.all_of(span, tests.into_iter().flatten().collect());
        let (start, end, value) = (start.iter(), end.iter(), self.operand(value)?);
        Ok(quote!({ #(let #low = #start;)* #(let #high = #end;)* let #tested = #value; #test }))
    }
}
