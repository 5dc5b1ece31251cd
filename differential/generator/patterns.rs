//! Patterns. Their bindings are declared in the current scope.

use super::Generator;
use super::scope::Access;
use super::types::{Int, Ty};

impl Generator {
    /// A value to match, and its type. Most integers are made small, so that patterns hit them.
    pub fn scrutinee(&mut self) -> (String, Ty) {
        let small = |this: &mut Self, ty: &Ty| match ty {
            Ty::Int(_) if !this.random.one_in(4) => format!("{} % 8", this.operand(ty)),
            _ => this.operand(ty),
        };
        let ty = match self.any_type() {
            Ty::F32 | Ty::F64 | Ty::Vector(..) => Ty::Int(self.integer_type()),
            other => other,
        };
        if ty.is_scalar() && self.random.one_in(3) {
            let pair = Ty::Tuple(vec![
                ty,
                if self.random.one_in(2) { Ty::Bool } else { self.scalar_type() },
            ]);
            return (self.construct(&pair, small), pair);
        }
        (small(self, &ty), ty)
    }

    pub fn guarded_pattern(&mut self, scrutinee: &str, ty: &Ty) -> String {
        let pattern = self.refutable(ty, true);
        if !self.random.one_in(3) {
            return pattern;
        }
        format!("{pattern} if {}", self.sparing(scrutinee, |this| this.expression(&Ty::Bool)))
    }

    pub fn refutable(&mut self, ty: &Ty, may_bind: bool) -> String {
        match ty {
            Ty::F32 | Ty::F64 | Ty::Vector(..) => self.catch_all(ty, may_bind),
            _ if self.random.one_in(5) => {
                format!("{} | {}", self.refutable(ty, false), self.refutable(ty, false))
            }
            Ty::Int(int) => match self.random.below(4) {
                0 | 1 => self.number(*int).to_string(),
                2 if may_bind => format!("{} @ {}", self.bind(ty, Access::Read), self.range(*int)),
                _ => self.range(*int),
            },
            Ty::Bool | Ty::Enum(_) => self.literal(ty, false),
            Ty::Variants(fields) => {
                self.any_variant(*fields, |this, part| this.inner_pattern(part, may_bind))
            }
            _ => self.destructure(ty, |this, part| this.inner_pattern(part, may_bind)),
        }
    }

    fn inner_pattern(&mut self, ty: &Ty, may_bind: bool) -> String {
        if self.random.one_in(2) {
            self.refutable(ty, may_bind)
        } else {
            self.catch_all(ty, may_bind)
        }
    }

    pub fn catch_all(&mut self, ty: &Ty, may_bind: bool) -> String {
        if may_bind && !self.random.one_in(3) {
            self.bind(ty, Access::Read)
        } else {
            "_".to_owned()
        }
    }

    fn range(&mut self, int: Int) -> String {
        let (a, b) = (self.number(int), self.number(int));
        let (low, high) = (a.min(b), a.max(b));
        match self.random.below(6) {
            0 => format!("(..={low})"),
            1 => format!("({high}..)"),
            2 if low < high => format!("{low}..{high}"),
            _ => format!("{low}..={high}"),
        }
    }

    /// The pattern of a `let`.
    pub fn irrefutable(&mut self, ty: &Ty) -> String {
        if ty.is_scalar() || matches!(ty, Ty::Vector(..)) || !self.random.one_in(3) {
            return match self.random.below(3) {
                0 => self.bind(ty, Access::Read),
                _ => format!("mut {}", self.bind(ty, Access::Write)),
            };
        }
        self.destructure(ty, |this, part| match this.random.below(5) {
            0 => "_".to_owned(),
            _ => this.irrefutable(part),
        })
    }

    /// A pattern for each part, or `..` in place of one.
    fn destructure(&mut self, ty: &Ty, mut part: impl FnMut(&mut Self, &Ty) -> String) -> String {
        let parts = ty.parts();
        let has_rest = !matches!(ty, Ty::Struct(_)) && self.random.one_in(4);
        let rest = has_rest.then(|| self.random.below(parts.len()));
        let patterns = parts.iter().enumerate().map(|(k, (_, ty))| match rest == Some(k) {
            true => "..".to_owned(),
            false => part(self, ty),
        });
        ty.assemble(&patterns.collect::<Vec<_>>())
    }
}
