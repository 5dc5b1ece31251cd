//! What is decided before any code is written: where the gradient of each buffer lies, and which
//! values a replay cannot give.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::subgroups;
use super::twins::{Twin, Words};
use crate::gradient::activity::{Activity, Refusal, Request};
use crate::gradient::given::Given;
use crate::gradient::order::{accessed, after_writes, writes};
use crate::gradient::types::gradient_type;
use crate::{
    Argument, AtomicOp, Barrier, Block, Module, NodeId, Op, Place, Root, Shared, Span, Type,
};

pub(super) struct Plan {
    pub activity: Activity,
    pub given: Given,
    /// Those of arguments and of workgroup memory.
    pub twins: FxHashMap<Root, Twin>,
    /// Loads, each with another that finds the same value in a variable.
    pub stand_ins: FxHashMap<NodeId, NodeId>,
    /// The memory that a replay neither writes nor reads.
    pub volatile: FxHashSet<Root>,
    /// Other nodes whose values it cannot give.
    pub unrepeatable: FxHashSet<NodeId>,
    /// Those of either kind whose values are needed, and so come from the log.
    pub logged: FxHashSet<NodeId>,
}

/// How a kernel uses the gradient of one buffer.
#[derive(Clone, Default)]
struct Uses {
    /// Active loads, which add to it.
    loads: Vec<NodeId>,
    has_stores: bool,
    has_atomic_stores: bool,
    /// One element may be written twice.
    is_rewritten: bool,
}

impl Plan {
    /// Adds the twins to the module.
    pub fn new(
        module: &mut Module,
        request: &Request,
        activity: Activity,
        given: Given,
        stand_ins: FxHashMap<NodeId, NodeId>,
    ) -> Result<Self, Refusal> {
        let (stale, mut uses) =
            (after_writes(module), vec![Uses::default(); module.arguments.len()]);
        let (mut volatile, mut unrepeatable) =
            (FxHashSet::default(), subgroups::in_divergent_loops(module, &activity)?);
        // Such a buffer is loaded only to fill its copy, which is the first use of that element.
        let copied =
            FxHashSet::from_iter(stand_ins.keys().filter_map(|&id| accessed(&module[id].op)));
        module.walk(&module.body, &mut |id, op| {
            let root = accessed(op);
            if matches!(op, Op::Atomic { .. } | Op::CooperativeAccess(_)) {
                unrepeatable.insert(id);
                volatile.extend(root.filter(|root| matches!(root, Root::Shared(_))));
            }
            let Some(Root::Buffer(buffer)) = root else { return };
            let is_stale = stale.contains(&id) && !copied.contains(&Root::Buffer(buffer));
            if is_stale || matches!(op, Op::Texture { .. }) && module.arguments[buffer].writable {
                unrepeatable.insert(id);
            }
            let own = &mut uses[buffer];
            own.loads.extend((activity.of(id) && !writes(op)).then_some(id));
            own.has_stores |= matches!(op, Op::Store { op: None, .. });
            own.has_atomic_stores |= matches!(op, Op::Atomic { op: AtomicOp::Store, .. });
            own.is_rewritten |= writes(op) && stale.contains(&id);
        });

        let (witnesses, mut twins) = (Witnesses::of(module), FxHashMap::default());
        for (index, uses) in uses.into_iter().enumerate() {
            let (root, own) = (Root::Buffer(index), module.arguments[index].clone());
            if !activity.of_root(root) || matches!(own.ty, Type::Texture(_)) {
                continue;
            }
            let element = if let Type::Slice(element) = &own.ty { element } else { &own.ty };
            let element = gradient_type(&element.without_atomics());
            let is_read = !uses.loads.is_empty();
            let clears = (uses.has_stores || uses.has_atomic_stores)
                && (is_read || uses.is_rewritten || request.inputs.contains(&index));
            let is_contended = own.is_parameter()
                || clears && uses.has_atomic_stores
                || is_read && !witnesses.are_distinct(&uses.loads);
            let stride = element.stride();
            let words = is_contended.then(|| words_of(module, root, &element.as_buffer_element()));
            let words = words.transpose()?;
            let ty = words.as_ref().map_or(element, |words| words.element(stride));
            let writable = own.is_parameter() || is_read || clears;
            let twin =
                Argument::new(&format!("grad_{}", own.name), Type::Slice(Arc::new(ty)), writable);
            let twin = Root::Buffer(module.add_argument(Argument { rank: own.rank, ..twin }));
            twins.insert(root, Twin { root: twin, words, clears });
        }
        for index in 0..module.shared.len() {
            let (root, own) = (Root::Shared(index), module.shared[index].clone());
            if activity.of_root(root) {
                let ty = gradient_type(&own.ty);
                let (words, twin) =
                    (words_of(module, root, &ty)?, Root::Shared(module.shared.len()));
                let (name, ty) = (format!("grad_{}", own.name), words.array(ty.size()));
                module.shared.push(Shared { name, ty });
                twins.insert(root, Twin { words: Some(words), ..Twin::plain(twin) });
            }
        }
        let logged = FxHashSet::default();
        Ok(Self { activity, given, twins, stand_ins, volatile, unrepeatable, logged })
    }
}

