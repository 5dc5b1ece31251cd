//! The lines of a text file, however it was saved. An encoding is never guessed.

use std::path::Path;

use encoding_rs::{DecoderResult, Encoding, UTF_8};

use crate::{Error, Result};

/// A line that is not blank.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// From 1, as an editor counts.
    pub number: usize,
    /// Without the space around it.
    pub text: String,
}

/// A byte order mark gives the encoding; without one, `encoding` does, or it is UTF-8.
pub fn read_lines(path: &Path, encoding: Option<&'static Encoding>) -> Result<Vec<Line>> {
    let bytes = std::fs::read(path).map_err(|error| Error::unreadable(path, error))?;
    let mut decoder = encoding.unwrap_or(UTF_8).new_decoder();
    let room = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
    let mut text = String::with_capacity(room.unwrap_or_default());
    let (outcome, _) = decoder.decode_to_string_without_replacement(&bytes, &mut text, true);

    // A saved log may have colours, whose codes would become tokens.
    let text = console::strip_ansi_codes(&text).replace("\r\n", "\n");
    let lines = (1..).zip(text.split(['\n', '\r']));
    // UTF-16 with no mark, and UTF-32, decode as text that is full of zeros.
    if let Some((number, _)) = lines.clone().find(|(_, line)| line.contains('\0')) {
        let detail = format!(
            "has a zero byte in line {number}, which no text has; save it as UTF-8, or if it is \
             UTF-16, give --encoding utf-16le or utf-16be"
        );
        return Err(Error::file(path, detail));
    }
    if outcome != DecoderResult::InputEmpty {
        let (name, number) = (decoder.encoding().name(), lines.count());
        let detail = format!(
            "is not {name} in line {number}; save it as UTF-8, or name its encoding, as in \
             --encoding windows-1252"
        );
        return Err(Error::file(path, detail));
    }

    let lines = lines.map(|(number, line)| (number, line.trim_matches(is_invisible)));
    let lines = lines.filter(|(_, line)| !line.is_empty());
    Ok(lines.map(|(number, line)| Line { number, text: line.to_owned() }).collect())
}

/// Files that were joined have byte order marks in the middle.
fn is_invisible(character: char) -> bool {
    character.is_whitespace()
        || character.is_control()
        || matches!(character, '\u{feff}' | '\u{200b}')
}
