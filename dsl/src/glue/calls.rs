//! What a call means is left to rustc. Beside each function that kernels can call goes a *twin*,
//! which is found by the same rules and gives its [`Callee`]. What is here stands in where there
//! is no twin: it is either one of Rust's own functions, or an error that explains itself.

use std::any::type_name;

use wgweave_ir::{RecordKind, Type};

use super::{Named, Operator, Slot, op};
use crate::lang::{KernelType, KernelValue, ScalarType};
use crate::trace::{Callee, Tracer, Value};

/// Stands in for the hidden struct that a plain Rust function lacks.
pub struct PlainFunction {}

/// As [`PlainFunction`], for a name that one of Rust's own functions has.
pub struct StandardFunction {}

/// As [`PlainFunction`], for `array::from_fn`.
pub struct FromFn {}

impl PlainFunction {
    /// What it gives is no [`MarkedFunction`].
    pub fn __callee<F>(slot: Slot<F>) -> Slot<F> {
        slot
    }
}

impl StandardFunction {
    /// The tracer makes sure that it is Rust's.
    pub fn __callee<F>(_: Slot<F>) -> Callee {
        Callee::standard(type_name::<F>(), None)
    }
}

impl FromFn {
    /// The tracer makes sure that it is Rust's.
    pub fn __callee<F: FnOnce(C) -> [T; N], C, T, const N: usize>(_: Slot<F>) -> Callee {
        Callee::standard(type_name::<F>(), Some(Type::array(Type::Unit, N)))
    }
}

/// What was found for a function that kernels can call.
#[diagnostic::on_unimplemented(
    message = "kernels can only call functions that are marked `#[function]`",
    label = "this is a plain Rust function",
    note = "add `#[function]` to its definition, or write what it does here"
)]
pub trait MarkedFunction {
    /// Its description.
    fn callee(self) -> Callee;
}

#[diagnostic::do_not_recommend]
impl MarkedFunction for Callee {
    fn callee(self) -> Callee {
        self
    }
}

/// What was found for a path that is no local: a function, or a constant whose name has no capital.
#[diagnostic::on_unimplemented(
    message = "kernels can only use functions that are marked `#[function]`",
    label = "this is a plain Rust function",
    note = "add `#[function]` to its definition, or write a closure here"
)]
pub trait FoundValue<F> {
    /// The value of the path, which names `item`.
    #[track_caller]
    fn value(self, tracer: &Tracer, item: &F) -> Value;
}

#[diagnostic::do_not_recommend]
impl<F> FoundValue<F> for Callee {
    fn value(self, tracer: &Tracer, _: &F) -> Value {
        tracer.function_value(self)
    }
}

#[diagnostic::do_not_recommend]
impl<F: Named> FoundValue<F> for Slot<F> {
    fn value(self, tracer: &Tracer, item: &F) -> Value {
        item.resolve(tracer, None)
    }
}

