//! How values differ between invocations that run together.
//!
//! Invocations run in subgroups of consecutive *lanes*. Most indices grow by a fixed stride from
//! lane to lane, so one number describes a whole subgroup. Everything starts as uniform, and a work
//! list raises what turns out not to be, so each node is visited a few times at most.

use crate::{
    BinaryOp, Block, Builtin, Label, Module, NodeId, Op, Root, ScalarType, SubgroupOp, TextureOp,
};

/// Among which invocations something is the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Uniformity {
    /// All of the launch.
    #[default]
    Uniform,
    /// Those of one subgroup.
    Subgroup,
    /// It can differ from lane to lane.
    Varying,
}

/// How a value differs between lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pattern {
    pub uniformity: Uniformity,
    /// Unless this is zero, it is a varying 32-bit integer that grows by this from lane to lane.
    pub stride: u32,
    /// In the first lane, it is a multiple of the number of lanes.
    pub is_aligned: bool,
}

impl From<Uniformity> for Pattern {
    fn from(uniformity: Uniformity) -> Self {
        Self { uniformity, stride: 0, is_aligned: false }
    }
}

impl Pattern {
    /// The first lane's value gives the others.
    fn is_affine(self) -> bool {
        self.uniformity < Uniformity::Varying || self.stride != 0
    }

    /// Of something that may have either.
    fn join(self, other: Self) -> Self {
        match self.stride == other.stride {
            true => Self {
                uniformity: self.uniformity.max(other.uniformity),
                stride: self.stride,
                is_aligned: false,
            },
            false => Uniformity::Varying.into(),
        }
    }

    /// Of `self op other` for two `u32`s, where `constant` is the value of `other` if it has one.
    pub fn binary(self, op: BinaryOp, other: Self, constant: Option<u32>, lanes: u32) -> Self {
        use BinaryOp::*;
        // Such lanes differ in their lowest bits only.
        let is_run = self.stride == 1 && self.is_aligned;
        let stride = match (op, constant) {
            _ if !self.is_affine() || !other.is_affine() => None,
            _ if self.stride == 0 && other.stride == 0 => Some(0),
            (Add, _) => Some(self.stride.wrapping_add(other.stride)),
            (Sub, _) => Some(self.stride.wrapping_sub(other.stride)),
            (Mul, Some(n)) => Some(self.stride.wrapping_mul(n)),
            (Shl, Some(n)) => Some(self.stride.wrapping_shl(n)),
            (Shr, Some(n)) if is_run && n >= lanes.ilog2() => Some(0),
            (Div | BitAnd, Some(n)) if is_run && n > 0 && n.is_multiple_of(lanes) => Some(0),
            (Rem, Some(n)) if is_run && n > 0 && n.is_multiple_of(lanes) => Some(1),
            (BitAnd, Some(n)) if is_run && n % lanes == lanes - 1 => Some(1),
            _ => None,
        };
        let uniformity = match stride {
            Some(0) => self.uniformity.max(other.uniformity).min(Uniformity::Subgroup),
            _ => Uniformity::Varying,
        };
        let is_aligned = match op {
            Add | Sub | Rem => self.is_aligned && other.is_aligned,
            Mul | BitAnd => self.is_aligned || other.is_aligned,
            _ => false,
        };
        Self { uniformity, stride: stride.unwrap_or(0), is_aligned: is_aligned && stride.is_some() }
    }
}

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
        let (mut order, mut owners) = (Vec::new(), vec![NodeId(0); module.labels.len()]);
        this.survey(module, &module.body, 0, &mut order);
        order
            .iter()
            .for_each(|&id| module[id].op.label().into_iter().for_each(|it| owners[it.0] = id));

        let mut solver = Solver {
            module,
            layout,
            order: &order,
            owners,
            work: Vec::new(),
            seen: Vec::new(),
            this,
        };
        solver.seen = vec![Uniformity::Uniform; module.nodes.len()];
        for &id in &order {
            solver.visit(id);
        }
        while let Some(id) = solver.work.pop() {
            solver.visit(id);
        }
        solver.this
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

struct Solver<'a> {
    module: &'a Module,
    layout: &'a Layout<'a>,
    order: &'a [NodeId],
    /// The loop or block that has each label.
    owners: Vec<NodeId>,
    work: Vec<NodeId>,
    /// For each `if`, the uniformity of its condition when its arms were last visited.
    seen: Vec<Uniformity>,
    this: Divergence,
}

