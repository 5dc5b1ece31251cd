//! `if` and `match`. Both become chains of `if`: a `break` inside WGSL's `switch` would only leave
//! the `switch`.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Expr, ExprIf, ExprMatch, Ident, Pat, Result};

use super::effects::Effects;
use super::{Body, bare, optional};
use crate::item::reject;
use crate::tokens::local;

/// Compilers limit nesting, so more arms than this follow one another under a flag.
/// A jump out of each would not do: lavapipe nests those again, and miscompiles past 80 levels.
const MAX_CHAINED_ARMS: usize = 16;

/// What an `if` or a `while` tests.
pub(super) struct Condition {
    /// Statements that come before the test.
    pub setup: TokenStream,
    pub test: TokenStream,
    /// Statements that start the code that runs if it holds.
    pub bindings: TokenStream,
}

impl Body<'_> {
    pub(super) fn condition(&mut self, expr: &mut Expr) -> Result<Condition> {
        let Expr::Let(matching) = bare(expr) else {
            return Ok(Condition { setup: quote!(), test: self.value(expr)?, bindings: quote!() });
        };
        let (setup, matched) = self.scrutinee(&mut matching.expr, matching.let_token.span)?;
        let (test, bindings) = self.test_and_bind(&matching.pat, &matched)?;
        Ok(Condition { setup, test, bindings })
    }

    /// The statement that evaluates what is matched, and the name that it gives it.
    pub(super) fn scrutinee(
        &mut self,
        expr: &mut Expr,
        span: Span,
    ) -> Result<(TokenStream, Ident)> {
        let (matched, place) = (local("__matched"), self.place_or_reference(expr)?);
        let scrutinee = self.trace(span, "scrutinee", place);
        Ok((quote!(let #matched = #scrutinee;), matched))
    }

    pub(super) fn branch(&mut self, branch: &mut ExprIf, returns: bool) -> Result<TokenStream> {
        let Condition { setup, test, bindings } = self.condition(&mut branch.cond)?;
        let then = self.block(&mut branch.then_branch, returns)?;
        let otherwise = match &mut branch.else_branch {
            Some((_, otherwise)) => self.tail(otherwise, returns)?,
            None => self.unit(),
        };
        if setup.is_empty() {
            return Ok(self.choose(branch.if_token.span, test, then, otherwise));
        }
        let chosen =
            self.choose(branch.if_token.span, test, quote!({ #bindings #then }), otherwise);
        Ok(quote!({ #setup #chosen }))
    }

    /// Whether `matched` takes an arm with this pattern and guard, and the arm's bindings.
    pub(super) fn arm_head(
        &mut self,
        pattern: &mut Pat,
        matched: &Ident,
    ) -> Result<(TokenStream, TokenStream)> {
        let Pat::Guard(guarded) = pattern else { return self.test_and_bind(pattern, matched) };
        // Rust runs a guard again for each alternative of a `|` that matches.
        let splits = Effects::of(&guarded.guard).may_act;
        let (ways, bindings) = self.ways_and_bindings(&guarded.pat, matched, splits)?;
        let (span, guard) = (guarded.if_token.span, self.value(&mut guarded.guard)?);
        let attempts =
            ways.into_iter().map(|way| self.both(span, way, quote!({ #bindings #guard })));
        let test = attempts.reduce(|first, second| self.either(span, first, second));
        Ok((test.expect("a pattern has at least one way to match"), bindings))
    }

    pub(super) fn match_arms(
        &mut self,
        expr: &mut ExprMatch,
        returns: bool,
    ) -> Result<TokenStream> {
        let (setup, matched) = self.scrutinee(&mut expr.expr, expr.match_token.span)?;
        self.depth += 1;
        let mut arms = Vec::new();
        for arm in &mut expr.arms {
            let (test, bindings) = self.arm_head(&mut arm.pat, &matched)?;
            let body = self.tail(&mut arm.body, returns)?;
            arm.comma.get_or_insert_default();
            arms.push((
                arm.fat_arrow_token.spans[0],
                test,
                quote!({ #bindings #body }),
                matches!(arm.pat, Pat::Guard(_)),
            ));
        }
        self.depth -= 1;
        // rustc has checked that the arms without a guard cover every value.
        while arms.pop_if(|(.., is_guarded)| *is_guarded).is_some() {}
        let Some((_, _, last, _)) = arms.pop() else {
            return reject(expr.match_token, "this `match` needs an arm with no guard");
        };
        if arms.len() > MAX_CHAINED_ARMS {
            let (span, target, open) = (expr.match_token.span, local("__match"), local("__open"));
            let (is_open, none) = (self.trace(span, "load", quote!(#open)), optional(None));
            let [yes, no] = [true, false].map(|it| self.trace(span, "literal", quote!(#it)));
            let take = |span, test, body| {
                let (shut, give) = (
                    self.trace(span, "assign", quote!(#none, #no, #open)),
                    self.trace(span, "give", quote!(#target, #body)),
                );
                self.choose(span, test, quote!({ #shut; #give }), self.unit())
            };
            let arms = arms.into_iter().map(|(span, test, body, _)| {
                take(span, self.both(span, is_open.clone(), test), body)
            });
            let last = take(span, is_open.clone(), last);
            let (flag, block) = (
                self.trace(span, "variable", quote!("unmatched", #yes)),
                self.trace(span, "open_block", quote!("")),
            );
            let close = self.trace(span, "close_target", self.unit());
            return Ok(
                quote!({ #setup let (#open, #target) = (#flag, #block); #(#arms;)* #last; #close }),
            );
        }
        let chain = arms
            .into_iter()
            .rfold(last, |rest, (span, test, body, _)| self.choose(span, test, body, rest));
        Ok(quote!({ #setup #chain }))
    }

    /// Records `then` and `otherwise` as the arms of an `if`.
    pub(super) fn choose(
        &self,
        span: Span,
        condition: TokenStream,
        then: TokenStream,
        otherwise: TokenStream,
    ) -> TokenStream {
        let tested = local("__condition");
        let arm = |outcome: bool, inside: TokenStream| {
            let open = self.trace(span, "open_arm", quote!(#tested, #outcome));
            self.trace(span, "close", quote!(#open, #inside))
        };
        let (then, otherwise) = (arm(true, then), arm(false, otherwise));
        let branch = self.trace(span, "branch", quote!(#tested, #then, #otherwise));
        quote!({ let #tested = #condition; #branch })
    }

    /// `first && second`
    pub(super) fn both(&self, span: Span, first: TokenStream, second: TokenStream) -> TokenStream {
        self.choose(span, first, second, self.trace(span, "literal", quote!(false)))
    }

    pub(super) fn either(
        &self,
        span: Span,
        first: TokenStream,
        second: TokenStream,
    ) -> TokenStream {
        self.choose(span, first, self.trace(span, "literal", quote!(true)), second)
    }

    pub(super) fn not(&self, span: Span, test: TokenStream) -> TokenStream {
        let private = &self.private;
        self.trace(span, "unary", quote!(#private::UnaryOp::Not, #test))
    }
}
