//! From two shapes to a batch of products of `m × k` by `k × n`.

use super::NAME;
use crate::shape::{broadcast, check_len, count};
use crate::{Error, Result};

pub struct Problem {
    pub batches: usize,
    pub m: usize,
    pub k: usize,
    pub n: usize,
    /// A single row or column counts as lying along `k`.
    pub transposed: [bool; 2],
    /// The shape that a factor must first be stretched to, if it shares some matrices but not all.
    pub stretched: [Option<Vec<usize>>; 2],
    /// From one matrix of a factor to the next, which is zero if all share one.
    pub steps: [usize; 2],
    pub shape: Vec<usize>,
}

impl Problem {
    pub fn new(shapes: [&[usize]; 2], transposed: [bool; 2]) -> Result<Self> {
        let refuse = |rule: &str| Error::shapes(NAME, shapes[0], shapes[1], rule);
        // Each factor's batch, its size that stays in the result, and its size along `k`.
        let sides = [0, 1].map(|side| match shapes[side] {
            [] => None,
            &[k] => Some((&[][..], None, k)),
            [batch @ .., k, kept] if transposed[side] == (side == 0) => {
                Some((batch, Some(*kept), *k))
            }
            [batch @ .., kept, k] => Some((batch, Some(*kept), *k)),
        });
        let [Some((a_batch, m, k)), Some((b_batch, n, b_k))] = sides else {
            return Err(refuse("each needs at least one axis; `mul` scales by a number"));
        };
        if k != b_k {
            let [a, b] = transposed.map(|it| if it { ", transposed," } else { "" });
            return Err(refuse(&format!(
                "the first{a} has {k} columns and the second{b} has {b_k} rows, which must be equal"
            )));
        }
        let Some(batch) = broadcast(a_batch, b_batch) else {
            return Err(refuse(
                "the axes before the last two must be equal in size, or one of them 1",
            ));
        };
        let shape = [&batch, m.as_slice(), n.as_slice()].concat();
        check_len(NAME, &shape)?;

        let (mut batches, mut m, n) = (count(&batch), m.unwrap_or(1), n.unwrap_or(1));
        let transposed = [transposed[0] && m > 1, transposed[1] || n == 1];
        let own = [count(a_batch), count(b_batch)];
        let stretched = [0, 1].map(|side| {
            let matrix = &shapes[side][shapes[side].len().saturating_sub(2)..];
            (own[side] != 1 && own[side] != batches).then(|| [&batch, matrix].concat())
        });
        // A stack of rows against one matrix is one tall product, which fills tiles better.
        if own[1] == 1 && !transposed[0] {
            (batches, m) = (1, batches.saturating_mul(m));
        }
        let steps = [(own[0], m), (own[1], n)]
            .map(|(own, kept)| if own == 1 || batches == 1 { 0 } else { kept.saturating_mul(k) });
        Ok(Self { batches, m, k, n, transposed, stretched, steps, shape })
    }

    /// For each factor, whether its neighbours in memory differ in `k`.
    pub fn along_k(&self) -> [bool; 2] {
        [!self.transposed[0], self.transposed[1]]
    }

    /// The length of each factor's rows, as they are stored.
    pub fn strides(&self) -> [usize; 2] {
        let [a, b] = self.along_k();
        [if a { self.k } else { self.m }, if b { self.k } else { self.n }]
    }
}
