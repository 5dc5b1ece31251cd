//! Finds each operand's element from a position in the result. Axes that every operand passes
//! through in the same way are merged, so tensors of one shape need no arithmetic at all.

use std::any::Any;
use std::rc::Rc;

use wgweave::builder::Expr;
use wgweave::prelude::*;

use super::operands::Loader;
use crate::buffer::Buffer;
use crate::shape::strides;

/// The merged axes, and each operand's strides along them.
pub struct Indexing {
    sizes: Vec<usize>,
    strides: Vec<Vec<usize>>,
}

/// What a kernel needs to know of an [`Indexing`]. The sizes and strides are its parameters.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Access {
    pub width: usize,
    rank: usize,
    operands: Vec<Reach>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reach {
    Value,
    /// The kernel's own output.
    Target,
    /// A tensor that is laid out as the result is.
    Dense,
    /// One of the first two, which come as one dense tensor of pairs if the device lacks a buffer.
    Paired,
    /// With a bit for each axis that it moves along.
    Strided(u64),
}

impl Indexing {
    /// Each operand has a stride for each axis of `shape`.
    pub fn new(shape: &[usize], operands: &[Vec<usize>]) -> Self {
        let mut merged = Self { sizes: Vec::new(), strides: vec![Vec::new(); operands.len()] };
        if shape.contains(&0) {
            return merged;
        }
        for (axis, &size) in shape.iter().enumerate().filter(|&(_, &size)| size != 1) {
            let mut pairs = merged.strides.iter().zip(operands);
            if pairs.all(|(kept, all)| kept.last() == Some(&(all[axis] * size))) {
                merged.strides.iter_mut().for_each(|kept| _ = kept.pop());
                let outer = merged.sizes.pop().unwrap_or(1);
                merged.sizes.push(outer * size);
            } else {
                merged.sizes.push(size);
            }
            merged.strides.iter_mut().zip(operands).for_each(|(kept, all)| kept.push(all[axis]));
        }
        merged
    }

    pub fn sizes(&self) -> &[usize] {
        &self.sizes
    }

    pub fn strides(&self, operand: usize) -> &[usize] {
        &self.strides[operand]
    }

    /// Whether every operand has four neighbours of the result together, or one element for them.
    pub fn has_quads(&self) -> bool {
        self.sizes.last().is_some_and(|size| size.is_multiple_of(4))
            && self.strides.iter().all(|strides| matches!(strides.last(), Some(0 | 1)))
    }

    pub fn reach(&self, operand: usize) -> Reach {
        let own = &self.strides[operand];
        match *own == strides(&self.sizes, self.sizes.len()) {
            true => Reach::Dense,
            false => Reach::Strided(own.iter().rfold(0, |bits, &it| bits << 1 | u64::from(it > 0))),
        }
    }

    /// Adds the parameters of the kernel that is built for the result.
    pub fn bind(&self, operands: Vec<Reach>, width: usize, args: &mut Args<'_>) -> Access {
        let rank = self.sizes.len();
        let is_strided = operands.iter().any(|reach| matches!(reach, Reach::Strided(1..)));
        let access = Access { width, rank: if is_strided { rank } else { 0 }, operands };
        for axis in 1..access.rank {
            let packs = self.sizes[axis] / if axis + 1 == rank { width } else { 1 };
            args.push(format!("size_{axis}"), packs);
        }
        for (operand, strides) in self.strides.iter().enumerate() {
            let (axes, own_width) = access.moves(operand);
            for axis in axes {
                let stride = strides[axis] / if axis + 1 == rank { 1 } else { own_width };
                args.push(format!("x{operand}_stride_{axis}"), stride);
            }
        }
        access
    }
}

impl Access {
    /// The axes that a strided operand moves along, and the width in which it is bound.
    fn moves(&self, operand: usize) -> (Vec<usize>, usize) {
        let Reach::Strided(bits) = self.operands[operand] else { return (Vec::new(), self.width) };
        let axes: Vec<_> = (0..self.rank).filter(|axis| bits >> axis & 1 == 1).collect();
        let has_packs = axes.last().is_some_and(|axis| axis + 1 == self.rank);
        (axes, if has_packs { self.width } else { 1 })
    }
}

