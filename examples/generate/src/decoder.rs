//! Chooses token after token. The latest stays on the device, so a step takes no input.

use wgweave::prelude::*;
use wgweave_ops::{self as ops, FloatElement, Random};

use crate::{Bits, Config, Error, Network, Result, Weights};

/// A prompt goes through the network this many tokens at a time, which bounds its memory.
const CHUNK: usize = 512;

/// Stands for the token when the logits are not numbers.
const NO_TOKEN: u32 = u32::MAX;

/// How a token is chosen. The default is greedy.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sampling {
    /// What the logits are divided by. At zero, the likeliest token is chosen.
    pub temperature: f32,
    /// Of the random numbers.
    pub seed: u64,
}

/// A network, and the token that it has chosen to follow those which it has seen.
pub struct Decoder<T> {
    network: Network<T>,
    vocabulary: usize,
    context: usize,
    temperature: f32,
    random: Random,
    token: Tensor<u32>,
    /// The host's count of the network's position, so that no step runs past the context.
    seen: usize,
    logits: Option<Tensor<T>>,
    /// The step, and the logits that it writes.
    recorded: Option<(Sequence, Tensor<T>)>,
}

#[kernel(workgroup_size = 1)]
fn keep<T: Float>(logits: &[T], chosen: &[u32], token: &mut [u32]) {
    // A NaN wins a greedy choice, so this one logit tells of them all. Sampling fails by itself.
    let is_number = logits[chosen[0] as usize].to_f32().is_finite();
    token[0] = if is_number { chosen[0] } else { NO_TOKEN };
}

impl<T: FloatElement> Decoder<T> {
    /// Uploads a model, with room to see `context` tokens.
    pub fn new(
        device: &Device,
        config: Config,
        weights: &dyn Weights,
        context: usize,
        quantisation: Option<Bits>,
        sampling: Sampling,
    ) -> Result<Self> {
        let Sampling { temperature, seed } = sampling;
        if !(temperature >= 0.0 && temperature.is_finite()) {
            let fault =
                format!("the temperature is {temperature}; give a finite one, of 0 or more");
            return Err(Error::Request(fault));
        }
        if let Some(window) = config.window.filter(|&window| window < context) {
            return Err(Error::Request(format!(
                "the model has a `sliding_window` of {window} tokens, which is not supported in a \
                 context of {context}; shorten the prompt, or ask for fewer tokens"
            )));
        }
        Ok(Self {
            network: Network::new(device, config, weights, context, quantisation)?,
            vocabulary: config.vocabulary,
            context,
            temperature,
            random: Random::new(device, seed)?,
            token: device.zeros(1)?,
            seen: 0,
            logits: None,
            recorded: None,
        })
    }

    /// Starts afresh with a prompt, and gives the token that follows it. A step gives `None` if the
    /// logits are not numbers, and so does this.
    pub fn prefill(&mut self, ids: &[u32]) -> Result<Option<u32>> {
        self.rewind(0)?;
        self.append(ids)
    }

    /// Forgets the tokens from this position on. The next call must [`append`](Self::append).
    pub fn rewind(&mut self, position: usize) -> Result<()> {
        (self.seen, self.logits) = (position.min(self.seen), None);
        Ok(self.network.rewind(self.seen)?)
    }

    /// Goes on with these tokens, in place of the one that was chosen.
    pub fn append(&mut self, ids: &[u32]) -> Result<Option<u32>> {
        if let Some(id) = ids.iter().find(|&&id| id as usize >= self.vocabulary) {
            return Err(Error::Request(format!(
                "the prompt has the token {id}, and the model has only {}; take the tokenizer and \
                 the weights from one model",
                self.vocabulary
            )));
        }
        self.make_room(ids.len())?;
        let (device, mut logits) = (self.token.device().clone(), None);
        for chunk in ids.chunks(CHUNK) {
            logits = Some(self.network.forward(&device.tensor(chunk)?)?);
        }
        let logits = logits.ok_or_else(no_prompt)?;
        self.choose(&logits)?;
        self.finish(self.token.to_vec()?[0], logits)
    }

    /// Records the step, unless that is done. It compiles the step's kernels.
    pub fn record(&mut self) -> Result<()> {
        if self.recorded.is_none() {
            let (device, mut logits) = (self.token.device().clone(), None);
            let sequence = device.record("decode", |steps| {
                logits = Some(self.launch_step()?);
                steps.download("token", &self.token)
            })?;
            self.recorded = logits.map(|logits| (sequence, logits));
        }
        Ok(())
    }

    /// Appends the chosen token, and gives the next, by evaluating a sequence.
    pub fn step(&mut self) -> Result<Option<u32>> {
        self.begin_step()?;
        self.record()?;
        let (sequence, logits) = self.recorded.as_ref().expect("the step was just recorded");
        let token = sequence.evaluate(Args::new())?.get("token")?[0];
        self.finish(token, logits.view(..)?)
    }

    /// As [`step`](Self::step), launching each kernel anew.
    pub fn step_eagerly(&mut self) -> Result<Option<u32>> {
        self.begin_step()?;
        let logits = self.launch_step()?;
        self.finish(self.token.to_vec()?[0], logits)
    }

    /// The logits from which the latest token was chosen.
    pub fn logits(&self) -> Result<Vec<f32>> {
        Ok(ops::cast::<f32>(self.logits.as_ref().ok_or_else(no_prompt)?)?.to_vec()?)
    }

    fn begin_step(&mut self) -> Result<()> {
        self.logits.as_ref().ok_or_else(no_prompt)?;
        self.make_room(1)
    }

    fn make_room(&mut self, tokens: usize) -> Result<()> {
        let (seen, context) = (self.seen + tokens, self.context);
        if seen > context {
            return Err(Error::Request(format!("{seen} tokens are past the context of {context}")));
        }
        (self.seen, self.logits) = (seen, None);
        Ok(())
    }

    fn launch_step(&mut self) -> ops::Result<Tensor<T>> {
        let logits = self.network.forward(&self.token)?;
        self.choose(&logits)?;
        Ok(logits)
    }

    fn choose(&mut self, logits: &Tensor<T>) -> ops::Result<()> {
        let chosen = self.random.sample(logits, self.temperature)?;
        Ok(keep::<T>::launch(logits.device(), Grid::groups(1), logits, &chosen, &mut self.token)?)
    }

    fn finish(&mut self, token: u32, logits: Tensor<T>) -> Result<Option<u32>> {
        self.logits = (token != NO_TOKEN).then_some(logits);
        Ok((token != NO_TOKEN).then_some(token))
    }
}

fn no_prompt() -> Error {
    Error::Request("the prompt has no tokens; give it some text".to_owned())
}
