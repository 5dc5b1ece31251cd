//! Expressions. Rust evaluates the generated calls in the order in which it would the original.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprCast, Lit, RangeLimits, Result, Type, UnOp};

use super::literal::is_constant;
use super::operator::operator;
use super::witness::{TokenRange, first_span};
use super::{Body, Role, bare, optional};
use crate::item::reject;
use crate::tokens::{is_capitalised, member_name, name_of};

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
            Expr::Path(_) => return self.path(expr, true),
            Expr::Lit(syn::ExprLit { lit: Lit::ByteStr(bytes), .. }) => {
                ("read", bytes.to_token_stream())
            }
            Expr::Reference(reference) => match reference.mutability {
                Some(_) => ("borrow_mut", self.place_for(&mut reference.expr, true)?),
                None => ("borrow", self.place(&mut reference.expr)?),
            },
            Expr::Range(range) => {
                let mut bound =
                    |it: &mut Option<Box<Expr>>| it.as_mut().map(|it| self.value(it)).transpose();
                let (start, end) =
                    (optional(bound(&mut range.start)?), optional(bound(&mut range.end)?));
                let is_inclusive = matches!(range.limits, RangeLimits::Closed(_));
                ("range", quote!(#start, #end, #is_inclusive))
            }
            Expr::Closure(closure) => return self.closure(closure),
            Expr::Try(it) if self.role != Role::Snippet || self.is_in_closure => {
                let value = self.value(&mut it.expr)?;
                return Ok(self.trace(it.question_token.span, "question", value));
            }
            Expr::Const(_) => return Ok(self.on_host(expr)),
            Expr::Index(_)
            | Expr::Field(_)
            | Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), .. }) => ("load", self.place(expr)?),
            Expr::Unary(unary) => return self.unary(unary),
            Expr::Binary(binary) if matches!(operator(&binary.op), Some((_, true))) => {
                return self.compound_assignment(expr);
            }
            Expr::Binary(binary) => return self.binary(binary),
            Expr::Assign(assign) => return self.assignment(assign),
            Expr::Cast(cast) => return self.cast(cast),
            Expr::Call(_) => return self.call(expr, false),
            Expr::MethodCall(_) => return self.method_call(expr),
            Expr::Struct(_) => return self.construct(expr),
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
            Expr::Return(leave) if self.role == Role::Snippet && !self.is_in_closure => {
                return reject(
                    leave.return_token,
                    "use the builder's `return_early`, or `break` from a labelled block",
                );
            }
            Expr::Return(leave) => match &mut leave.expr {
                // Nothing but rustc knows what a closure gives.
                Some(value) if self.is_in_closure => ("leave", self.value(value)?),
                Some(value) => ("leave", self.operand(value)?),
                None => ("leave", self.unit()),
            },
            other => return unsupported(other),
        };
        Ok(self.trace(span, operation, arguments))
    }

    /// A local, a constant or a function. Unless it `is_read`, a variable is given as a place.
    fn path(&mut self, expr: &mut Expr, is_read: bool) -> Result<TokenStream> {
        let Expr::Path(path) = expr else { return self.value(expr) };
        let (span, last) = (
            first_span(&Expr::Path(path.clone())),
            &path.path.segments.last().expect("a path has a segment").ident,
        );
        let is_local = self.local_at(&path.path).is_some();
        // In an `expr!`, a name may be a local of the host.
        let is_hosts = self.role == Role::Snippet && path.path.get_ident().is_some();
        let is_operand = path.path.get_ident().is_some_and(|name| self.operands.contains(name));
        if is_capitalised(last) && !name_of(last).contains(char::is_lowercase) {
            let owner = path.path.segments.iter().rev().nth(1);
            let (name, is_associated) =
                (name_of(last), owner.is_some_and(|it| is_capitalised(&it.ident)));
            let constant = self.named_constant(expr, &name, is_associated);
            return Ok(if is_read { self.trace(span, "load", constant) } else { constant });
        }
        match &name_of(last)[..] {
            "None" => Ok(self.none(expr)),
            "Some" | "Ok" | "Err" => {
                let value = crate::tokens::local("__wrapped");
                *expr = syn::parse_quote_spanned!(span=> |#value| #path(#value));
                self.value(expr)
            }
            // A variant of a generic enum leaves its type to inference.
            _ if is_capitalised(last) && !is_local => Ok(self.on_host(expr)),
            _ if is_local || is_hosts || is_operand => {
                Ok(self.trace(span, if is_read { "read" } else { "path" }, path.to_token_stream()))
            }
            _ => self.function_value(expr),
        }
    }

    fn none(&mut self, expr: &mut Expr) -> TokenStream {
        let (written, extent) = (expr.to_token_stream(), TokenRange::of(expr));
        let slot = self.slot_of(expr, extent);
        self.trace(
            extent.first,
            "none_of",
            quote!(#slot.described(), #slot.bits_of_none(#slot.typed(#written))),
        )
    }

    /// A path that may be a large constant, which the WGSL then calls by that name.
    fn named_constant(&mut self, expr: &mut Expr, name: &str, is_associated: bool) -> TokenStream {
        let (span, written) = (expr.span(), expr.to_token_stream());
        if !is_associated {
            return self.trace(span, "named_constant", quote_spanned!(span=> #name, &#written));
        }
        // A constant of a generic type, like `Vector3::X`, leaves its type to inference.
        let extent = TokenRange::of(expr);
        let slot = self.slot_of(expr, extent);
        self.trace(span, "named_constant", quote_spanned!(span=> #name, #slot.lent(&#written)))
    }

    /// Something that the host evaluates, with the type that it has where it stands.
    pub(super) fn on_host(&mut self, expr: &mut Expr) -> TokenStream {
        let (written, extent) = (expr.to_token_stream(), TokenRange::of(expr));
        let slot = self.slot_of(expr, extent);
        self.trace(extent.first, "path", quote!(#slot.typed(#written)))
    }

    /// What an expression refers to, without reading it.
    pub(super) fn place(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        self.place_for(expr, false)
    }

    /// As `place`. It `is_written` if the syntax shows that.
    pub(super) fn place_for(&mut self, expr: &mut Expr, is_written: bool) -> Result<TokenStream> {
        let span = first_span(expr);
        let (operation, arguments) = match bare(expr) {
            path @ Expr::Path(_) => return self.path(path, false),
            Expr::Index(index) => return self.index(index, span, is_written),
            Expr::Field(field) => {
                let (base, name) =
                    (self.place_for(&mut field.base, is_written)?, member_name(&field.member));
                ("field", quote!(#base, #name))
            }
            Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), expr, .. }) => {
                ("dereference", self.place(expr)?)
            }
            _ => return self.value(expr),
        };
        Ok(self.trace(span, operation, arguments))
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
        Expr::Let(it) => reject(
            it.let_token,
            "this `let` can only be part of the condition of an `if` or a `while`",
        ),
        Expr::RawAddr(_) => reject(expr, "kernels have no pointers; use a reference or an index"),
        Expr::Unsafe(it) => reject(it.unsafe_token, "kernels are safe code; remove `unsafe`"),
        Expr::Try(it) => reject(
            it.question_token,
            "`expr!` has nothing to return from; `match` on this, or move it to a `#[function]`",
        ),
        _ => reject(
            expr,
            "this only works on the host; pass its result to the kernel as a parameter",
        ),
    }
}
