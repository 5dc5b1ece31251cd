//! Prints a tensor's values in the layout of NumPy's `print`.

use std::fmt;
use std::ops::Range;

use super::{READ_ASYNC, Tensor, words};
use crate::Result;
use crate::lang::KernelValue;

/// A tensor of more elements is summarised.
const THRESHOLD: usize = 1000;
/// What a summary shows at each end of an axis.
const EDGE: usize = 3;
const LINE_WIDTH: usize = 75;
/// NumPy's limit, which here bounds the depth of recursion.
const MAX_AXES: usize = 64;

/// Waits for the device, and prints the values as NumPy does. Of more than 1,000 elements it reads
/// and shows only the ends of each axis. `{:.3}` gives floats at most three decimals.
///
/// A tensor that cannot be read, as on a browser's GPU or while a sequence is being recorded,
/// prints its type, its shape and the reason. `{:?}` never reads.
///
/// ```
/// # let device = wgweave::Device::auto()?;
/// let x = device.tensor_with_shape([2, 2], &[1.0f32, -2.5, 30.0, 0.25])?;
/// assert_eq!(x.to_string(), "[[ 1.   -2.5 ]\n [30.    0.25]]");
/// # Ok::<(), wgweave::Error>(())
/// ```
impl<T: KernelValue + fmt::Debug> fmt::Display for Tensor<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() {
            return f.write_str("[]");
        }
        if self.shape().len() > MAX_AXES {
            return write!(f, "{self:?} (not read: it has over {MAX_AXES} axes)");
        }
        let layout = Layout { rank: self.shape().len(), is_summary: self.len() > THRESHOLD };
        match self.read_shown(layout) {
            Err(error) => write!(f, "{self:?} (not read: {error})"),
            Ok(values) if layout.rank == 0 => f.write_str(&words::alone(values[0], f.precision())),
            Ok(values) => {
                let words = words::aligned(values, f.precision());
                layout.write(f, self.shape(), &mut words.iter().map(String::as_str))
            }
        }
    }
}

impl<T: KernelValue> Tensor<T> {
    fn read_shown(&self, layout: Layout) -> Result<Vec<T>> {
        self.device().check_can_block("printing a tensor", READ_ASYNC)?;
        let mut runs = Vec::new();
        layout.find_runs(self.shape(), 0, &mut runs);
        // Every read starts before the first wait, so that they share one round trip.
        let start = |run: Range<usize>| Ok(self.elements(run.start, run.len())?.read());
        let tickets = runs.into_iter().map(start).collect::<Result<Vec<_>>>()?;
        Ok(tickets.iter().map(|ticket| ticket.wait()).collect::<Result<Vec<_>>>()?.concat())
    }
}

#[derive(Clone, Copy)]
struct Layout {
    rank: usize,
    is_summary: bool,
}

impl Layout {
    /// The positions that are shown along an axis, with a `None` for the gap.
    fn shown(self, size: usize) -> impl Iterator<Item = Option<usize>> {
        let has_gap = self.is_summary && size > 2 * EDGE;
        let (head, tail) = if has_gap { (EDGE, size - EDGE) } else { (size, size) };
        (0..head).map(Some).chain(has_gap.then_some(None)).chain((tail..size).map(Some))
    }

    /// Adds the shown elements of block number `block`, whose axes are `shape`, joining neighbours.
    fn find_runs(self, shape: &[usize], block: usize, runs: &mut Vec<Range<usize>>) {
        match (shape.split_first(), runs.last_mut()) {
            (Some((&size, rest)), _) => {
                let positions = self.shown(size).flatten();
                positions.for_each(|at| self.find_runs(rest, block * size + at, runs));
            }
            (None, Some(run)) if run.end == block => run.end += 1,
            (None, _) => runs.push(block..block + 1),
        }
    }

    /// Writes a block whose axes are `shape`, taking a word for each element that is shown.
    fn write<'w>(
        self,
        f: &mut fmt::Formatter<'_>,
        shape: &[usize],
        words: &mut impl Iterator<Item = &'w str>,
    ) -> fmt::Result {
        let indent = " ".repeat(self.rank - shape.len() + 1);
        f.write_str("[")?;
        if let [size] = *shape {
            // Each line leaves room for a bracket of every axis, at both ends.
            let (room, mut line) = (LINE_WIDTH.saturating_sub(2 * self.rank), String::new());
            for position in self.shown(size) {
                let word = position.and_then(|_| words.next()).unwrap_or("...");
                if !line.is_empty() && line.len() + word.len() > room {
                    write!(f, "{}\n{indent}", line.trim_end())?;
                    line.clear();
                }
                line.extend([word, " "]);
            }
            line.pop();
            f.write_str(&line)?;
        } else {
            for position in self.shown(shape[0]) {
                if position != Some(0) {
                    write!(f, "{}{indent}", "\n".repeat(shape.len() - 1))?;
                }
                match position {
                    Some(_) => self.write(f, &shape[1..], words)?,
                    None => f.write_str("...")?,
                }
            }
        }
        f.write_str("]")
    }
}
