//! A buffer that has its tensor's shape.

use std::ops::{Index, IndexMut};

/// A buffer with `N` axes, in row-major order.
///
/// A kernel's `&NdSlice<f32, 2>` takes a `&Tensor<f32>` that has two axes, and a tensor of any other
/// rank is an error of the launch. The checked device tests each index against its own axis.
///
/// ```
/// # extern crate wgweave_dsl as wgweave;
/// use wgweave::lang::NdSlice;
///
/// let grid = NdSlice::from_fn([2, 3], |[row, column]| 10 * row + column);
/// assert_eq!((grid.shape(), grid[[1, 2]], grid.get([0, 3])), ([2, 3], 12, None));
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct NdSlice<T, const N: usize> {
    elements: Vec<T>,
    shape: [usize; N],
}

impl<T, const N: usize> NdSlice<T, N> {
    /// One on the host, for running a kernel as plain Rust. `element` is called in row-major order.
    pub fn from_fn(shape: [usize; N], mut element: impl FnMut([usize; N]) -> T) -> Self {
        let indices_of = |mut position: usize| {
            let mut indices = shape;
            for index in indices.iter_mut().rev() {
                (position, *index) = (position / *index, position % *index);
            }
            indices
        };
        Self {
            elements: (0..shape.iter().product()).map(|at| element(indices_of(at))).collect(),
            shape,
        }
    }

    /// The size of each axis, outermost first.
    pub fn shape(&self) -> [usize; N] {
        self.shape
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.elements.len()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.elements.is_empty()
    }

    /// Its elements, in row-major order.
    pub fn as_slice(&self) -> &[T] {
        &self.elements
    }

    /// Its elements, in row-major order.
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        &mut self.elements
    }

    /// Its elements, in row-major order.
    pub fn iter(&self) -> std::slice::Iter<'_, T> {
        self.elements.iter()
    }

    /// Its elements, in row-major order.
    pub fn iter_mut(&mut self) -> std::slice::IterMut<'_, T> {
        self.elements.iter_mut()
    }

    /// The element at `indices`, if each is within its axis.
    pub fn get(&self, indices: [usize; N]) -> Option<&T> {
        self.position(indices).map(|at| &self.elements[at])
    }

    /// The element at `indices`, if each is within its axis.
    pub fn get_mut(&mut self, indices: [usize; N]) -> Option<&mut T> {
        self.position(indices).map(|at| &mut self.elements[at])
    }

    fn position(&self, indices: [usize; N]) -> Option<usize> {
        let mut axes = indices.into_iter().zip(self.shape);
        axes.try_fold(0, |outer, (index, size)| (index < size).then(|| outer * size + index))
    }

    #[track_caller]
    fn position_within(&self, indices: [usize; N]) -> usize {
        let shape = self.shape;
        self.position(indices)
            .unwrap_or_else(|| panic!("{indices:?} is outside the shape {shape:?}"))
    }
}

impl<T, const N: usize> Index<[usize; N]> for NdSlice<T, N> {
    type Output = T;

    fn index(&self, indices: [usize; N]) -> &T {
        &self.elements[self.position_within(indices)]
    }
}

impl<T, const N: usize> IndexMut<[usize; N]> for NdSlice<T, N> {
    fn index_mut(&mut self, indices: [usize; N]) -> &mut T {
        let position = self.position_within(indices);
        &mut self.elements[position]
    }
}
