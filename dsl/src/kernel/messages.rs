//! The buffer in which a launch leaves its `println!` lines and its first failed assertion.
//!
//! It is words: three counters, room for one failure, then the prints. A message is the number of
//! its site from 1, the invocation's global id, and its scalars.

#![allow(missing_docs)]

use std::fmt;
use std::panic::Location;

use crate::ir::{Literal, Site};

/// The counters: words taken by prints, prints that found no room, and failures.
pub const USED: usize = 0;
pub const DROPPED: usize = 1;
pub const FAILURES: usize = 2;
pub const FIRST_FAILURE: usize = 3;

/// The room for one launch's prints.
pub const PRINTED_WORDS: usize = 16 << 10;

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

/// The messages that a kernel can leave.
#[derive(Clone, Copy)]
pub struct MessageLayout<'k>(pub(super) &'k [Site]);

impl MessageLayout<'_> {
    pub fn words_of(site: &Site) -> usize {
        4 + site.scalars.iter().map(|scalar| scalar.words()).sum::<usize>()
    }

    pub fn first_print(sites: &[Site]) -> usize {
        let failures = sites.iter().filter(|site| site.is_failure);
        FIRST_FAILURE + failures.map(Self::words_of).max().unwrap_or(0)
    }

    /// The size of the buffer.
    pub fn words(self) -> usize {
        let prints = self.0.iter().any(|site| !site.is_failure);
        Self::first_print(self.0) + if prints { PRINTED_WORDS } else { 0 }
    }

    /// Reads the buffer after the launch.
    pub fn decode(self, words: &[u32]) -> Messages {
        let mut prints = words[Self::first_print(self.0)..].iter().copied();
        let mut printed: Vec<_> = std::iter::from_fn(|| self.message(&mut prints)).collect();
        printed.sort_by_key(|Message { global_id: [x, y, z], .. }| (*z, *y, *x));
        let failure = (words[FAILURES] > 0)
            .then(|| self.message(&mut words[FIRST_FAILURE..].iter().copied()))
            .flatten();
        Messages { printed, dropped: words[DROPPED], failure: failure.zip(Some(words[FAILURES])) }
    }

    fn message(self, words: &mut impl Iterator<Item = u32>) -> Option<Message> {
        let site = self.0.get((words.next()? as usize).checked_sub(1)?)?;
        let global_id = [words.next()?, words.next()?, words.next()?];
        let bits: Vec<_> =
            site.scalars.iter().map(|&ty| Literal::bits_from_words(ty, words)).collect();
        let mut bits = bits.into_iter();
        let text = (site.format)(&mut || bits.next().unwrap_or(0));
        let text = text.unwrap_or_else(|| "(an enum here holds none of its variants)".to_owned());
        Some(Message { text, location: site.location, global_id })
    }
}
