//! `=` and `+=`, in Rust's order of evaluation.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::spanned::Spanned;
use syn::{Expr, ExprAssign, Result};

use super::effects::Effects;
use super::operator::{Side, operator};
use super::witness::TokenRange;
use super::{Body, bare, optional};
use crate::item::reject;
use crate::tokens::local;

impl Body<'_> {
    pub(super) fn assignment(&mut self, assign: &mut ExprAssign) -> Result<TokenStream> {
        let destructures =
            matches!(bare(&mut assign.left), Expr::Tuple(_) | Expr::Array(_) | Expr::Infer(_));
        let value = if destructures {
            self.value(&mut assign.right)?
        } else {
            self.operand(&mut assign.right)?
        };
        self.assign_to(&mut assign.left, value, assign.eq_token.span)
    }

    /// The value is evaluated first, then each target from left to right.
    fn assign_to(
        &mut self,
        target: &mut Expr,
        value: TokenStream,
        span: Span,
    ) -> Result<TokenStream> {
        let (whole, unit) = (local("__whole"), self.unit());
        let parts = match bare(target) {
            Expr::Infer(_) => return Ok(quote!({ #value; #unit })),
            Expr::Tuple(tuple) => &mut tuple.elems,
            Expr::Array(array) => &mut array.elems,
            Expr::Struct(_) | Expr::Call(_) | Expr::Range(_) => {
                return reject(
                    target,
                    "a kernel assigns to whole tuples and arrays; use a `let` with this pattern first",
                );
            }
            place => {
                let (place, none) = (self.place_for(place, true)?, optional(None));
                return Ok(self.trace(span, "assign", quote!(#none, #value, #place)));
            }
        };
        let mut assignments = Vec::new();
        for (position, part) in (0isize..).zip(parts) {
            let value = self.trace(span, "matched_position", quote!(#whole, "", #position));
            assignments.push(self.assign_to(part, value, span)?);
        }
        Ok(quote!({ let #whole = #value; #(#assignments;)* #unit }))
    }

    /// In `a[i] += x`, Rust evaluates `x` first if the type is primitive, and otherwise `i`.
    pub(super) fn compound_assignment(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        let Expr::Binary(binary) = expr else { return self.value(expr) };
        let (span, name) = (binary.op.span(), operator(&binary.op).map_or("", |(name, _)| name));
        let (op, left) = (self.binary_op(name), Effects::of(&binary.left));
        let order_matters = left.may_act_or_jump()
            || (left.has_index && Effects::of(&binary.right).may_act_or_jump());
        let sides = (!self.is_number(&binary.left))
            .then(|| (Side::of(&mut binary.left), Side::of(&mut binary.right)));
        let extent = order_matters.then(|| TokenRange::of(&binary.left));
        let (value, target) =
            (self.operand(&mut binary.right)?, self.place_for(&mut binary.left, true)?);
        let slot = extent.map(|extent| self.slot_of(&mut binary.left, extent));
        let own = sides.map_or(optional(None), |(left, right)| {
            self.own_operator(
                span,
                &format!("{name}Assign"),
                [(&mut binary.left, left), (&mut binary.right, right)],
            )
        });
        let Some(slot) = slot else {
            return Ok(self.trace(span, "update", quote!(#op, #value, #target, #own)));
        };
        Ok(self.trace(
            span,
            "assign_in_order",
            quote!(#op, (#slot.is_primitive(), #own), &|| #value, &|| #target),
        ))
    }
}
