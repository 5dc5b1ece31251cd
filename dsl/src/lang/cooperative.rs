//! Small matrices that a subgroup multiplies together, on the GPU's matrix units.

use std::array::from_fn;
use std::ops::{Add, Mul, Sub};

use half::f16;
use wgweave_macros::library;

use super::{Float, KernelType};
use crate::lang::operators::Arithmetic;
use wgweave_ir::{CooperativeType, Type};

/// What a cooperative matrix can hold: `f16` or `f32`.
pub trait CoopElement: Float {}
impl CoopElement for f16 {}
impl CoopElement for f32 {}

/// Where an element lies in a slice. The host insists on what a GPU needs.
fn position<T>(offset: usize, stride: usize, line: usize, along: usize) -> usize {
    let step = 16 / size_of::<T>();
    assert!(
        offset.is_multiple_of(step) && stride.is_multiple_of(step),
        "a cooperative matrix's offset and stride must be multiples of {step}"
    );
    offset + line * stride + along
}

macro_rules! roles {
    ($($(#[$doc:meta])* $name:ident $role:literal;)*) => {$(
        $(#[$doc])*
        ///
        /// It has `N` rows and columns, and `N` is 8 or 16. A whole subgroup holds it, so every
        /// invocation there must make the same calls with the same arguments. Offsets and strides
        /// count elements, and must be multiples of 16 bytes.
        #[derive(Clone, Copy, Debug)]
        pub struct $name<T, const N: usize> {
            rows: [[T; N]; N],
        }

        #[diagnostic::do_not_recommend]
        impl<T: CoopElement, const N: usize> KernelType for $name<T, N> {
            fn kernel_type() -> Type {
                const { assert!(N == 8 || N == 16, "a cooperative matrix has 8 or 16 rows") };
                Type::Cooperative(CooperativeType { scalar: T::TYPE.into(), size: N, role: $role })
            }

            fn zero_value() -> Self {
                Self::zero()
            }
        }

        #[diagnostic::do_not_recommend]
        impl<T, const N: usize> Arithmetic for $name<T, N> {}

        #[library(builtin)]
        impl<T: CoopElement, const N: usize> $name<T, N> {
            /// All zeros.
            pub fn zero() -> Self {
                Self { rows: [[T::ZERO; N]; N] }
            }

            /// Reads rows that start `stride` apart, from a buffer or from workgroup memory.
            pub fn load(from: &[T], offset: usize, stride: usize) -> Self {
                Self { rows: from_fn(|row| from_fn(|column| from[position::<T>(offset, stride, row, column)])) }
            }

            /// Reads columns that start `stride` apart.
            pub fn load_transposed(from: &[T], offset: usize, stride: usize) -> Self {
                Self { rows: from_fn(|row| from_fn(|column| from[position::<T>(offset, stride, column, row)])) }
            }

            /// Writes rows that start `stride` apart.
            pub fn store(self, to: &mut [T], offset: usize, stride: usize) {
                (0..N * N).for_each(|k| to[position::<T>(offset, stride, k / N, k % N)] = self.rows[k / N][k % N]);
            }

            /// Writes columns that start `stride` apart.
            pub fn store_transposed(self, to: &mut [T], offset: usize, stride: usize) {
                (0..N * N).for_each(|k| to[position::<T>(offset, stride, k % N, k / N)] = self.rows[k / N][k % N]);
            }
        }

        impl<T: CoopElement, const N: usize> Add for $name<T, N> {
            type Output = Self;

            fn add(self, rhs: Self) -> Self {
                Self { rows: from_fn(|row| from_fn(|column| self.rows[row][column] + rhs.rows[row][column])) }
            }
        }

        impl<T: CoopElement, const N: usize> Sub for $name<T, N> {
            type Output = Self;

            fn sub(self, rhs: Self) -> Self {
                self + rhs * -T::ONE
            }
        }

        impl<T: CoopElement, const N: usize> Mul<T> for $name<T, N> {
            type Output = Self;

            fn mul(self, factor: T) -> Self {
                Self { rows: self.rows.map(|row| row.map(|element| element * factor)) }
            }
        }
    )*};
}

roles! {
    /// The left factor of `a * b + c`, which is `CoopC::mul_add(a, b, c)`.
    CoopA 'A';
    /// The right factor of `a * b + c`.
    CoopB 'B';
    /// The sum in `a * b + c`.
    CoopC 'C';
}

#[library(builtin)]
impl<T: CoopElement, const N: usize> CoopC<T, N> {
    /// `a * b + c`, which gives the next `c`.
    pub fn mul_add<U: CoopElement>(a: CoopA<U, N>, b: CoopB<U, N>, c: Self) -> Self {
        let element = |row: usize, column: usize| {
            let terms = (0..N).map(|k| a.rows[row][k].to_f32() * b.rows[k][column].to_f32());
            T::from_f32(c.rows[row][column].to_f32() + terms.sum::<f32>())
        };
        Self { rows: from_fn(|row| from_fn(|column| element(row, column))) }
    }
}
