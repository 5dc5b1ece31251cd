//! Statements. What one declares lasts to the end of the current scope.

use super::Generator;
use super::floats::CLAMP;
use super::scope::{Access, Holder};
use super::text::enclosed;
use super::types::Ty;

impl Generator {
    /// Gives a new statement its share of operations. One within an expression shares that one's.
    pub fn begin_statement(&mut self) {
        if self.body.depth == 0 {
            self.body.operations = 1 + self.random.below(4);
            self.body.statements = self.body.statements.saturating_sub(1);
        }
    }

    pub fn statement(&mut self) -> String {
        let may_nest = match self.body.depth {
            0 => self.body.statements > 1,
            _ => self.body.operations > 0 && self.random.one_in(3),
        };
        if !may_nest && !self.random.one_in(4) {
            return self.assignment();
        }
        self.begin_statement();
        if self.body.depth > 0 {
            self.body.operations = self.body.operations.saturating_sub(1);
        }
        let code = match self.random.below(if may_nest { 27 } else { 8 }) {
            0..3 => Some(self.declaration()),
            3 => self.shadowing(),
            4 => self.destructuring_assignment(),
            5 | 6 => self.any_call(),
            7 if may_nest || self.body.depth == 0 => self.conditional_jump(),
            8 | 9 => Some(self.choice(&|this, _| this.statement())),
            10 => {
                Some(self.conditional(|this| format!("{}\n{}", this.statement(), this.statement())))
            }
            11..15 => self.for_loop(),
            15 | 16 => self.counted_loop(None),
            17 => Some(self.labelled_block(None)),
            18 => Some(self.late_initialisation()),
            19 => self.alias(),
            20..23 => self.loop_over_chain(),
            23 => self.change_field(),
            _ => None,
        };
        code.unwrap_or_else(|| self.assign())
    }

    pub fn conditional_jump(&mut self) -> Option<String> {
        let jump = self.jump()?;
        Some(format!("if {} {{ {jump}; }}", self.expression(&Ty::Bool)))
    }

    fn declaration(&mut self) -> String {
        let ty = self.any_type();
        let (annotation, value) = match self.random.below(4) {
            0 => (format!(": {ty}"), self.inferred(&ty)),
            // A copy, which later writes to the original must not reach.
            1 => (String::new(), self.leaf(&ty)),
            _ => (String::new(), self.expression(&ty)),
        };
        format!("let {}{annotation} = {value};", self.irrefutable(&ty))
    }

    fn shadowing(&mut self) -> Option<String> {
        let old = self.place(Access::Read, |_| true)?.root;
        (old.holder == Holder::Value && old.name != "self").then(|| {
            let ty = if self.random.one_in(3) { self.any_type() } else { old.ty };
            self.body.last_written.clone_from(&old.name);
            let value = self.expression(&ty);
            self.declare(&old.name, &ty, Holder::Value, Access::Write);
            format!("let mut {} = {value};", old.name)
        })
    }

    fn late_initialisation(&mut self) -> String {
        let (name, ty) = (self.name("v"), self.any_type());
        let annotation = if self.random.one_in(2) { format!(": {ty}") } else { String::new() };
        let branches = self.choice(&|this, _| format!("{name} = {};", this.expression(&ty)));
        self.declare(&name, &ty, Holder::Value, Access::Read);
        format!("let {name}{annotation};\n{branches}")
    }

    fn alias(&mut self) -> Option<String> {
        let place = self.place(Access::Write, |_| true)?;
        let (name, target) = (self.name("r"), self.spell(&place));
        Some(self.scoped(|this| {
            this.borrow(&place.root.name, Access::Write);
            this.declare(&name, &place.ty, Holder::Reference, Access::Write);
            // Whatever this does to the indices, the reference must stay where it was made.
            let between = this.statement();
            let value = this.inferred(&place.ty);
            format!("{{\nlet {name} = &mut {target};\n{between}\n*{name} = {value};\n}}")
        }))
    }

    fn destructuring_assignment(&mut self) -> Option<String> {
        let first = self.place(Access::Write, |_| true)?;
        let second = self.place(Access::Write, |ty| *ty == first.ty)?;
        if self.random.one_in(3) {
            let (a, b) = (self.spell(&first), self.spell(&second));
            return Some(format!("({a}, {b}) = ({b}, {a});"));
        }
        let ty = match self.compound_type() {
            ty @ (Ty::Tuple(_) | Ty::Array(..)) => ty,
            _ => Ty::Tuple(vec![first.ty, self.scalar_type()]),
        };
        let value = self.expression(&ty);
        let targets =
            self.construct(&ty, |this, part| match this.place(Access::Write, |it| it == part) {
                Some(place) if !this.random.one_in(5) => this.spell(&place),
                _ => "_".to_owned(),
            });
        Some(format!("{targets} = {value};"))
    }

    pub fn assignment(&mut self) -> String {
        self.begin_statement();
        self.assign()
    }

    /// Mostly compound, so that earlier results are not lost.
    fn assign(&mut self) -> String {
        let Some(place) = self.place(Access::Write, |_| true) else { return self.declaration() };
        // The right side should often change the target, and seldom just be the target.
        self.body.last_read = std::mem::take(&mut self.body.last_written);
        let (target, ty) = (self.spell(&place), &place.ty);
        let (op, value) = match ty {
            _ if self.random.one_in(6) => ("", self.inferred(ty)),
            Ty::Bool => (self.word("^ ^ | &"), self.expression(ty)),
            Ty::Int(int) => self.integer_operation(*int),
            Ty::Vector(int, _) => {
                self.sparing(&place.root.name, |this| this.vector_operation(ty, *int))
            }
            // Only a place with no index is sure to be the same one when it is clamped.
            Ty::F32 | Ty::F64 if !target.contains('[') => {
                let (op, value) = (self.word("+ -"), self.inferred(ty));
                return format!(
                    "{target} {op}= {value}; {target} = {}.{CLAMP};",
                    enclosed(target.clone())
                );
            }
            _ => ("", self.expression(ty)),
        };
        self.body.last_written = place.root.name;
        format!("{target} {op}= {value};")
    }
}
