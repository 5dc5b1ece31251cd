//! How values differ between invocations that run together.
//!
//! Invocations run in subgroups of consecutive *lanes*. Most indices grow by a fixed stride from
//! lane to lane, so one number describes a whole subgroup.
//!
//! - `pattern`: what is known of one value.
//! - `solver`: finds that for every node.

mod pattern;
mod solver;

pub use pattern::{Pattern, Uniformity};

use crate::{Block, Builtin, Label, Module, NodeId, Op, Root};

/// How a back end runs its invocations.
pub struct Layout<'a> {
    pub lanes: u32,
    /// That of each component of an id.
    pub builtin: &'a dyn Fn(Builtin) -> Vec<Pattern>,
    /// Each lane reads memory for itself, even at the same index.
    pub loads_vary: bool,
}

/// How the invocations inside a loop or a block leave it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Exits {
    /// Some may wait at its end for the others.
    pub is_left: bool,
    pub is_continued: bool,
    /// Among which invocations it is the same whether they have left or continued.
    of_any_jump: Uniformity,
    /// Among which invocations it is the same whether they have continued.
    of_continue: Uniformity,
}

impl Exits {
    /// The lanes of one subgroup may leave at different times.
    pub(crate) fn vary_by_lane(self) -> bool {
        self.of_any_jump == Uniformity::Varying
    }
}

/// The uniformity of a module that has no calls.
pub struct Divergence {
    patterns: Vec<Option<Pattern>>,
    exits: Vec<Exits>,
    facts: Vec<Facts>,
    scopes: Vec<Scope>,
}

/// What the structure of the kernel says of a node.
#[derive(Clone, Default)]
struct Facts {
    scope: usize,
    /// The nodes that read it: as an operand, as the value of an arm, or by a load.
    users: Vec<NodeId>,
    /// The position of a variable's last load, among all nodes in order.
    last_load: usize,
    is_indexed_at_run_time: bool,
    /// The positions of the nodes inside it.
    inside: std::ops::Range<usize>,
}

/// The blocks of an `if`, a loop or a labelled block.
#[derive(Clone, Copy)]
struct Scope {
    owner: NodeId,
    parent: usize,
}

impl Divergence {
    pub fn new(module: &Module, layout: &Layout<'_>) -> Self {
        let mut this = Self {
            patterns: vec![None; module.nodes.len()],
            exits: vec![Exits::default(); module.labels.len()],
            facts: vec![Facts::default(); module.nodes.len()],
            scopes: vec![Scope { owner: NodeId(0), parent: 0 }],
        };
        let mut order = Vec::new();
        this.survey(module, &module.body, 0, &mut order);
        solver::solve(module, layout, &order, this)
    }

    /// Of every value that a variable, an `if` or a loop's counter can have.
    pub fn pattern(&self, id: NodeId) -> Pattern {
        self.patterns[id.index()].unwrap_or(Uniformity::Uniform.into())
    }

    /// For a store to a variable: among which invocations it is the same whether they make it, as
    /// far as the others will still read the variable.
    pub fn of_store(&self, store: NodeId) -> Uniformity {
        self.pattern(store).uniformity
    }

    pub fn exits(&self, label: Label) -> Exits {
        self.exits[label.0]
    }

    pub fn is_indexed_at_run_time(&self, variable: NodeId) -> bool {
        self.facts[variable.index()].is_indexed_at_run_time
    }

    fn survey(&mut self, module: &Module, block: &Block, scope: usize, order: &mut Vec<NodeId>) {
        for &id in &block.nodes {
            let op = &module[id].op;
            order.push(id);
            self.facts[id.index()].scope = scope;
            op.for_each_operand(|operand| self.facts[operand.index()].users.push(id));
            if let Some(place) = op.place()
                && let Root::Variable(variable) = place.root
            {
                let facts = &mut self.facts[variable.index()];
                facts.is_indexed_at_run_time |=
                    place.indices.iter().any(|&it| module[it].known.is_none());
                if !matches!(op, Op::Store { op: None, .. }) {
                    facts.users.push(id);
                    facts.last_load = order.len();
                }
            }
            let (start, inner) = (order.len(), self.scopes.len());
            for block in op.blocks() {
                if self.scopes.len() == inner {
                    self.scopes.push(Scope { owner: id, parent: scope });
                }
                self.survey(module, block, inner, order);
                block
                    .result
                    .into_iter()
                    .for_each(|result| self.facts[result.index()].users.push(id));
            }
            self.facts[id.index()].inside = start..order.len();
        }
    }

    /// The owners of the scopes around a node, innermost first, up to the scope `outer`.
    fn around(&self, id: NodeId, outer: usize) -> impl Iterator<Item = NodeId> {
        let scopes = std::iter::successors(Some(self.facts[id.index()].scope), |&it| {
            Some(self.scopes[it].parent)
        });
        scopes.take_while(move |&scope| scope != outer).map(|scope| self.scopes[scope].owner)
    }
}
