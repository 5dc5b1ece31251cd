//! `if`, `if let` and `match`, as statements and as values.

use super::Generator;
use super::scope::Access;
use super::types::Ty;

/// Writes the inside of an arm, and is told whether that is the first.
type Arm<'a> = &'a dyn Fn(&mut Generator, bool) -> String;

impl Generator {
    /// The first arm gives the type, so the others may infer it or jump away.
    pub fn choice_of(&mut self, ty: &Ty) -> String {
        self.choice(&|this, is_first| match this.random.below(8) {
            0 => format!("{} {}", this.statement(), this.expression(ty)),
            _ if is_first => this.expression(ty),
            1 if let Some(jump) = this.jump() => jump,
            _ => this.inferred(ty),
        })
    }

    /// Exactly one arm runs.
    pub fn choice(&mut self, arm: Arm<'_>) -> String {
        if self.random.one_in(3) {
            return self.match_arms(arm);
        }
        let mut code = self.conditional(|this| arm(this, true));
        if self.random.one_in(5) {
            code += &format!(" else {}", self.conditional(|this| arm(this, false)));
        }
        format!("{code} else {{\n{}\n}}", self.scoped(|this| arm(this, false)))
    }

    /// An `if` with no `else`.
    pub fn conditional(&mut self, inside: impl FnOnce(&mut Self) -> String) -> String {
        self.scoped(|this| {
            let test = match this.random.below(8) {
                0 => {
                    let int = this.integer_type();
                    let option = this.checked(int);
                    format!("let Some({}) = {option}", this.bind(&Ty::Int(int), Access::Read))
                }
                1 => {
                    let (value, ty) = this.scrutinee();
                    format!("let {} = {value}", this.refutable(&ty, true))
                }
                _ => this.expression(&Ty::Bool),
            };
            format!("if {test} {{\n{}\n}}", inside(this))
        })
    }

    fn match_arms(&mut self, arm: Arm<'_>) -> String {
        let (value, ty) = self.scrutinee();
        let is_exhaustive = self.random.one_in(2);
        let listed = match ty {
            Ty::Enum(count) if is_exhaustive => (0..count).map(|k| format!("E::V{k}")).collect(),
            Ty::Bool if is_exhaustive => vec!["false".to_owned(), "true".to_owned()],
            _ => vec![],
        };
        let count = if listed.is_empty() { 2 + self.random.below(2) } else { listed.len() };
        let mut code = format!("match {value} {{\n");
        for k in 0..count {
            code += &self.scoped(|this| {
                let pattern = match listed.get(k) {
                    Some(pattern) => pattern.clone(),
                    None if k + 1 == count => this.catch_all(&ty, true),
                    None => this.guarded_pattern(&value, &ty),
                };
                match arm(this, k == 0) {
                    inside if inside.contains('\n') => format!("{pattern} => {{\n{inside}\n}}\n"),
                    inside if inside.contains([';', '}']) => {
                        format!("{pattern} => {{ {inside} }}\n")
                    }
                    inside => format!("{pattern} => {inside},\n"),
                }
            });
        }
        code + "}"
    }
}