/// What a name such as `Shape::Circle` can be. `Why` keeps the two apart.
#[diagnostic::on_unimplemented(
    message = "kernels cannot use values of type `{Self}`",
    label = "not a kernel type",
    note = "add `#[derive(KernelValue)]` to a type of your own, or write a closure here"
)]
pub trait Constructor<Why> {
    /// The value of the name.
    #[track_caller]
    fn value(self, tracer: &Tracer, name: &'static str) -> Value;
}

#[diagnostic::do_not_recommend]
impl<T: KernelValue> Constructor<()> for T {
    fn value(self, tracer: &Tracer, _: &str) -> Value {
        tracer.constant(self)
    }
}

#[diagnostic::do_not_recommend]
impl<F: Fn(A) -> R, A, R: KernelType> Constructor<(A, R)> for F {
    fn value(self, tracer: &Tracer, name: &'static str) -> Value {
        // A function can have such a name too.
        if !is_constructor::<F, R>(name) {
            return tracer.refuse(format!("call `{name}` in a closure, as in `|x| {name}(x)`"));
        }
        tracer.closure(&[], move |tracer, fields| {
            tracer.construct(R::kernel_type().into(), name, &[("0", fields[0])], None)
        })
    }
}

/// Whether the function `F` is `R` itself, or its variant of this name.
fn is_constructor<F, R: KernelType>(name: &str) -> bool {
    let [function, made] =
        [type_name::<F>(), type_name::<R>()].map(|it| it.split('<').next().unwrap_or(it));
    let has_variant = matches!(R::kernel_type().record_kind(), Some(RecordKind::Enum(all)) if all.iter().any(|it| it.0 == name));
    function.strip_prefix(made).is_some_and(|rest| has_variant || !rest.contains(name))
}

/// What the hidden function beside a `#[function]` trait gives.
pub struct MarkedTrait;

/// Stands in for that function.
pub fn plain_trait() -> PlainFunction {
    PlainFunction {}
}

/// Only [`MarkedTrait`] has this.
#[diagnostic::on_unimplemented(
    message = "a kernel's bounds must be `Numeric` and its like, or traits that are marked `#[function]`",
    label = "this is a plain Rust trait",
    note = "add `#[function]` to the trait and to each of its `impl` blocks"
)]
pub trait IsMarkedTrait {}

#[diagnostic::do_not_recommend]
impl IsMarkedTrait for MarkedTrait {}

/// Compiles if a bound is a `#[function]` trait. Any other could bring in a method that has no
/// twin, under the name of one of Rust's own.
pub fn check_bound(_: impl IsMarkedTrait) {}

/// What was found for `Type::from`, whose type is `F`, where that has no twin.
pub struct Conversion<F>(Slot<F>);

/// Is found for `Type::from` after any twin.
pub trait OfAnyType {
    #[allow(missing_docs)]
    fn __from<F>(slot: Slot<F>) -> Conversion<F> {
        Conversion(slot)
    }
}

impl<T> OfAnyType for T {}

/// What was found for `Type::name`. `Signature` is whatever else its bounds need to name.
pub trait FoundByPath<Signature> {
    /// Records the call.
    #[track_caller]
    fn record(self, tracer: &Tracer, name: &str, arguments: &[Value]) -> Value;
}

impl FoundByPath<()> for Callee {
    fn record(self, tracer: &Tracer, _: &str, arguments: &[Value]) -> Value {
        tracer.call_described(arguments, self)
    }
}

impl FoundByPath<()> for ScalarType {
    fn record(self, tracer: &Tracer, name: &str, arguments: &[Value]) -> Value {
        tracer.associated(self, name, arguments)
    }
}

impl<F: Fn(A) -> B, A, B: Operator<op::From, A>> FoundByPath<(A, B)> for Conversion<F> {
    fn record(self, tracer: &Tracer, _: &str, arguments: &[Value]) -> Value {
        tracer.conversion::<A, B>(arguments[0])
    }
}

impl Tracer {
    /// Records a call of a function. The callee comes last, since while it is alive, every call in
    /// generated code needs a path for unwinding.
    #[track_caller]
    pub fn call(&self, arguments: &[Value], found: impl MarkedFunction) -> Value {
        self.call_described(arguments, found.callee())
    }

    /// The value of a path that is no local.
    #[track_caller]
    pub fn item_value<F>(&self, item: &F, found: impl FoundValue<F>) -> Value {
        found.value(self, item)
    }

    /// The value of a name that may be a variant with one field.
    #[track_caller]
    pub fn constructor<Why>(&self, name: &'static str, named: impl Constructor<Why>) -> Value {
        named.value(self, name)
    }

    /// Records `Type::name(arguments)`.
    #[track_caller]
    pub fn associated_call<S>(
        &self,
        name: &str,
        arguments: &[Value],
        found: impl FoundByPath<S>,
    ) -> Value {
        found.record(self, name, arguments)
    }
}
