//! A backward kernel guards its products, so that a zero gradient times an infinite slope is zero.
//! That is a quarter of its arithmetic, and seldom matters. So an inner loop first runs without the
//! guards. Where one would have mattered there is then a NaN, and the work is done again with them.

use rustc_hash::FxHashSet;

use super::sums::Totals;
use super::{Options, remove_dead_code};
use crate::analysis::Writes;
use crate::editor::Substitution;
use crate::{
    BinaryOp, Block, Editor, Intrinsic, Module, NodeId, Op, Place, Root, ScalarType, Type, UnaryOp,
    edit,
};

/// With fewer, the test for a NaN costs as much.
const MIN_GUARDS: usize = 4;
/// Of the variables that must be put back.
const MAX_SCALARS: usize = 32;
/// How many nodes are followed to tell that a select is a guard.
const MAX_STEPS: u32 = 256;

pub fn drop_guards(module: &mut Module, options: &Options) -> bool {
    if !module.any(Op::is_loop) {
        return false;
    }
    let totals = Totals::of(module);
    edit(module, |editor, id| {
        let Op::For { label, range, body } = editor[id].op.clone() else { return editor.keep(id) };
        // An add cannot be taken back, so it waits for a test in each iteration.
        let adds = Vec::from_iter(
            body.nodes.iter().copied().filter(|&it| totals.add(editor, &editor[it].op).is_some()),
        );
        let whole = Block { nodes: vec![id], ..Block::default() };
        match Attempt::plan(editor, &body, &adds) {
            None => editor.keep(id),
            Some(attempt) if adds.is_empty() => attempt.write(editor, whole, &adds),
            Some(attempt) => {
                let body = editor.statements(|editor| attempt.write(editor, body, &adds));
                editor.keep_as(id, Op::For { label, range, body });
            }
        }
    });
    remove_dead_code(module, options)
}

struct Attempt {
    /// Each with the value that it guards.
    guards: Vec<(NodeId, NodeId)>,
    /// The variables from outside that the loop changes.
    changed: Vec<Place>,
    /// The values and variables that a dropped guard can make NaN.
    affected: FxHashSet<NodeId>,
}

impl Attempt {
    fn plan(module: &Module, body: &Block, adds: &[NodeId]) -> Option<Self> {
        let (mut guards, mut inside, mut is_repeatable) = (Vec::new(), FxHashSet::default(), true);
        module.walk(body, &mut |id, op| {
            inside.insert(id);
            guards.extend(guarded(module, op).map(|value| (id, value)));
            is_repeatable &= match op {
                Op::Store { place, .. } => module.own_variable(place.root).is_some(),
                Op::Atomic { .. } => adds.contains(&id),
                Op::Call { .. } | Op::Texture { .. } | Op::Report { .. } => false,
                _ => !op.is_loop() && !op.is_jump() && !op.is_collective(),
            };
        });
        let written = Writes::of(module, [body].into_iter());
        let mut changed =
            Vec::from_iter(written.roots().filter_map(|root| module.own_variable(root)));
        changed.retain(|variable| !inside.contains(variable));
        changed.sort_by_key(|variable| variable.index());
        let scalars: usize = changed.iter().map(|&it| module[it].ty.scalar_count()).sum();
        if !is_repeatable || guards.len() < MIN_GUARDS || scalars > MAX_SCALARS {
            return None;
        }
        let affected = affected(module, body, &guards)?;
        Some(Self {
            guards,
            changed: changed.into_iter().map(|it| Root::Variable(it).into()).collect(),
            affected,
        })
    }

    fn write(&self, editor: &mut Editor<'_>, careful: Block, adds: &[NodeId]) {
        let saved = Vec::from_iter(self.changed.iter().map(|place| editor.load(place.clone())));
        let mut copies = Substitution::default();
        let mut quick = editor.duplicate_block(&careful, &mut copies);
        for &(guard, value) in &self.guards {
            editor[copies.of(guard)].op = Op::Copy(copies.of(value));
        }
        let quick_adds = Vec::from_iter(adds.iter().map(|&it| copies.of(it)));
        quick.nodes.retain(|it| !quick_adds.contains(it));
        editor.append(quick);

        let is_affected = |place: &&Place| matches!(place.root, Root::Variable(it) if self.affected.contains(&it));
        let mut results = Vec::from_iter(
            self.changed.iter().filter(is_affected).map(|place| editor.load(place.clone())),
        );
        let shown = shown_in_variables(
            editor,
            &careful,
            self.changed.iter().filter(is_affected).map(|it| it.root).collect(),
        );
        for &add in adds {
            if let Op::Atomic { operands, .. } = &editor[add].op
                && self.affected.contains(&operands[0])
                && !shown.contains(&operands[0])
            {
                results.push(copies.of(operands[0]));
            }
        }
        let condition = any_is_nan(editor, &results);
        let then = editor.statements(|editor| {
            self.changed
                .iter()
                .zip(saved)
                .for_each(|(place, value)| editor.store(place.clone(), value));
            editor.append(careful);
        });
        editor.push(
            Op::If { condition, then, otherwise: Block { nodes: quick_adds, ..Block::default() } },
            Type::Unit,
        );
    }
}

