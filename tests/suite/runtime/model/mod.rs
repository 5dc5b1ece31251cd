//! Random commands from several threads, compared with the same on plain `Vec`s.
//!
//! Each thread has tensors of its own, and takes turns with the others on a shared set. Freed
//! memory is full of a marker, which no read and no kernel may see.
//!
//! - `hazards`: the commands that reuse memory, or that fail halfway.

mod hazards;

use std::ops::Range;
use std::sync::Mutex;

use wgweave::Outputs;
use wgweave::prelude::*;

use crate::support::{MARKER, add_constant, bump, own_device};

/// Within and beyond the size at which uploads take kept staging buffers.
const LENS: [usize; 3] = [5, 200, 20_000];
const TENSORS: usize = 3;
const THREADS: u64 = 4;
const STEPS: u32 = 700;

struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0 * 6_364_136_223_846_793_005 + 1_442_695_040_888_963_407;
        (self.0 >> 33) as usize % limit
    }

    /// Two ranges of one length, which often cover all or start where they can be bound in place.
    fn ranges(&mut self, len: usize) -> [Range<usize>; 2] {
        let count = if self.below(3) == 0 { len } else { self.below(len + 1) };
        [(); 2]
            .map(|()| self.below(len - count + 1) & [!0, !63][self.below(2)])
            .map(|at| at..at + count)
    }
}

/// It uploads to `source`, sets `target` to that plus `amount` plus 1, and downloads it.
struct Recorded {
    sequence: Sequence,
    /// Which tensors those are, until they are dropped.
    source: Option<usize>,
    target: Option<usize>,
}

enum Pending {
    Read(Ticket<Vec<u32>>),
    Evaluation(Ticket<Outputs>),
}

struct Set {
    tensors: Vec<Tensor<u32>>,
    model: Vec<Vec<u32>>,
    recorded: Vec<Recorded>,
    pending: Vec<(Pending, Vec<u32>)>,
}

impl Set {
    fn new(device: &Device, len: usize) -> Self {
        let tensors = (0..TENSORS).map(|_| device.zeros(len).unwrap()).collect();
        Self {
            tensors,
            model: vec![vec![0; len]; TENSORS],
            recorded: Vec::new(),
            pending: Vec::new(),
        }
    }

    fn step(
        &mut self,
        random: &mut Random,
        pipeline: &AsyncPipeline,
        other: &Device,
    ) -> wgweave::Result<()> {
        let (device, len, amount) =
            (pipeline.device(), self.model[0].len(), random.below(1000) as u32);
        let ([from, to], [read, written]) =
            ([(); 2].map(|()| random.below(TENSORS)), random.ranges(len));
        let (source, mut target) =
            (self.tensors[from].view(read.clone())?, self.tensors[to].view(written.clone())?);
        let (grid, is_piped, old) = (
            Grid::threads(read.len()),
            random.below(2) == 0,
            self.model[from][read.clone()].to_vec(),
        );
        let overlaps = from == to && read.start < written.end && written.start < read.end;
        let model = &mut self.model[to][written];
        match random.below(16) {
            0 | 1 => {
                model.iter_mut().zip(amount..).for_each(|(slot, value)| *slot = value);
                if is_piped {
                    pipeline.write(&mut target, model).map(drop)?
                } else {
                    target.write(model)?
                }
            }
            2 => {
                model.iter_mut().for_each(|value| *value += amount);
                if is_piped {
                    bump::submit(pipeline, grid, &mut target, amount).map(drop)?
                } else {
                    bump::launch(device, grid, &mut target, amount)?
                }
            }
            3 | 4 => {
                assert_eq!(
                    add_constant::launch(device, grid, &source, amount, &mut target).is_err(),
                    overlaps
                );
                if !overlaps {
                    model.iter_mut().zip(old).for_each(|(slot, value)| *slot = value + amount);
                }
            }
            5 => {
                model.copy_from_slice(&old);
                target.copy_from(&if random.below(4) == 0 {
                    source.copy_to(other)?
                } else {
                    source
                })?;
            }
            6 => self.pending.push((
                Pending::Read(if is_piped { pipeline.read(&source)? } else { source.read() }),
                old,
            )),
            7 => match random.below(6) {
                0 => assert!(source.to_vec()? == old),
                1 => self.settle()?,
                2 => drop(self.pending.pop()),
                3 => device.release_memory()?,
                _ => drop(self.recorded.pop()),
            },
            8 => self.replace(to, device.zeros(len)?, vec![0; len])?,
            9 => self.record(device, from, to)?,
            10 | 11 => self.evaluate(random, amount)?,
            _ => self.hazard(random, device, [from, to], amount)?,
        }
        Ok(())
    }

