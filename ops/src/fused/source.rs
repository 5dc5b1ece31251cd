//! A formula with its operands: elements that exist only while a kernel reads them.

use std::any::Any;
use std::hash::Hash;
use std::sync::Arc;

use wgweave::Arg;
use wgweave::builder::Expr;
use wgweave::prelude::*;

use super::indexing::{Declarations, Reach};
use super::operands::Loader;
use super::{Access, Fused, Given, Indexing, Inputs};
use crate::buffer::{Buffer, has_vectors};
use crate::kernels::{Cache, GROUP};
use crate::shape::{broadcast, check_len, count, output, strides};
use crate::{Error, Result};

const COPY: &str = "copy";

const BROADCASTING: &str = "from the last axis back, two sizes must be equal, or one of them 1";

type Declare<O> = dyn for<'b> Fn(&Declarations<'b>) -> Loader<'b, Expr<O>> + Send + Sync;

/// Makes one tensor of two operands and a shape, and lends it.
type Pair =
    for<'a> fn(Vec<Given<'a>>, Box<dyn for<'p> FnOnce(Arg<'p>) -> Result<()> + 'a>) -> Result<()>;

fn pair<'a, A: KernelValue, B: KernelValue>(
    given: Vec<Given<'a>>,
    lend: Box<dyn for<'p> FnOnce(Arg<'p>) -> Result<()> + 'a>,
) -> Result<()> {
    let join = Fused::<(A, B), (A, B)>::shared("pair", |b, both| b.join(both))?;
    lend((&join.source("pair", given)?.collect()?).into())
}

pub struct Formula<O> {
    name: String,
    declare: Box<Declare<O>>,
    pair: Pair,
    kernels: Cache,
}

impl<O> Formula<O> {
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name of a kernel that does `verb` to its result.
    pub fn name_after(&self, verb: &str) -> String {
        if self.name == COPY { verb.to_owned() } else { format!("{verb}_{}", self.name) }
    }
}

impl<O: KernelValue> Formula<O> {
    pub fn new<I: Inputs>(
        name: &str,
        steps: impl Fn(&KernelBuilder, I::Exprs) -> Expr<O> + Send + Sync + 'static,
    ) -> Self {
        let steps = Arc::new(steps);
        let declare: Box<Declare<O>> = Box::new(move |declarations| {
            let (b, load, steps) =
                (declarations.builder(), I::declare(declarations), steps.clone());
            Box::new(move |place| load(place).into_iter().map(|it| steps(b, it)).collect())
        });
        Self {
            name: name.to_owned(),
            declare,
            pair: pair::<I::First, I::Second>,
            kernels: Cache::default(),
        }
    }

    /// Declares the operands, and gives the way to compute a pack of the result.
    pub fn reader<'b>(
        &self,
        b: &'b KernelBuilder,
        access: &'b Access,
    ) -> impl Fn(Expr<usize>) -> Vec<Expr<O>> + use<'b, O> {
        let declarations = Declarations::new(b, access, None);
        let load = (self.declare)(&declarations);
        move |pack| load(&declarations.place(pack))
    }

    fn map_kernel(&self, access: &Access) -> Result<Kernel> {
        let b = KernelBuilder::new(&self.name, GROUP);
        {
            let out = Buffer::<O>::output(&b, "out", access.width);
            let current = |pack| Box::new(out.load(pack)) as Box<dyn Any>;
            let declarations = Declarations::new(&b, access, Some(&current));
            let load = (self.declare)(&declarations);
            let i = b.bind("i", b.global_id().x().cast::<usize>());
            b.if_then(i.lt(out.len()), || out.store(i, &load(&declarations.place(i))));
        }
        Ok(b.finish()?)
    }
}

fn is_buffer(given: &Given<'_>) -> bool {
    given.arg.is_some() && given.tensor.is_some()
}

pub struct Source<'a, O> {
    /// Of the operation, for errors.
    pub name: &'a str,
    pub device: &'a Device,
    pub shape: Vec<usize>,
    pub indexing: Indexing,
    formula: Arc<Formula<O>>,
    given: Vec<Given<'a>>,
}

impl<'a, O: KernelValue> Source<'a, O> {
    pub fn new(name: &'a str, formula: Arc<Formula<O>>, given: Vec<Given<'a>>) -> Result<Self> {
        let operation = || name.to_owned();
        let tensors = given.iter().filter_map(|it| it.tensor);
        let Some((device, first)) = tensors.clone().next() else {
            return Err(Error::NoTensor { operation: operation() });
        };
        let mut shape = first.to_vec();
        for (own_device, own) in tensors.clone().skip(1) {
            if own_device != device {
                return Err(Error::OtherDevice { operation: operation() });
            }
            shape = broadcast(&shape, own).ok_or_else(|| {
                let mut earlier = tensors.clone().map(|(_, shape)| shape);
                let other = earlier.find(|other| broadcast(other, own).is_none());
                Error::shapes(name, other.unwrap_or(&shape), own, BROADCASTING)
            })?;
        }
        check_len(name, &shape)?;
        let of = |it: &Given<'_>| strides(it.tensor.map_or(&[], |(_, own)| own), shape.len());
        let indexing = Indexing::new(&shape, &given.iter().map(of).collect::<Vec<_>>());
        Ok(Self { name, device, shape, indexing, formula, given })
    }