impl Solver<'_> {
    /// `None` until the node has been visited, which in a loop may be after its user.
    fn pattern(&self, id: NodeId) -> Option<Pattern> {
        match (self.module[id].known, &self.module[id].op) {
            (Some(literal), _) => {
                let is_aligned =
                    literal.integer().is_some_and(|it| it % i128::from(self.layout.lanes) == 0);
                Some(Pattern { is_aligned, ..Uniformity::Uniform.into() })
            }
            (_, Op::Zero | Op::Parameter { .. } | Op::Length(_)) => {
                Some(Uniformity::Uniform.into())
            }
            (_, &Op::Builtin(builtin)) => match (self.layout.builtin)(builtin)[..] {
                [only] => Some(only),
                ref all => all.iter().map(|it| it.uniformity).max().map(Pattern::from),
            },
            _ => self.this.patterns[id.index()],
        }
    }

    fn uniformity(&self, id: NodeId) -> Uniformity {
        self.pattern(id).map_or(Uniformity::Uniform, |it| it.uniformity)
    }

    /// That of the least uniform operand.
    fn of_operands(&self, op: &Op) -> Uniformity {
        let mut all = Uniformity::Uniform;
        op.for_each_operand(|operand| all = all.max(self.uniformity(operand)));
        all
    }

    fn raise(&mut self, id: NodeId, given: Pattern) {
        let old = self.this.patterns[id.index()];
        let new = old.map_or(given, |old| if old == given { old } else { old.join(given) });
        if old != Some(new) {
            self.this.patterns[id.index()] = Some(new);
            self.work.extend(&self.this.facts[id.index()].users);
        }
    }

    /// Its stores and jumps must be looked at again.
    fn revisit_inside(&mut self, owner: NodeId) {
        let inside = &self.order[self.this.facts[owner.index()].inside.clone()];
        let is_affected = |id: &&NodeId| {
            matches!(self.module[**id].op, Op::Store { .. } | Op::Break(_) | Op::Continue(_))
        };
        self.work.extend(inside.iter().filter(is_affected));
    }

    /// Among which invocations it is the same whether they run the blocks of `owner`.
    fn split(&self, owner: NodeId) -> Uniformity {
        match &self.module[owner].op {
            Op::If { condition, .. } => self.uniformity(*condition),
            op => {
                op.label().map_or(Uniformity::Uniform, |label| self.this.exits(label).of_any_jump)
            }
        }
    }

    fn note_jump(&mut self, label: Label, uniformity: Uniformity, continues: bool) {
        let exits = &mut self.this.exits[label.0];
        let old = *exits;
        exits.is_left = true;
        exits.is_continued |= continues;
        exits.of_any_jump = exits.of_any_jump.max(uniformity);
        if continues {
            exits.of_continue = exits.of_continue.max(uniformity);
        }
        if (old.of_any_jump, old.of_continue) != (exits.of_any_jump, exits.of_continue) {
            self.revisit_inside(self.owners[label.0]);
        }
    }

    fn note_test(&mut self, label: Label, uniformity: Uniformity) {
        if uniformity > Uniformity::Uniform {
            self.note_jump(label, uniformity, false);
        }
    }

    fn visit(&mut self, id: NodeId) {
        use Uniformity::*;
        let (module, op) = (self.module, &self.module[id].op);
        let pattern = match *op {
            Op::Store { ref place, op: compound, value } => {
                if let Root::Variable(variable) = place.root {
                    self.store(id, variable, compound, value);
                }
                return;
            }
            Op::Break(label) | Op::Continue(label) => {
                let inner =
                    self.this.around(id, 0).take_while(|&owner| owner != self.owners[label.0]);
                let uniformity = inner.map(|owner| self.split(owner)).max().unwrap_or_default();
                return self.note_jump(label, uniformity, matches!(op, Op::Continue(_)));
            }
            Op::While { label, ref condition, .. } => {
                return self.note_test(
                    label,
                    condition.result.map_or(Uniform, |test| self.uniformity(test)),
                );
            }
            Op::For { label, range, .. } => {
                let first = self.pattern(if range.reverse { range.end } else { range.start });
                if let Some(first) = first.map(|it| it.join(it)) {
                    let step = Pattern::from(self.uniformity(range.step));
                    self.raise(
                        range.counter,
                        first.join(first.binary(BinaryOp::Add, step, None, self.layout.lanes)),
                    );
                }
                return self.note_test(label, self.of_operands(op));
            }
            Op::If { condition, ref then, ref otherwise } => {
                let test = self.uniformity(condition);
                if std::mem::replace(&mut self.seen[id.index()], test) != test {
                    self.revisit_inside(id);
                }
                let arms =
                    [then, otherwise].into_iter().filter_map(|arm| self.pattern(arm.result?));
                arms.map(|arm| chosen(arm, test)).reduce(Pattern::join)
            }
            Op::Variable(_) if self.this.is_indexed_at_run_time(id) => Some(Varying.into()),
            Op::Variable(first) => self.pattern(first).map(|it| it.join(it)),
            Op::Load(ref place) => match place.root {
                Root::Variable(variable) => self.pattern(variable),
                _ if self.layout.loads_vary => Some(Varying.into()),
                Root::Shared(_) => Some(self.of_operands(op).max(Subgroup).into()),
                Root::Buffer(_) | Root::Table(_) => Some(self.of_operands(op).into()),
            },
            Op::Copy(value) => self.pattern(value),
            Op::Cast(value) if is_word(module, id) && is_word(module, value) => self.pattern(value),
            Op::Binary(op, a, b) if is_word(module, id) => self.arithmetic(op, a, b),
            Op::Element { base, index } => {
                match (&module[module.origin(base)].op, module.known_integer(index)) {
                    (&Op::Builtin(builtin), Some(axis)) => {
                        (self.layout.builtin)(builtin).get(axis as usize).copied()
                    }
                    (_, Some(_)) => Some(self.uniformity(base).into()),
                    (_, None) => Some(Varying.into()),
                }
            }
            Op::Unary(..) | Op::Binary(..) | Op::Cast(_) | Op::Method(..) | Op::Intrinsic(..) => {
                Some(self.of_operands(op).into())
            }
            Op::Compose(_) | Op::Repeat(_) => Some(self.of_operands(op).into()),
            Op::Texture { op: TextureOp::Size, .. } => Some(Uniform.into()),
            Op::Subgroup(op, _) if is_reduction(op) => Some(Subgroup.into()),
            Op::Subgroup(..)
            | Op::Fragment(..)
            | Op::Atomic { .. }
            | Op::Texture { .. }
            | Op::Call { .. } => Some(Varying.into()),
            Op::CooperativeAccess(_) | Op::CooperativeMulAdd(_) => Some(Varying.into()),
            Op::Constant(_) | Op::Zero | Op::Parameter { .. } | Op::Length(_) | Op::Builtin(_) => {
                None
            }
            Op::Bound
            | Op::Pointer
            | Op::Address(_)
            | Op::Barrier(_)
            | Op::Report { .. }
            | Op::Abort => None,
            Op::Check(..) | Op::Loop { .. } | Op::Block { .. } | Op::Return(_) => None,
        };
        pattern.into_iter().for_each(|pattern| self.raise(id, pattern));
    }

    fn arithmetic(&self, op: BinaryOp, mut a: NodeId, mut b: NodeId) -> Option<Pattern> {
        if op.commutes() && self.module[a].known.is_some() {
            (a, b) = (b, a);
        }
        let (x, y) = (self.pattern(a)?, self.pattern(b)?);
        let is_signed = self.module[a].ty.scalar()?.is_signed_integer();
        Some(match op {
            BinaryOp::Div | BinaryOp::Rem | BinaryOp::Shr if is_signed => {
                x.uniformity.max(y.uniformity).into()
            }
            _ => {
                x.binary(op, y, self.module.known_integer(b).map(|it| it as u32), self.layout.lanes)
            }
        })
    }

    fn store(&mut self, id: NodeId, variable: NodeId, compound: Option<BinaryOp>, value: NodeId) {
        let facts = &self.this.facts[variable.index()];
        let around: Vec<_> = self.this.around(id, facts.scope).collect();
        let outermost_loop = around.iter().rfind(|&&owner| self.module[owner].op.is_loop());
        let split = |owner: &NodeId| match self.module[*owner].op.label() {
            // Invocations that have left this loop never read the variable again.
            Some(label)
                if Some(owner) == outermost_loop
                    && facts.last_load <= self.this.facts[owner.index()].inside.end =>
            {
                self.this.exits(label).of_continue
            }
            _ => self.split(*owner),
        };
        let uniformity = around.iter().map(split).max().unwrap_or_default();
        self.this.patterns[id.index()] = Some(uniformity.into());

        let stored = match compound {
            _ if !is_word(self.module, variable) => Some(self.uniformity(value).into()),
            Some(op) => self.arithmetic(op, variable, value),
            None => self.pattern(value),
        };
        stored.into_iter().for_each(|stored| self.raise(variable, chosen(stored, uniformity)));
    }
}

/// The pattern of a value that only some invocations take.
fn chosen(value: Pattern, choice: Uniformity) -> Pattern {
    match choice {
        Uniformity::Varying => choice.into(),
        _ => Pattern { uniformity: value.uniformity.max(choice), is_aligned: false, ..value },
    }
}

fn is_word(module: &Module, id: NodeId) -> bool {
    matches!(module[id].ty.scalar().map(ScalarType::sized), Some(ScalarType::I32 | ScalarType::U32))
}

/// Every lane of a subgroup gets the same result.
fn is_reduction(op: SubgroupOp) -> bool {
    use SubgroupOp::*;
    match op {
        Add | Mul | Min | Max | And | Or | Xor | All | Any | Ballot | BroadcastFirst => true,
        InclusiveAdd | InclusiveMul | ExclusiveAdd | ExclusiveMul => false,
        Shuffle | ShuffleUp | ShuffleDown | ShuffleXor => false,
    }
}
