//! Turns tokens into text as they come. A token may hold only part of a character.

use std::path::Path;

use tokenizers::{
    DecodeStream, DecoderWrapper, ModelWrapper, NormalizerWrapper, PostProcessorWrapper,
    PreTokenizerWrapper, Tokenizer,
};

use crate::{Error, Result};

type Pieces<'a> = DecodeStream<
    'a,
    ModelWrapper,
    NormalizerWrapper,
    PreTokenizerWrapper,
    PostProcessorWrapper,
    DecoderWrapper,
>;

/// Gives whole characters only, and leaves special tokens out.
pub struct TextStream<'a> {
    tokenizer: &'a Tokenizer,
    path: &'a Path,
    pieces: Pieces<'a>,
    /// The tokens since the last piece.
    held: Vec<u32>,
}

impl<'a> TextStream<'a> {
    pub(crate) fn new(tokenizer: &'a Tokenizer, path: &'a Path) -> Self {
        Self { tokenizer, path, pieces: tokenizer.decode_stream(true), held: Vec::new() }
    }

    /// The text that this token completes, if any.
    pub fn push(&mut self, token: u32) -> Result<Option<String>> {
        self.held.push(token);
        let piece = match self.pieces.step(token) {
            Ok(None) => return Ok(None),
            Ok(Some(piece)) => piece,
            // A stray byte can change how the bytes before it decode, and those are already shown.
            Err(_) => {
                self.pieces = self.tokenizer.decode_stream(true);
                self.held_text()?
            }
        };
        self.held.clear();
        Ok(Some(piece))
    }

    /// The text that is still held, without the character that was cut short.
    pub fn finish(self) -> Result<Option<String>> {
        let text = self.held_text()?;
        let whole = text.trim_end_matches(char::REPLACEMENT_CHARACTER);
        Ok((!whole.is_empty()).then(|| whole.to_owned()))
    }

    fn held_text(&self) -> Result<String> {
        self.tokenizer.decode(&self.held, true).map_err(|error| Error::damaged(self.path, error))
    }
}
