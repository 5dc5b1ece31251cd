//! From a prompt to its answer, a piece at a time.

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::Path;
use std::time::{Duration, Instant};

use wgweave::Device;
use wgweave_ops::FloatElement;

use crate::{Bits, Chat, Config, Decoder, Error, Result, Sampling, Stored};

/// What to generate, and how.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// What the user says.
    pub prompt: &'a str,
    /// The most tokens in the answer.
    pub tokens: NonZeroUsize,
    /// How each is chosen.
    pub sampling: Sampling,
    /// How the weights are kept.
    pub quantisation: Option<Bits>,
}

/// Why an answer ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The model chose one of its end tokens.
    EndToken,
    /// It has as many tokens as were asked for.
    Tokens,
    /// The model's context is full.
    Context,
    /// Whoever took the pieces wanted no more.
    Reader,
}

/// How an answer went.
#[derive(Clone, Debug)]
pub struct Report {
    /// The tokens of the prompt, with those that the chat template adds.
    pub prompt: Vec<u32>,
    /// The tokens that were chosen, with any end token.
    pub tokens: Vec<u32>,
    /// Why there are no more.
    pub ending: Ending,
    /// From the prompt to the first token, which includes compiling kernels.
    pub prefill: Duration,
    /// The steps that gave the other tokens.
    pub decoding: Duration,
}

/// Runs the model of a folder, and gives `show` each piece of the answer as soon as it is chosen.
pub fn answer<T: FloatElement>(
    device: &Device,
    folder: &Path,
    request: &Request,
    mut show: impl FnMut(&str) -> ControlFlow<()>,
) -> Result<Report> {
    let (config, chat) = (Config::read(folder)?, Chat::load(folder)?);
    let prompt = chat.encode(request.prompt)?;
    if prompt.len() > config.positions {
        return Err(Error::Request(format!(
            "the prompt has {} tokens, which is past the model's context of {}; shorten it",
            prompt.len(),
            config.positions
        )));
    }
    // The last token of the answer is never run, so it needs no room.
    let context = prompt.len().saturating_add(request.tokens.get() - 1).min(config.positions);
    let Request { quantisation, sampling, .. } = *request;
    let weights = Stored::open(folder, config)?;
    let mut decoder = Decoder::<T>::new(device, config, &weights, context, quantisation, sampling)?;
    decoder.record()?;
    device.synchronize()?;

    let not_numbers = || {
        let detail = "gives logits that are not numbers, so it is damaged, or overflows in f16; \
                      copy or download it again, or give --precision f32";
        Error::file(weights.path(), detail)
    };
    let (mut text, mut tokens, start) = (chat.stream(&prompt)?, Vec::new(), Instant::now());
    let mut chosen = decoder.prefill(&prompt)?;
    let (prefill, mut decoding) = (start.elapsed(), Duration::ZERO);
    let ending = loop {
        let token = chosen.ok_or_else(not_numbers)?;
        tokens.push(token);
        if chat.is_end(token) {
            break Ending::EndToken;
        } else if text.push(token)?.is_some_and(|piece| show(&piece).is_break()) {
            break Ending::Reader;
        } else if tokens.len() == request.tokens.get() {
            break Ending::Tokens;
        } else if prompt.len() + tokens.len() > context {
            break Ending::Context;
        }
        let start = Instant::now();
        chosen = decoder.step()?;
        decoding += start.elapsed();
    };
    if let Some(rest) = text.finish()? {
        let _ = show(&rest);
    }
    Ok(Report { prompt, tokens, ending, prefill, decoding })
}
