//! Buffers that are read and written four elements at a time where the shape allows, which is
//! what it takes to reach a GPU's bandwidth.

use std::any::{Any, TypeId};

use wgweave::builder::{Array, Expr, Input};
use wgweave::lang::Scalar;
use wgweave::prelude::*;

use crate::FloatElement;
use crate::kernels::choose;

/// Whether a tensor of `T` can be bound as vectors.
pub fn has_vectors<T: 'static>() -> bool {
    let scalars =
        [TypeId::of::<f32>(), TypeId::of::<f16>(), TypeId::of::<i32>(), TypeId::of::<u32>()];
    scalars.contains(&TypeId::of::<T>())
}

/// The widest pack that rows of this length can be cut into.
pub fn width_for(len: usize) -> usize {
    if len.is_multiple_of(4) { 4 } else { 1 }
}

/// A buffer of packs of `width` elements, which is 1 or 4.
pub struct Buffer<'b, T> {
    b: &'b KernelBuilder,
    width: usize,
    binding: Box<dyn Binding<T>>,
}

impl<'b, T: KernelValue> Buffer<'b, T> {
    pub fn input(b: &'b KernelBuilder, name: &str, width: usize) -> Self {
        Self::new(b, name, width, false)
    }

    pub fn output(b: &'b KernelBuilder, name: &str, width: usize) -> Self {
        Self::new(b, name, width, true)
    }

    fn new(b: &'b KernelBuilder, name: &str, width: usize, is_output: bool) -> Self {
        let is = |scalar: TypeId| width == 4 && TypeId::of::<T>() == scalar;
        let binding: Box<dyn Binding<T>> = if is(TypeId::of::<f32>()) {
            Box::new(Vectors::<f32>(Declared::new(b, name, is_output)))
        } else if is(TypeId::of::<f16>()) {
            Box::new(Vectors::<f16>(Declared::new(b, name, is_output)))
        } else if is(TypeId::of::<i32>()) {
            Box::new(Vectors::<i32>(Declared::new(b, name, is_output)))
        } else if is(TypeId::of::<u32>()) {
            Box::new(Vectors::<u32>(Declared::new(b, name, is_output)))
        } else {
            Box::new(Elements { declared: Declared::new(b, name, is_output), width })
        };
        Self { b, width, binding }
    }

    /// In packs.
    pub fn len(&self) -> Expr<usize> {
        self.binding.len()
    }

    pub fn load(&self, pack: Expr<usize>) -> Vec<Expr<T>> {
        self.binding.load(self.b, pack)
    }

    pub fn store(&self, pack: Expr<usize>, values: &[Expr<T>]) {
        self.binding.store(self.b, pack, values);
    }
}

/// Four elements as a `Vec4`, whatever the width. `at` counts elements, and `room` is how many are
/// left in the row from there: at least one, and at least four if the width is.
impl<T: FloatElement> Buffer<'_, T> {
    /// Zeros stand for what lies past the row.
    pub fn load_quad(&self, at: Expr<usize>, room: Expr<usize>) -> Expr<Vec4> {
        let b = self.b;
        if self.width == 4 {
            let values = self.load(at / 4);
            return vector(b, |k| values[k].cast::<f32>());
        }
        vector(b, |k| {
            let value = self.load(at + (room - 1).min(k))[0].cast::<f32>();
            choose(b, room.gt(k), value, b.constant(0.0))
        })
    }

    pub fn store_quad(&self, at: Expr<usize>, room: Expr<usize>, quad: Expr<Vec4>) {
        let values = components(quad).map(|it| it.cast::<T>());
        if self.width == 4 {
            return self.store(at / 4, &values);
        }
        for (k, value) in values.into_iter().enumerate() {
            self.b.if_then(room.gt(k), || self.store(at + k, &[value]));
        }
    }
}

pub fn vector<S: Scalar>(
    b: &KernelBuilder,
    component: impl FnMut(usize) -> Expr<S>,
) -> Expr<Vector4<S>> {
    let [x, y, z, w] = std::array::from_fn(component);
    expr!(b, |x, y, z, w| Vector4::new(x, y, z, w))
}

pub fn components<S>(vector: Expr<Vector4<S>>) -> [Expr<S>; 4] {
    [vector.x(), vector.y(), vector.z(), vector.w()]
}

/// `sum + quad * factor`
pub fn add_product(
    b: &KernelBuilder,
    sum: Expr<Vec4>,
    quad: Expr<Vec4>,
    factor: Expr<f32>,
) -> Expr<Vec4> {
    expr!(b, |sum, quad, factor| quad.mul_add(Vec4::splat(factor), sum))
}

trait Binding<T> {
    fn len(&self) -> Expr<usize>;
    fn load(&self, b: &KernelBuilder, pack: Expr<usize>) -> Vec<Expr<T>>;
    fn store(&self, b: &KernelBuilder, pack: Expr<usize>, values: &[Expr<T>]);
}

struct Declared<E> {
    input: Input<E>,
    output: Option<Array<E>>,
}

impl<E: KernelValue> Declared<E> {
    fn new(b: &KernelBuilder, name: &str, is_output: bool) -> Self {
        let output = is_output.then(|| b.output::<E>(name));
        Self { input: output.map_or_else(|| b.input(name), Input::from), output }
    }

    fn store(&self, index: Expr<usize>, value: Expr<E>) {
        self.output.expect("only outputs are stored to").store(index, value);
    }
}

struct Elements<T> {
    declared: Declared<T>,
    width: usize,
}

impl<T> Elements<T> {
    // A plain index lets wgweave prove that a store is in range.
    fn index(&self, pack: Expr<usize>, k: usize) -> Expr<usize> {
        if self.width == 1 { pack } else { pack * self.width + k }
    }
}

impl<T: KernelValue> Binding<T> for Elements<T> {
    fn len(&self) -> Expr<usize> {
        let len = self.declared.input.len();
        if self.width == 1 { len } else { len / self.width }
    }

    fn load(&self, _: &KernelBuilder, pack: Expr<usize>) -> Vec<Expr<T>> {
        (0..self.width).map(|k| self.declared.input.load(self.index(pack, k))).collect()
    }

    fn store(&self, _: &KernelBuilder, pack: Expr<usize>, values: &[Expr<T>]) {
        for (k, &value) in values.iter().enumerate() {
            self.declared.store(self.index(pack, k), value);
        }
    }
}

/// `S` is the buffer's `T`, which rustc knows only as a `KernelValue`.
struct Vectors<S>(Declared<Vector4<S>>);

fn same<A: 'static, B: 'static>(value: Expr<A>) -> Expr<B> {
    *(&value as &dyn Any).downcast_ref().expect("the vectors were chosen by this type")
}

impl<S: Scalar, T: KernelValue> Binding<T> for Vectors<S> {
    fn len(&self) -> Expr<usize> {
        self.0.input.len()
    }

    fn load(&self, _: &KernelBuilder, pack: Expr<usize>) -> Vec<Expr<T>> {
        components(self.0.input.load(pack)).map(same).to_vec()
    }

    fn store(&self, b: &KernelBuilder, pack: Expr<usize>, values: &[Expr<T>]) {
        self.0.store(pack, vector(b, |k| same(values[k])));
    }
}