    /// The tensor's own elements.
    pub fn of(name: &'a str, tensor: &'a Tensor<O>) -> Result<Self> {
        Fused::<(O,), O>::shared(COPY, |_, (x,)| x)?.source(name, vec![Given::tensor(tensor)])
    }

    /// Those of a single operand in another shape, with a stride for each axis of that.
    pub fn rearranged(self, shape: Vec<usize>, strides: Vec<usize>) -> Result<Self> {
        check_len(self.name, &shape)?;
        Ok(Self { indexing: Indexing::new(&shape, &[strides]), shape, ..self })
    }

    /// The same elements, with the axis `order[k]` as axis `k`. It must not [lack buffers](Self::lacks_buffers).
    pub fn permuted(self, order: &[usize]) -> Self {
        let reorder = |all: &[usize]| Vec::from_iter(order.iter().map(|&axis| all[axis]));
        let of = |it: &Given<'_>| reorder(&strides(it.tensor.map_or(&[], |it| it.1), order.len()));
        let (shape, strides) = (reorder(&self.shape), Vec::from_iter(self.given.iter().map(of)));
        Self { indexing: Indexing::new(&shape, &strides), shape, ..self }
    }

    /// Whether the device cannot bind its tensors and so many `outputs`.
    pub fn lacks_buffers(&self, outputs: usize) -> bool {
        let buffers = outputs + self.given.iter().filter(|it| is_buffer(it)).count();
        buffers > self.device.info().limits.buffers as usize
    }

    /// Launches a kernel that reads this source. `build` runs once for each `Name` and `variant`.
    /// Its other arguments come with the number of tensors among them.
    pub fn launch<Name: 'static, V: Hash + Eq + Send + Sync + 'static>(
        self,
        (width, variant): (usize, V),
        build: impl FnOnce(&Formula<O>, &Access, &V) -> Result<Kernel>,
        grid: Grid,
        (mut args, outputs): (Args<'a>, usize),
    ) -> Result<()> {
        let pairs = self.lacks_buffers(outputs)
            && self.given.iter().take(2).filter(|it| is_buffer(it)).count() == 2;
        let (mut reaches, mut paired) = (Vec::new(), Vec::new());
        for (operand, Given { arg, tensor }) in self.given.into_iter().enumerate() {
            reaches.push(match (&arg, tensor) {
                _ if pairs && operand < 2 => Reach::Paired,
                (None, _) => Reach::Target,
                (_, None) => Reach::Value,
                _ => self.indexing.reach(operand),
            });
            match reaches[operand] {
                Reach::Paired => paired.push(Given { arg, tensor }),
                _ => args.extend(arg.map(|arg| (format!("x{operand}"), arg))),
            }
        }
        let (key, formula) =
            ((self.indexing.bind(reaches, width, &mut args), variant), self.formula);
        let kernel = formula.kernels.get::<Name, _, _>(key, |it| build(&formula, &it.0, &it.1))?;
        let device = self.device;
        if !pairs {
            return Ok(device.execute_named(&kernel, grid, args)?);
        }
        paired.push(Given::target(device, &self.shape));
        (formula.pair)(
            paired,
            Box::new(move |pairs| {
                Ok(device.execute_named(&kernel, grid, args.with("pairs", pairs))?)
            }),
        )
    }

    pub fn collect(self) -> Result<Tensor<O>> {
        // SAFETY: the grid of `write_to` has an invocation for each pack, which stores it.
        let mut out = unsafe { output(self.device, &self.shape) }?;
        self.write_to(&mut out)?;
        Ok(out)
    }

    pub fn write_to(self, out: &'a mut Tensor<O>) -> Result<()> {
        if self.shape != out.shape() {
            let rule = "the tensor that is updated keeps its shape, so the rest must stretch to it";
            return Err(Error::shapes(self.name, out.shape(), &self.shape, rule));
        }
        if out.is_empty() {
            return Ok(());
        }
        let width = if self.indexing.has_quads() && has_vectors::<O>() { 4 } else { 1 };
        let grid = Grid::threads(count(&self.shape) / width);
        let build = |formula: &Formula<O>, access: &Access, _: &()| formula.map_kernel(access);
        self.launch::<(), _>((width, ()), build, grid, (named! { "out" => out }, 1))
    }
}
