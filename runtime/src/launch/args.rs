//! The arguments of a launch by name.

use std::borrow::Cow;
use std::fmt;

use smallvec::SmallVec;
use wgweave_dsl::__private::Literal;

use crate::Tensor;
use crate::lang::KernelValue;
use crate::tensor::Storage;

/// Arguments by name, in any order: `named! { "a" => 2.0f32, "x" => &x, "y" => &mut y }`.
#[macro_export]
macro_rules! named {
    ($($name:expr => $value:expr),* $(,)?) => {
        $crate::Args::new()$(.with($name, $value))*
    };
}

/// Arguments by name, from [`named!`] or assembled at run time.
///
/// ```
/// # use wgweave::prelude::*;
/// # let device = Device::auto()?;
/// # let inputs = [device.zeros::<f32>(1)?, device.zeros::<f32>(1)?];
/// let mut args = Args::new().with("scale", 0.5f32);
/// for (k, input) in inputs.iter().enumerate() {
///     args.push(format!("input_{k}"), input);
/// }
/// # Ok::<(), wgweave::Error>(())
/// ```
#[derive(Debug, Default)]
pub struct Args<'a> {
    pub(super) entries: Vec<(Cow<'a, str>, Arg<'a>)>,
}

impl<'a> Args<'a> {
    /// No arguments.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an argument.
    pub fn push(&mut self, name: impl Into<Cow<'a, str>>, value: impl Into<Arg<'a>>) {
        self.entries.push((name.into(), value.into()));
    }

    /// These arguments, and one more.
    #[must_use]
    pub fn with(mut self, name: impl Into<Cow<'a, str>>, value: impl Into<Arg<'a>>) -> Self {
        self.push(name, value);
        self
    }
}

impl<'a, N: Into<Cow<'a, str>>, V: Into<Arg<'a>>> Extend<(N, V)> for Args<'a> {
    fn extend<I: IntoIterator<Item = (N, V)>>(&mut self, entries: I) {
        entries.into_iter().for_each(|(name, value)| self.push(name, value));
    }
}

impl<'a, N: Into<Cow<'a, str>>, V: Into<Arg<'a>>> FromIterator<(N, V)> for Args<'a> {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(entries: I) -> Self {
        let mut args = Self::new();
        args.extend(entries);
        args
    }
}

/// One argument: a `&Tensor`, a `&mut Tensor` or a scalar. A vector, matrix or array parameter of
/// a WGSL kernel takes an array of scalars. It displays as its Rust type.
pub struct Arg<'a>(pub(super) Given<'a>);

pub(super) enum Given<'a> {
    Tensor { storage: &'a Storage, mutable: bool },
    Values(SmallVec<[Literal; 2]>),
    UsizeTooLarge(u64),
}

impl Arg<'_> {
    pub(super) fn of_literals(literals: impl IntoIterator<Item = Result<Literal, u64>>) -> Self {
        Self(
            literals
                .into_iter()
                .collect::<Result<_, _>>()
                .map_or_else(Given::UsizeTooLarge, Given::Values),
        )
    }
}

impl<'a, T> From<&'a Tensor<T>> for Arg<'a> {
    fn from(tensor: &'a Tensor<T>) -> Self {
        Self(Given::Tensor { storage: &tensor.storage, mutable: false })
    }
}

impl<'a, T> From<&'a mut Tensor<T>> for Arg<'a> {
    fn from(tensor: &'a mut Tensor<T>) -> Self {
        Self(Given::Tensor { storage: &tensor.storage, mutable: true })
    }
}

impl<T: KernelValue> From<T> for Arg<'_> {
    fn from(value: T) -> Self {
        let mut literals = SmallVec::<[_; 2]>::new();
        value.flatten(&mut |literal| literals.push(literal));
        Self::of_literals(literals)
    }
}

impl fmt::Display for Arg<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Given::Tensor { storage, mutable } => {
                write!(f, "&{}Tensor<{}>", if *mutable { "mut " } else { "" }, storage.element)
            }
            Given::Values(values) => match &values[..] {
                [] => f.write_str("[]"),
                [value] => write!(f, "{}", value.ty()),
                [first, ..] => write!(f, "[{}; {}]", first.ty(), values.len()),
            },
            Given::UsizeTooLarge(_) => f.write_str("usize"),
        }
    }
}

impl fmt::Debug for Arg<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