/// The `x` of `select(x, 0, g == 0)`, if a zero `g` makes that a zero or a NaN.
fn guarded(module: &Module, op: &Op) -> Option<NodeId> {
    let is_zero = |id: NodeId| match module[module.origin(id)].op {
        Op::Repeat(part) => module.known_float_zero(part).is_some(),
        _ => module.is_zero(module.origin(id)),
    };
    let Op::Intrinsic(Intrinsic::Select, operands) = op else { return None };
    let Op::Binary(BinaryOp::Eq, g, zero) = module[module.origin(operands[2])].op else {
        return None;
    };
    let is_guard = is_zero(zero)
        && is_zero(operands[1])
        && vanishes(module, operands[0], module.origin(g), &mut { MAX_STEPS });
    (is_guard && module[g].ty.innermost()?.is_float()).then_some(operands[0])
}

fn vanishes(module: &Module, id: NodeId, g: NodeId, steps: &mut u32) -> bool {
    let id = module.origin(id);
    *steps = steps.saturating_sub(1);
    match module[id].op {
        _ if id == g => true,
        _ if *steps == 0 || matches!(module[id].ty, Type::Matrix(..)) => false,
        Op::Unary(UnaryOp::Neg, a) | Op::Binary(BinaryOp::Div, a, _) => {
            vanishes(module, a, g, steps)
        }
        Op::Binary(BinaryOp::Mul, a, b) => {
            [a, b].into_iter().any(|it| vanishes(module, it, g, steps))
        }
        Op::Binary(BinaryOp::Add | BinaryOp::Sub, a, b) => {
            [a, b].into_iter().all(|it| vanishes(module, it, g, steps))
        }
        _ => false,
    }
}

/// What depends on the guards. `None` if one of their NaNs could become some other wrong value.
fn affected(
    module: &Module,
    body: &Block,
    guards: &[(NodeId, NodeId)],
) -> Option<FxHashSet<NodeId>> {
    use BinaryOp::{Add, Div, Eq, Mul, Sub};
    let guards = FxHashSet::from_iter(guards.iter().map(|it| it.0));
    let (mut found, mut is_faithful) = (guards.clone(), true);
    // Each round follows the values through one more variable or branch.
    for _ in 0..MAX_SCALARS {
        let before = found.len();
        module.walk(body, &mut |id, op| {
            let has = |id: &NodeId| found.contains(id);
            let mut depends = op.blocks().any(|block| block.result.is_some_and(|it| has(&it)));
            op.for_each_operand(|operand| depends |= has(&operand));
            let variable = op.place().and_then(|place| module.own_variable(place.root));
            depends |= matches!(op, Op::Load(_)) && variable.is_some_and(|it| has(&it));
            if !depends {
                return;
            }
            is_faithful &= match op {
                Op::Intrinsic(Intrinsic::Select, operands) => {
                    guards.contains(&id) || !has(&operands[2])
                }
                Op::If { condition, .. } => !has(condition),
                Op::Binary(Div, _, divisor) => !has(divisor),
                Op::Binary(Add | Sub | Mul | Eq, ..) | Op::Unary(UnaryOp::Neg, _) | Op::Copy(_) => {
                    true
                }
                Op::Cast(source) => is_of_floats(module, *source) && is_of_floats(module, id),
                Op::Store { op: None | Some(Add | Sub), value, .. } => is_of_floats(module, *value),
                Op::Variable(_) | Op::Load(_) | Op::Atomic { .. } => true,
                Op::Compose(_) | Op::Repeat(_) | Op::Element { .. } => true,
                _ => false,
            };
            found.insert(if let Op::Store { .. } = op { variable.unwrap_or(id) } else { id });
        });
        if found.len() == before {
            return is_faithful.then_some(found);
        }
    }
    None
}

fn is_of_floats(module: &Module, id: NodeId) -> bool {
    module[id].ty.innermost().is_some_and(|it| it.is_float())
}

/// The values of a block whose NaN is sure to be in one of these variables at its end.
fn shown_in_variables(
    module: &Module,
    block: &Block,
    mut variables: FxHashSet<Root>,
) -> FxHashSet<NodeId> {
    let mut shown = FxHashSet::default();
    for &id in block.nodes.iter().rev() {
        match &module[id].op {
            Op::Store { place, op, value } if variables.contains(&place.root) => {
                shown.insert(*value);
                if op.is_none() {
                    variables.remove(&place.root);
                }
            }
            op if op.blocks().next().is_some() => variables.clear(),
            _ if !shown.contains(&id) => {}
            Op::Load(place) if place.indices.is_empty() => _ = variables.insert(place.root),
            op @ (Op::Binary(..) | Op::Unary(..) | Op::Copy(_)) => {
                op.for_each_operand(|it| _ = shown.insert(it))
            }
            _ => {}
        }
    }
    shown
}

/// Two infinities may also make it true, which costs only time.
fn any_is_nan(editor: &mut Editor<'_>, values: &[NodeId]) -> NodeId {
    let mut scalars = Vec::from_iter(values.iter().flat_map(|&it| editor.scalars(it)));
    scalars.retain(|&it| is_of_floats(editor, it));
    let scalars = Vec::from_iter(scalars.into_iter().map(|it| editor.cast(it, ScalarType::F32)));
    match scalars.into_iter().reduce(|a, b| editor.binary(BinaryOp::Add, a, b)) {
        Some(sum) => editor.is_nan(sum),
        None => editor.integer(0, ScalarType::Bool),
    }
}
