//! Literals, with the types that rustc gives them.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprLit, ExprUnary, Lit, LitFloat, Result, UnOp};

use super::{Body, bare};
use crate::item::reject;
use crate::screen::substitute_for;

/// A literal, and whether it is negated. The two stay together, since the digits of `i32::MIN`
/// alone are out of range.
pub(super) fn as_literal(expr: &mut Expr) -> Option<(&Lit, bool)> {
    match bare(expr) {
        Expr::Lit(ExprLit { lit, .. }) => Some((lit, false)),
        Expr::Unary(ExprUnary { op: UnOp::Neg(_), expr, .. }) => match bare(expr) {
            Expr::Lit(ExprLit { lit, .. }) => Some((lit, true)),
            _ => None,
        },
        _ => None,
    }
}

/// Made of literals alone, so that the host can evaluate it.
pub(super) fn is_constant(expr: &mut Expr) -> bool {
    match bare(expr) {
        Expr::Lit(_) => true,
        Expr::Unary(unary) => is_constant(&mut unary.expr),
        _ => false,
    }
}

impl Body<'_> {
    /// A literal whose type only rustc knows. `None` if `expr` is no literal.
    pub(super) fn literal(&mut self, expr: &mut Expr) -> Result<Option<TokenStream>> {
        let Some((literal, _)) = as_literal(expr) else { return Ok(None) };
        let is_inferred = match literal {
            Lit::Int(_) | Lit::Float(_) => literal.suffix().is_empty(),
            Lit::Bool(_) | Lit::Byte(_) => false,
            Lit::ByteStr(_) => return Ok(None),
            _ => {
                return reject(
                    literal,
                    "kernels have no text, outside `println!` and `expect`; use a number, or bytes such as `b'a'`",
                );
            }
        };
        if let Some(substitute) = substitute_for(literal.suffix()) {
            return reject(
                literal,
                &format!("kernels have no `{}`; use {substitute}", literal.suffix()),
            );
        }
        let span = expr.span();
        if is_inferred {
            let pin = self.pin(span, expr.to_token_stream());
            *expr = Expr::Verbatim(pin.into_token_stream());
        }
        Ok(Some(self.trace(span, "literal", expr.to_token_stream())))
    }

    /// A value whose type the operation that uses it knows. A literal here stays as it is in the
    /// witness, where rustc's advice about it, such as to write `2.0`, is then not given twice.
    pub(super) fn operand(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        match as_literal(expr) {
            Some((Lit::Int(int), negated)) if int.suffix().is_empty() => {
                // In a pattern, the sign is part of the literal.
                let fits = |value: &i128| value.unsigned_abs() <= u64::MAX.into();
                let Some(value) = int.base10_parse().ok().filter(fits) else {
                    return reject(int, "this is too large for a kernel's 64-bit integers");
                };
                let value = if negated { -value } else { value };
                Ok(self.trace(int.span(), "integer", quote!(#value)))
            }
            Some((Lit::Float(float), negated)) if float.suffix().is_empty() => {
                let span = float.span();
                let [narrow, wide] = ["f32", "f64"]
                    .map(|ty| LitFloat::new(&format!("{}{ty}", float.base10_digits()), span));
                let sign = negated.then(|| quote_spanned!(span=> -));
                Ok(self.trace(span, "float", quote!(#sign #narrow, #sign #wide)))
            }
            _ => self.value(expr),
        }
    }
}
