//! Values that are made of others: putting them together, and reaching their parts.

use std::marker::PhantomData;

use super::{Expr, IntoExpr, KernelBuilder, Operand, Var};
use crate::lang::{KernelType, KernelValue, Vector2, Vector3, Vector4};
use crate::trace::{Tracer, Value};

/// A tuple or an array of [`Expr`]s and plain values, which [`KernelBuilder::join`] makes one value.
pub trait Parts {
    /// The type of that value.
    type Whole;

    #[doc(hidden)]
    #[track_caller]
    fn join(self, tracer: &Tracer) -> Value;
}

impl<P: Operand, const N: usize> Parts for [P; N] {
    type Whole = [P::Value; N];

    fn join(self, tracer: &Tracer) -> Value {
        tracer.array(&self.map(|part| part.into_value(tracer)))
    }
}

macro_rules! tuples {
    ($($($part:ident $position:tt)*;)*) => {$(
        impl<$($part: Operand),*> Parts for ($($part,)*) {
            type Whole = ($($part::Value,)*);

            fn join(self, tracer: &Tracer) -> Value {
                tracer.tuple(&[$(self.$position.into_value(tracer)),*])
            }
        }

        impl<$($part),*> Expr<($($part,)*)> {
            /// Its fields, as `let (a, b) = self;` gives them.
            #[track_caller]
            pub fn split(self) -> ($(Expr<$part>,)*) {
                ($(Expr::of(self.tracer().field(self.value, stringify!($position))),)*)
            }
        }
    )*};
}

tuples! {
    A 0;
    A 0 B 1;
    A 0 B 1 C 2;
    A 0 B 1 C 2 D 3;
    A 0 B 1 C 2 D 3 E 4;
    A 0 B 1 C 2 D 3 E 4 F 5;
}

/// A struct or a variant whose fields are being given.
#[must_use = "a struct is recorded by its `finish`"]
#[derive(Debug)]
pub struct Fields<'b, T> {
    builder: &'b KernelBuilder,
    variant: &'b str,
    given: Vec<(&'b str, Value)>,
    whole: PhantomData<*const T>,
}

impl<'b, T: KernelValue> Fields<'b, T> {
    /// `name: value`
    #[track_caller]
    pub fn with(mut self, name: &'b str, value: impl Operand) -> Self {
        self.given.push((name, value.into_value(&self.builder.tracer)));
        self
    }

    /// The struct. A field that is missing, unknown or of the wrong type is an error of the kernel.
    #[track_caller]
    pub fn finish(self) -> Expr<T> {
        Expr::of(self.builder.tracer.construct(
            T::kernel_type().into(),
            self.variant,
            &self.given,
            None,
        ))
    }
}

impl KernelBuilder {
    /// `(a, b)` or `[a, b, c]`
    #[track_caller]
    pub fn join<P: Parts>(&self, parts: P) -> Expr<P::Whole> {
        Expr::of(parts.join(&self.tracer))
    }

    /// `T { .. }`, as in `b.structure::<Point>().with("x", x).with("y", 0.0f32).finish()`.
    pub fn structure<T: KernelValue>(&self) -> Fields<'_, T> {
        self.variant("")
    }

    /// `T::name { .. }`, for an enum with fields or a `Result`. Fields with no names are `"0"`, `"1"`
    /// and so on: `b.variant::<Shape>("Circle").with("0", radius).finish()`.
    pub fn variant<'b, T: KernelValue>(&'b self, name: &'b str) -> Fields<'b, T> {
        Fields { builder: self, variant: name, given: Vec::new(), whole: PhantomData }
    }

    /// `Some(value)`. `None` is a plain value.
    #[track_caller]
    pub fn some<T: KernelValue>(&self, value: impl IntoExpr<T>) -> Expr<Option<T>> {
        let value = [("0", value.into_value(&self.tracer))];
        Expr::of(self.tracer.construct(Option::<T>::kernel_type().into(), "Some", &value, None))
    }
}

impl<T: KernelValue> Expr<T> {
    /// Whether an enum, an `Option` or a `Result` is the variant of this name.
    #[track_caller]
    pub fn is_variant(self, name: &str) -> Expr<bool> {
        Expr::of(self.tracer().is_variant(self.value, name))
    }

    /// A field of one of its variants, which means nothing unless it is that variant. Another name
    /// or type is an error of the kernel.
    #[track_caller]
    pub fn variant_field<F: KernelValue>(self, variant: &str, name: &str) -> Expr<F> {
        let tracer = self.tracer();
        Expr::of(
            tracer.expect_type(tracer.matched_field(self.value, variant, name), F::kernel_type()),
        )
    }
}

impl<T, const N: usize> Expr<[T; N]> {
    /// `self[index]`
    #[track_caller]
    pub fn at(self, index: impl IntoExpr<usize>) -> Expr<T> {
        let tracer = self.tracer();
        Expr::of(tracer.load(tracer.index(self.value, index.into_value(&tracer))))
    }

    /// Its elements, as `let [a, b] = self;` gives them.
    pub fn split(self) -> [Expr<T>; N] {
        std::array::from_fn(|index| self.at(index))
    }
}

macro_rules! fields {
    ($($handle:ident)*) => {$(
        impl<T: KernelValue> $handle<T> {
            /// `self.name`, where that is an `F`. Another name or type is an error of the kernel.
            #[track_caller]
            pub fn field<F: KernelValue>(self, name: &str) -> $handle<F> {
                let tracer = self.tracer();
                $handle::of(tracer.expect_type(tracer.field(self.value, name), F::kernel_type()))
            }
        }

        fields!(@axes $handle Vector2 x y);
        fields!(@axes $handle Vector3 x y z);
        fields!(@axes $handle Vector4 x y z w);
    )*};
    (@axes $handle:ident $vector:ident $($axis:ident)*) => {
        impl<T> $handle<$vector<T>> {
            $(
                #[doc = concat!("`self.", stringify!($axis), "`")]
                #[track_caller]
                pub fn $axis(self) -> $handle<T> {
                    $handle::of(self.tracer().field(self.value, stringify!($axis)))
                }
            )*
        }
    };
}
fields!(Expr Var);
