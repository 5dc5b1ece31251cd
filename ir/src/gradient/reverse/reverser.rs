//! What one attempt at a backward kernel keeps, while it writes the code.

use rustc_hash::{FxHashMap, FxHashSet};

use super::log::Log;
use super::plan::Plan;
use super::prune::Roots;
use super::twins::Twin;
use crate::{Block, Editor, NodeId, Place, Root};

/// What a plan must change before its kernel is right. Both are empty if it is.
pub(super) struct Attempt {
    /// Memory that cannot be saved where it would have to be.
    pub too_costly: Roots,
    /// Nodes whose values are needed, and are not in the log.
    pub missing: Vec<NodeId>,
}

/// The gradient of a value so far.
pub(super) enum Adjoint {
    /// Terms to add up, each for the whole value or for the part at a position.
    Terms(Vec<(Option<usize>, NodeId)>),
    /// An inner block adds to it, or an index that is no constant does.
    Variable(Place),
}

/// Its maps are keyed by the nodes of the flattened kernel, which stay in the module.
pub(super) struct Reverser<'m> {
    pub editor: Editor<'m>,
    pub plan: &'m Plan,
    /// The latest replay of each node.
    pub replayed: FxHashMap<NodeId, NodeId>,
    /// For each loop that can end early, how many iterations its latest replay began.
    pub iterations: FxHashMap<NodeId, NodeId>,
    pub adjoints: FxHashMap<NodeId, Adjoint>,
    pub twins: FxHashMap<Root, Twin>,
    pub log: Option<Log>,
    /// What replays write, each with the memory that it stands for.
    pub originals: FxHashMap<Root, Root>,
    pub scratch: Roots,
    /// What stands for each value that is not known, and the node that it is the value of.
    pub placeholders: FxHashMap<NodeId, NodeId>,
    pub too_costly: Roots,
    /// The workgroup memory that is saved anywhere.
    pub saved: FxHashSet<usize>,
}

impl Reverser<'_> {
    /// The nodes that `write` adds, as a block of their own.
    pub fn nested(&mut self, write: impl FnOnce(&mut Self)) -> Block {
        let outer = self.editor.open();
        write(self);
        self.editor.close(outer)
    }

    /// The replayed value of a node. Constants and inputs are their own.
    pub fn value(&self, id: NodeId) -> NodeId {
        self.replayed.get(&id).copied().unwrap_or(id)
    }

    pub fn add_scratch(&mut self, root: Root, original: Root) {
        self.originals.insert(root, original);
        self.scratch.insert(root);
    }

    /// Puts these in a fixed order, and notes those that cannot be saved. Workgroup memory can be
    /// only in a block that `is_uniform`, which every invocation runs.
    pub fn savable(&mut self, roots: impl Iterator<Item = Root>, is_uniform: bool) -> Vec<Root> {
        let mut roots = Vec::from_iter(roots);
        roots.sort_by_key(|root| match *root {
            Root::Variable(id) => (0, id.index()),
            Root::Buffer(index) | Root::Shared(index) | Root::Table(index) => (1, index),
        });
        for &root in &roots {
            if let Root::Shared(index) = root {
                self.saved.insert(index);
                self.too_costly.extend((!is_uniform).then_some(root));
            }
        }
        roots
    }
}
