//! `if` and `match`. Both become chains of `if`: a `break` inside WGSL's `switch` would only leave
//! the `switch`.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{BinOp, Expr, ExprIf, ExprMatch, Ident, Pat, Result};

use super::effects::Effects;
use super::pattern::binds_names;
use super::{Body, bare, optional};
use crate::item::reject;
use crate::tokens::local;

/// Compilers limit nesting, so more arms than this follow one another under a flag.
/// A jump out of each would not do: lavapipe nests those again, and miscompiles past 80 levels.
const MAX_CHAINED_ARMS: usize = 16;

/// What an `if` or a `while` tests.
#[derive(Clone)]
pub(super) struct Condition {
    /// Statements that come before the test.
    pub setup: TokenStream,
    pub test: TokenStream,
    /// Statements that start the code that runs if it holds.
    pub bindings: TokenStream,
}

/// One way into an arm of a `match`.
struct Arm {
    span: Span,
    conditions: Vec<Condition>,
    body: TokenStream,
    is_guarded: bool,
}

/// It is a `let`, or a chain of `&&` with one in it.
pub(super) fn has_let(condition: &Expr) -> bool {
    match condition {
        Expr::Group(it) => has_let(&it.expr),
        Expr::Binary(it) => {
            matches!(it.op, BinOp::And(_)) && (has_let(&it.right) || has_let(&it.left))
        }
        other => matches!(other, Expr::Let(_)),
    }
}

