//! Loops, labelled blocks and jumps. A label becomes a local, so rustc resolves it.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::{Block, Expr, ExprForLoop, Label, Lifetime, Pat, RangeLimits, Result};

use super::branch::Condition;
use super::witness::first_span;
use super::{Body, bare};
use crate::item::{has_marker, reject};
use crate::screen::lists;
use crate::tokens::{local, name_of};

/// The methods of iterators that kernels lack, or have only in another order.
const ADAPTERS: &str = "rev step_by enumerate zip map filter skip take chain copied cloned into_iter \
    chunks chunks_exact windows take_while skip_while flat_map cycle";

/// What a `for` visits.
struct Iteration {
    /// Statements that come before the loop.
    setup: TokenStream,
    /// The arguments that describe the counter's range.
    range: TokenStream,
    /// It visits the elements of `__sequence`, rather than the counter itself.
    visits_elements: bool,
    is_enumerated: bool,
}

fn target_named(label: Option<&Lifetime>) -> syn::Ident {
    match label {
        Some(label) => format_ident!("__label_{}", label.ident, span = label.ident.span()),
        None => local("__loop"),
    }
}

/// Takes `.name(..)` off the end of an expression.
fn peel<'e>(expr: &'e mut Expr, names: &[&str]) -> (&'e mut Expr, Option<Option<&'e mut Expr>>) {
    let is_call = matches!(bare(expr), Expr::MethodCall(call) if names.iter().any(|name| call.method == name));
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
                let Condition { setup, test, bindings } = self.condition(&mut it.cond)?;
                let (test, body) =
                    (self.trace(span, "loop_while", test), self.loop_body(&mut it.body)?);
                ("open_loop", &it.label, quote!({ #setup #test; #bindings #body }))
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
        let Iteration { setup, range, visits_elements, is_enumerated } =
            self.iteration(&mut looped.expr, span)?;
        let (target, counter, iterations, sequence) =
            (target_named(None), local("__counter"), local("__turns"), local("__sequence"));
        let element = self.trace(span, "matched_element", quote!(#sequence, #counter));
        let (counted, visited) = match &*looped.pat {
            Pat::Tuple(pair) if is_enumerated && pair.elems.len() == 2 => {
                (Some(&pair.elems[0]), Some(&pair.elems[1]))
            }
            other if is_enumerated => {
                return reject(other, "name the index and the element here, as in `(i, x)`");
            }
            pattern if visits_elements => (None, Some(pattern)),
            pattern => (Some(pattern), None),
        };
        let (counter_name, mut bindings) = match counted {
            Some(Pat::Ident(it))
                if it.mutability.is_none() && it.by_ref.is_none() && it.subpat.is_none() =>
            {
                (name_of(&it.ident), quote!(let #it = #counter;))
            }
            Some(pattern) => ("counter".to_owned(), self.bind_value(pattern, quote!(#counter))?),
            None => ("counter".to_owned(), quote!()),
        };
        bindings.extend(visited.map(|pattern| self.bind_value(pattern, element)).transpose()?);

        let (name, alias, body) =
            (label_name(&looped.label), alias(&looped.label), self.loop_body(&mut looped.body)?);
        let close = self.trace(span, "close_target", self.unit());
        Ok(if unrolls {
            let (open, next) = (
                self.trace(span, "open_unrolled", quote!(#name, #range)),
                self.trace(span, "next_iteration", quote!(&mut #iterations)),
            );
            quote!({
                #setup let (#target, mut #iterations) = #open; #alias
                while let ::core::option::Option::Some(#counter) = #next { #bindings #body; }
                #close
            })
        } else {
            let open = self.trace(span, "open_for", quote!(#name, #counter_name, #range));
            quote!({ #setup let (#target, #counter) = #open; #alias #bindings #body; #close })
        })
    }

    fn iteration(&mut self, expr: &mut Expr, span: Span) -> Result<Iteration> {
        let (expr, reversed_last) = peel(expr, &["rev"]);
        let (expr, step) = peel(expr, &["step_by"]);
        let (expr, reversed_first) =
            if reversed_last.is_none() { peel(expr, &["rev"]) } else { (expr, None) };
        let (expr, enumerated) = peel(expr, &["enumerate"]);
        let (reverse, steps_first) = (
            reversed_last.is_some() || reversed_first.is_some(),
            reversed_last.is_some() && step.is_some(),
        );

        let (mut setup, mut inclusive, visits_elements) =
            (quote!(), false, !matches!(expr, Expr::Range(_)));
        let (start, end) = match expr {
            Expr::Range(syn::ExprRange { start: Some(start), limits, end: Some(end), .. })
                if enumerated.is_none() =>
            {
                inclusive = matches!(limits, RangeLimits::Closed(_));
                (self.value(start)?, self.value(end)?)
            }
            Expr::Range(_) => {
                return reject(
                    expr,
                    "a kernel loops over `a..b` or `a..=b`, with both ends, and perhaps `.rev()` and `.step_by(n)`",
                );
            }
            _ => {
                let (sequence, elements) = (local("__sequence"), self.sequence(expr, span)?);
                setup = quote!(let #sequence = #elements;);
                (
                    self.trace(span, "constant", quote!(0usize)),
                    self.trace(span, "len", quote!(#sequence)),
                )
            }
        };
        let step = step
            .flatten()
            .map_or(Ok(self.trace(span, "integer", quote!(1))), |step| self.operand(step))?;
        let private = &self.private;
        let range = quote!([#start, #end, #step], #private::RangeShape { inclusive: #inclusive, reverse: #reverse, steps_first: #steps_first });
        Ok(Iteration { setup, range, visits_elements, is_enumerated: enumerated.is_some() })
    }

    /// An array, or a reference to an array or a slice.
    fn sequence(&mut self, expr: &mut Expr, span: Span) -> Result<TokenStream> {
        match expr {
            Expr::MethodCall(call) if call.method == "iter" || call.method == "iter_mut" => {
                let place = self.place_or_reference(&mut call.receiver)?;
                Ok(self.trace(
                    span,
                    if call.method == "iter" { "borrow" } else { "borrow_mut" },
                    place,
                ))
            }
            Expr::MethodCall(call) if lists(ADAPTERS, &call.method.to_string()) => reject(
                &call.method,
                "a kernel's `for` takes `.iter()`, `.iter_mut()`, `.enumerate()`, `.rev()` and `.step_by(n)`; loop over the indices instead",
            ),
            _ => self.argument(expr),
        }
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
