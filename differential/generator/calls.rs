//! Calls to the program's functions and methods.

use super::Generator;
use super::places::ampersand;
use super::scope::{Access, Holder, Variable};
use super::text::enclosed;
use super::types::Ty;

#[derive(Clone)]
pub struct Helper {
    pub name: String,
    /// A method's first is `self`.
    pub parameters: Vec<Variable>,
    pub result: Option<Ty>,
    pub most_iterations: usize,
    /// The symbol that calls it. With no result, it assigns.
    pub operator: Option<&'static str>,
    pub is_called: bool,
}

impl Generator {
    pub fn call_giving(&mut self, ty: &Ty) -> Option<String> {
        let helper = self.helper(|it| it.result.as_ref() == Some(ty))?;
        Some(self.call(&helper))
    }

    pub fn any_call(&mut self) -> Option<String> {
        let helper = self.helper(|_| true)?;
        Some(self.call_statement(&helper))
    }

    /// Chooses one that fits and does not loop too much for this place.
    pub fn helper(&mut self, fits: impl Fn(&Helper) -> bool) -> Option<Helper> {
        let fitting: Vec<_> = (0..self.helpers.len()).filter(|&k| fits(&self.helpers[k])).collect();
        let chosen = (!fitting.is_empty()).then(|| self.random.pick(&fitting))?;
        self.afford(self.helpers[chosen].most_iterations).then(|| {
            self.helpers[chosen].is_called = true;
            self.helpers[chosen].clone()
        })
    }

    pub fn call_statement(&mut self, helper: &Helper) -> String {
        let call = self.call(helper);
        match &helper.result {
            Some(ty) => format!("let {} = {call};", self.irrefutable(ty)),
            None => format!("{call};"),
        }
    }

    fn call(&mut self, helper: &Helper) -> String {
        // Arguments are in the middle of an expression, even when the call is a statement.
        self.body.depth += 1;
        let mut locals = String::new();
        let takes_references = helper.parameters[1..].iter().any(|it| it.holder != Holder::Value);
        let arguments: Vec<_> = self.scoped(|this| {
            helper
                .parameters
                .iter()
                .map(|it| this.argument(it, takes_references, &mut locals))
                .collect()
        });
        self.body.depth -= 1;
        let call = match &arguments[..] {
            [left, right] if let Some(symbol) = helper.operator => {
                let assigns = if helper.result.is_none() { "=" } else { "" };
                format!("{left} {symbol}{assigns} {}", enclosed(right.clone()))
            }
            [receiver, rest @ ..] if helper.parameters[0].name == "self" => {
                format!("{receiver}.{}({})", helper.name, rest.join(", "))
            }
            _ => format!("{}({})", helper.name, arguments.join(", ")),
        };
        if locals.is_empty() { call } else { format!("{{ {locals}{call} }}") }
    }

    /// If there is nothing to borrow, this adds a `let` to `locals`.
    fn argument(
        &mut self,
        parameter: &Variable,
        among_references: bool,
        locals: &mut String,
    ) -> String {
        let Variable { ty, holder, access, .. } = parameter;
        let is_receiver = parameter.name == "self";
        let found = match holder {
            Holder::Value if is_receiver => Some(self.operand(ty)),
            Holder::Value => Some(self.inferred(ty)),
            Holder::Reference if is_receiver => self.place(*access, |it| it == ty).map(|place| {
                let receiver = enclosed(self.spell(&place));
                // Even `&mut self` lets the arguments read the receiver, if they keep no reference.
                self.borrow(
                    &place.root.name,
                    if among_references { *access } else { Access::Read },
                );
                receiver
            }),
            Holder::Reference => self.reference(ty, *access),
            Holder::Slice | Holder::Buffer => self.slice(ty, *access),
        };
        found.unwrap_or_else(|| {
            let ty = if *holder == Holder::Slice {
                Ty::Array(Box::new(ty.clone()), 2)
            } else {
                ty.clone()
            };
            let name = self.name("t");
            *locals += &format!("let mut {name} = {}; ", self.leaf(&ty));
            if is_receiver { name } else { format!("{}{name}", ampersand(*access)) }
        })
    }
}
