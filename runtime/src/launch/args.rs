//! The arguments of a launch by name.

use std::borrow::Cow;
use std::fmt;

use smallvec::SmallVec;
use wgweave_dsl::__private::{Flatten, HostData, HostSlice, TooWide, Type, parameter_words};

use crate::command::Region;
use crate::{ForeignTexture, Sampler, Tensor, Texture};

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
    entries: Vec<(Cow<'a, str>, Arg<'a>)>,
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

    pub(crate) fn entries(&self) -> impl Iterator<Item = (&str, &Arg<'a>)> {
        self.entries.iter().map(|(name, arg)| (&**name, arg))
    }

    pub(crate) fn entries_mut(&mut self) -> impl Iterator<Item = (&str, &mut Arg<'a>)> {
        self.entries.iter_mut().map(|(name, arg)| (&**name, arg))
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

/// One argument: a value, a `Sampler`, a reference to a `Tensor` or a `Texture`, or, for a sequence's upload and for a
/// selector, a reference to a slice, an array or a `Vec`. It displays as its Rust type.
pub struct Arg<'a>(pub(crate) Given<'a>);

pub(crate) enum Given<'a> {
    Resource {
        region: &'a Region,
        /// A texture has none.
        shape: &'a [usize],
        mutable: bool,
    },
    Slice {
        element: Type,
        len: usize,
        values: HostSlice<'a>,
    },
    /// In place of its words, a number in it that does not fit.
    Value {
        ty: Type,
        words: Result<SmallVec<[u32; 4]>, TooWide>,
    },
    Sampler(Sampler),
}

/// A parameter of this type.
pub fn value_arg(ty: Type, flatten: &Flatten<'_>) -> Arg<'static> {
    let (mut bits, mut words) = (SmallVec::<[u64; 4]>::new(), SmallVec::new());
    flatten(&mut |scalar| bits.push(scalar));
    let words = parameter_words(&ty, &bits, &mut words).map(|()| words);
    Arg(Given::Value { ty, words })
}

macro_rules! resources {
    ($([$($generics:tt)*] $resource:ty: $shape:expr;)*) => {$(
        impl<'a, $($generics)*> From<&'a $resource> for Arg<'a> {
            fn from(resource: &'a $resource) -> Self {
                Self(Given::Resource { region: &resource.region, shape: $shape(resource), mutable: false })
            }
        }

        impl<'a, $($generics)*> From<&'a mut $resource> for Arg<'a> {
            fn from(resource: &'a mut $resource) -> Self {
                let resource = &*resource;
                Self(Given::Resource { region: &resource.region, shape: $shape(resource), mutable: true })
            }
        }
    )*};
}

resources! {
    [T] Tensor<T>: Tensor::shape;
    [F, const AXES: usize] Texture<F, AXES>: |_| &[];
    [] ForeignTexture: |_| &[];
}

impl From<Sampler> for Arg<'_> {
    fn from(sampler: Sampler) -> Self {
        Self(Given::Sampler(sampler))
    }
}

impl<'a, T: HostData<'a>> From<T> for Arg<'a> {
    fn from(data: T) -> Self {
        data.pass(value_arg, |element, len, values| Self(Given::Slice { element, len, values }))
    }
}

impl fmt::Display for Arg<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Given::Resource { region, mutable, .. } => {
                write!(f, "&{}{region}", if *mutable { "mut " } else { "" })
            }
            Given::Slice { element, values: HostSlice::Shared(_), .. } => write!(f, "&[{element}]"),
            Given::Slice { element, .. } => write!(f, "&mut [{element}]"),
            Given::Value { ty, .. } => ty.fmt(f),
            Given::Sampler(Sampler(sampling)) if sampling.comparison.is_some() => {
                f.write_str("Sampler::comparing")
            }
            Given::Sampler(_) => f.write_str("Sampler"),
        }
    }
}

impl fmt::Debug for Arg<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
