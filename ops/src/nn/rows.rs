//! Softmax and layer norm. A team keeps a row in its registers, so memory is read once. Of a
//! longer row it keeps the start, and reads the rest for each step.

use wgweave::builder::Expr;
use wgweave::prelude::*;

use crate::buffer::{Buffer, width_for};
use crate::kernels::{GROUP, built, choose};
use crate::movement::along_axis;
use crate::reduce::team::{Combiner, Team};
use crate::shape::{check, output};
use crate::{Error, FloatElement, Max, Operator, Result, Sum};

const PACKS_PER_SUBTOTAL: usize = 128;

/// `exp(x)`, scaled to add up to 1 along an axis. It never overflows, and gives zero for −∞.
pub fn softmax<T: FloatElement>(x: &Tensor<T>, axis: isize) -> Result<Tensor<T>> {
    along_axis("softmax", x, axis, |x, len| launch(softmax_kernel::<T>, x, len, Args::new()))
}

/// `(x - mean) / sqrt(variance + epsilon) * weight + bias`, over the last axes of `x`: those that
/// are the shape of `weight` and of `bias`.
pub fn layer_norm<T: FloatElement>(
    x: &Tensor<T>,
    weight: &Tensor<T>,
    bias: &Tensor<T>,
    epsilon: f32,
) -> Result<Tensor<T>> {
    const NAME: &str = "layer_norm";
    [x, weight, bias].into_iter().try_for_each(|tensor| check(NAME, x.device(), tensor))?;
    if weight.shape().is_empty() || !x.shape().ends_with(weight.shape()) {
        let rule = "the weight's shape must be the last axes of the input's";
        return Err(Error::shapes(NAME, x.shape(), weight.shape(), rule));
    }
    if weight.shape() != bias.shape() {
        let rule = "the weight and the bias must have one shape";
        return Err(Error::shapes(NAME, weight.shape(), bias.shape(), rule));
    }
    if x.is_empty() {
        return Ok(x.device().zeros(x.shape())?);
    }
    let args = named! { "weight" => weight, "bias" => bias, "epsilon" => epsilon };
    launch(layer_norm_kernel::<T>, x, weight.len(), args)
}

fn softmax_kernel<T: FloatElement>(variant: &Variant) -> Result<Kernel> {
    let b = KernelBuilder::new("softmax", GROUP);
    {
        let row = Row::<T>::load(&b, variant);
        let greatest = row.fold::<Max, _>("greatest", |x| x);
        let scale = b.bind("scale", 1.0 / row.fold::<Sum, _>("sum", |x| (x - greatest).exp()));
        row.store(|_, values| values.iter().map(|&x| (x - greatest).exp() * scale).collect());
    }
    Ok(b.finish()?)
}

fn layer_norm_kernel<T: FloatElement>(variant: &Variant) -> Result<Kernel> {
    let b = KernelBuilder::new("layer_norm", GROUP);
    {
        let [weight, bias] = ["weight", "bias"].map(|it| Buffer::<T>::input(&b, it, variant.width));
        let (epsilon, row) = (b.param::<f32>("epsilon"), Row::<T>::load(&b, variant));
        let count = (row.len * variant.width).cast::<f32>();
        // A sum of large values loses their last digits, so the mean is found in two steps, each
        // from differences: first with an element of the row, and then with that estimate.
        let pivot = b.bind("pivot", row.read(b.constant(0))[0]);
        let estimate = b.bind("estimate", pivot + row.fold::<Sum, _>("sum", |x| x - pivot) / count);
        let moments = row.fold::<Moments, _>("moments", |x| {
            expr!(b, |x, estimate| Vec2::new(x - estimate, (x - estimate) * (x - estimate)))
        });
        let error = b.bind("error", moments.x() / count);
        let variance = moments.y() / count - error * error;
        let scale = b.bind(
            "scale",
            1.0 / (choose(&b, variance.lt(0.0), b.constant(0.0), variance) + epsilon).sqrt(),
        );
        row.store(|position, values| {
            let (weight, bias) = (weight.load(position), bias.load(position));
            let each = |k: usize| (values[k] - estimate - error) * scale * weight[k].cast::<f32>();
            (0..values.len()).map(|k| each(k) + bias[k].cast::<f32>()).collect()
        });
    }
    Ok(b.finish()?)
}

/// Adds up values and their squares, side by side.
struct Moments;

#[function]
impl Operator<Vec2> for Moments {
    fn identity() -> Vec2 {
        Vec2::ZERO
    }

    fn combine(left: Vec2, right: Vec2) -> Vec2 {
        left + right
    }
}

#[derive(PartialEq, Eq, Hash)]
struct Variant {
    width: usize,
    lanes: usize,
    /// The packs in each lane's registers.
    kept: usize,
    has_rest: bool,
}

