//! A formula of broadcast operands, which every elementwise operation and reduction reads through.
//!
//! - `operands`: tuples of tensors and values.
//! - `indexing`: where each operand keeps an element of the result.
//! - `source`: both, as a kernel reads them.

mod indexing;
mod operands;
mod source;

use std::fmt;
use std::sync::Arc;

pub(crate) use indexing::{Access, Indexing};
pub(crate) use operands::Given;
pub use operands::{Inputs, Operand, Operands};
pub(crate) use source::{Formula, Source};
use wgweave::builder::Expr;
use wgweave::prelude::*;

use crate::Result;
use crate::kernels::SHARED;

/// A chain of elementwise steps that runs as one kernel, and so passes over memory once.
///
/// `I` is the tuple of its inputs' types, and `O` is the type of its result. Each operand is a
/// tensor or a plain value, and they broadcast together. Keep it: it holds its kernels.
///
/// ```
/// use wgweave::prelude::*;
/// use wgweave_ops::{Fused, Over};
///
/// let device = Device::auto()?;
/// let gap = Fused::<(f32, f32), f32>::new("gap", |_, (x, y)| (x - y).abs().sqrt());
/// let x = device.tensor(&[5.0, -8.0])?;
/// assert_eq!(gap.apply((&x, 1.0))?.to_vec()?, [2.0, 3.0]);
/// assert_eq!(gap.sum((&x, 1.0), Over::All)?.to_vec()?, [5.0]);
/// # Ok::<(), wgweave_ops::Error>(())
/// ```
pub struct Fused<I, O> {
    formula: Arc<Formula<O>>,
    inputs: std::marker::PhantomData<fn(I)>,
}

impl<I: Inputs, O: KernelValue> Fused<I, O> {
    /// `steps` records the chain, with the builder's operators or with `expr!`. The name is that
    /// of its kernels, in errors and profiles.
    pub fn new(
        name: &str,
        steps: impl Fn(&KernelBuilder, I::Exprs) -> Expr<O> + Send + Sync + 'static,
    ) -> Self {
        Self { formula: Arc::new(Formula::new::<I>(name, steps)), inputs: Default::default() }
    }

    /// As [`new`](Self::new), but made once for each closure, which must capture nothing.
    pub(crate) fn shared<F>(name: &str, steps: F) -> Result<Self>
    where
        F: Fn(&KernelBuilder, I::Exprs) -> Expr<O> + Send + Sync + 'static,
    {
        const { assert!(size_of::<F>() == 0) };
        SHARED.get::<F, _, _>((), |()| Ok(Self::new(name, steps)))
    }

    /// The chain's result, in the shape that the operands broadcast to.
    pub fn apply(&self, operands: impl Operands<I>) -> Result<Tensor<O>> {
        self.source(self.formula.name(), operands.given())?.collect()
    }

    /// Replaces `first` with the chain's result, of which it is the first input. The `rest` must
    /// broadcast to its shape.
    pub fn update(&self, first: &mut Tensor<O>, rest: impl Operands<I::Rest>) -> Result<()>
    where
        I: Inputs<First = O>,
    {
        let (device, shape) = (first.device().clone(), first.shape().to_vec());
        let mut given = rest.given();
        given.insert(0, Given::target(&device, &shape));
        self.source(self.formula.name(), given)?.write_to(first)
    }

    pub(crate) fn source<'a>(&self, name: &'a str, given: Vec<Given<'a>>) -> Result<Source<'a, O>> {
        Source::new(name, Arc::clone(&self.formula), given)
    }

    pub(crate) fn name(&self) -> &str {
        self.formula.name()
    }
}

impl<I, O> Clone for Fused<I, O> {
    fn clone(&self) -> Self {
        Self { formula: Arc::clone(&self.formula), inputs: self.inputs }
    }
}

impl<I, O> fmt::Debug for Fused<I, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Fused({:?})", self.formula.name())
    }
}
