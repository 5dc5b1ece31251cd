//! The operations of `wgweave-ops`, with their defaults. Each makes its own output.

use wgweave::prelude::*;
use wgweave_ops::{self as ops, Attention, FloatElement, Fused, Matmul, Order, Over, Tuner};

use crate::harness::*;

pub struct Ours<'a> {
    pub bench: &'a Bench,
    pub device: &'a Device,
    pub tuner: Option<Tuner>,
    pub profiles: bool,
}

impl Ours<'_> {
    pub fn run(&self) -> Outcome {
        self.streams("", 64 << 20)?;
        self.streams(", odd length", (64 << 20) + 1)?;
        self.rows("", 4096)?;
        self.rows(", odd rows", 4097)?;
        self.sort()?;
        for product in PRODUCTS {
            self.product::<f32>(product)?;
            self.product::<f16>(product)?;
        }
        self.attention(1, 32).and(self.attention(64, 128))?;
        self.linear()?;
        self.gradients()
    }

    pub fn case<T>(
        &self,
        (work, way): (&str, &str),
        run: impl Fn() -> ops::Result<T>,
        check: impl FnOnce(T) -> Outcome,
    ) -> Outcome {
        self.bench.case((work, way), || Ok(run()?), || Ok(self.device.synchronize()?), check)?;
        if self.profiles && self.bench.wants(work) {
            let profiler = self.device.profiler()?;
            (0..10).try_for_each(|_| run().map(drop))?;
            eprintln!("{work}, {way}, ten times:\n{}", profiler.finish()?);
        }
        Ok(())
    }

    fn wants_any(&self, works: &[&String]) -> bool {
        works.iter().any(|work| self.bench.wants(work))
    }

    fn streams(&self, suffix: &str, len: usize) -> Outcome {
        let [add, sum, chain, mse, scan] =
            ["add", "sum", "chain", "mse", "scan"].map(|it| format!("{it}{suffix}"));
        if !self.wants_any(&[&add, &sum, &chain, &mse, &scan]) {
            return Ok(());
        }
        let (device, len) = (self.device, self.bench.size(len));
        let (a, b) = (floats(len, 1), floats(len, 2));
        let (x, y) = (device.tensor(&a)?, device.tensor(&b)?);
        self.case(
            (&add, WAY),
            || ops::add(&x, &y),
            |found| check_all(&found.to_vec()?, len, 0.0, |at| f64::from(a[at] + b[at])),
        )?;
        self.case(
            (&sum, WAY),
            || ops::sum(&x, Over::All),
            |found| check_sum(&found.to_vec()?, &a),
        )?;

        let steps =
            Fused::<(f32, f32), f32>::new("chain", |_, (x, y)| (x * y + 2.0).abs().sqrt() * 0.5);
        self.case(
            (&chain, WAY),
            || steps.apply((&x, &y)),
            |found| {
                check_all(&found.to_vec()?, len, 1e-6, |at| {
                    f64::from(a[at] * b[at] + 2.0).sqrt() * 0.5
                })
            },
        )?;

        let error = |at: usize| f64::from(a[at]) - f64::from(b[at]);
        self.case(
            (&mse, WAY),
            || ops::mse_loss_and_gradient(&x, &y, 1.0),
            |(loss, gradient)| {
                let mean = (0..len).map(|at| error(at).powi(2)).sum::<f64>() / len as f64;
                check_all(&loss.to_vec()?, 1, 1e-6, |_| mean)?;
                check_all(&gradient.to_vec()?, len, 1e-6 / len as f64, |at| {
                    2.0 * error(at) / len as f64
                })
            },
        )?;

        let values = Vec::from_iter(words(len, 3).into_iter().map(|word| word as i32 >> 24));
        let x = device.tensor(&values)?;
        self.case(
            (&scan, WAY),
            || ops::cumsum(&x, 0),
            |found| {
                let sums = values.iter().scan(0i32, |sum, &x| {
                    *sum = sum.wrapping_add(x);
                    Some(*sum)
                });
                if sums.eq(found.to_vec()?) { Ok(()) } else { Err("the sums are wrong".into()) }
            },
        )
    }

    fn rows(&self, suffix: &str, len: usize) -> Outcome {
        let works =
            ["softmax", "layer norm", "column sums", "transpose"].map(|it| format!("{it}{suffix}"));
        if !self.wants_any(&works.each_ref()) {
            return Ok(());
        }
        let (device, rows, len) = (self.device, self.bench.size(16384), self.bench.size(len));
        let (values, weights, biases) = (floats(rows * len, 1), floats(len, 2), floats(len, 3));
        let x = device.tensor_with_shape([rows, len], &values)?;
        let row = |at: usize| values[at / len * len..][..len].iter().map(|&x| f64::from(x));
        self.case(
            (&works[0], WAY),
            || ops::softmax(&x, -1),
            |found| {
                let share =
                    |at: usize| f64::from(values[at]).exp() / row(at).map(f64::exp).sum::<f64>();
                check_some(&found.to_vec()?, rows * len, |at| (share(at), 1e-5 / len as f64))
            },
        )?;
        let (weight, bias) = (device.tensor(&weights)?, device.tensor(&biases)?);
        self.case(
            (&works[1], WAY),
            || ops::layer_norm(&x, &weight, &bias, 1e-5),
            |found| {
                check_some(&found.to_vec()?, rows * len, |at| {
                    let mean = row(at).sum::<f64>() / len as f64;
                    let variance = row(at).map(|x| (x - mean).powi(2)).sum::<f64>() / len as f64;
                    let scaled = (f64::from(values[at]) - mean) / (variance + 1e-5).sqrt();
                    (scaled * f64::from(weights[at % len]) + f64::from(biases[at % len]), 1e-5)
                })
            },
        )?;
        self.case(
            (&works[2], WAY),
            || ops::sum(&x, 0),
            |found| {
                let sum = |at: usize| values[at..].iter().step_by(len).map(|&x| f64::from(x)).sum();
                check_some(&found.to_vec()?, len, |at| (sum(at), 1e-3))
            },
        )?;
        self.case(
            (&works[3], WAY),
            || ops::transpose(&x, 0, 1),
            |found| {
                check_some(&found.to_vec()?, rows * len, |at| {
                    (values[at % rows * len + at / rows].into(), 0.0)
                })
            },
        )
    }

    fn sort(&self) -> Outcome {
        if !self.bench.wants("sort") {
            return Ok(());
        }
        let len = self.bench.size(16 << 20);
        let (words, numbers) = (words(len, 4), Vec::from_iter(0..len as u32));
        let (keys, values) = (self.device.tensor(&words)?, self.device.tensor(&numbers)?);
        self.case(
            ("sort", WAY),
            || ops::sort_by_key(&keys, &values, Order::Ascending),
            |found| {
                let mut pairs = Vec::from_iter(words.iter().copied().zip(numbers));
                pairs.sort_unstable();
                let found = found.0.to_vec()?.into_iter().zip(found.1.to_vec()?);
                if found.eq(pairs) { Ok(()) } else { Err("the pairs are wrong".into()) }
            },
        )
    }

    fn product<T: FloatElement>(&self, product: Product) -> Outcome {
        let work = product_name(&T::TYPE.to_string(), product);
        if !self.bench.wants(&work) {
            return Ok(());
        }
        let ([m, k, n], is_transposed) = (product.0.map(|size| self.bench.size(size)), product.1);
        let [a, b] = [floats(m * k, 1), floats(k * n, 2)]
            .map(|it| Vec::from_iter(it.into_iter().map(T::from_f32)));
        let left = self.device.tensor_with_shape([m, k], &a)?;
        let right =
            self.device.tensor_with_shape(if is_transposed { [n, k] } else { [k, n] }, &b)?;
        let widened = |values: Vec<T>| Vec::from_iter(values.into_iter().map(T::to_f32));
        let (a, b, epsilon) = (widened(a), widened(b), T::EPSILON.to_f32().into());
        let check = |found: Tensor<T>| {
            check_product(&widened(found.to_vec()?), [&a, &b], ([m, k, n], is_transposed), epsilon)
        };
        let matmul = || {
            let matmul = Matmul::new(&left, &right);
            if is_transposed { matmul.transpose_b() } else { matmul }
        };
        self.case((&work, WAY), || matmul().run(), check)?;
        let tuned =
            |tuner| self.case((&work, "wgweave, tuned"), || matmul().tuned(tuner).run(), check);
        self.tuner.iter().try_for_each(tuned)
    }

    /// Twelve heads of 32, with the last key hidden.
    fn attention(&self, batch: usize, tokens: usize) -> Outcome {
        let work = format!("attention {batch}×{tokens}");
        let (batch, tokens) = (batch.min(self.bench.size(65)), self.bench.size(tokens));
        let values = floats(batch * tokens * 3 * 384, 1);
        let qkv = self.device.tensor_with_shape([batch, tokens, 3 * 384], &values)?;
        let flags = Vec::from_iter((1..=batch * tokens).map(|at| u32::from(at % tokens > 0)));
        let mask = self.device.tensor_with_shape([batch, tokens], &flags)?;
        self.case(
            (&work, WAY),
            || Attention::packed(&qkv, 12).key_mask(&mask).run(),
            |found| {
                check_some(&found.to_vec()?, batch * tokens * 384, |at| {
                    let part = |token: usize, part: usize, column: usize| {
                        f64::from(values[(token * 3 + part) * 384 + column])
                    };
                    let (own, head) = (at / 384, at % 384 / 32 * 32);
                    let weight = |key| {
                        let score: f64 =
                            (head..head + 32).map(|it| part(own, 0, it) * part(key, 1, it)).sum();
                        (score / 32f64.sqrt()).exp()
                    };
                    let keys = (own / tokens * tokens..).take(tokens - 1);
                    let mixed: f64 =
                        keys.clone().map(|key| weight(key) * part(key, 2, at % 384)).sum();
                    (mixed / keys.map(weight).sum::<f64>(), 1e-5)
                })
            },
        )
    }
}

pub const WAY: &str = "wgweave";
