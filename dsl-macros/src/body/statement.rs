//! Blocks, `let`, branches and loops.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{
    Block, Expr, ExprForLoop, ExprIf, ExprWhile, Item, Label, Local, Pat, RangeLimits, Result,
    Stmt, Type,
};

use super::expression::NO_MACROS;
use super::literal::as_literal;
use super::{Body, Role, bare};
use crate::item::{bare_type, local, name_of, private, reject};

/// The name that a `let` or `for` binds, and whether it is `mut`. `None` for `_`.
fn binding(pattern: &Pat) -> Result<Option<(&syn::Ident, bool)>> {
    match pattern {
        Pat::Ident(pat) if pat.by_ref.is_none() && pat.subpat.is_none() => {
            Ok(Some((&pat.ident, pat.mutability.is_some())))
        }
        Pat::Type(typed) => binding(&typed.pat),
        Pat::Wild(_) => Ok(None),
        _ => reject(pattern, "kernels cannot destructure; bind each name with a `let` of its own"),
    }
}

pub(super) fn no_label(label: Option<&Label>) -> Result<()> {
    label.map_or(Ok(()), |label| reject(label, NO_LABELS))
}

pub(super) const NO_LABELS: &str =
    "kernels have no labels; set a `bool` and test it in the outer loop, or `return`";

