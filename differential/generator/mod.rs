//! Writes random programs that compile, end soon, never panic and have one right result.
//!
//! Every value obeys the rule of its type, so any expression can stand wherever its type fits:
//! a `usize` fits in 32 bits, and a float is a multiple of 1/4 within ±256.
//!
//! - `items`, `palette`: the program, and the types that it is mostly made of.
//! - `statements`, `branches`, `loops`, `patterns`, `calls`, `closures`, `iterators`: its structure.
//! - `expressions`, `integers`, `floats`, `conditions`, `vectors`, `variants`, `literals`: its values.
//! - `scope`, `places`: what may be read, written and borrowed.
//! - `random`, `text`, `types`: what all of them use.

mod branches;
mod calls;
mod closures;
mod conditions;
mod expressions;
mod floats;
mod integers;
mod items;
mod iterators;
mod literals;
mod loops;
mod palette;
mod patterns;
mod places;
mod random;
mod scope;
mod statements;
mod text;
mod types;
mod variants;
mod vectors;

use calls::Helper;
use loops::Target;
use palette::Palette;
use random::Random;
use scope::Variable;
use types::Ty;

/// How many elements of each buffer belong to one invocation.
pub const WIDTH: usize = 8;

/// The source of a module whose kernel is `subject`. Unless it `is_wide`, no number has 64 bits.
pub fn program(seed: u64, is_wide: bool) -> String {
    let mut random = Random::new(seed);
    let palette = Palette::new(&mut random, is_wide);
    let mut generator =
        Generator { random, palette, helpers: vec![], names: 0, body: Body::default() };
    text::indented(&generator.items())
}

struct Generator {
    random: Random,
    palette: Palette,
    /// Those that are finished, so that nothing recurses.
    helpers: Vec<Helper>,
    /// How many names have been made up.
    names: usize,
    body: Body,
}

/// The function that is being written.
#[derive(Default)]
struct Body {
    is_kernel: bool,
    result: Option<Ty>,
    variables: Vec<Variable>,
    last_read: String,
    last_written: String,
    /// What `break` and `continue` can name, from the outside in.
    targets: Vec<Target>,
    /// How many of the first of those are out of reach.
    hidden_targets: usize,
    /// The most times that any of its code runs in one call.
    most_iterations: usize,
    /// How many more statements it should get.
    statements: usize,
    /// How many more operations the current statement should get.
    operations: usize,
    /// How many expressions are open.
    depth: usize,
}

impl Generator {
    /// One of the words of `list`.
    fn word(&mut self, list: &'static str) -> &'static str {
        self.random.pick(&list.split_whitespace().collect::<Vec<_>>())
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }
}
