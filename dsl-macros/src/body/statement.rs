//! Blocks and `let`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Block, Expr, Item, Local, Pat, Result, Stmt, Type};

use super::literal::as_literal;
use super::scope::Known;
use super::witness::first_span;
use super::{Body, Role, bare};
use crate::item::{bare_type, reject};
use crate::tokens::local;

impl Body<'_> {
    /// A block's value, which is returned from the function if `returns`.
    pub(super) fn block(&mut self, block: &mut Block, returns: bool) -> Result<TokenStream> {
        self.depth += 1;
        let outer = (self.locals.len(), self.nested.len());
        self.nested.extend(block.stmts.iter().filter_map(|statement| match statement {
            Stmt::Item(Item::Fn(function)) => Some(function.sig.ident.clone()),
            _ => None,
        }));
        let (mut statements, mut value) = (TokenStream::new(), self.unit());
        let count = block.stmts.len();
        for (position, statement) in block.stmts.iter_mut().enumerate() {
            if let Stmt::Macro(it) = statement {
                let call = syn::ExprMacro { attrs: Vec::new(), mac: it.mac.clone() };
                *statement = Stmt::Expr(Expr::Macro(call), it.semi_token);
            }
            match statement {
                Stmt::Expr(tail, None) if position + 1 == count => {
                    value = self.tail(tail, returns)?
                }
                Stmt::Expr(expr, _) => {
                    let expr = self.value(expr)?;
                    statements.extend(quote!(#expr;));
                }
                Stmt::Local(Local { init: None, .. }) => {
                    statements.extend(self.declaration(statement)?)
                }
                Stmt::Local(local) => statements.extend(self.local(local)?),
                Stmt::Item(item @ (Item::Const(_) | Item::Use(_) | Item::Type(_))) => {
                    item.to_tokens(&mut statements)
                }
                Stmt::Item(Item::Fn(function)) => {
                    let (private, mut function) = (&self.private, function.clone());
                    let marks = function.attrs.extract_if(.., |it| {
                        it.path().segments.last().is_some_and(|last| last.ident == "function")
                    });
                    let options =
                        marks.filter_map(|it| Some(it.meta.require_list().ok()?.tokens.clone()));
                    let options = TokenStream::from_iter(options);
                    statements.extend(quote!(#[#private::nested_function(#options)] #function))
                }
                other => return reject(other, "move this item out of the function"),
            }
        }
        self.depth -= 1;
        self.locals.truncate(outer.0);
        self.nested.truncate(outer.1);
        Ok(quote!({ #statements #value }))
    }

    /// Returns from within the arms of a final `if`, as one would in WGSL.
    pub(super) fn tail(&mut self, expr: &mut Expr, returns: bool) -> Result<TokenStream> {
        let span = first_span(expr);
        match bare(expr) {
            _ if !returns => self.value(expr),
            Expr::If(branch) => self.branch(branch, true),
            Expr::Match(matched) => self.match_arms(matched, true),
            Expr::Block(inner) if inner.label.is_none() => self.block(&mut inner.block, true),
            _ => self.operand(expr).map(|value| self.trace(span, "tail", value)),
        }
    }

    /// `let x;`, which is assigned later.
    fn declaration(&mut self, statement: &mut Stmt) -> Result<TokenStream> {
        let Stmt::Local(Local { pat, .. }) = statement else { return Ok(quote!()) };
        let known =
            if let Pat::Type(typed) = pat { self.known_type(&typed.ty) } else { Known::Unknown };
        let Pat::Ident(syn::PatIdent { ident, .. }) = untyped(pat) else {
            return reject(pat, "declare one name at a time, or give this pattern its value here");
        };
        let (ident, name) = (ident.clone(), crate::tokens::name_of(ident));
        let (span, slot) = (ident.span(), self.slot(ident.span()));
        *statement = Stmt::Expr(
            Expr::Verbatim(quote!(#statement #slot.see(&#ident))),
            Some(Default::default()),
        );
        let first = self.trace(span, "zero", quote_spanned!(span=> #slot.described()));
        let variable = self.trace(span, "assignable", quote!(#name, #first));
        self.declare(&ident, known, true);
        Ok(quote!(let #ident = #variable;))
    }

    fn local(&mut self, statement: &mut Local) -> Result<TokenStream> {
        let Some(init) = &mut statement.init else { return Ok(quote!()) };
        let annotation = match &statement.pat {
            Pat::Type(typed) if !matches!(bare_type(&typed.ty), Type::Infer(_)) => Some(&typed.ty),
            _ => None,
        };
        let (pattern, expr) = (untyped(&statement.pat), &mut *init.expr);
        if let (Pat::Tuple(names), Expr::Tuple(values), None) = (pattern, bare(expr), &init.diverge)
            && names.elems.len() == values.elems.len()
            && !names.elems.iter().any(|name| matches!(name, Pat::Rest(_)))
        {
            return self.several_lets(names, values);
        }
        let known = annotation.map_or_else(|| self.known(expr), |ty| self.known_type(ty));
        let value = match annotation {
            Some(ty) if as_literal(expr).is_some() => {
                let typed = local("__typed");
                self.trace(expr.span(), "literal", quote!({ let #typed: #ty = #expr; #typed }))
            }
            _ if matches!(bare(expr), Expr::Call(_)) => self.call(
                bare(expr),
                self.role != Role::Snippet && self.depth == 1 && !self.is_in_closure,
            )?,
            _ => self.place(expr)?,
        };
        let Some((token, otherwise)) = &mut init.diverge else {
            return self.bind_value(pattern, value, known);
        };

        let (span, matched) = (token.span, local("__matched"));
        let (scrutinee, otherwise) = (self.trace(span, "scrutinee", value), self.value(otherwise)?);
        let (test, bindings) = self.test_and_bind(pattern, &matched)?;
        let check = self.choose(span, self.not(span, test), otherwise, self.unit());
        Ok(quote!(let #matched = #scrutinee; #check; #bindings))
    }

    /// `let (a, b) = (x, y);` makes no tuple.
    fn several_lets(
        &mut self,
        names: &syn::PatTuple,
        values: &mut syn::ExprTuple,
    ) -> Result<TokenStream> {
        let (mut evaluated, mut bindings, mut parts) =
            (TokenStream::new(), TokenStream::new(), Vec::new());
        for (position, expr) in values.elems.iter_mut().enumerate() {
            let (part, known, value) =
                (local(&format!("__part_{position}")), self.known(expr), self.value(expr)?);
            evaluated.extend(quote!(let #part = #value;));
            parts.push((part, known));
        }
        for (name, (part, known)) in names.elems.iter().zip(parts) {
            bindings.extend(self.bind_value(name, part.into_token_stream(), known)?);
        }
        Ok(quote!(#evaluated #bindings))
    }
}

fn untyped(pattern: &Pat) -> &Pat {
    if let Pat::Type(typed) = pattern { &typed.pat } else { pattern }
}