impl Body<'_> {
    /// A block's value, which is returned from the function if `returns`.
    pub(super) fn block(&mut self, block: &mut Block, returns: bool) -> Result<TokenStream> {
        self.depth += 1;
        let (mut statements, mut value) = (TokenStream::new(), self.unit());
        let count = block.stmts.len();
        for (position, statement) in block.stmts.iter_mut().enumerate() {
            match statement {
                Stmt::Expr(tail, None) if position + 1 == count => {
                    value = self.tail(tail, returns)?
                }
                Stmt::Expr(expr, _) => {
                    let expr = self.value(expr)?;
                    statements.extend(quote!(#expr;));
                }
                Stmt::Local(local) => statements.extend(self.local(local)?),
                Stmt::Item(item @ (Item::Const(_) | Item::Use(_))) => {
                    item.to_tokens(&mut statements)
                }
                Stmt::Item(item) => return reject(item, "move this item out of the function"),
                Stmt::Macro(statement) => return reject(&statement.mac.path, NO_MACROS),
            }
        }
        self.depth -= 1;
        Ok(quote!({ #statements #value }))
    }

    /// Returns from within the arms of a final `if`, as one would in WGSL.
    fn tail(&mut self, expr: &mut Expr, returns: bool) -> Result<TokenStream> {
        let span = expr.span();
        match bare(expr) {
            _ if !returns => self.value(expr),
            Expr::If(branch) => self.branch(branch, true),
            Expr::Block(inner) if inner.label.is_none() => self.block(&mut inner.block, true),
            _ => self.operand(expr).map(|value| self.trace(span, "leave", value)),
        }
    }

    fn local(&mut self, statement: &mut Local) -> Result<TokenStream> {
        let Some(init) = &mut statement.init else {
            return reject(&statement.pat, "give this a value where it is declared");
        };
        if let Some((token, _)) = &init.diverge {
            return reject(token, "kernels have no `let ... else`; use `if`");
        }
        let annotation = match &statement.pat {
            Pat::Type(typed) if !matches!(bare_type(&typed.ty), Type::Infer(_)) => Some(&typed.ty),
            _ => None,
        };
        let expr = &mut *init.expr;
        let value = match annotation {
            Some(ty) if as_literal(expr).is_some() => {
                let typed = local("__typed");
                self.trace(expr.span(), "literal", quote!({ let #typed: #ty = #expr; #typed }))
            }
            _ => match bare(expr) {
                Expr::Call(call) => {
                    self.call(call, self.role == Role::Kernel && self.depth == 1)?
                }
                _ => self.value(expr)?,
            },
        };
        Ok(match binding(&statement.pat)? {
            Some((ident, mutable)) => {
                let name = name_of(ident);
                let operation = if mutable { "variable" } else { "bind" };
                let bound = self.trace(ident.span(), operation, quote!(#name, #value));
                quote!(let #ident = #bound;)
            }
            None => quote!(#value;),
        })
    }

    pub(super) fn branch(&mut self, branch: &mut ExprIf, returns: bool) -> Result<TokenStream> {
        let condition = self.value(&mut branch.cond)?;
        let then = self.block(&mut branch.then_branch, returns)?;
        let otherwise = match &mut branch.else_branch {
            Some((_, otherwise)) => self.tail(otherwise, returns)?,
            None => self.unit(),
        };
        Ok(self.choose(branch.if_token.span, condition, then, otherwise))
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
        let then = self.enclose(span, self.trace(span, "open_arm", quote!(#tested, true)), then);
        let otherwise =
            self.enclose(span, self.trace(span, "open_arm", quote!(#tested, false)), otherwise);
        let branch = self.trace(span, "branch", quote!(#tested, #then, #otherwise));
        quote!({ let #tested = #condition; #branch })
    }

    fn enclose(&self, span: Span, open: TokenStream, inside: TokenStream) -> TokenStream {
        self.trace(span, "close", quote!(#open, #inside))
    }

    pub(super) fn loop_body(&mut self, span: Span, body: &mut Block) -> Result<TokenStream> {
        let body = self.block(body, false)?;
        Ok(self.enclose(span, self.trace(span, "open_loop", quote!()), body))
    }

    pub(super) fn while_loop(&mut self, looped: &mut ExprWhile) -> Result<TokenStream> {
        no_label(looped.label.as_ref())?;
        let span = looped.while_token.span;
        let condition = self.value(&mut looped.cond)?;
        let condition = self.enclose(span, self.trace(span, "open_condition", quote!()), condition);
        let body = self.loop_body(span, &mut looped.body)?;
        Ok(self.trace(span, "while_loop", quote!(#condition, #body)))
    }

    pub(super) fn for_loop(&mut self, looped: &mut ExprForLoop) -> Result<TokenStream> {
        no_label(looped.label.as_ref())?;
        let span = looped.for_token.span;
        let range = self.range(&mut looped.expr)?;
        let (open, counter) = (local("__open"), local("__counter"));
        let (name, bind) = match binding(&looped.pat)? {
            Some((ident, true)) => {
                let name = name_of(ident);
                let variable = self.trace(span, "variable", quote!(#name, #counter));
                ("counter".to_owned(), quote!(let #ident = #variable;))
            }
            Some((ident, false)) => (name_of(ident), quote!(let #ident = #counter;)),
            None => ("counter".to_owned(), quote!()),
        };
        let opened = self.trace(span, "open_for", quote!(#name, #range));
        let body = self.block(&mut looped.body, false)?;
        let body = self.enclose(span, open.to_token_stream(), body);
        let looped = self.trace(span, "counted_or_endless_loop", body);
        Ok(quote!({ let (#open, #counter) = #opened; #bind #looped }))
    }

    /// The bounds, step and shape of `(start..end).rev().step_by(step)`.
    fn range(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        let mut step = self.trace(expr.span(), "integer", quote!(1));
        let (mut expr, mut reverse) = (bare(expr), false);
        if matches!(expr, Expr::MethodCall(call) if call.method == "step_by" && call.args.len() == 1)
            && let Expr::MethodCall(call) = expr
        {
            step = self.operand(&mut call.args[0])?;
            expr = bare(&mut call.receiver);
        }
        if matches!(expr, Expr::MethodCall(call) if call.method == "rev")
            && let Expr::MethodCall(call) = expr
        {
            reverse = true;
            expr = bare(&mut call.receiver);
        }
        let Expr::Range(syn::ExprRange { start: Some(start), limits, end: Some(end), .. }) = expr
        else {
            return reject(
                expr,
                "a kernel loops over `a..b` or `a..=b`, then perhaps `.rev()`, then `.step_by(n)`; \
                 to visit a slice, use `for i in 0..x.len()`",
            );
        };
        let (start, end) = (self.value(start)?, self.value(end)?);
        let (inclusive, private) = (matches!(limits, RangeLimits::Closed(_)), private());
        Ok(quote! {
            [#start, #end, #step], #private::RangeShape { inclusive: #inclusive, reverse: #reverse }
        })
    }
}
