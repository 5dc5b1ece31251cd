//! The commands that reuse memory, or that fail halfway.

use wgweave::Result;
use wgweave::prelude::*;
use wgweave_ops::{self as ops, Fused};

use super::{Random, Set};
use crate::support::{MARKER, report_marker, spill_marker};

/// The operations' results are spoilt, and only a kernel can look at them.
fn fail_and_look(x: &Tensor<u32>, by_gather: bool) -> Result<()> {
    let (device, len) = (x.device(), x.len());
    let spoilt = match by_gather {
        true => ops::gather(x, 0, &device.tensor(&vec![len as u32; len])?)?,
        false => Fused::<(u32,), u32>::new("never", |b, (x,)| {
            b.assert(x.eq(MARKER), x, |x| format!("{x} is refused"));
            x
        })
        .apply((x,))?,
    };
    // The checked device reports the elements that nothing wrote.
    _ = report_marker::launch(device, Grid::threads(len), &spoilt);
    Ok(())
}

impl Set {
    pub fn hazard(
        &mut self,
        random: &mut Random,
        device: &Device,
        [from, to]: [usize; 2],
        amount: u32,
    ) -> Result<()> {
        let (len, old) = (self.model[0].len(), self.model[from].clone());
        match random.below(9) {
            0 => spill_marker(device, len),
            1 => device.set_pool_limit([0, 1000, 100_000, 1 << 30][random.below(4)]),
            2 => self.replace(to, device.uninit(len)?.copy_to(device)?, vec![0; len])?,
            3 => {
                let sums = Vec::from_iter(old.iter().map(|value| value + amount));
                self.replace(to, ops::add(&self.tensors[from], amount)?, sums)?;
            }
            4 => {
                let sums = old
                    .iter()
                    .scan(0, |sum, value| Some(std::mem::replace(sum, *sum + value) + value));
                assert!(ops::cumsum(&self.tensors[from], 0)?.to_vec()?.into_iter().eq(sums));
            }
            5 => fail_and_look(&self.tensors[from], random.below(2) == 0)?,
            6 => {
                self.tensors[from].view(..)?.swap_with(&mut self.tensors[to])?;
                self.model.swap(from, to);
            }
            7 => self.fail_in_a_sequence(device, from, random.below(2) == 0)?,
            _ => self.feed_back(device, [from, to], 1 + random.below(3) as u32)?,
        }
        Ok(())
    }

    /// Each tensor of the sequence gets the memory of one that has failed, or that held the marker.
    fn fail_in_a_sequence(&self, device: &Device, from: usize, by_gather: bool) -> Result<()> {
        let (x, mut last) = (&self.tensors[from], None);
        let sequence = device.record("failing", |_| {
            drop(ops::add(&device.zeros::<u32>(x.len())?, MARKER)?);
            fail_and_look(x, by_gather)?;
            last = Some(device.uninit::<u32>(x.len())?);
            Ok(())
        })?;
        drop(sequence.submit(Args::new())?);
        assert!(sequence.evaluate(Args::new()).is_err());
        assert!(last.unwrap().to_vec()? == vec![0; x.len()]);
        Ok(())
    }

    /// Adds `from + 2` to `to` several times, by a sequence that is given its own last result.
    fn feed_back(&mut self, device: &Device, [from, to]: [usize; 2], rounds: u32) -> Result<()> {
        let (x, mut result) = (&self.tensors[from], None);
        let sequence = device.record("feed", |steps| {
            let h = ops::add(&ops::add(x, 1)?, 1)?;
            let mut state = device.zeros::<u32>(x.len())?;
            steps.upload("state", &mut state)?;
            result = Some(ops::add(&h, &state)?);
            Ok(())
        })?;
        let result = result.unwrap();
        for round in 0..rounds {
            sequence.submit(
                named! { "state" => if round == 0 { &self.tensors[to] } else { &result } },
            )?;
        }
        let sums =
            self.model[to].iter().zip(&self.model[from]).map(|(state, x)| state + rounds * (x + 2));
        self.replace(to, result, sums.collect())
    }
}
