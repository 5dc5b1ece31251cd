//! Everything starts as uniform, and a work list raises what turns out not to be, so each node is
//! visited a few times at most.

use super::{Divergence, Layout, Pattern, Uniformity};
use crate::{BinaryOp, Label, Module, NodeId, Op, Root, ScalarType, SubgroupOp, TextureOp};

/// Fills in the patterns and exits of `this`, whose survey found the nodes in `order`.
pub(super) fn solve(
    module: &Module,
    layout: &Layout<'_>,
    order: &[NodeId],
    this: Divergence,
) -> Divergence {
    let mut owners = vec![NodeId(0); module.labels.len()];
    for &id in order {
        module[id].op.label().into_iter().for_each(|label| owners[label.0] = id);
    }
    let seen = vec![Uniformity::Uniform; module.nodes.len()];
    let mut solver = Solver { module, layout, order, owners, work: Vec::new(), seen, this };
    for &id in order {
        solver.visit(id);
    }
    while let Some(id) = solver.work.pop() {
        solver.visit(id);
    }
    solver.this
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
