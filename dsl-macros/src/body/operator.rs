//! Operators. Where the syntax does not show their types, rustc finds whose operator it is.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Expr, ExprBinary, ExprIndex, ExprUnary, Ident, Lit, Result, UnOp};

use super::literal::as_literal;
use super::scope::Known;
use super::witness::TokenRange;
use super::{Body, bare, optional};

/// The tracer's name for an operator, and whether it also assigns.
pub(super) fn operator(op: &BinOp) -> Option<(&'static str, bool)> {
    macro_rules! table {
        ($($plain:ident $(/ $assign:ident)?),*) => {
            match op {
                $(
                    BinOp::$plain(_) => Some((stringify!($plain), false)),
                    $(BinOp::$assign(_) => Some((stringify!($plain), true)),)?
                )*
                _ => None,
            }
        };
    }
    table! {
        Add / AddAssign, Sub / SubAssign, Mul / MulAssign, Div / DivAssign, Rem / RemAssign,
        BitAnd / BitAndAssign, BitOr / BitOrAssign, BitXor / BitXorAssign,
        Shl / ShlAssign, Shr / ShrAssign, Eq, Ne, Lt, Le, Gt, Ge
    }
}

/// An operand, as it was before it was translated.
#[derive(Clone, Copy)]
pub(super) enum Side {
    /// A number with no suffix, which stays as it is in the witness. True if it is a float.
    Literal(bool),
    Within(TokenRange),
}

impl Side {
    pub fn of(expr: &mut Expr) -> Self {
        match as_literal(expr) {
            Some((it @ (Lit::Int(_) | Lit::Float(_)), _)) if it.suffix().is_empty() => {
                Self::Literal(matches!(it, Lit::Float(_)))
            }
            _ => Self::Within(TokenRange::of(expr)),
        }
    }
}

impl Body<'_> {
    /// Has rustc find the `impl` of the trait `name` for these operands, and gives the user's
    /// functions for it.
    pub(super) fn own_operator<const N: usize>(
        &mut self,
        span: Span,
        name: &str,
        operands: [(&mut Expr, Side); N],
    ) -> TokenStream {
        let (private, op) = (self.private.clone(), Ident::new(name, Span::call_site()));
        let constant = Ident::new(if N == 1 { "UNARY" } else { "EMPTY" }, Span::call_site());
        let mut empty = quote!(#private::Operands::<#private::op::#op, _, _>::#constant);
        for ((_, side), method) in operands.iter().zip([quote!(with_left), quote!(with_right)]) {
            match side {
                Side::Literal(true) => empty.extend(quote!(.#method(&0.0))),
                Side::Literal(false) => empty.extend(quote!(.#method(&0))),
                Side::Within(_) => {}
            }
        }
        let pin = self.pin(span, empty);
        for ((expr, side), method) in operands.into_iter().zip(["left", "right"]) {
            if let Side::Within(extent) = side {
                let (mut pin, method) = (pin.clone(), Ident::new(method, extent.first));
                pin.set_span(pin.span().located_at(extent.first));
                let borrowed = quote_spanned!(extent.first=> &(#expr));
                extent.wrap(expr, quote!(#pin.#method), borrowed);
            }
        }
        quote_spanned!(span=> #pin.own())
    }

    pub(super) fn unary(&mut self, unary: &mut ExprUnary) -> Result<TokenStream> {
        let (span, name) =
            (unary.op.span(), if let UnOp::Neg(_) = unary.op { "Neg" } else { "Not" });
        let side = (!self.is_number(&unary.expr)).then(|| Side::of(&mut unary.expr));
        let (value, private, op) = (
            self.value(&mut unary.expr)?,
            self.private.clone(),
            Ident::new(name, Span::call_site()),
        );
        let operands = quote!(#private::UnaryOp::#op, #value);
        Ok(match side.map(|side| self.own_operator(span, name, [(&mut unary.expr, side)])) {
            Some(own) => self.trace(span, "unary_operator", quote!(#operands, #own)),
            None => self.trace(span, "unary", operands),
        })
    }

    pub(super) fn binary(&mut self, binary: &mut ExprBinary) -> Result<TokenStream> {
        let (span, left, right) = (binary.op.span(), &mut *binary.left, &mut *binary.right);
        let Some((name, _)) = operator(&binary.op) else {
            let (lhs, rhs) = (self.value(left)?, self.value(right)?);
            return Ok(match binary.op {
                BinOp::And(_) => self.both(span, lhs, rhs),
                _ => self.either(span, lhs, rhs),
            });
        };
        let (of_trait, is_shift) = match name {
            "Eq" | "Ne" => ("PartialEq", false),
            "Lt" | "Le" | "Gt" | "Ge" => ("PartialOrd", false),
            _ => (name, matches!(name, "Shl" | "Shr")),
        };
        let is_rusts =
            self.is_number(left) && (is_shift || of_trait != name || self.is_number(right));
        let sides = (!is_rusts).then(|| (Side::of(left), Side::of(right)));
        // A literal can take its type from the other side, unless that is a count or a literal.
        let lhs = if !is_shift && as_literal(right).is_none() {
            self.operand(left)?
        } else {
            self.value(left)?
        };
        let rhs = self.operand(right)?;
        let Some(sides) = sides else { return Ok(self.trace_binary(span, name, &lhs, &rhs)) };
        let (own, op) = (
            self.own_operator(span, of_trait, [(left, sides.0), (right, sides.1)]),
            self.binary_op(name),
        );
        Ok(self.trace(span, "binary_operator", quote!(#op, #lhs, #rhs, #own)))
    }

    /// `base[index]`, as a place. It `is_written` if the syntax shows that.
    pub(super) fn index(
        &mut self,
        index: &mut ExprIndex,
        span: Span,
        is_written: bool,
    ) -> Result<TokenStream> {
        let is_rusts = matches!(self.known(&index.expr), Known::Sequence(_) | Known::Ids)
            || matches!(bare(&mut index.index), Expr::Range(_));
        let sides = (!is_rusts).then(|| (Side::of(&mut index.expr), Side::of(&mut index.index)));
        let base = self.place_for(&mut index.expr, is_written)?;
        if let Expr::Range(range) = bare(&mut index.index) {
            return self
                .slice_bounds(range)
                .map(|bounds| self.trace(span, "slice", quote!(#base, #bounds)));
        }
        let at = self.operand(&mut index.index)?;
        let Some(sides) = sides else { return Ok(self.trace(span, "index", quote!(#base, #at))) };
        let name = if is_written { "IndexMut" } else { "Index" };
        let own = self.own_operator(
            span,
            name,
            [(&mut index.expr, sides.0), (&mut index.index, sides.1)],
        );
        Ok(self.trace(span, "index_operator", quote!(#base, #at, #own)))
    }

    fn slice_bounds(&mut self, range: &mut syn::ExprRange) -> Result<TokenStream> {
        let span = range.limits.span();
        let start = range.start.as_mut().map(|start| self.operand(start)).transpose()?;
        let mut end = range.end.as_mut().map(|end| self.operand(end)).transpose()?;
        if let (syn::RangeLimits::Closed(_), Some(last)) = (&range.limits, &end) {
            end = Some(self.trace_binary(
                span,
                "Add",
                last,
                &self.trace(span, "constant", 1usize.to_token_stream()),
            ));
        }
        let (start, end) = (optional(start), optional(end));
        Ok(quote!(#start, #end))
    }
}
