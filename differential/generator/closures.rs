//! Closures, and what the borrow checker asks of the code around them.

use super::Generator;
use super::scope::{Access, Holder};
use super::types::Ty;

/// What a closure may do with the variables around it.
#[derive(Clone, Copy, PartialEq)]
pub enum Captures {
    Reading,
    Writing,
    Moving,
}

impl Generator {
    pub fn captures(&mut self) -> Captures {
        self.random.pick(&[
            Captures::Reading,
            Captures::Writing,
            Captures::Writing,
            Captures::Moving,
        ])
    }

    /// One that is called at most `calls` times. What it borrows stays so to the end of the scope.
    /// `parameters` declares its parameters, and gives their text.
    pub fn closure(
        &mut self,
        captures: Captures,
        calls: usize,
        parameters: impl FnOnce(&mut Self) -> String,
        result: &Ty,
    ) -> String {
        let outer = self.body.result.replace(result.clone());
        self.body.operations += 1;
        let code = self.apart(calls, |this| {
            for variable in &mut this.body.variables {
                variable.access = match captures {
                    Captures::Reading => variable.access.min(Access::Read),
                    // A `&mut` would move into it for good.
                    Captures::Moving if variable.holder != Holder::Value => Access::None,
                    _ => variable.access,
                };
            }
            let parameters = parameters(this);
            let has_statement = captures != Captures::Reading && this.random.one_in(2);
            let statement = if has_statement { this.statement() } else { String::new() };
            format!("|{parameters}| -> {result} {{ {statement} {} }}", this.inferred(result))
        });
        self.body.result = outer;
        match captures {
            Captures::Reading => self.restrict(&code, Access::Read),
            Captures::Writing => self.restrict(&code, Access::None),
            Captures::Moving => return format!("move {code}"),
        }
        code
    }

    /// A block that calls a closure twice, by its name or through a generic function.
    pub fn closure_calls(&mut self, ty: &Ty) -> Option<String> {
        self.afford(2).then_some(())?;
        Some(self.scoped(|this| {
            let (name, captures, is_passed) = (this.name("f"), this.captures(), this.random.one_in(3));
            let input = if is_passed { ty.clone() } else { this.any_type() };
            let parameter = |this: &mut Self| format!("{}: {input}", this.irrefutable(&input));
            let closure = this.closure(captures, 2, parameter, ty);
            let (between, first) = (this.assignment(), this.inferred(&input));
            if is_passed {
                return format!("{{ let mut {name} = {closure}; {between} twice({}{name}, {first}) }}", this.random.pick(&["", "&mut "]));
            }
            let kept = this.bind(ty, Access::Read);
            let (after, second) = (this.assignment(), this.inferred(&input));
            format!("{{ let mut {name} = {closure}; {between} let {kept} = {name}({first}); {after} {name}({second}) }}")
        }))
    }
}

pub const TWICE: &str = "#[function]
fn twice<T: KernelValue>(mut f: impl FnMut(T) -> T, x: T) -> T {
let once = f(x);
f(once)
}";
