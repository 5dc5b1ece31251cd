//! The description of a function, which generated code hands to a call.

use std::any::TypeId;

use wgweave_ir::{Derivative, Type};

use super::{Tracer, Value};

/// How a parameter is declared.
#[derive(Clone, Copy, PartialEq)]
pub enum Passing {
    /// `T`
    Value,
    /// `#[comptime] T`
    Constant,
    /// `&T`
    Shared,
    /// `&mut T`
    Exclusive,
}

/// A parameter's name, how it is passed, and its type without the `&`, if WGSL has such a type.
pub(super) type Declared = (&'static str, Passing, Option<Type>);

/// Records a function, given its arguments, and gives its last expression.
pub(super) type Body = fn(&Tracer, &[Value]) -> Value;

/// A function that kernels can call.
#[derive(Clone)]
pub struct Callee {
    /// The type of the Rust function.
    pub(super) key: TypeId,
    pub(super) name: &'static str,
    pub(super) parameters: Vec<Declared>,
    pub(super) result: Option<Type>,
    /// `None` for a builtin, and for a function of Rust's own.
    pub(super) body: Option<Body>,
    /// It is recorded at each call, and becomes no WGSL function.
    pub(super) is_inlined: bool,
    /// What `value.name()` calls on this type, which may be an inherent method of the same name.
    found_first: TypeId,
    pub(super) fault: Option<String>,
    pub(super) derivative: Derivative,
}

impl Callee {
    /// Describes the function whose type is `key`.
    pub fn new(
        key: TypeId,
        name: &'static str,
        parameters: &[Declared],
        result: Option<Type>,
        body: Option<Body>,
    ) -> Self {
        let is_reference =
            &mut |ty: &Type| ty.record_kind() == Some(&wgweave_ir::RecordKind::Reference);
        let is_inlined = parameters
            .iter()
            .map(|(.., ty)| ty)
            .chain([&result])
            .any(|ty| ty.as_ref().is_none_or(|ty| ty.contains(is_reference)));
        let (parameters, found_first, derivative) = (parameters.to_vec(), key, Derivative::OfBody);
        Self {
            key,
            name,
            parameters,
            result,
            body,
            is_inlined,
            found_first,
            fault: None,
            derivative,
        }
    }

    /// Stands for a trait's method that has no body.
    pub fn missing(name: &'static str) -> Self {
        let fault = Some(format!(
            "`{name}` is defined where kernels cannot see it; write it in the `impl`"
        ));
        Self { fault, ..Self::new(TypeId::of::<()>(), name, &[], None, None) }
    }

    /// Stands for what may be a function of Rust's own, by the name of its type.
    pub(crate) fn standard(type_name: &'static str, result: Option<Type>) -> Self {
        Self { is_inlined: true, ..Self::new(TypeId::of::<()>(), type_name, &[], result, None) }
    }

    /// For a function that declares workgroup memory, which each call then has to itself.
    #[must_use]
    pub fn inlined(self) -> Self {
        Self { is_inlined: true, ..self }
    }

    /// For the options of `#[function]`.
    #[must_use]
    pub fn with_derivative(self, derivative: Derivative) -> Self {
        Self { derivative, ..self }
    }

    /// Notes what `Self::name` means in the `impl` of a trait.
    #[must_use]
    pub fn found_first_as(self, found_first: TypeId) -> Self {
        Self { found_first, ..self }
    }

    /// For a call as a method, which gives no way to see what rustc resolved.
    #[must_use]
    pub fn unless_hidden(self) -> Self {
        let found_first = self.found_first;
        self.called_as(found_first)
    }

    /// Another function of the same name can hide this one from Rust, and leave its description
    /// visible. This makes sure that `called`, which rustc resolved, is the one described.
    #[must_use]
    pub fn called_as(mut self, called: TypeId) -> Self {
        if called != self.key && self.fault.is_none() {
            self.fault = Some(format!(
                "another `{}` hides the one that kernels can call; add `#[function]` to it, or \
                 give it another name",
                self.name.rsplit("::").next().unwrap_or_default()
            ));
        }
        self
    }
}