impl Body<'_> {
    /// One for each link of a chain of `let`s, whose names it puts in scope.
    pub(super) fn conditions(&mut self, expr: &mut Expr) -> Result<Vec<Condition>> {
        let is_chain = has_let(expr);
        Ok(vec![match bare(expr) {
            Expr::Binary(chain) if is_chain => {
                let mut conditions = self.conditions(&mut chain.left)?;
                conditions.extend(self.conditions(&mut chain.right)?);
                return Ok(conditions);
            }
            Expr::Let(matching) => {
                let (setup, matched) =
                    self.scrutinee(&mut matching.expr, matching.let_token.span)?;
                let (test, bindings) = self.test_and_bind(&matching.pat, &matched)?;
                Condition { setup, test, bindings }
            }
            _ => Condition { setup: quote!(), test: self.value(expr)?, bindings: quote!() },
        }])
    }

    /// Records `inside` where all the conditions hold.
    fn under(&self, span: Span, conditions: Vec<Condition>, inside: TokenStream) -> TokenStream {
        let unit = self.unit();
        conditions.into_iter().rfold(inside, |inside, Condition { setup, test, bindings }| {
            let chosen = self.choose(span, test, quote!({ #bindings #inside; #unit }), self.unit());
            quote!({ #setup #chosen })
        })
    }

    /// The value of the first arm whose conditions all hold, or else `last`.
    fn first_of(&self, span: Span, arms: Vec<Arm>, last: TokenStream) -> TokenStream {
        let target = local("__chosen");
        let arms = arms.into_iter().map(|Arm { span, conditions, body, .. }| {
            self.under(span, conditions, self.trace(span, "break_from", quote!(#target, #body)))
        });
        let (open, close) =
            (self.trace(span, "open_block", quote!("")), self.trace(span, "close_target", last));
        quote!({ let #target = #open; #(#arms;)* #close })
    }

    /// The statement that evaluates what is matched, and the name that it gives it.
    pub(super) fn scrutinee(
        &mut self,
        expr: &mut Expr,
        span: Span,
    ) -> Result<(TokenStream, Ident)> {
        let (matched, place) = (local("__matched"), self.place(expr)?);
        let scrutinee = self.trace(span, "scrutinee", place);
        Ok((quote!(let #matched = #scrutinee;), matched))
    }

    pub(super) fn branch(&mut self, branch: &mut ExprIf, returns: bool) -> Result<TokenStream> {
        let span = branch.if_token.span;
        let (mut conditions, then) = self.scoped(|body| {
            Result::Ok((
                body.conditions(&mut branch.cond)?,
                body.block(&mut branch.then_branch, returns)?,
            ))
        })?;
        let otherwise =
            branch.else_branch.as_mut().map(|(_, it)| self.tail(it, returns)).transpose()?;
        if conditions.len() > 1 {
            return Ok(match otherwise {
                Some(last) => self.first_of(
                    span,
                    vec![Arm { span, conditions, body: then, is_guarded: true }],
                    last,
                ),
                None => self.under(span, conditions, then),
            });
        }
        let (Condition { setup, test, bindings }, otherwise) =
            (conditions.remove(0), otherwise.unwrap_or(self.unit()));
        if setup.is_empty() {
            return Ok(self.choose(span, test, then, otherwise));
        }
        let chosen = self.choose(span, test, quote!({ #bindings #then }), otherwise);
        Ok(quote!({ #setup #chosen }))
    }

    /// The conditions of each way in which `matched` takes an arm with this pattern and guard.
    pub(super) fn arm_heads(
        &mut self,
        pattern: &mut Pat,
        matched: &Ident,
    ) -> Result<Vec<Vec<Condition>>> {
        let head = |test, bindings| Condition { setup: quote!(), test, bindings };
        let Pat::Guard(guarded) = pattern else {
            return self
                .test_and_bind(pattern, matched)
                .map(|(test, bindings)| vec![vec![head(test, bindings)]]);
        };
        // Rust runs a guard again for each alternative of a `|` that matches.
        let (span, splits) = (guarded.if_token.span, Effects::of(&guarded.guard).may_act);
        let cases = match &*guarded.pat {
            Pat::Or(it) if binds_names(&guarded.pat) => it.cases.iter().collect(),
            one => vec![one],
        };
        let cases =
            cases.into_iter().map(|case| self.ways_and_bindings(case, matched, Some(splits)));
        let cases = cases.collect::<Result<Vec<_>>>()?;
        let (is_chain, guard) = (has_let(&guarded.guard), self.conditions(&mut guarded.guard)?);
        let heads = cases.into_iter().flat_map(|(ways, bindings)| {
            if is_chain {
                let chain = |way| [vec![head(way, bindings.clone())], guard.clone()].concat();
                return ways.into_iter().map(chain).collect();
            }
            let guard = &guard[0].test;
            let attempts =
                ways.into_iter().map(|way| self.both(span, way, quote!({ #bindings #guard })));
            let test = attempts.reduce(|first, second| self.either(span, first, second));
            vec![vec![head(test.expect("a pattern has at least one way to match"), bindings)]]
        });
        Ok(heads.collect())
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
            let (heads, body) = self.scoped(|body| {
                Result::Ok((
                    body.arm_heads(&mut arm.pat, &matched)?,
                    body.tail(&mut arm.body, returns)?,
                ))
            })?;
            arm.comma.get_or_insert_default();
            let (span, is_guarded) =
                (arm.fat_arrow_token.spans[0], matches!(arm.pat, Pat::Guard(_)));
            arms.extend(heads.into_iter().map(|conditions| Arm {
                span,
                conditions,
                body: body.clone(),
                is_guarded,
            }));
        }
        self.depth -= 1;
        // rustc has checked that the arms without a guard cover every value.
        while arms.pop_if(|arm| arm.is_guarded).is_some() {}
        let Some(Arm { conditions, body, .. }) = arms.pop() else {
            return reject(expr.match_token, "this `match` needs an arm with no guard");
        };
        let bindings = &conditions[0].bindings;
        let last = quote!({ #bindings #body });
        if arms.iter().any(|arm| arm.conditions.len() > 1) {
            let chosen = self.first_of(expr.match_token.span, arms, last);
            return Ok(quote!({ #setup #chosen }));
        }
        let arms = arms.into_iter().map(|Arm { span, mut conditions, body, .. }| {
            let Condition { test, bindings, .. } = conditions.remove(0);
            (span, test, quote!({ #bindings #body }))
        });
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
            let arms = arms
                .map(|(span, test, body)| take(span, self.both(span, is_open.clone(), test), body));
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
        let chain =
            arms.rfold(last, |rest, (span, test, body)| self.choose(span, test, body, rest));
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
