//! The functions of Rust's `mem`, `cmp`, `array` and `iter` that kernels have.

use wgweave_ir::Type;

use super::item::Item;
use super::{Tracer, Value};

impl Tracer {
    /// A call of the function whose type has this name. Only `from_fn` needs its `result`.
    pub(super) fn standard(
        &self,
        type_name: &str,
        arguments: &[Value],
        result: Option<Type>,
    ) -> Value {
        let path = type_name.split('<').next().unwrap_or_default();
        let within = path.strip_prefix("core::").unwrap_or_default();
        let (module, name) =
            (within.split("::").next(), path.rsplit("::").next().unwrap_or_default());
        match (module.unwrap_or_default(), name, arguments) {
            ("mem", "swap", &[a, b]) => self.swap_places(self.dereference(a), self.dereference(b)),
            ("mem", "replace" | "take", &[reference, ..]) => {
                let (place, new) = (self.dereference(reference), arguments.get(1).copied());
                let old = self.load(place);
                self.assign(None, new.unwrap_or_else(|| self.default_like(old)), place);
                old
            }
            ("cmp", "min" | "max", &[a, b]) => match self.ask(|r| r.item(a)) {
                Some(Item::Reference(_)) => self.borrow(self.method(name, &[a, b])),
                _ => self.method(name, &[a, b]),
            },
            ("array", "from_fn", &[function]) => {
                let (len, function) = (result.and_then(|ty| ty.part_count()), self.callable(function));
                self.array_of(len.unwrap_or(0), &|index| self.call_value(function, &[index]))
            }
            ("iter", "zip", &[a, b]) => self.method("zip", &[self.keep_iterator(self.iterate(a)), b]),
            ("iter", "once", &[value]) => self.repeated(value, self.usize(1)),
            ("iter", "repeat", &[value]) => self.repeated(value, self.usize(u32::MAX as usize)),
            ("iter", "repeat_with" | "from_fn" | "successors", _) => self.generated(name, arguments),
            ("iter", "repeat_n", &[value, count]) => self.repeated(value, count),
            _ => self.refuse(format!(
                "kernels can only call functions that are marked `#[function]`; add it to `{name}`, or \
                 write what it does here"
            )),
        }
    }
}
