//! Turns any name into a WGSL identifier that is legal, and hides nothing else in scope.

use std::fmt::Write;
use std::rc::Rc;
use std::sync::LazyLock;

use naga::keywords::wgsl::{BUILTIN_IDENTIFIERS, RESERVED};
use rustc_hash::{FxHashMap, FxHashSet};

use super::helpers;

/// What the printer writes that is in neither of naga's lists.
const EXTENSIONS: &str = "immediate A B C coop_mat8x8 coop_mat16x16 coopLoad coopLoadT coopStore \
    coopStoreT coopMultiplyAdd i64 u64 f64";

static UNAVAILABLE: LazyLock<FxHashSet<&'static str>> = LazyLock::new(|| {
    RESERVED.iter().chain(BUILTIN_IDENTIFIERS).copied().chain(EXTENSIONS.split(' ')).collect()
});

#[derive(Clone, Default)]
pub(super) struct Names {
    taken: FxHashSet<Rc<str>>,
    order: Vec<Rc<str>>,
    /// For each stem, a suffix up to which all are taken. The search starts there.
    suffixes: FxHashMap<String, usize>,
}

impl Names {
    /// Takes the free identifier nearest to `wanted`.
    pub fn claim(&mut self, wanted: &str) -> String {
        let stem = legal(wanted);
        let mut name = String::with_capacity(stem.len() + 8);
        name.push_str(&stem);
        if UNAVAILABLE.contains(name.as_str()) || helpers::exists(&name) {
            name.push('_');
        }
        if self.taken.contains(name.as_str()) {
            let stem_len = stem.len();
            let suffix = self.suffixes.entry(stem).or_default();
            while self.taken.contains(name.as_str()) {
                *suffix += 1;
                name.truncate(stem_len);
                _ = write!(name, "_{suffix}");
            }
        }
        self.reserve(&name);
        name
    }

    /// Takes exactly this identifier.
    pub fn reserve(&mut self, name: &str) {
        let name = Rc::<str>::from(name);
        self.taken.insert(name.clone());
        self.order.push(name);
    }

    /// The start of a scope.
    pub fn mark(&self) -> usize {
        self.order.len()
    }

    /// Frees the names claimed since `mark`.
    pub fn release(&mut self, mark: usize) {
        for name in self.order.drain(mark..) {
            self.taken.remove(&name);
            if let Some((stem, suffix)) = name.rsplit_once('_')
                && let (Some(taken), Ok(suffix @ 1..)) =
                    (self.suffixes.get_mut(stem), suffix.parse::<usize>())
            {
                *taken = (*taken).min(suffix - 1);
            }
        }
    }
}

fn legal(wanted: &str) -> String {
    let name: String =
        wanted.chars().map(|c| if unicode_ident::is_xid_continue(c) { c } else { '_' }).collect();
    // WGSL forbids `_` alone, and two underscores at the start.
    let bare = name.trim_start_matches('_');
    match bare.chars().next() {
        None => "unnamed".to_owned(),
        Some(first) if bare.len() < name.len() || !unicode_ident::is_xid_start(first) => {
            format!("_{bare}")
        }
        Some(_) => name,
    }
}
