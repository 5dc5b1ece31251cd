//! The variables in scope, and what the borrow checker lets code do with them.

use super::Generator;
use super::text::mentions;
use super::types::Ty;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    None,
    Read,
    Write,
}

/// How a variable holds its type.
#[derive(Clone, Copy, PartialEq)]
pub enum Holder {
    Value,
    Reference,
    /// A reference to between one and `WIDTH` of them.
    Slice,
    /// A kernel's buffer, of which the invocation has `WIDTH` elements from `at` on.
    Buffer,
}

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub ty: Ty,
    pub holder: Holder,
    pub access: Access,
}

impl Generator {
    pub fn declare(&mut self, name: &str, ty: &Ty, holder: Holder, access: Access) {
        self.body.variables.push(Variable {
            name: name.to_owned(),
            ty: ty.clone(),
            holder,
            access,
        });
    }

    /// Declares a new name for a value.
    pub fn bind(&mut self, ty: &Ty, access: Access) -> String {
        let name = self.name("v");
        self.declare(&name, ty, Holder::Value, access);
        name
    }

    /// The variables that are not shadowed and allow `access`.
    pub fn visible(&self, access: Access) -> Vec<Variable> {
        let all = &self.body.variables;
        let is_shadowed = |k: usize| all[k + 1..].iter().any(|later| later.name == all[k].name);
        let usable = (0..all.len()).filter(|&k| all[k].access >= access && !is_shadowed(k));
        usable.map(|k| all[k].clone()).collect()
    }

    /// What `write` declares or restricts lasts only as long as it runs.
    pub fn scoped<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.body.variables.clone();
        let written = write(self);
        self.body.variables = outer;
        written
    }

    /// Allows at most `access` to the variables that `code` names, to the end of the scope.
    pub fn restrict(&mut self, code: &str, access: Access) {
        for variable in self.body.variables.iter_mut().filter(|it| mentions(code, &it.name)) {
            variable.access = variable.access.min(access);
        }
    }

    /// For code that runs while Rust holds a shared borrow of `borrowed`.
    pub fn sparing<T>(&mut self, borrowed: &str, write: impl FnOnce(&mut Self) -> T) -> T {
        self.scoped(|this| {
            this.restrict(borrowed, Access::Read);
            write(this)
        })
    }
}
