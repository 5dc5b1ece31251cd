//! Which indices in a loop are decided by its iteration alone. This is an estimate, for choosing
//! what to unroll, and nothing relies on it being right.

use rustc_hash::FxHashMap;

use super::loops::value_after;
use super::{Writes, evaluate};
use crate::{Literal, Module, NodeId, Op, Place, Root};

/// What a value depends on, at most.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    /// Constants, and the counters of other loops.
    #[default]
    Counters,
    Iteration,
    Data,
}

struct Sources<'m> {
    module: &'m Module,
    /// Of nodes, and of what variables hold.
    found: FxHashMap<NodeId, Source>,
}

/// The local arrays that the loop `id` indexes by its iteration, and never by data. `before` are
/// the nodes before it in its block.
pub(crate) fn arrays_indexed_by_iteration(
    module: &Module,
    id: NodeId,
    before: &[NodeId],
) -> Vec<NodeId> {
    let (op, mut sources) = (&module[id].op, Sources { module, found: FxHashMap::default() });
    let mut declared = Vec::new();
    op.blocks().for_each(|block| {
        module.walk(block, &mut |id, op| {
            declared.extend(matches!(op, Op::Variable(_)).then_some(id))
        });
    });
    declared.sort_unstable();
    for root in Writes::inside(module, id).roots() {
        if let Some(variable) = module.own_variable(root)
            && declared.binary_search(&variable).is_err()
        {
            let first = value_after(module, before, variable).map(|first| sources.of(first));
            sources.raise(variable, first.unwrap_or_default().max(Source::Iteration));
        }
    }
    if let Op::For { range, .. } = op {
        sources.raise(range.counter, Source::Iteration);
    }

    let mut arrays = FxHashMap::<_, Source>::default();
    // The second round finds what one iteration leaves for the next.
    for block in op.blocks().chain(op.blocks()) {
        module.walk(block, &mut |id, op| {
            let (array, indices) = match (op, op.place()) {
                (Op::Element { base, index }, _) => (*base, std::slice::from_ref(index)),
                (_, Some(Place { root: Root::Variable(array), indices, .. })) => {
                    (*array, &indices[..])
                }
                _ => (id, &[][..]),
            };
            for &index in indices {
                let source = arrays.entry(array).or_default();
                *source = sources.of(index).max(*source);
            }
            sources.visit(id, op);
        });
    }
    arrays.into_iter().filter(|(_, source)| *source == Source::Iteration).map(|it| it.0).collect()
}

impl Sources<'_> {
    fn of(&self, id: NodeId) -> Source {
        let module = self.module;
        let mut counter = |input: NodeId| {
            let is_counter = module[input].op == Op::Bound || self.scalar_variable(input).is_some();
            Some(Literal::from_integer(1, module[input].ty.scalar().filter(|_| is_counter)?))
        };
        self.found.get(&id).copied().unwrap_or_else(|| match evaluate(module, id, &mut counter) {
            Some(_) => Source::Counters,
            None => Source::Data,
        })
    }

    /// The variable that a node reads whole.
    fn scalar_variable(&self, id: NodeId) -> Option<NodeId> {
        let Op::Load(place) = &self.module[id].op else { return None };
        self.module.own_variable(place.root).filter(|_| place.indices.is_empty())
    }

    fn raise(&mut self, id: NodeId, source: Source) {
        let old = self.found.entry(id).or_default();
        *old = source.max(*old);
    }

    fn visit(&mut self, id: NodeId, op: &Op) {
        let mut source = Source::Counters;
        op.for_each_operand(|operand| source = source.max(self.of(operand)));
        match op {
            Op::For { range, .. } => self.raise(range.counter, source),
            Op::Store { place: Place { root: Root::Variable(variable), .. }, .. } => {
                self.raise(*variable, source);
            }
            Op::Load(_) if let Some(variable) = self.scalar_variable(id) => {
                self.raise(id, self.found.get(&variable).copied().unwrap_or_default());
            }
            // Such a value is as constant as its indices.
            Op::Load(Place { root: Root::Table(_), .. }) => self.raise(id, source),
            Op::Element { base, index } if self.module.is_constant(*base) => {
                self.raise(id, self.of(*index));
            }
            Op::Load(_) | Op::If { .. } => self.raise(id, Source::Data),
            _ => self.raise(id, source),
        }
    }
}
