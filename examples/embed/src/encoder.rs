//! Runs batches of tokens through the network, without waiting for them.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use wgweave::Outputs;
use wgweave::prelude::*;
use wgweave_ops::FloatElement;

use crate::network::Network;
use crate::{Config, Error, Result, WEIGHTS};

/// One batch runs while the next waits behind it.
pub(crate) const DEPTH: usize = 2;

/// Each sequence holds memory of its own, so only those of the latest shapes are kept.
const KEPT_SEQUENCES: usize = 4;

/// Texts as token ids, padded to one length.
#[derive(Clone, Debug)]
pub struct Batch {
    shape: [usize; 2],
    ids: Vec<u32>,
    mask: Vec<u32>,
}

impl Batch {
    /// There must be a text, and each must have from 1 to `tokens` ids.
    pub fn new(texts: &[impl AsRef<[u32]>], tokens: usize) -> Result<Self> {
        let texts = texts.iter().map(AsRef::as_ref);
        if texts.len() == 0 || texts.clone().any(|text| !(1..=tokens).contains(&text.len())) {
            return Err(misfit(format!("it needs texts of 1 to {tokens} tokens")));
        }
        let shape = [texts.len(), tokens];
        let padded = texts.flat_map(|text| (0..tokens).map(move |at| text.get(at)));
        let (ids, mask) = padded.map(|id| id.map_or((0, 0), |&id| (id, 1))).unzip();
        Ok(Self { shape, ids, mask })
    }
}

/// A model on a device, whose weights and states are `T`.
pub struct Encoder<T> {
    network: Network<T>,
    weights: PathBuf,
    pipeline: AsyncPipeline,
    sequences: VecDeque<([usize; 2], Sequence)>,
}

impl<T: FloatElement> Encoder<T> {
    /// Uploads the model of a folder.
    pub fn load(device: &Device, folder: &Path) -> Result<Self> {
        let weights = folder.join(WEIGHTS);
        let network = Network::load(device, Config::read(folder)?, &weights)?;
        let pipeline = AsyncPipeline::new(device, DEPTH)?;
        Ok(Self { network, weights, pipeline, sequences: VecDeque::new() })
    }

    /// The model's sizes.
    pub fn config(&self) -> Config {
        self.network.config
    }

    /// Uploads a batch and starts it. It blocks only while the pipeline is full.
    pub fn submit(&mut self, batch: &Batch) -> Result<Pending> {
        self.check(batch)?;
        let kept = self.sequences.iter().position(|(shape, _)| *shape == batch.shape);
        let (shape, sequence) = match kept.and_then(|at| self.sequences.remove(at)) {
            Some(kept) => kept,
            None => {
                self.sequences.truncate(KEPT_SEQUENCES - 1);
                (batch.shape, self.record(batch.shape)?)
            }
        };
        let inputs = named! { "ids" => &batch.ids, "mask" => &batch.mask };
        let ticket = self.pipeline.submit_sequence(&sequence, inputs)?;
        self.sequences.push_front((shape, sequence));
        Ok(Pending { ticket, weights: self.weights.clone() })
    }

    fn record(&self, shape: [usize; 2]) -> wgweave::Result<Sequence> {
        let device = self.pipeline.device();
        device.record("encoder", |steps| {
            let (mut ids, mut mask) = (device.uninit(shape)?, device.uninit(shape)?);
            steps.upload("ids", &mut ids)?;
            steps.upload("mask", &mut mask)?;
            steps.download("embeddings", &self.network.forward(&ids, &mask)?)
        })
    }

    /// A kernel would read some other row of the tables.
    fn check(&self, batch: &Batch) -> Result<()> {
        let Config { vocabulary, positions, .. } = self.config();
        let fault = match (batch.shape[1], batch.ids.iter().max()) {
            (tokens, _) if tokens > positions => format!("{tokens} tokens are over {positions}"),
            (_, Some(&id)) if id as usize >= vocabulary => {
                format!("the id {id} is not below {vocabulary}")
            }
            _ => return Ok(()),
        };
        Err(misfit(fault))
    }
}

fn misfit(fault: String) -> Error {
    Error::Request(format!("the model cannot take this batch: {fault}"))
}

/// A batch that has been submitted.
pub struct Pending {
    ticket: Ticket<Outputs>,
    weights: PathBuf,
}

impl Pending {
    /// The embeddings of its texts, one after the other.
    pub fn wait(self) -> Result<Vec<f32>> {
        let embeddings = self.ticket.wait()?.get::<f32>("embeddings")?;
        if embeddings.iter().all(|value| value.is_finite()) {
            return Ok(embeddings);
        }
        let detail = "gives embeddings that are not numbers, so it is damaged, or overflows in \
                      f16; copy or download it again, or compute in f32";
        Err(Error::file(&self.weights, detail))
    }
}
