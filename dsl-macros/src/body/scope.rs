//! The locals that are in scope, and what their syntax shows of their types.
//!
//! An operator or a method of a type that is known here needs no search by rustc, which is most of
//! what a kernel costs to compile. A wrong guess could only make a kernel fail to build.

use std::collections::BTreeSet;

use syn::visit::{self, Visit};
use syn::{BinOp, Block, Expr, Generics, Ident, Lit, Path, Stmt, Type};

use super::{Body, SCALAR_TYPES};
use crate::item::{bare_type, is_numeric, type_argument};
use crate::screen::lists;
use crate::standard;

/// What a value is, behind any references.
#[derive(Clone, PartialEq)]
pub(super) enum Known {
    /// A number or a `bool`.
    Number,
    /// What `global_id()` and its like give.
    Ids,
    /// An array, a slice or an `NdSlice` of these.
    Sequence(Box<Known>),
    /// One of Rust's own iterators.
    Iterator,
    Unknown,
}

pub(super) struct Local {
    pub name: Ident,
    pub known: Known,
    pub is_mutable: bool,
}

/// The names that some use in a function shows to be no function. If one is misspelt, a search for its
/// twin would be a second error.
#[derive(Default)]
pub(super) struct Operands {
    used: BTreeSet<Ident>,
    bound: BTreeSet<Ident>,
}

impl Operands {
    pub fn within(block: &Block) -> BTreeSet<Ident> {
        let mut operands = Self::default();
        operands.visit_block(block);
        let Self { used, bound } = operands;
        // A local may have the name of a function that is passed elsewhere.
        used.into_iter().filter(|name| !bound.contains(name)).collect()
    }
}

impl Visit<'_> for Operands {
    fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
        self.bound.insert(pattern.ident.clone());
        visit::visit_pat_ident(self, pattern);
    }

    fn visit_expr(&mut self, expr: &Expr) {
        let operands: &[&Expr] = match expr {
            Expr::Binary(it) => &[&it.left, &it.right],
            Expr::Assign(it) => &[&it.left, &it.right],
            Expr::Index(it) => &[&it.expr, &it.index],
            Expr::Unary(it) => &[&it.expr],
            Expr::Cast(it) => &[&it.expr],
            Expr::Field(it) => &[&it.base],
            Expr::MethodCall(it) => &[&it.receiver],
            Expr::If(it) => &[&it.cond],
            Expr::Match(it) => &[&it.expr],
            Expr::ForLoop(it) => &[&it.expr],
            Expr::Range(it) => &Vec::from_iter(it.start.iter().chain(&it.end).map(|end| &**end)),
            _ => &[],
        };
        for operand in operands {
            if let Expr::Path(it) = operand {
                self.used.extend(it.path.get_ident().cloned());
            }
        }
        visit::visit_expr(self, expr);
    }
}

/// The names that are assigned to as a whole, or lent with `&mut`, anywhere in a function.
#[derive(Default)]
pub(super) struct Assigned(pub BTreeSet<Ident>);

impl Assigned {
    pub fn within(block: &Block) -> Self {
        let mut assigned = Self::default();
        assigned.visit_block(block);
        assigned
    }

    fn note(&mut self, target: &Expr) {
        match target {
            Expr::Path(it) => self.0.extend(it.path.get_ident().cloned()),
            Expr::Tuple(syn::ExprTuple { elems, .. })
            | Expr::Array(syn::ExprArray { elems, .. }) => {
                elems.iter().for_each(|part| self.note(part));
            }
            Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => {
                self.note(expr)
            }
            _ => {}
        }
    }
}

impl Visit<'_> for Assigned {
    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Assign(it) => self.note(&it.left),
            Expr::Reference(it) if it.mutability.is_some() => self.note(&it.expr),
            _ => {}
        }
        visit::visit_expr(self, expr);
    }
}

