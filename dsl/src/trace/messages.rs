//! `println!`, `assert!` and `panic!`. A kernel sends the values, and the host formats them.

use std::sync::Arc;

use super::item::Item;
use super::recorder::{Recorded, Recorder, unsupported};
use super::{Tracer, Value};
use wgweave_ir::messages::{Formatter, MessageSite};
use wgweave_ir::{Builtin, Op, ScalarType, Type};

/// Keeps one message well inside the room that a launch has for them.
const MAX_SCALARS: usize = 256;

impl Tracer {
    /// Prints, or reports a failure. `format` reads the scalars of `values`, in order.
    #[track_caller]
    pub fn report(
        &self,
        is_failure: bool,
        values: &[Value],
        format: impl Fn(&mut dyn FnMut() -> u64) -> Option<String> + Send + Sync + 'static,
    ) -> Value {
        self.report_shared(is_failure, values, Arc::new(format))
    }

    #[track_caller]
    fn report_shared(&self, is_failure: bool, values: &[Value], format: Formatter) -> Value {
        self.step(|r| r.report(is_failure, &r.items_of(values)?, format))
    }

    /// Follows the report of a failed assertion.
    #[track_caller]
    pub fn abort(&self) -> Value {
        self.step(|r| r.push_item(Op::Abort, Type::Unit))
    }

    /// Follows the report of a `panic!`, after which there is no code to go on with.
    #[track_caller]
    pub fn give_up(&self) -> Value {
        self.step(|r| {
            let value = r.function_result().map(|ty| r.leaf(Op::Zero, ty));
            r.push_ending(Op::Return(value), Type::Unit, true)
        })
    }
}

impl Recorder {
    fn report(&mut self, is_failure: bool, values: &[Item], format: Formatter) -> Recorded<Item> {
        self.require_kernel(if is_failure {
            "a panic, such as that of `assert!` or `unwrap`"
        } else {
            "`println!`"
        })?;
        let id = self.leaf(Op::Builtin(Builtin::GlobalId), Type::Vector(ScalarType::U32, 3));
        let mut operands = vec![id];
        for value in self.nodes(values)? {
            if operands.len() - 1 + self.module[value].ty.scalar_count() > MAX_SCALARS {
                return unsupported(format!(
                    "a message holds at most {MAX_SCALARS} numbers; print fewer at a time"
                ));
            }
            self.scalars(value, &mut operands)?;
        }
        let scalars =
            operands[1..].iter().map(|&id| self.scalar_type(id)).collect::<Recorded<_>>()?;
        let site = self.module.messages.len();
        let reported = self.push_item(Op::Report { site, operands }, Type::Unit)?;
        self.module.messages.push(MessageSite {
            location: self.location,
            is_failure,
            scalars,
            format,
        });
        Ok(reported)
    }

    pub(super) fn fail_with(&mut self, text: &'static str) -> Recorded<Item> {
        self.report(true, &[], Arc::new(move |_| Some(text.to_owned())))?;
        self.push_item(Op::Abort, Type::Unit)
    }
}
