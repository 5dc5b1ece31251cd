//! Iterators whose every item is a function of one counter.

use std::rc::Rc;

use wgweave_ir::{BinaryOp, Block, Method, Module, Op, Root, ScalarType};

use crate::trace::item::Item;
use crate::trace::places::USIZE;
use crate::trace::recorder::{FrameKind, Recorded, Recorder};
use crate::trace::{RangeShape, Tracer, Value};

use BinaryOp::*;

/// Records the item for a counter. With the flag, an element is reached as `x[i]` would reach it,
/// which is the text that users have in their snapshots of a plain `for`.
pub(in crate::trace) type ItemAt = Rc<dyn Fn(&Tracer, Value, bool) -> Value>;

#[derive(Clone)]
pub(in crate::trace) struct Counted {
    /// The start, the end and the step of the counter.
    pub bounds: [Value; 3],
    pub shape: RangeShape,
    pub item: ItemAt,
    has_step: bool,
    /// The counter is a `usize` that starts at zero.
    starts_at_zero: bool,
    /// Making an item calls a closure.
    pub calls: bool,
    /// Those whose last items it leaves out, though Rust would make them on its way back.
    cut_from: Vec<Self>,
}

impl Counted {
    /// The values of a range.
    pub fn of_range(tracer: &Tracer, [start, end]: [Value; 2], inclusive: bool) -> Self {
        let starts_at_zero = tracer.ask(|r| {
            let start = r.operand(start)?;
            Ok(r.module[start].ty == USIZE && r.is_integer_zero(start))
        });
        Self {
            bounds: [start, end, tracer.integer(1)],
            shape: RangeShape { inclusive, ..RangeShape::default() },
            item: Rc::new(|_, counter, _| counter),
            has_step: false,
            starts_at_zero: starts_at_zero == Some(true),
            calls: false,
            cut_from: Vec::new(),
        }
    }

    /// An item for each position below `len`.
    pub fn new(
        tracer: &Tracer,
        len: Value,
        item: impl Fn(&Tracer, Value, bool) -> Value + 'static,
    ) -> Self {
        Self { item: Rc::new(item), ..Self::of_range(tracer, [tracer.usize(0), len], false) }
    }

    /// As `new`, for items that are made from this one's.
    fn derived(
        &self,
        tracer: &Tracer,
        len: Value,
        item: impl Fn(&Tracer, Value, bool) -> Value + 'static,
    ) -> Self {
        Self { calls: self.calls, cut_from: self.cut_from.clone(), ..Self::new(tracer, len, item) }
    }

    /// How many items it has, and the item at each position.
    pub fn by_position(&self, tracer: &Tracer) -> (Value, ItemAt) {
        let (bounds, shape, item) = (self.bounds, self.shape, self.item.clone());
        if self.starts_at_zero && !self.has_step && !shape.reverse && !shape.inclusive {
            return (bounds[1], item);
        }
        let len = tracer.step(|r| r.count_of(bounds, shape));
        let at = move |tracer: &Tracer, position, _| {
            item(tracer, tracer.step(|r| r.counter_at(bounds, shape, [position, len])), false)
        };
        (len, Rc::new(at))
    }

    /// The same items, counted from zero.
    fn renumbered(&self, tracer: &Tracer) -> Self {
        let (len, item) = self.by_position(tracer);
        self.derived(tracer, len, move |tracer, position, _| item(tracer, position, false))
    }

    pub fn map(&self, change: impl Fn(&Tracer, Value) -> Value + 'static) -> Self {
        let item = self.item.clone();
        Self {
            item: Rc::new(move |tracer, counter, _| change(tracer, item(tracer, counter, false))),
            ..self.clone()
        }
    }

    pub fn enumerate(&self, tracer: &Tracer) -> Self {
        let (len, item) = self.by_position(tracer);
        self.derived(tracer, len, move |tracer, at, is_written| {
            tracer.pair(at, item(tracer, at, is_written))
        })
    }

    pub fn zip(&self, tracer: &Tracer, other: &Self) -> Self {
        let ((own, first), (others, second)) =
            (self.by_position(tracer), other.by_position(tracer));
        let both = move |tracer: &Tracer, at, _| {
            let first = tracer.load(first(tracer, at, false));
            tracer.pair(first, second(tracer, at, false))
        };
        let calls = self.calls || other.calls;
        Self {
            calls,
            cut_from: vec![self.clone(), other.clone()],
            ..Self::new(tracer, tracer.sized(Method::min, own, others), both)
        }
    }

    pub fn take(&self, tracer: &Tracer, count: Value) -> Self {
        let (len, item) = self.by_position(tracer);
        let taken =
            self.derived(tracer, tracer.sized(Method::min, len, count), move |tracer, at, _| {
                item(tracer, at, false)
            });
        Self { cut_from: vec![self.clone()], ..taken }
    }

    pub fn skip(&self, tracer: &Tracer, count: Value) -> Self {
        let (len, item) = self.by_position(tracer);
        let left = tracer.sized(Method::saturating_sub, len, count);
        self.derived(tracer, left, move |tracer, at, _| {
            item(tracer, tracer.binary(Add, at, count), false)
        })
    }

