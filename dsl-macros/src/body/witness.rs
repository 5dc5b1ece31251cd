//! Rewrites of the witness.
//!
//! A rewritten expression starts and ends where the original does. An error in it is then the same
//! as in the user's own code, and rustc shows it once.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{Expr, Ident, Index};

use super::Body;
use crate::tokens::local;

/// The spans of an expression's first and last tokens.
#[derive(Clone, Copy)]
pub(super) struct TokenRange {
    pub first: Span,
    last: Span,
}

impl TokenRange {
    pub fn of(expr: &Expr) -> Self {
        Self { first: first_span(expr), last: last_span(expr) }
    }

    /// Replaces `expr` by `callee(arguments).0`.
    pub fn wrap(self, expr: &mut Expr, callee: TokenStream, arguments: TokenStream) {
        let field = Index { index: 0, span: self.last };
        *expr = Expr::Verbatim(quote_spanned!(self.first=> #callee(#arguments).#field));
    }
}

/// Unlike `Spanned`, this does not print the expression, which would take quadratic time.
pub(super) fn first_span(expr: &Expr) -> Span {
    match expr {
        Expr::Binary(it) => first_span(&it.left),
        Expr::Assign(it) => first_span(&it.left),
        Expr::Call(it) => first_span(&it.func),
        Expr::MethodCall(it) => first_span(&it.receiver),
        Expr::Cast(it) => first_span(&it.expr),
        Expr::Field(it) => first_span(&it.base),
        Expr::Index(it) => first_span(&it.expr),
        Expr::Path(it) if it.qself.is_none() && it.path.leading_colon.is_none() => {
            it.path.segments[0].ident.span()
        }
        Expr::Lit(it) => it.lit.span(),
        Expr::Paren(it) => it.paren_token.span.join(),
        Expr::Block(it) if it.label.is_none() => it.block.brace_token.span.join(),
        Expr::If(it) => it.if_token.span,
        Expr::Match(it) => it.match_token.span,
        Expr::ForLoop(it) => it.for_token.span,
        Expr::While(it) => it.while_token.span,
        Expr::Loop(it) => it.loop_token.span,
        Expr::Try(it) => first_span(&it.expr),
        Expr::Reference(it) => it.and_token.span,
        other => crate::item::first_span(other),
    }
}

fn last_span(expr: &Expr) -> Span {
    match expr {
        Expr::Binary(it) => last_span(&it.right),
        Expr::Call(it) => it.paren_token.span.join(),
        Expr::MethodCall(it) => it.paren_token.span.join(),
        Expr::Index(it) => it.bracket_token.span.join(),
        Expr::Paren(it) => it.paren_token.span.join(),
        other => other
            .to_token_stream()
            .into_iter()
            .last()
            .as_ref()
            .map_or_else(Span::call_site, TokenTree::span),
    }
}

impl Body<'_> {
    /// Declares a variable whose type the witness decides.
    pub(super) fn pin(&mut self, span: Span, value: TokenStream) -> Ident {
        let ident = format_ident!("__wgweave_pin_{}", self.pins.len(), span = span);
        self.pins.push(quote!(let #ident = #value;));
        ident
    }

    pub(super) fn slot(&mut self, span: Span) -> Ident {
        let private = &self.private;
        self.pin(span, quote!(#private::Slot::EMPTY))
    }

    /// Gives a slot that has the type of `expr`, which lay within `extent` before any rewrite.
    pub(super) fn slot_of(&mut self, expr: &mut Expr, extent: TokenRange) -> Ident {
        let slot = self.slot(extent.first);
        let borrowed = quote_spanned!(extent.first=> &(#expr));
        extent.wrap(expr, quote!(#slot.see), borrowed);
        slot
    }

    /// As `slot_of`, for a call. If that is in error, so is the rewrite, and no further error follows
    /// from it. `check` is statements, which can use the value as `__made`.
    pub(super) fn slot_of_result(
        &mut self,
        expr: &mut Expr,
        extent: TokenRange,
        check: TokenStream,
    ) -> Ident {
        let (slot, made, field) =
            (self.slot(extent.first), local("__made"), Index { index: 0, span: extent.last });
        let arm = quote!(#made => { #slot.see(&#made); #check (#made,) });
        *expr = Expr::Verbatim(quote_spanned!(extent.first=> (match (#expr) { #arm }).#field));
        slot
    }

    /// Traits whose methods are found only if there is no twin: a twin takes `&self`, and these
    /// `&mut &self`; an inherent function comes before a trait's.
    pub(super) fn fallbacks(&self) -> TokenStream {
        let (private, wgweave, functions) =
            (&self.private, crate::tokens::wgweave(), self.path_twins.iter());
        let methods = self
            .method_twins
            .iter()
            .map(|(twin, it)| it.method(twin, quote!(), quote!(&mut self), private));
        let methods = (methods.len() > 0).then(|| {
            quote! {
                trait __Fallback<__G> { #(#methods)* }
                impl<__R: ?Sized, __G> __Fallback<__G> for &__R {}
            }
        });
        let functions = (functions.len() > 0).then(|| {
            quote! {
                trait __OfScalar: #wgweave::lang::Scalar {
                    #(fn #functions<F>(_: #private::Slot<F>) -> #wgweave::lang::ScalarType { Self::TYPE })*
                }
                impl<T: #wgweave::lang::Scalar> __OfScalar for T {}
            }
        });
        quote!(#methods #functions)
    }
}
