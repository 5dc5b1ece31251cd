//! Helper functions, each recorded once for each set of generic arguments.

use std::any::TypeId;

use super::recorder::{FrameKind, Item};
use super::{Tracer, Value};
use crate::BuildErrorKind;
use crate::ir::{Function, Op, Type};
use crate::lang::KernelValue;

impl Tracer {
    /// Calls the `#[function]` that `key` identifies, first recording it by `trace` if it is new.
    #[track_caller]
    pub fn call(&self, key: TypeId, name: &str, trace: fn(&Self), arguments: &[Value]) -> Value {
        let mut is_new = false;
        self.step(|r| {
            let mut callers = r.frames.iter().map(|frame| &frame.kind);
            if callers.any(|kind| matches!(kind, FrameKind::Function { key: k, .. } if *k == key)) {
                return Err(BuildErrorKind::Recursion(name.to_owned()));
            }
            is_new = r.reachable() && !r.function_keys.contains(&key);
            Ok(Item::Unit)
        });
        if is_new {
            self.record_function(key, name, trace);
        }
        self.step(|r| {
            let function =
                r.function_keys.iter().position(|k| *k == key).ok_or(BuildErrorKind::OutOfScope)?;
            let Function { parameters, result, .. } = &r.module.functions[function];
            let (types, result): (Vec<_>, _) =
                (parameters.iter().map(|&id| r.ty(id)).collect(), result.clone());
            let arguments = arguments
                .iter()
                .zip(&types)
                .map(|(argument, ty)| r.operand_of(*argument, ty))
                .collect::<Result<_, _>>()?;
            r.push_item(Op::Call { function, arguments }, result)
        })
    }

    fn record_function(&self, key: TypeId, name: &str, trace: fn(&Self)) {
        let kind = FrameKind::Function { key, parameters: Vec::new(), result: Type::Unit };
        self.recorder.borrow_mut().open(kind, true);
        trace(self);
        let recorder = &mut *self.recorder.borrow_mut();
        let frame = recorder.close();
        if let FrameKind::Function { parameters, result, .. } = frame.kind {
            let function =
                Function { name: name.to_owned(), parameters, result, body: frame.block };
            recorder.module.functions.push(function);
            recorder.function_keys.push(key);
        }
    }

    /// Declares the next parameter of the function being recorded.
    #[track_caller]
    pub fn function_parameter<T: KernelValue>(&self, name: &str) -> Value {
        self.step(|r| {
            let id = r.leaf(Op::Bound, T::kernel_type());
            r.name(id, name);
            if let FrameKind::Function { parameters, .. } = &mut r.frame().kind {
                parameters.push(id);
            }
            Ok(Item::Node(id))
        })
    }

    /// Declares the result of the function being recorded.
    pub fn function_result<T: KernelValue>(&self) {
        if let FrameKind::Function { result, .. } = &mut self.recorder.borrow_mut().frame().kind {
            *result = T::kernel_type();
        }
    }
}