/// A pack of the result.
pub struct Place {
    index: Expr<usize>,
    coordinates: Vec<Expr<usize>>,
}

/// Loads a pack of pairs, and gives the values of the first or the second operand.
type Pairs<'b> = Rc<dyn Fn(Expr<usize>, usize) -> Box<dyn Any> + 'b>;

/// Declares a kernel's operands.
pub struct Declarations<'b> {
    b: &'b KernelBuilder,
    access: &'b Access,
    /// Of all axes but the first.
    sizes: Vec<Expr<usize>>,
    /// The `Buffer` of the result, if it is also an operand.
    target: Option<&'b dyn Fn(Expr<usize>) -> Box<dyn Any>>,
}

impl<'b> Declarations<'b> {
    pub(crate) fn new(
        b: &'b KernelBuilder,
        access: &'b Access,
        target: Option<&'b dyn Fn(Expr<usize>) -> Box<dyn Any>>,
    ) -> Self {
        let sizes = (1..access.rank).map(|axis| b.param(&format!("size_{axis}"))).collect();
        Self { b, access, sizes, target }
    }

    pub(crate) fn builder(&self) -> &'b KernelBuilder {
        self.b
    }

    pub(crate) fn place(&self, index: Expr<usize>) -> Place {
        let (mut coordinates, mut rest) = (Vec::new(), index);
        for &size in self.sizes.iter().rev() {
            coordinates.insert(0, rest % size);
            rest = rest / size;
        }
        coordinates.insert(0, rest);
        Place { index, coordinates }
    }

    /// Declares the pairs of the first two operands, if they come so.
    pub(crate) fn pairs<A: KernelValue, B: KernelValue>(&self) -> Option<Pairs<'b>> {
        let pairs = (self.access.operands[0] == Reach::Paired)
            .then(|| Buffer::<(A, B)>::input(self.b, "pairs", self.access.width))?;
        Some(Rc::new(move |pack, operand| {
            let (firsts, seconds): (Vec<_>, Vec<_>) =
                pairs.load(pack).into_iter().map(|it| it.split()).unzip();
            if operand == 0 { Box::new(firsts) } else { Box::new(seconds) }
        }))
    }

    pub(crate) fn operand<T: KernelValue>(
        &self,
        operand: usize,
        pairs: &Option<Pairs<'b>>,
    ) -> Loader<'b, Expr<T>> {
        let (b, name, width) = (self.b, format!("x{operand}"), self.access.width);
        match self.access.operands[operand] {
            Reach::Value => {
                let value = b.param::<T>(&name);
                Box::new(move |_| vec![value; width])
            }
            Reach::Target => {
                let load = self.target.expect("only an update has a target");
                Box::new(move |place| *load(place.index).downcast().expect("it is the result"))
            }
            Reach::Paired => {
                let load = pairs.clone().expect("the pairs are declared first");
                Box::new(move |place| {
                    *load(place.index, operand).downcast().expect("it is one of the two")
                })
            }
            Reach::Dense => {
                let buffer = Buffer::input(b, &name, width);
                Box::new(move |place| buffer.load(place.index))
            }
            Reach::Strided(_) => {
                let (axes, own_width) = self.access.moves(operand);
                let buffer = Buffer::input(b, &name, own_width);
                let stride = |axis| (axis, b.param::<usize>(&format!("{name}_stride_{axis}")));
                let strides: Vec<_> = axes.into_iter().map(stride).collect();
                Box::new(move |place| {
                    let terms = strides.iter().map(|&(axis, by)| place.coordinates[axis] * by);
                    let index = terms.reduce(|sum, term| sum + term);
                    buffer.load(index.unwrap_or_else(|| b.constant(0))).repeat(width / own_width)
                })
            }
        }
    }
}