fn words_of(module: &Module, root: Root, ty: &Type) -> Result<Words, Refusal> {
    Words::of(ty).ok_or_else(|| Refusal {
        reason: format!(
            "`{}` has both `f32` and `f64`, and several invocations add to its gradient; give each its own argument",
            module.root_name(root)
        ),
        span: Span::Rust(module.location),
    })
}

/// A buffer, and the constant indices within its element.
type Witness = (Root, Vec<i128>);

/// Proves that no two invocations load at one index. If each of them also stores at that index, in
/// any one buffer, then two with the same index would be a race of the forward kernel.
#[derive(Default)]
struct Witnesses {
    /// For each load, where its invocation is sure to store at the same index.
    found: FxHashMap<NodeId, FxHashSet<Witness>>,
}

impl Witnesses {
    fn of(module: &Module) -> Self {
        let mut witnesses = Self::default();
        // After such a barrier, another invocation may store where one has.
        if !module.any(|op| *op == Op::Barrier(Barrier::Storage)) {
            witnesses.block(module, &module.body);
        }
        witnesses
    }

    /// Gives the stores that the block is sure to make, by their indices.
    fn block(&mut self, module: &Module, block: &Block) -> FxHashSet<(NodeId, Witness)> {
        let mut stores = FxHashSet::default();
        for &id in &block.nodes {
            match &module[id].op {
                Op::Store {
                    place: Place { root: root @ Root::Buffer(_), indices, .. }, ..
                } => {
                    let within = module.known_integers(&indices[1..]);
                    stores.extend(within.map(|it| (module.origin(indices[0]), (*root, it))));
                }
                Op::If { then, otherwise, .. } => {
                    let [then, otherwise] = [then, otherwise].map(|arm| self.block(module, arm));
                    stores.extend(then.intersection(&otherwise).cloned());
                }
                op => op.blocks().for_each(|body| drop(self.block(module, body))),
            }
        }
        let mut by_index = FxHashMap::<_, Vec<_>>::default();
        stores
            .iter()
            .for_each(|(index, witness)| by_index.entry(*index).or_default().push(witness));
        module.walk(block, &mut |id, op| {
            if let Op::Load(Place { root: Root::Buffer(_), indices, .. }) = op
                && let Some(witnesses) = by_index.get(&module.origin(indices[0]))
            {
                self.found.entry(id).or_default().extend(witnesses.iter().copied().cloned());
            }
        });
        stores
    }

    fn are_distinct(&self, loads: &[NodeId]) -> bool {
        let has = |load, witness| self.found.get(load).is_some_and(|it| it.contains(witness));
        let mut candidates = self.found.get(&loads[0]).into_iter().flatten();
        candidates.any(|witness| loads.iter().all(|load| has(load, witness)))
    }
}