impl Body<'_> {
    /// Notes the numeric type parameters, and puts the const ones in scope.
    pub(super) fn declare_generics(&mut self, generics: &Generics) {
        let numeric =
            generics.type_params().map(|it| &it.ident).filter(|name| is_numeric(generics, name));
        self.numeric_types.extend(numeric.cloned());
        generics.const_params().for_each(|it| self.declare(&it.ident, Known::Number, false));
    }

    pub(super) fn declare(&mut self, name: &Ident, known: Known, is_mutable: bool) {
        self.locals.push(Local { name: name.clone(), known, is_mutable });
    }

    /// Runs `translate` in a scope of its own.
    pub(super) fn scoped<T>(&mut self, translate: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.locals.len();
        let translated = translate(self);
        self.locals.truncate(outer);
        translated
    }

    pub(super) fn local_at(&self, path: &Path) -> Option<&Local> {
        let name = path.get_ident()?;
        self.locals.iter().rfind(|local| local.name == *name)
    }

    fn is_numeric_type(&self, name: &Ident) -> bool {
        lists(SCALAR_TYPES, &name.to_string()) || self.numeric_types.contains(name)
    }

    pub(super) fn known_type(&self, ty: &Type) -> Known {
        let sequence = |element| Known::Sequence(Box::new(self.known_type(element)));
        match bare_type(ty) {
            Type::Reference(it) => self.known_type(&it.elem),
            Type::Slice(syn::TypeSlice { elem, .. }) | Type::Array(syn::TypeArray { elem, .. }) => {
                sequence(elem)
            }
            Type::Path(it)
                if it.path.get_ident().is_some_and(|name| self.is_numeric_type(name)) =>
            {
                Known::Number
            }
            Type::Path(it)
                if let Some(last) =
                    it.path.segments.last().filter(|last| last.ident == "NdSlice") =>
            {
                type_argument(last).map_or(Known::Unknown, sequence)
            }
            _ => Known::Unknown,
        }
    }

    pub(super) fn is_number(&self, expr: &Expr) -> bool {
        self.known(expr) == Known::Number
    }

    /// It must be asked before the expression is translated.
    pub(super) fn known(&self, expr: &Expr) -> Known {
        let number_if = |holds: bool| if holds { Known::Number } else { Known::Unknown };
        let sequence = |element| Known::Sequence(Box::new(element));
        match expr {
            Expr::Paren(it) => self.known(&it.expr),
            Expr::Group(it) => self.known(&it.expr),
            Expr::Reference(it) => self.known(&it.expr),
            Expr::Unary(it) => self.known(&it.expr),
            Expr::Lit(it) => number_if(!matches!(it.lit, Lit::ByteStr(_))),
            Expr::Cast(_) => Known::Number,
            Expr::Range(it) if it.start.is_some() => Known::Iterator,
            Expr::Path(it) if let Some(local) = self.local_at(&it.path) => local.known.clone(),
            Expr::Path(it) => number_if(
                it.path.segments.len() == 2
                    && self.is_numeric_type(&it.path.segments[0].ident)
                    && lists(
                        "ZERO ONE MIN MAX INFINITY NEG_INFINITY EPSILON",
                        &it.path.segments[1].ident.to_string(),
                    ),
            ),
            Expr::Binary(it) => match it.op {
                BinOp::Eq(_)
                | BinOp::Ne(_)
                | BinOp::Lt(_)
                | BinOp::Le(_)
                | BinOp::Gt(_)
                | BinOp::Ge(_) => Known::Number,
                BinOp::And(_) | BinOp::Or(_) => Known::Number,
                BinOp::Shl(_) | BinOp::Shr(_) => number_if(self.is_number(&it.left)),
                _ => number_if(self.is_number(&it.right) && self.is_number(&it.left)),
            },
            Expr::Field(it) => number_if(self.known(&it.base) == Known::Ids),
            Expr::Index(it) => match (self.known(&it.expr), &*it.index) {
                (whole @ Known::Sequence(_), Expr::Range(_)) => whole,
                (Known::Sequence(element), _) => *element,
                _ => Known::Unknown,
            },
            Expr::Repeat(it) => sequence(self.known(&it.expr)),
            Expr::Array(it) => {
                sequence(it.elems.first().map_or(Known::Unknown, |first| self.known(first)))
            }
            Expr::If(it)
                if !super::branch::has_let(&it.cond)
                    && let [Stmt::Expr(value, None)] = &it.then_branch.stmts[..] =>
            {
                number_if(self.is_number(value))
            }
            Expr::MethodCall(it) => match (self.known(&it.receiver), &it.method.to_string()[..]) {
                (Known::Number, name) => number_if(standard::gives_number(name)),
                (Known::Sequence(_), "len") => Known::Number,
                (
                    Known::Sequence(_),
                    "iter" | "iter_mut" | "chunks" | "chunks_exact" | "windows",
                ) => Known::Iterator,
                (Known::Iterator, name) if standard::is_adapter(name) => Known::Iterator,
                _ => Known::Unknown,
            },
            Expr::Call(call)
                if let Expr::Path(callee) = &*call.func
                    && self.local_at(&callee.path).is_none() =>
            {
                let name = callee
                    .path
                    .segments
                    .last()
                    .map(|last| last.ident.to_string())
                    .unwrap_or_default();
                match (&name[..], callee.path.segments.last().and_then(type_argument)) {
                    ("local_index", _) => Known::Number,
                    (
                        "global_id" | "local_id" | "workgroup_id" | "num_workgroups"
                        | "workgroup_size",
                        _,
                    ) => Known::Ids,
                    ("workgroup_memory", Some(ty)) => self.known_type(ty),
                    ("workgroup_array" | "workgroup_scratch", Some(ty)) => {
                        sequence(self.known_type(ty))
                    }
                    _ => Known::Unknown,
                }
            }
            _ => Known::Unknown,
        }
    }
}
