//! What an expression might do, as far as its syntax shows.

use syn::Expr;
use syn::visit::{self, Visit};

use super::operator::operator;

#[derive(Default)]
pub(super) struct Effects {
    /// An index other than a literal, which something could change.
    pub has_index: bool,
    /// It assigns, or calls something.
    pub may_act: bool,
    pub may_jump: bool,
}

impl Effects {
    pub fn of(expr: &Expr) -> Self {
        let mut effects = Self::default();
        effects.visit_expr(expr);
        effects
    }

    pub fn may_act_or_jump(&self) -> bool {
        self.may_act || self.may_jump
    }
}

impl Visit<'_> for Effects {
    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Index(index) => self.has_index |= !matches!(*index.index, Expr::Lit(_)),
            Expr::Binary(binary) => self.may_act |= matches!(operator(&binary.op), Some((_, true))),
            Expr::MethodCall(_) | Expr::Call(_) | Expr::Assign(_) => self.may_act = true,
            Expr::Break(_) | Expr::Continue(_) | Expr::Return(_) | Expr::Try(_) => {
                self.may_jump = true
            }
            _ => {}
        }
        visit::visit_expr(self, expr);
    }

    fn visit_macro(&mut self, _: &syn::Macro) {
        self.may_act = true;
    }
}
