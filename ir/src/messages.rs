//! The buffer in which a launch leaves its `println!` lines and its first failed assertion.
//!
//! It is words: three counters, room for one failure, then the prints. A message is the number of
//! its site from 1, the invocation's global id, and its scalars.

use std::hash::{Hash, Hasher};
use std::panic::Location;
use std::sync::Arc;

use crate::ScalarType;

/// The counter of the words that prints have taken.
pub const USED: usize = 0;
/// The counter of the prints that found no room.
pub const DROPPED: usize = 1;
/// The counter of failed assertions.
pub const FAILURES: usize = 2;
/// Where the message of the first failed assertion starts.
pub const FIRST_FAILURE: usize = 3;

/// The room for one launch's prints.
pub const PRINTED_WORDS: usize = 16 << 10;

/// Makes a message's text from the bits of its scalars. `None` if they are no valid values.
pub type Formatter = Arc<dyn Fn(&mut dyn FnMut() -> u64) -> Option<String> + Send + Sync>;

/// A `println!`, or something that can fail. Two are equal if a kernel writes them alike.
#[derive(Clone)]
pub struct MessageSite {
    pub location: &'static Location<'static>,
    pub is_failure: bool,
    pub scalars: Vec<ScalarType>,
    pub format: Formatter,
}

impl MessageSite {
    /// The length of each of its messages.
    pub fn words(&self) -> usize {
        4 + self.scalars.iter().map(|scalar| scalar.words()).sum::<usize>()
    }
}

impl PartialEq for MessageSite {
    fn eq(&self, other: &Self) -> bool {
        (self.is_failure, &self.scalars) == (other.is_failure, &other.scalars)
    }
}

impl Eq for MessageSite {}

impl Hash for MessageSite {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.scalars.hash(state);
    }
}
