//! A variable that is declared before a loop, once the loop has shown its type.

use std::cell::Cell;

use wgweave_ir::{Op, RecordKind, Root, Type};

use crate::trace::item::Item;
use crate::trace::recorder::unsupported;
use crate::trace::storing::UNKNOWN_PLACE;
use crate::trace::{Tracer, Value};

pub(in crate::trace) struct Late<'t> {
    tracer: &'t Tracer,
    name: &'static str,
    frame: usize,
    place: Cell<Option<Value>>,
    /// It holds what a shared reference refers to, which spares the WGSL a struct.
    is_referent: Cell<bool>,
}

impl<'t> Late<'t> {
    /// One that will be declared in the current block.
    pub fn new(tracer: &'t Tracer, name: &'static str) -> Self {
        let frame = tracer.recorder.borrow().frames.len() - 1;
        Self { tracer, name, frame, place: Cell::new(None), is_referent: Cell::new(false) }
    }

    /// The variable, whose type `of` makes from that of `sample`.
    pub fn place(&self, sample: Value, of: &dyn Fn(Type) -> Type) -> Value {
        let place = self.place.get().unwrap_or_else(|| {
            self.tracer.step(|r| {
                let Some(mut ty) = r.stored_type(r.item(sample)?, false)?.map(of) else {
                    return unsupported(UNKNOWN_PLACE);
                };
                if let (Some(RecordKind::Reference), Some(referent)) =
                    (ty.record_kind(), ty.part(0))
                {
                    ty = referent;
                    self.is_referent.set(true);
                }
                let zero = r.leaf(Op::Zero, ty.clone());
                let variable = r.push_in(self.frame, Op::Variable(zero), ty);
                r.name(variable, self.name);
                Ok(r.root(Root::Variable(variable)))
            })
        });
        self.place.set(Some(place));
        place
    }

    pub fn set(&self, value: Value) -> Value {
        let place = self.place(value, &|ty| ty);
        let value = if self.is_referent.get() { self.tracer.dereference(value) } else { value };
        self.tracer.assign(None, value, place)
    }

    /// What it holds now. It is absent if nothing can have set it.
    pub fn value(&self) -> Value {
        let Some(place) = self.place.get() else { return self.tracer.step(|_| Ok(Item::Absent)) };
        let value = self.tracer.load(self.tracer.current(place));
        if self.is_referent.get() { self.tracer.borrow(value) } else { value }
    }
}
