//! Expressions. Rust evaluates the generated calls in the order in which it would the original.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Expr, ExprBinary, ExprCast, Ident, Member, Result, Type, UnOp};

use super::literal::{as_literal, is_constant};
use super::statement::{NO_LABELS, no_label};
use super::{Body, bare, order};
use crate::item::{private, reject};

pub(super) const NO_MACROS: &str =
    "kernels cannot use macros; write the code out, or put it in a `#[function]`";

const NO_REFERENCES: &str = "kernels have no references; use the value or the element itself";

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

impl Body<'_> {
    pub(super) fn value(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        if let Some(literal) = self.literal(expr)? {
            return Ok(literal);
        }
        let (span, private) = (expr.span(), private());
        Ok(match bare(expr) {
            place @ (Expr::Path(_) | Expr::Index(_) | Expr::Field(_)) => {
                let place = self.place(place)?;
                self.trace(span, "load", place)
            }
            Expr::Unary(unary) => {
                let op = match unary.op {
                    UnOp::Neg(_) => quote!(Neg),
                    UnOp::Not(_) => quote!(Not),
                    _ => return reject(unary.op, NO_REFERENCES),
                };
                let value = self.value(&mut unary.expr)?;
                self.trace(span, "unary", quote!(#private::UnaryOp::#op, #value))
            }
            Expr::Binary(binary) => self.binary(binary)?,
            Expr::Assign(assign) => {
                let (value, target) =
                    (self.operand(&mut assign.right)?, self.place(&mut assign.left)?);
                self.trace(span, "assign", quote!(::core::option::Option::None, #value, #target))
            }
            Expr::Cast(cast) => self.cast(cast)?,
            Expr::Call(call) => self.call(call, false)?,
            Expr::MethodCall(call) => self.method_call(call)?,
            Expr::Array(array) => {
                let elements = array.elems.iter_mut().map(|element| self.value(element));
                let elements = elements.collect::<Result<Vec<_>>>()?;
                self.trace(span, "array", quote!(&[#(#elements),*]))
            }
            Expr::Repeat(repeat) => {
                let (element, len) = (self.value(&mut repeat.expr)?, &repeat.len);
                self.trace(span, "repeat", quote!(#element, #len))
            }
            Expr::Tuple(tuple) if tuple.elems.is_empty() => self.unit(),
            Expr::Block(inner) => {
                no_label(inner.label.as_ref())?;
                self.block(&mut inner.block, false)?
            }
            Expr::If(branch) => self.branch(branch, false)?,
            Expr::While(looped) => self.while_loop(looped)?,
            Expr::ForLoop(looped) => self.for_loop(looped)?,
            Expr::Loop(looped) => {
                no_label(looped.label.as_ref())?;
                let body = self.loop_body(span, &mut looped.body)?;
                self.trace(span, "counted_or_endless_loop", body)
            }
            Expr::Break(syn::ExprBreak { label: None, expr: None, .. }) => {
                self.trace(span, "break_loop", quote!())
            }
            Expr::Continue(syn::ExprContinue { label: None, .. }) => {
                self.trace(span, "continue_loop", quote!())
            }
            Expr::Return(leave) => {
                let value = match &mut leave.expr {
                    Some(value) => self.operand(value)?,
                    None => self.unit(),
                };
                self.trace(span, "leave", value)
            }
            other => return unsupported(other),
        })
    }

    /// What an expression refers to, without reading it.
    pub(super) fn place(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        let span = expr.span();
        let (base, index) = match bare(expr) {
            Expr::Path(path) => return Ok(self.trace(span, "path", path.to_token_stream())),
            Expr::Index(index) => (self.place(&mut index.expr)?, self.operand(&mut index.index)?),
            Expr::Field(field) => {
                let is_named = |name: &&str| matches!(&field.member, Member::Named(n) if n == name);
                let Some(axis) = ["x", "y", "z"].iter().position(is_named) else {
                    return reject(
                        &field.member,
                        "the only fields in kernels are `x`, `y` and `z` of ids",
                    );
                };
                let axis = axis as i64;
                (self.place(&mut field.base)?, self.trace(span, "integer", quote!(#axis)))
            }
            _ => return self.value(expr),
        };
        Ok(self.trace(span, "index", quote!(#base, #index)))
    }

    fn binary(&mut self, binary: &mut ExprBinary) -> Result<TokenStream> {
        let span = binary.op.span();
        let Some((name, assigns)) = operator(&binary.op) else {
            let (lhs, rhs) = (self.value(&mut binary.left)?, self.value(&mut binary.right)?);
            return Ok(match binary.op {
                BinOp::And(_) => {
                    self.choose(span, lhs, rhs, self.trace(span, "literal", quote!(false)))
                }
                _ => self.choose(span, lhs, self.trace(span, "literal", quote!(true)), rhs),
            });
        };
        let (private, variant) = (private(), Ident::new(name, span));
        let op = quote!(#private::BinaryOp::#variant);
        if assigns {
            order::check_compound_assignment(binary)?;
            let (value, target) = (self.operand(&mut binary.right)?, self.place(&mut binary.left)?);
            let arguments = quote!(::core::option::Option::Some(#op), #value, #target);
            return Ok(self.trace(span, "assign", arguments));
        }
        // A literal can take its type from the other side, unless that is a count or a literal.
        let lhs = match matches!(name, "Shl" | "Shr") || as_literal(&mut binary.right).is_some() {
            true => self.value(&mut binary.left)?,
            false => self.operand(&mut binary.left)?,
        };
        let rhs = self.operand(&mut binary.right)?;
        Ok(self.trace(span, "binary", quote!(#op, #lhs, #rhs)))
    }

    fn cast(&mut self, cast: &mut ExprCast) -> Result<TokenStream> {
        let span = cast.as_token.span;
        if let Type::Infer(_) = &*cast.ty {
            return reject(&cast.ty, "name the type of this cast, as in `as f32`");
        }
        // The target steers the inference of a literal, as in `3_000_000_000 as u32`.
        if is_constant(&mut cast.expr) {
            return Ok(self.trace(span, "literal", cast.to_token_stream()));
        }
        let (value, ty, tracer) = (self.value(&mut cast.expr)?, &cast.ty, &self.tracer);
        Ok(quote_spanned!(span=> #tracer.cast::<#ty>(#value)))
    }
}

fn unsupported(expr: &Expr) -> Result<TokenStream> {
    match expr {
        Expr::Closure(_) => reject(expr, "kernels have no closures; write a `#[function]`"),
        Expr::Match(it) => {
            reject(it.match_token, "kernels have no `match`; use `if` and `else if`")
        }
        Expr::Let(it) => reject(it.let_token, "kernels have no patterns; compare with `==`"),
        Expr::Macro(it) => reject(&it.mac.path, NO_MACROS),
        Expr::Reference(_) | Expr::RawAddr(_) => reject(expr, NO_REFERENCES),
        Expr::Tuple(_) => reject(expr, "kernels have no tuples; use an array, or separate values"),
        Expr::Struct(it) => reject(&it.path, "kernels have no structs; use separate values"),
        Expr::Range(_) => {
            reject(expr, "a range only works in a `for`; index one element at a time")
        }
        Expr::Unsafe(it) => reject(it.unsafe_token, "kernels are safe code; remove `unsafe`"),
        Expr::Const(it) => reject(it.const_token, "name this value with a `const` item"),
        Expr::Infer(_) => reject(expr, "discard a value with `let _ = ...`"),
        Expr::Break(syn::ExprBreak { label: Some(label), .. })
        | Expr::Continue(syn::ExprContinue { label: Some(label), .. }) => reject(label, NO_LABELS),
        Expr::Break(it) => {
            reject(&it.expr, "a kernel's loops have no value; set a variable, then `break`")
        }
        _ => reject(
            expr,
            "this only works on the host; pass its result to the kernel as a parameter",
        ),
    }
}
