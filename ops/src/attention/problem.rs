//! Where each head lies in the tensors, for the host and for every kernel.

use wgweave::prelude::*;

use super::sight::Bounds;

#[derive(Clone, Copy, KernelValue)]
pub struct Problem {
    pub batches: usize,
    pub queries: usize,
    pub keys: usize,
    pub heads: usize,
    /// The heads of the query that share one head of the key and of the value.
    pub group: usize,
    /// Of a head.
    pub size: usize,
    /// The elements from one token to the next: of the query, and of the key and the value.
    pub row_lens: [usize; 2],
    /// Where the first head of the key lies in its tensor, and that of the value.
    pub starts: [usize; 2],
    pub scale: f32,
    pub bounds: Bounds,
}

#[function]
impl Problem {
    pub fn query_at(self, batch: usize, query: usize, head: usize) -> usize {
        (batch * self.queries + query) * self.row_lens[0] + head * self.size
    }

    /// Where the key lies that a head of the query looks at, and its value.
    pub fn key_and_value_at(self, batch: usize, key: usize, head: usize) -> [usize; 2] {
        let at = (batch * self.keys + key) * self.row_lens[1] + head / self.group * self.size;
        [at + self.starts[0], at + self.starts[1]]
    }

    pub fn result_at(self, batch: usize, query: usize, head: usize) -> usize {
        ((batch * self.queries + query) * self.heads + head) * self.size
    }

    /// The factor that makes a score the argument of `exp2`.
    pub fn binary_scale(self) -> f32 {
        self.scale * std::f32::consts::LOG2_E
    }
}