fn launch<T: FloatElement>(
    build: impl FnOnce(&Variant) -> Result<Kernel> + 'static,
    x: &Tensor<T>,
    len: usize,
    args: Args<'_>,
) -> Result<Tensor<T>> {
    let (rows, width) = (x.len() / len, width_for(len));
    // SAFETY: there is a team for each row, whose lanes store all its packs between them.
    let (packs, mut out) = (len / width, unsafe { output(x.device(), x.shape()) }?);
    let lanes = Team::lanes_for(packs, 4);
    let kept = packs.div_ceil(lanes).min(32 / width);
    let kernel = built(build, Variant { width, lanes, kept, has_rest: packs > kept * lanes })?;
    let args = args.with("rows", rows).with("len", packs).with("x", x).with("out", &mut out);
    x.device().execute_named(&kernel, Team::grid(rows, lanes), args)?;
    Ok(out)
}

/// One lane's share of a row.
struct Row<'b, T> {
    b: &'b KernelBuilder,
    has_rest: bool,
    team: Team,
    x: Buffer<'b, T>,
    out: Buffer<'b, T>,
    /// In packs.
    start: Expr<usize>,
    len: Expr<usize>,
    /// A spare team in the last workgroup repeats a row, and stores nothing.
    is_used: Expr<bool>,
    kept: Vec<(Expr<usize>, Vec<Expr<f32>>)>,
}

impl<'b, T: FloatElement> Row<'b, T> {
    fn load(b: &'b KernelBuilder, &Variant { width, lanes, kept, has_rest }: &Variant) -> Self {
        let (rows, len) = (b.param::<usize>("rows"), b.param::<usize>("len"));
        let (x, out) = (Buffer::input(b, "x", width), Buffer::output(b, "out", width));
        let team = Team::adjacent(b, lanes);
        let (start, is_used) =
            (b.bind("start", team.number.min(rows - 1) * len), team.number.lt(rows));
        let mut row = Self { b, has_rest, team, x, out, start, len, is_used, kept: Vec::new() };
        let positions = (0..kept).map(|k| b.bind("position", row.team.lane + k * lanes));
        row.kept = positions.map(|position| (position, row.read(position.min(len - 1)))).collect();
        row
    }

    fn read(&self, position: Expr<usize>) -> Vec<Expr<f32>> {
        self.x.load(self.start + position).into_iter().map(|it| it.cast()).collect()
    }

    /// This lane's first pack that is not kept.
    fn rest_start(&self) -> Expr<usize> {
        self.team.lane + self.kept.len() * self.team.lanes
    }

    /// Visits each pack with its position, which may be past the end.
    fn for_each(&self, visit: impl Fn(Expr<usize>, &[Expr<f32>])) {
        self.kept.iter().for_each(|(position, values)| visit(*position, values));
        if self.has_rest {
            let rest = self.b.range::<usize>(self.rest_start(), self.len);
            self.b.for_each("position", rest.step_by(self.team.lanes), |at| {
                visit(at, &self.read(at))
            });
        }
    }

    /// Combines `term` of every element of the row.
    fn fold<O: Operator<V>, V: KernelValue>(
        &self,
        name: &str,
        term: impl Fn(Expr<f32>) -> Expr<V>,
    ) -> Expr<V> {
        let (b, combine) = (self.b, Combiner::<V, O>::new(self.b));
        let of_pack =
            |values: &[Expr<f32>]| combine.all(&Vec::from_iter(values.iter().map(|&x| term(x))));
        let total = b.var(name, combine.identity());
        for (position, values) in &self.kept {
            let pack = choose(b, position.lt(self.len), of_pack(values), combine.identity());
            total.set(combine.pair(total.get(), pack));
        }
        if self.has_rest {
            // One running total would round away more of each term as the row grows.
            let (lanes, block) = (self.team.lanes, self.team.lanes * PACKS_PER_SUBTOTAL);
            b.for_each(
                "block",
                b.range::<usize>(self.rest_start(), self.len).step_by(block),
                |start| {
                    let subtotal = b.var("subtotal", combine.identity());
                    let packs =
                        b.range::<usize>(start, (start + block).min(self.len)).step_by(lanes);
                    b.for_each("position", packs, |at| {
                        subtotal.set(combine.pair(subtotal.get(), of_pack(&self.read(at))));
                    });
                    total.set(combine.pair(total.get(), subtotal.get()));
                },
            );
        }
        b.bind(name, combine.across(&self.team, &format!("shared_{name}"), total.get()))
    }

    fn store(&self, results: impl Fn(Expr<usize>, &[Expr<f32>]) -> Vec<Expr<f32>>) {
        self.for_each(|position, values| {
            self.b.if_then(self.is_used & position.lt(self.len), || {
                let results = results(position, values).into_iter().map(|it| it.cast::<T>());
                self.out.store(self.start + position, &Vec::from_iter(results));
            });
        });
    }
}
