//! Reads what a launch left in its buffer of messages.

#![allow(missing_docs)]

use std::fmt;
use std::panic::Location;

use wgweave_ir::messages::{DROPPED, FAILURES, FIRST_FAILURE};
use wgweave_ir::{Literal, Module};

/// A line that a kernel printed, or the reason that it failed.
///
/// It displays with its Rust line and its invocation.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// As Rust formats it.
    pub text: String,
    /// The `println!` or `assert!`.
    pub location: &'static Location<'static>,
    /// The `global_id()` of the invocation.
    pub global_id: [u32; 3],
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { text, location, global_id: [x, y, z] } = self;
        write!(f, "[{}:{}, invocation ({x}, {y}, {z})] {text}", location.file(), location.line())
    }
}

/// What one launch left in its buffer.
pub struct Messages {
    /// By invocation, and for each in the order printed.
    pub printed: Vec<Message>,
    /// How many more prints found no room.
    pub dropped: u32,
    /// The first failure to be reported, and how many there were.
    pub failure: Option<(Message, u32)>,
}

impl Messages {
    /// Reads the buffer after a launch of `module`.
    pub fn decode(module: &Module, words: &[u32]) -> Self {
        let mut prints = words[module.first_print()..].iter().copied();
        let mut printed: Vec<_> =
            std::iter::from_fn(|| Self::message(module, &mut prints)).collect();
        printed.sort_by_key(|Message { global_id: [x, y, z], .. }| (*z, *y, *x));
        let failure = (words[FAILURES] > 0)
            .then(|| Self::message(module, &mut words[FIRST_FAILURE..].iter().copied()))
            .flatten();
        Self { printed, dropped: words[DROPPED], failure: failure.zip(Some(words[FAILURES])) }
    }

    fn message(module: &Module, words: &mut impl Iterator<Item = u32>) -> Option<Message> {
        let site = module.messages.get((words.next()? as usize).checked_sub(1)?)?;
        let global_id = [words.next()?, words.next()?, words.next()?];
        let bits: Vec<_> =
            site.scalars.iter().map(|&ty| Literal::bits_from_words(ty, words)).collect();
        let mut bits = bits.into_iter();
        let text = (site.format)(&mut || bits.next().unwrap_or(0));
        let text = text.unwrap_or_else(|| "(an enum here holds none of its variants)".to_owned());
        Some(Message { text, location: site.location, global_id })
    }
}
