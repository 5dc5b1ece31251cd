//! The typed tuples that a formula takes, and the untyped lists that it works with.

use wgweave::Arg;
use wgweave::builder::Expr;
use wgweave::prelude::*;

use super::indexing::{Declarations, Place};
use crate::Element;

/// A `&Tensor<T>`, or a plain `T`, which stands for a tensor of that value.
pub trait Operand<T> {
    #[doc(hidden)]
    fn given<'a>(self) -> Given<'a>
    where
        Self: 'a;
}

/// A tuple with an [`Operand`] for each type of the tuple `I`. One tensor needs no tuple.
pub trait Operands<I> {
    #[doc(hidden)]
    fn given<'a>(self) -> Vec<Given<'a>>
    where
        Self: 'a;
}

/// A tuple of one to eight types that tensors can hold.
pub trait Inputs: 'static {
    /// The tuple with an `Expr` of each.
    type Exprs;
    /// The first type.
    type First: KernelValue;
    /// The tuple of the others.
    type Rest;

    #[doc(hidden)]
    fn declare<'b>(declarations: &Declarations<'b>) -> Loader<'b, Self::Exprs>;

    /// The second type, or the first if there is no other.
    #[doc(hidden)]
    type Second: KernelValue;
}

/// Gives a value for each element of a pack.
pub type Loader<'b, V> = Box<dyn Fn(&Place) -> Vec<V> + 'b>;

pub struct Given<'a> {
    /// The tensor that is being updated has none, since it is bound as the output.
    pub(crate) arg: Option<Arg<'a>>,
    /// A value has none.
    pub(crate) tensor: Option<(&'a Device, &'a [usize])>,
}

impl<'a> Given<'a> {
    pub(crate) fn tensor<T>(tensor: &'a Tensor<T>) -> Self {
        Self { arg: Some(tensor.into()), tensor: Some((tensor.device(), tensor.shape())) }
    }

    pub(crate) fn target(device: &'a Device, shape: &'a [usize]) -> Self {
        Self { arg: None, tensor: Some((device, shape)) }
    }

    pub(crate) fn value<T: KernelValue>(value: T) -> Self {
        Self { arg: Some(value.into()), tensor: None }
    }
}

impl<T: Element> Operand<T> for T {
    fn given<'a>(self) -> Given<'a> {
        Given::value(self)
    }
}

impl<T: KernelValue> Operand<T> for &Tensor<T> {
    fn given<'a>(self) -> Given<'a>
    where
        Self: 'a,
    {
        Given::tensor(self)
    }
}

impl Operands<()> for () {
    fn given<'a>(self) -> Vec<Given<'a>> {
        Vec::new()
    }
}

impl<T: KernelValue> Operands<(T,)> for &Tensor<T> {
    fn given<'a>(self) -> Vec<Given<'a>>
    where
        Self: 'a,
    {
        vec![Given::tensor(self)]
    }
}

macro_rules! first_of {
    ($first:ident $($rest:ident)*) => {
        $first
    };
}

macro_rules! tuples {
    ($($first:ident $given:ident 0 $(, $ty:ident $operand:ident $k:tt)*;)*) => {$(
        impl<$first: KernelValue $(, $ty: KernelValue)*> Inputs for ($first, $($ty,)*) {
            type Exprs = (Expr<$first>, $(Expr<$ty>,)*);
            type First = $first;
            type Rest = ($($ty,)*);
            type Second = first_of!($($ty)* $first);

            fn declare<'b>(declarations: &Declarations<'b>) -> Loader<'b, Self::Exprs> {
                let pairs = &declarations.pairs::<$first, Self::Second>();
                let loaders = (
                    declarations.operand::<$first>(0, pairs),
                    $(declarations.operand::<$ty>($k, pairs),)*
                );
                Box::new(move |place| {
                    let packs = (loaders.0(place), $(loaders.$k(place),)*);
                    (0..packs.0.len()).map(|k| (packs.0[k], $(packs.$k[k],)*)).collect()
                })
            }
        }

        impl<$first, $given: Operand<$first> $(, $ty, $operand: Operand<$ty>)*>
            Operands<($first, $($ty,)*)> for ($given, $($operand,)*)
        {
            fn given<'a>(self) -> Vec<Given<'a>>
            where
                Self: 'a,
            {
                vec![self.0.given() $(, self.$k.given())*]
            }
        }
    )*};
}

tuples! {
    A P 0;
    A P 0, B Q 1;
    A P 0, B Q 1, C R 2;
    A P 0, B Q 1, C R 2, D S 3;
    A P 0, B Q 1, C R 2, D S 3, E T 4;
    A P 0, B Q 1, C R 2, D S 3, E T 4, F U 5;
    A P 0, B Q 1, C R 2, D S 3, E T 4, F U 5, G V 6;
    A P 0, B Q 1, C R 2, D S 3, E T 4, F U 5, G V 6, H W 7;
}