    fn replace(&mut self, at: usize, tensor: Tensor<u32>, model: Vec<u32>) -> wgweave::Result<()> {
        self.tensors[at].write(&vec![MARKER; model.len()])?;
        (self.tensors[at], self.model[at]) = (tensor, model);
        for recorded in &mut self.recorded {
            recorded.source.take_if(|it| *it == at);
            recorded.target.take_if(|it| *it == at);
        }
        Ok(())
    }

    fn record(&mut self, device: &Device, from: usize, to: usize) -> wgweave::Result<()> {
        let (len, grid) = (self.model[0].len(), Grid::threads(self.model[0].len()));
        let sequence = device.record("model", |steps| {
            let mut between = device.zeros(len)?;
            steps.upload("source", &mut self.tensors[from])?;
            bump::launch(device, grid, &mut between, 0)?;
            add_constant::launch(device, grid, &self.tensors[from], 0, &mut between)?;
            steps.expose("amount")?;
            self.tensors[to].copy_from(&between)?;
            bump::launch(device, grid, &mut self.tensors[to], 1)?;
            steps.download("target", &self.tensors[to])
        })?;
        self.recorded.push(Recorded { sequence, source: Some(from), target: Some(to) });
        Ok(())
    }

    /// One sequence alone, or two together.
    fn evaluate(&mut self, random: &mut Random, amount: u32) -> wgweave::Result<()> {
        let count = self.recorded.len().min(1 + random.below(2));
        let chosen: Vec<_> =
            (0..count).map(|_| &self.recorded[random.below(self.recorded.len())]).collect();
        let inputs: Vec<Vec<u32>> = chosen
            .iter()
            .map(|_| (random.below(99) as u32..).take(self.model[0].len()).collect())
            .collect();
        let mut runs = chosen
            .iter()
            .zip(&inputs)
            .map(|(it, input)| (&it.sequence, named! { "source" => input, "amount" => amount }));
        let tickets = match count {
            1 => {
                runs.next().map(|(sequence, inputs)| sequence.submit(inputs)).into_iter().collect()
            }
            _ => Sequence::submit_together(runs),
        };
        for ((recorded, input), ticket) in chosen.iter().zip(&inputs).zip(tickets?) {
            let result: Vec<_> = input.iter().map(|value| value + amount + 1).collect();
            recorded.source.into_iter().for_each(|it| self.model[it].clone_from(input));
            recorded.target.into_iter().for_each(|it| self.model[it].clone_from(&result));
            self.pending.push((Pending::Evaluation(ticket), result));
        }
        Ok(())
    }

    fn settle(&mut self) -> wgweave::Result<()> {
        for (pending, expected) in self.pending.drain(..).rev() {
            let found = match pending {
                Pending::Read(ticket) => pollster::block_on(ticket)?,
                Pending::Evaluation(ticket) => ticket.wait()?.get("target")?,
            };
            assert!(found == expected);
        }
        Ok(())
    }

    fn finish(&mut self) {
        self.settle().unwrap();
        assert!(
            self.tensors
                .iter()
                .zip(&self.model)
                .all(|(tensor, model)| tensor.to_vec().unwrap() == *model)
        );
    }
}

#[test]
fn random_commands_from_several_threads_match_a_model() {
    run_on(own_device());
}

#[test]
fn they_match_it_among_thousands_of_other_tensors() {
    let device = own_device();
    let _crowd = Vec::from_iter((0..2100).map(|_| device.tensor(&[MARKER]).unwrap()));
    run_on(device);
}

fn run_on(device: Device) {
    let other = own_device();
    let shared = LENS.map(|len| Mutex::new(Set::new(&device, len)));
    let shared_pipeline = AsyncPipeline::new(&device, 6).unwrap();
    let run = |seed: u64| {
        let (mut random, mut own) = (Random(seed), LENS.map(|len| Set::new(&device, len)));
        let own_pipeline = AsyncPipeline::new(&device, 1 + 20 * seed as usize).unwrap();
        for _ in 0..STEPS {
            let (size, pipeline) =
                (random.below(LENS.len()), [&own_pipeline, &shared_pipeline][random.below(2)]);
            let stepped = match random.below(3) {
                0 => shared[size].lock().unwrap().step(&mut random, pipeline, &other),
                _ => own[size].step(&mut random, pipeline, &other),
            };
            stepped.unwrap();
        }
        own.iter_mut().for_each(Set::finish);
    };
    let printed = device.capture_prints(|| {
        std::thread::scope(|scope| {
            (0..THREADS).for_each(|seed| drop(scope.spawn(move || run(seed))))
        });
        Ok(())
    });
    assert_eq!(printed.unwrap(), []);
    shared.iter().for_each(|set| set.lock().unwrap().finish());
    assert_eq!(shared_pipeline.shutdown().errors, 0);
}
