//! The functions of `helpers.wgsl`. A kernel's text includes those that it calls.

use std::collections::BTreeSet;
use std::sync::LazyLock;

struct Helper {
    name: String,
    source: String,
}

static HELPERS: LazyLock<Vec<Helper>> = LazyLock::new(|| {
    // A checkout may have CRLF line ends.
    let library = include_str!("helpers.wgsl").replace('\r', "");
    let mut helpers = Vec::new();
    for item in library.split("\n\n") {
        let Some((name, _)) = item.split_once("fn ").and_then(|(_, rest)| rest.split_once('('))
        else {
            continue;
        };
        let types: &[&str] = if name.ends_with("INT") { &["i32", "u32"] } else { &[""] };
        helpers.extend(types.iter().map(|ty| Helper {
            name: name.replace("INT", ty),
            source: item.trim_end().replace("INT", ty),
        }));
    }
    helpers
});

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    HELPERS.iter().map(|helper| helper.name.as_str())
}

/// The helpers that one kernel calls.
#[derive(Default)]
pub(super) struct Helpers(BTreeSet<usize>);

impl Helpers {
    /// Includes the helper of this name and those that it calls. False if there is none.
    pub fn include(&mut self, name: &str) -> bool {
        let Some(index) = names().position(|helper| helper == name) else { return false };
        if self.0.insert(index) {
            for word in HELPERS[index].source.split(|c: char| !c.is_alphanumeric() && c != '_') {
                self.include(word);
            }
        }
        true
    }

    pub fn sources(&self) -> impl Iterator<Item = &'static str> {
        self.0.iter().map(|&index| HELPERS[index].source.as_str())
    }
}
