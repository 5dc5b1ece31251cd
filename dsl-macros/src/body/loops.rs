//! Loops, labelled blocks and jumps. A label becomes a local, so rustc resolves it.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::{Block, Expr, ExprForLoop, Label, Lifetime, Pat, RangeLimits, Result};

use super::branch::Condition;
use super::scope::Known;
use super::witness::first_span;
use super::{Body, bare};
use crate::item::has_marker;
use crate::tokens::{local, name_of};

fn target_named(label: Option<&Lifetime>) -> syn::Ident {
    match label {
        Some(label) => format_ident!("__label_{}", label.ident, span = label.ident.span()),
        None => local("__loop"),
    }
}

/// Takes `.name(..)` off the end of an expression.
fn peel<'e>(expr: &'e mut Expr, name: &str) -> (&'e mut Expr, Option<Option<&'e mut Expr>>) {
    let is_call = matches!(bare(expr), Expr::MethodCall(call) if call.method == name);
    match (is_call, bare(expr)) {
        (true, Expr::MethodCall(call)) => (bare(&mut call.receiver), Some(call.args.first_mut())),
        (_, other) => (other, None),
    }
}

impl Body<'_> {
    pub(super) fn looping(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        let (span, innermost) = (first_span(expr), target_named(None));
        let (open, label, inside) = match expr {
            Expr::Break(syn::ExprBreak { label: None, .. })
            | Expr::Continue(syn::ExprContinue { label: None, .. })
                if self.loops == 0 =>
            {
                // rustc reports this.
                return Ok(self.unit());
            }
            Expr::Break(jump) => {
                let value =
                    jump.expr.as_mut().map_or(Ok(self.unit()), |value| self.value(value))?;
                let target = target_named(jump.label.as_ref());
                return Ok(self.trace(span, "break_from", quote!(#target, #value)));
            }
            Expr::Continue(jump) => {
                let target = target_named(jump.label.as_ref());
                return Ok(self.trace(span, "continue_with", quote!(#target)));
            }
            Expr::ForLoop(looped) => return self.for_loop(looped),
            Expr::Block(it) => {
                let (target, name) = (
                    target_named(it.label.as_ref().map(|label| &label.name)),
                    label_name(&it.label),
                );
                let (open, value) = (
                    self.trace(span, "open_block", quote!(#name)),
                    self.block(&mut it.block, false)?,
                );
                let close = self.trace(span, "close_target", value);
                return Ok(quote!({ let #target = #open; #close }));
            }
            Expr::Loop(it) => ("open_loop", &it.label, self.loop_body(&mut it.body)?),
            Expr::While(it) => {
                let (conditions, body) = self.scoped(|body| {
                    Result::Ok((body.conditions(&mut it.cond)?, body.loop_body(&mut it.body)?))
                })?;
                let leave = self.trace(span, "break_from", {
                    let unit = self.unit();
                    quote!(#innermost, #unit)
                });
                let tests = conditions.into_iter().enumerate().map(
                    |(link, Condition { setup, test, bindings })| {
                        let test = match link {
                            0 => self.trace(span, "loop_while", test),
                            _ => {
                                self.choose(span, self.not(span, test), leave.clone(), self.unit())
                            }
                        };
                        quote!(#setup #test; #bindings)
                    },
                );
                ("open_loop", &it.label, quote!({ #(#tests)* #body }))
            }
            other => return self.value(other),
        };
        let (name, alias) = (label_name(label), alias(label));
        let (open, close) =
            (self.trace(span, open, quote!(#name)), self.trace(span, "close_target", inside));
        Ok(quote!({ let #innermost = #open; #alias #close }))
    }

    fn loop_body(&mut self, body: &mut Block) -> Result<TokenStream> {
        self.loops += 1;
        let body = self.block(body, false);
        self.loops -= 1;
        body
    }

    fn for_loop(&mut self, looped: &mut ExprForLoop) -> Result<TokenStream> {
        let (span, unrolls) = (looped.for_token.span, has_marker(&looped.attrs, "unroll"));
        let (target, counter, iterations) =
            (target_named(None), local("__counter"), local("__turns"));
        let (name, alias) = (label_name(&looped.label), alias(&looped.label));
        let Some(range) = self.plain_range(&mut looped.expr, span)? else {
            let source = self.value(&mut looped.expr)?;
            let body = self.scoped(|body| {
                let bindings = body.bind_value(&looped.pat, quote!(#counter), Known::Unknown)?;
                body.loop_body(&mut looped.body).map(|body| quote!(#alias #bindings #body;))
            })?;
            return Ok(self.trace(
                span,
                "for_each",
                quote!(#source, #name, #unrolls, &|#target, #counter| { #body }),
            ));
        };
        let (counter_name, body) = self.scoped(|body| {
            let (counter_name, bindings) = match &*looped.pat {
                Pat::Ident(it)
                    if it.mutability.is_none() && it.by_ref.is_none() && it.subpat.is_none() =>
                {
                    body.declare(&it.ident, Known::Number, false);
                    (name_of(&it.ident), quote!(let #it = #counter;))
                }
                pattern => (
                    "counter".to_owned(),
                    body.bind_value(pattern, quote!(#counter), Known::Number)?,
                ),
            };
            body.loop_body(&mut looped.body).map(|body| (counter_name, quote!(#bindings #body;)))
        })?;
        let close = self.trace(span, "close_target", self.unit());
        Ok(if unrolls {
            let (open, next) = (
                self.trace(span, "open_unrolled", quote!(#name, #range)),
                self.trace(span, "next_iteration", quote!(&mut #iterations)),
            );
            quote!({
                let (#target, mut #iterations) = #open; #alias
                while let ::core::option::Option::Some(#counter) = #next { #body }
                #close
            })
        } else {
            let open = self.trace(span, "open_for", quote!(#name, #counter_name, #range));
            quote!({ let (#target, #counter) = #open; #alias #body #close })
        })
    }

    /// The arguments that describe `a..b`, perhaps with `.rev()` and `.step_by(n)`. Most loops are of
    /// this form, which compiles faster than an iterator does.
    fn plain_range(&mut self, expr: &mut Expr, span: Span) -> Result<Option<TokenStream>> {
        let (expr, reversed_last) = peel(expr, "rev");
        let (expr, step) = peel(expr, "step_by");
        let (expr, reversed_first) =
            if reversed_last.is_none() { peel(expr, "rev") } else { (expr, None) };
        let (reverse, steps_first) = (
            reversed_last.is_some() || reversed_first.is_some(),
            reversed_last.is_some() && step.is_some(),
        );
        let Expr::Range(syn::ExprRange { start: Some(start), limits, end: Some(end), .. }) =
            bare(expr)
        else {
            return Ok(None);
        };
        let (inclusive, start, end) =
            (matches!(limits, RangeLimits::Closed(_)), self.value(start)?, self.value(end)?);
        let step = step
            .flatten()
            .map_or(Ok(self.trace(span, "integer", quote!(1))), |step| self.operand(step))?;
        let private = &self.private;
        Ok(Some(
            quote!([#start, #end, #step], #private::RangeShape { inclusive: #inclusive, reverse: #reverse, steps_first: #steps_first }),
        ))
    }
}

fn label_name(label: &Option<Label>) -> String {
    label.as_ref().map(|label| name_of(&label.name.ident)).unwrap_or_default()
}

/// Gives the innermost loop its label.
fn alias(label: &Option<Label>) -> Option<TokenStream> {
    let (named, innermost) = (target_named(Some(&label.as_ref()?.name)), target_named(None));
    Some(quote!(let #named = #innermost;))
}
