//! Expressions. Rust evaluates the generated calls in the order in which it would the original.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{
    BinOp, Expr, ExprBinary, ExprCast, ExprPath, ExprRange, RangeLimits, Result, Type, UnOp,
};

use super::literal::{as_literal, is_constant};
use super::witness::{TokenRange, first_span};
use super::{Body, Role, bare, optional};
use crate::item::reject;
use crate::tokens::{is_capitalised, member_name, name_of};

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

/// Its syntax shows that it is a number, a vector or a matrix, or else an error already.
pub(super) fn is_arithmetic(expr: &mut Expr) -> bool {
    match bare(expr) {
        Expr::Unary(unary) => !matches!(unary.op, UnOp::Deref(_)),
        other => matches!(other, Expr::Lit(_) | Expr::Cast(_) | Expr::Binary(_)),
    }
}

impl Body<'_> {
    pub(super) fn values<'e>(
        &mut self,
        list: impl IntoIterator<Item = &'e mut Expr>,
    ) -> Result<TokenStream> {
        let values = list.into_iter().map(|expr| self.value(expr)).collect::<Result<Vec<_>>>()?;
        Ok(quote!(&[#(#values),*]))
    }

    pub(super) fn value(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        if let Some(literal) = self.literal(expr)? {
            return Ok(literal);
        }
        let expr = bare(expr);
        let span = first_span(expr);
        let (operation, arguments) = match expr {
            Expr::Path(path) if path.path.is_ident("None") => return Ok(self.on_host(expr)),
            Expr::Path(path) if let Some(constant) = self.named_constant(path) => {
                ("load", constant)
            }
            Expr::Path(path) => ("read", path.to_token_stream()),
            Expr::Const(_) => return Ok(self.on_host(expr)),
            Expr::Index(_)
            | Expr::Field(_)
            | Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), .. }) => ("load", self.place(expr)?),
            Expr::Unary(unary) => {
                let op = if let UnOp::Neg(_) = unary.op { quote!(Neg) } else { quote!(Not) };
                let (value, private) =
                    (self.checked_operand(&mut unary.expr, false, Self::value)?, &self.private);
                ("unary", quote!(#private::UnaryOp::#op, #value))
            }
            Expr::Binary(binary) if matches!(operator(&binary.op), Some((_, true))) => {
                return self.compound_assignment(expr);
            }
            Expr::Binary(binary) => return self.binary(binary),
            Expr::Assign(assign) => return self.assignment(assign),
            Expr::Cast(cast) => return self.cast(cast),
            Expr::Call(_) => return self.call(expr, false),
            Expr::MethodCall(_) => return self.method_call(expr),
            Expr::Struct(_) => return self.structure(expr),
            Expr::Macro(it) => return self.macro_call(it.mac.clone(), expr),
            Expr::Array(array) if array.elems.is_empty() => {
                return reject(array, "a kernel's arrays have at least one element");
            }
            Expr::Array(array) => ("array", self.values(&mut array.elems)?),
            Expr::Repeat(repeat) => {
                let (element, len) = (self.value(&mut repeat.expr)?, &repeat.len);
                ("repeat", quote!(#element, #len))
            }
            Expr::Tuple(tuple) if tuple.elems.is_empty() => return Ok(self.unit()),
            Expr::Tuple(tuple) => ("tuple", self.values(&mut tuple.elems)?),
            Expr::Block(inner) if inner.label.is_none() => {
                return self.block(&mut inner.block, false);
            }
            Expr::If(branch) => return self.branch(branch, false),
            Expr::Match(matched) => return self.match_arms(matched, false),
            Expr::Block(_)
            | Expr::While(_)
            | Expr::ForLoop(_)
            | Expr::Loop(_)
            | Expr::Break(_)
            | Expr::Continue(_) => {
                return self.looping(expr);
            }
            Expr::Return(leave) if self.role == Role::Snippet => {
                return reject(
                    leave.return_token,
                    "use the builder's `return_early`, or `break` from a labelled block",
                );
            }
            Expr::Return(leave) => match &mut leave.expr {
                Some(value) => ("leave", self.operand(value)?),
                None => ("leave", self.unit()),
            },
            other => return unsupported(other),
        };
        Ok(self.trace(span, operation, arguments))
    }

    /// A path that may be a large constant, which the WGSL then calls by that name.
    fn named_constant(&self, path: &ExprPath) -> Option<TokenStream> {
        let last = &path.path.segments.last()?.ident;
        let (name, span) = (name_of(last), path.span());
        let is_constant = is_capitalised(last) && !name.contains(char::is_lowercase);
        is_constant
            .then(|| self.trace(span, "named_constant", quote_spanned!(span=> #name, &#path)))
    }

    /// Something that the host evaluates, with the type that it has where it stands.
    pub(super) fn on_host(&mut self, expr: &mut Expr) -> TokenStream {
        let (written, extent) = (expr.to_token_stream(), TokenRange::of(expr));
        let slot = self.slot_of(expr, extent);
        self.trace(extent.first, "constant", quote!(#slot.typed(#written)))
    }

    /// An operand, or a reference, which may be made here.
    pub(super) fn argument(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        match bare(expr) {
            Expr::Reference(reference) => {
                let (place, span) = (self.place(&mut reference.expr)?, reference.and_token.span);
                Ok(self.trace(
                    span,
                    if reference.mutability.is_some() { "borrow_mut" } else { "borrow" },
                    place,
                ))
            }
            _ => self.operand(expr),
        }
    }

    /// As `place`, where a reference may be made.
    pub(super) fn place_or_reference(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        if let Expr::Reference(_) = bare(expr) { self.argument(expr) } else { self.place(expr) }
    }

    /// What an expression refers to, without reading it.
    pub(super) fn place(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        let span = first_span(expr);
        let (operation, arguments) = match bare(expr) {
            Expr::Path(path) if !path.path.is_ident("None") => match self.named_constant(path) {
                Some(constant) => return Ok(constant),
                None => ("path", path.to_token_stream()),
            },
            Expr::Index(index) => {
                let base = self.place_or_reference(&mut index.expr)?;
                match bare(&mut index.index) {
                    Expr::Range(range) => ("slice", self.slice_bounds(base, range)?),
                    at => ("index", self.operand(at).map(|at| quote!(#base, #at))?),
                }
            }
            Expr::Field(field) => {
                let (base, name) =
                    (self.place_or_reference(&mut field.base)?, member_name(&field.member));
                ("field", quote!(#base, #name))
            }
            Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), expr, .. }) => {
                ("dereference", self.place_or_reference(expr)?)
            }
            _ => return self.value(expr),
        };
        Ok(self.trace(span, operation, arguments))
    }

    fn slice_bounds(&mut self, base: TokenStream, range: &mut ExprRange) -> Result<TokenStream> {
        let span = range.limits.span();
        let start = range.start.as_mut().map(|start| self.operand(start)).transpose()?;
        let mut end = range.end.as_mut().map(|end| self.operand(end)).transpose()?;
        if let (RangeLimits::Closed(_), Some(last)) = (&range.limits, &end) {
            end = Some(self.trace_binary(
                span,
                "Add",
                last,
                &self.trace(span, "constant", quote!(1usize)),
            ));
        }
        let (start, end) = (optional(start), optional(end));
        Ok(quote!(#base, #start, #end))
    }

    /// Translates an operator's operand, and has rustc check that it is no type of the user's.
    pub(super) fn checked_operand(
        &mut self,
        expr: &mut Expr,
        is_equality: bool,
        translate: fn(&mut Self, &mut Expr) -> Result<TokenStream>,
    ) -> Result<TokenStream> {
        let extent = (!is_arithmetic(expr)).then(|| TokenRange::of(expr));
        let value = translate(self, expr)?;
        extent.into_iter().for_each(|extent| self.check_operand(expr, extent, is_equality));
        Ok(value)
    }

    fn binary(&mut self, binary: &mut ExprBinary) -> Result<TokenStream> {
        let span = binary.op.span();
        let Some((name, _)) = operator(&binary.op) else {
            let (lhs, rhs) = (self.value(&mut binary.left)?, self.value(&mut binary.right)?);
            return Ok(match binary.op {
                BinOp::And(_) => self.both(span, lhs, rhs),
                _ => self.either(span, lhs, rhs),
            });
        };
        // A literal can take its type from the other side, unless that is a count or a literal.
        let is_typed_by_right =
            !matches!(name, "Shl" | "Shr") && as_literal(&mut binary.right).is_none();
        let (is_equality, left_is_known) =
            (matches!(name, "Eq" | "Ne"), is_arithmetic(&mut binary.left));
        let lhs = self.checked_operand(
            &mut binary.left,
            is_equality,
            if is_typed_by_right { Self::operand } else { Self::value },
        )?;
        // One check is enough for one mistake. A rare `number * own_type` is found when building.
        let rhs = match left_is_known && as_literal(&mut binary.left).is_some() {
            true => self.checked_operand(&mut binary.right, is_equality, Self::operand)?,
            false => self.operand(&mut binary.right)?,
        };
        Ok(self.trace_binary(span, name, &lhs, &rhs))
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

    fn structure(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        let extent = TokenRange::of(expr);
        let Expr::Struct(literal) = expr else { return self.value(expr) };
        let mut fields = Vec::new();
        for field in &mut literal.fields {
            let (name, value) = (member_name(&field.member), self.operand(&mut field.expr)?);
            fields.push(quote!((#name, #value)));
        }
        let rest = optional(literal.rest.as_mut().map(|rest| self.value(rest)).transpose()?);
        let slot = self.slot_of(expr, extent);
        let ty = quote_spanned!(extent.first=> #slot.ty());
        Ok(self.trace(extent.first, "structure", quote!(#ty, &[#(#fields),*], #rest)))
    }
}

fn unsupported(expr: &Expr) -> Result<TokenStream> {
    match expr {
        Expr::Closure(_) => reject(expr, "kernels have no closures; write a `#[function]`"),
        Expr::Let(it) => reject(
            it.let_token,
            "a kernel's `if let` has one condition; nest the `if`s, or use `match` with a guard",
        ),
        Expr::Reference(_) | Expr::RawAddr(_) => reject(
            expr,
            "a kernel cannot store a reference, or choose one as it runs; pass it to a function, name it with `let`, or keep an index",
        ),
        Expr::Range(_) => reject(
            expr,
            "a kernel's ranges are not values; write this in a `for`, a slice, a pattern or `contains`",
        ),
        Expr::Unsafe(it) => reject(it.unsafe_token, "kernels are safe code; remove `unsafe`"),
        Expr::Try(it) => reject(
            it.question_token,
            "kernels have no `?`; use `let Some(x) = .. else { return None };`",
        ),
        _ => reject(
            expr,
            "this only works on the host; pass its result to the kernel as a parameter",
        ),
    }
}
