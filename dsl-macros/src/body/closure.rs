//! Closures. Each becomes a closure that records it, which the tracer runs at every call.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{Expr, ExprClosure, Ident, Result};

use super::Body;
use super::scope::Known;
use crate::item::reject;
use crate::tokens::{local, name_of};

impl Body<'_> {
    pub(super) fn closure(&mut self, closure: &mut ExprClosure) -> Result<TokenStream> {
        if let Some(token) = &closure.asyncness {
            return reject(token, "a kernel's closures cannot be `async`; remove this");
        }
        let moved = if closure.capture.is_some() {
            self.mutable_locals_in(&closure.body)
        } else {
            Vec::new()
        };
        let outer =
            (std::mem::take(&mut self.loops), std::mem::replace(&mut self.is_in_closure, true));
        let values = local("__values");
        let body = self.scoped(|body| {
            let copies = (0usize..).zip(&moved).map(|(at, name)| quote!(let #name = #values[#at];));
            let mut statements: TokenStream = copies.collect();
            for (at, input) in (moved.len()..).zip(&closure.inputs) {
                statements.extend(body.bind_value(input, quote!(#values[#at]), Known::Unknown)?);
            }
            body.value(&mut closure.body).map(|value| quote!(#statements #value))
        });
        (self.loops, self.is_in_closure) = outer;
        // As in the witness itself, this leaves borrowing to be checked once, in the original.
        let witness = &closure.body;
        *closure.body = Expr::Verbatim(quote!({ loop {}; (#witness) }));
        Ok(self.recorded_closure(closure.inputs_begin.span(), &moved, body?))
    }

    /// A closure of the kernel, whose `body` finds what moved into it, and then its arguments, in `__values`.
    pub(super) fn recorded_closure(
        &self,
        span: proc_macro2::Span,
        moved: &[Ident],
        body: TokenStream,
    ) -> TokenStream {
        let (tracer, values) = (&self.tracer, local("__values"));
        self.trace(span, "closure", quote!(&[#(#moved),*], move |#tracer, #values| { #body }))
    }

    /// Those that an expression may name. `move` copies them, and the others never change.
    fn mutable_locals_in(&self, expr: &Expr) -> Vec<Ident> {
        let text = expr.to_token_stream().to_string();
        let words: Vec<_> = text.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
        let named = self.locals.iter().enumerate().filter(|&(at, local)| {
            local.is_mutable
                && (words.contains(&&name_of(&local.name)[..])
                    || words.contains(&&local.name.to_string()[..]))
                && self.locals[at + 1..].iter().all(|later| later.name != local.name)
        });
        named.map(|(_, local)| local.name.clone()).collect()
    }
}
