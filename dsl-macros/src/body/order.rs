//! In `a[i] += x`, Rust evaluates `x` first if the type is primitive, and `i` first if it is
//! generic or `f16`. The macro cannot see types, so it refuses where the order would show.

use std::collections::HashSet;

use syn::visit::{self, Visit};
use syn::{Expr, ExprBinary, Ident, Result};

use super::call::is_atomic_method;
use super::expression::operator;
use crate::item::reject;

pub(super) fn check_compound_assignment(assignment: &ExprBinary) -> Result<()> {
    let (mut indices, mut value) = (Accesses::default(), Accesses::default());
    for_each_index(&assignment.left, &mut |index| indices.visit_expr(index));
    value.visit_expr(&assignment.right);
    if indices.disturbs(&value) || value.disturbs(&indices) {
        let message = "the index and the value here affect each other, and Rust's order for them \
                       depends on their type; compute one in a `let` first";
        return reject(assignment.op, message);
    }
    Ok(())
}

/// Visits the indices of a place, and gives its root.
fn for_each_index<'e>(place: &'e Expr, visit: &mut impl FnMut(&'e Expr)) -> Option<&'e Ident> {
    match place {
        Expr::Index(index) => {
            visit(&index.index);
            for_each_index(&index.expr, visit)
        }
        Expr::Field(field) => for_each_index(&field.base, visit),
        Expr::Paren(paren) => for_each_index(&paren.expr, visit),
        Expr::Group(group) => for_each_index(&group.expr, visit),
        Expr::Path(path) => path.path.get_ident(),
        _ => None,
    }
}

#[derive(Default)]
struct Accesses<'e> {
    mentioned: HashSet<&'e Ident>,
    written: HashSet<&'e Ident>,
    uses_atomics: bool,
    jumps: bool,
}

impl Accesses<'_> {
    fn disturbs(&self, other: &Self) -> bool {
        !self.written.is_disjoint(&other.mentioned)
            || (self.uses_atomics && other.uses_atomics)
            || (self.jumps && (other.jumps || other.uses_atomics || !other.written.is_empty()))
    }
}

impl<'e> Visit<'e> for Accesses<'e> {
    fn visit_expr(&mut self, expr: &'e Expr) {
        let mut write = |target| self.written.extend(for_each_index(target, &mut |_| {}));
        match expr {
            Expr::Assign(assign) => write(&assign.left),
            Expr::Binary(binary) if matches!(operator(&binary.op), Some((_, true))) => {
                write(&binary.left);
            }
            Expr::Path(path) => self.mentioned.extend(path.path.get_ident()),
            Expr::MethodCall(call) => self.uses_atomics |= is_atomic_method(&call.method),
            Expr::Break(_) | Expr::Continue(_) | Expr::Return(_) => self.jumps = true,
            _ => {}
        }
        visit::visit_expr(self, expr);
    }
}
