//! From texts to embeddings. The host tokenises and uploads a batch while the device runs the last.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use tokenizers::Tokenizer;
use wgweave::Device;
use wgweave_models::read_tokenizer;
use wgweave_ops::FloatElement;

use crate::encoder::DEPTH;
use crate::{Batch, Encoder, Error, Pending, Result, TOKENIZER, WEIGHTS};

/// Where sentence-transformers cuts a text for all-MiniLM-L6-v2.
const MAX_TOKENS: usize = 256;

const BATCH_TEXTS: usize = 64;

/// Batches are padded to a multiple of this, so that most find their sequence recorded.
const TOKEN_STEP: usize = 8;

/// What a text means.
#[derive(Clone, Debug, PartialEq)]
pub struct Embedding {
    /// It has a length of 1.
    pub vector: Vec<f32>,
    /// How many tokens the text had before it was cut to [`Embedder::max_tokens`].
    pub tokens: usize,
}

impl Embedding {
    /// The cosine of the angle between the two: 1 for the same meaning.
    pub fn similarity(&self, other: &Self) -> f32 {
        self.vector.iter().zip(&other.vector).map(|(a, b)| a * b).sum()
    }
}

/// A tokenizer and its model.
pub struct Embedder<T> {
    tokenizer: Tokenizer,
    tokenizer_path: PathBuf,
    encoder: Encoder<T>,
}

struct Tokenized {
    /// Among the texts.
    index: usize,
    ids: Vec<u32>,
    uncut_len: usize,
}

impl<T: FloatElement> Embedder<T> {
    /// Loads the three files of a model's folder.
    pub fn load(device: &Device, folder: &Path) -> Result<Self> {
        let path = folder.join(TOKENIZER);
        let tokenizer = read_tokenizer(&path)?;
        Ok(Self { tokenizer, tokenizer_path: path, encoder: Encoder::load(device, folder)? })
    }

    /// A text with more tokens is cut.
    pub fn max_tokens(&self) -> usize {
        MAX_TOKENS.min(self.encoder.config().positions)
    }

    /// The embedding of each text.
    pub fn embed(&mut self, texts: &[&str]) -> Result<Vec<Embedding>> {
        self.embed_and_map(texts, |embedding| embedding)
    }

    /// What `keep` makes of each text's embedding, since a long file's embeddings are large.
    pub fn embed_and_map<K>(
        &mut self,
        texts: &[&str],
        keep: impl Fn(Embedding) -> K,
    ) -> Result<Vec<K>> {
        // Texts of like length need little padding, and their bytes tell that before tokenising.
        let mut order = Vec::from_iter(0..texts.len());
        order.sort_by_key(|&index| texts[index].len());

        let (width, mut kept) = (self.encoder.config().width, Vec::with_capacity(texts.len()));
        let mut finish = |(members, pending): (Vec<Tokenized>, Pending)| -> Result<()> {
            for (text, vector) in members.iter().zip(pending.wait()?.chunks(width)) {
                let embedding = Embedding { vector: vector.to_vec(), tokens: text.uncut_len };
                kept.push((text.index, keep(embedding)));
            }
            Ok(())
        };
        let (mut open, mut in_flight) = (Vec::new(), VecDeque::new());
        for index in order {
            let text = self.tokenize(index, texts[index])?;
            if !has_room(&open, &text) {
                in_flight.push_back(self.submit(std::mem::take(&mut open))?);
                let excess = in_flight.len().saturating_sub(DEPTH);
                in_flight.drain(..excess).try_for_each(&mut finish)?;
            }
            open.push(text);
        }
        if !open.is_empty() {
            in_flight.push_back(self.submit(open)?);
        }
        in_flight.into_iter().try_for_each(finish)?;

        kept.sort_unstable_by_key(|&(index, _)| index);
        Ok(kept.into_iter().map(|(_, it)| it).collect())
    }

    fn tokenize(&self, index: usize, text: &str) -> Result<Tokenized> {
        let encoding = (self.tokenizer.encode_fast(text, true))
            .map_err(|error| Error::damaged(&self.tokenizer_path, error))?;
        let mut ids = encoding.get_ids().to_vec();
        if let Some(id) = ids.iter().find(|&&id| id as usize >= self.encoder.config().vocabulary) {
            let detail = format!("gives the id {id}, which `{WEIGHTS}` has no row for");
            return Err(Error::file(
                &self.tokenizer_path,
                format!("{detail}; take both from one model"),
            ));
        }
        let uncut_len = ids.len();
        if uncut_len > self.max_tokens() {
            // The last token marks the end, and stays.
            ids.drain(self.max_tokens() - 1..uncut_len - 1);
        }
        Ok(Tokenized { index, ids, uncut_len })
    }

    fn submit(&mut self, members: Vec<Tokenized>) -> Result<(Vec<Tokenized>, Pending)> {
        let longest = members.iter().fold(0, |longest, text| longest.max(text.ids.len()));
        let tokens = longest.next_multiple_of(TOKEN_STEP).min(self.max_tokens());
        let batch = Batch::new(&Vec::from_iter(members.iter().map(|text| &text.ids)), tokens)?;
        Ok((members, self.encoder.submit(&batch)?))
    }
}

/// A much longer text starts a new batch, since it would turn most of this one into padding.
fn has_room(batch: &[Tokenized], text: &Tokenized) -> bool {
    let longest = batch.iter().map(|it| it.ids.len().max(2 * TOKEN_STEP)).max();
    batch.len() < BATCH_TEXTS && longest.is_none_or(|longest| text.ids.len() <= 2 * longest)
}