    pub fn step_by(&self, tracer: &Tracer, step: Value) -> Self {
        let mut stepped = if self.has_step { self.renumbered(tracer) } else { self.clone() };
        (stepped.bounds[2], stepped.has_step) = (step, true);
        stepped
    }

    /// `None` if Rust would call a closure for items that this leaves out, and that could show.
    pub fn reverse(&self, tracer: &Tracer) -> Option<Self> {
        let mut reversed = if self.shape.reverse { self.renumbered(tracer) } else { self.clone() };
        (reversed.shape.reverse, reversed.shape.steps_first) = (true, reversed.has_step);
        self.cut_from.iter().all(|whole| whole.can_skip_items(tracer)).then_some(reversed)
    }

    /// Making an item changes nothing, so those that nobody wants need not be made.
    pub fn can_skip_items(&self, tracer: &Tracer) -> bool {
        if !self.calls {
            return true;
        }
        tracer.step(|r| {
            r.open(FrameKind::Arm, r.reachable());
            Ok(Item::Unit)
        });
        (self.item)(tracer, tracer.undecided(self.bounds[0]), false);
        let r = &mut *tracer.recorder.borrow_mut();
        let trial = r.close().block;
        !has_effects(&r.module, &trial, &mut Vec::new())
    }
}

/// Whether running a block shows outside it. `own` gathers the variables that it declares.
fn has_effects(module: &Module, block: &Block, own: &mut Vec<Root>) -> bool {
    let mut found = false;
    module.walk(block, &mut |id, op| match op {
        Op::Variable(_) => own.push(Root::Variable(id)),
        Op::Store { place, .. } => found |= !own.contains(&place.root),
        Op::Call { function, arguments } => {
            let lends = |&id: &_| matches!(module[id].op, Op::Address(it) if !own.contains(&Root::Variable(it)));
            let function = &module.functions[*function];
            let mut pointers = function.parameters.iter().map(|&id| Root::Variable(id)).collect();
            found |= arguments.iter().any(lends) || has_effects(module, &function.body, &mut pointers);
        }
        op => {
            let writes = matches!(op, Op::Texture { op: wgweave_ir::TextureOp::Store, .. });
            found |= writes || op.is_collective() || matches!(op, Op::Atomic { .. } | Op::Report { .. });
        }
    });
    found
}

impl Recorder {
    /// The start, the last value and the step of a range, all in the unsigned type that holds them.
    fn unsigned_bounds(
        &mut self,
        [start, end, step]: [Value; 3],
        shape: RangeShape,
    ) -> Recorded<[wgweave_ir::NodeId; 3]> {
        let [start, end] = [self.operand(start)?, self.operand(end)?];
        let ty = self.scalar_type(start)?.sized().unsigned();
        let [start, end] = [start, end].map(|bound| self.cast(bound, ty));
        let last = if shape.inclusive { end? } else { self.binary_with(Sub, end?, 1)? };
        let (step, one) = (self.operand_of(step, &USIZE)?, self.position(1));
        let step = self.apply(Method::max, &[step, one])?;
        Ok([start?, last, self.cast(step, ty)?])
    }

    /// How many values a range has, or `usize::MAX` if that is fewer.
    fn count_of(&mut self, bounds: [Value; 3], shape: RangeShape) -> Recorded<Item> {
        let [start, end] = [self.operand(bounds[0])?, self.operand(bounds[1])?];
        let has_any = self.binary(if shape.inclusive { Le } else { Lt }, start, end)?;
        let [start, last, step] = self.unsigned_bounds(bounds, shape)?;
        let (ty, mut steps) = (self.scalar_type(start)?, self.binary(Sub, last, start)?);
        if self.module.known_integer(step) != Some(1) {
            steps = self.binary(Div, steps, step)?;
        }
        if shape.inclusive || ty.bytes() > 4 {
            let most = self.integer((u32::MAX - 1).into(), ty);
            steps = self.apply(Method::min, &[steps, most])?;
        }
        let count =
            self.cast(steps, ScalarType::Usize).and_then(|it| self.binary_with(Add, it, 1))?;
        let none = self.position(0);
        self.select(has_any, count, none).map(Item::Node)
    }

    /// The value of a range at a position, given how many it has.
    fn counter_at(
        &mut self,
        bounds: [Value; 3],
        shape: RangeShape,
        [position, len]: [Value; 2],
    ) -> Recorded<Item> {
        let ([start, last, step], mut position) =
            (self.unsigned_bounds(bounds, shape)?, self.operand(position)?);
        if shape.steps_first {
            let last = self.operand(len).and_then(|len| self.binary_with(Sub, len, 1))?;
            position = self.binary(Sub, last, position)?;
        }
        let mut distance = self.cast(position, self.scalar_type(start)?)?;
        if self.module.known_integer(step) != Some(1) {
            distance = self.binary(Mul, distance, step)?;
        }
        let counter = match shape.reverse && !shape.steps_first {
            true => self.binary(Sub, last, distance)?,
            false => self.binary(Add, start, distance)?,
        };
        let ty = self.operand(bounds[0]).and_then(|start| self.scalar_type(start))?;
        self.cast(counter, ty).map(Item::Node)
    }
}
