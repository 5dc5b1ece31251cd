//! Loops, which go on until their last lane has left.

use wgweave_ir::{BinaryOp, Block, Label, Method, Range, ScalarType};

use super::control::Target;
use super::emitter::Word;
use super::{Lowering, Scalar};
use crate::code::{Check, Flow, Uniformity};

use BinaryOp::*;

impl Lowering<'_> {
    pub(super) fn while_loop(&mut self, label: Label, condition: Option<&Block>, body: &Block) {
        let target = self.open(label);
        let iteration = |this: &mut Self| {
            if let Some(test) = condition.and_then(|condition| this.block(condition)) {
                this.stay_if(target, test[0].low);
            }
            this.block(body);
        };
        self.repeat(target, iteration, |_| {});
    }

    /// The test is made before the counter moves, so that it never wraps.
    pub(super) fn for_loop(&mut self, label: Label, range: &Range, body: &Block) {
        let [start, end, step] = [range.start, range.end, range.step].map(|it| self.scalar(it));
        let (ty, unsigned) = (start.ty, start.ty.unsigned());
        let one = self.emit.integer(1, unsigned);
        let step = match self.module.known_integer(range.step) {
            Some(_) => step,
            None => self.emit.method(Method::max, &[step, one], unsigned),
        };
        let is_entered = self.emit.binary(if range.inclusive { Le } else { Lt }, start, end);
        let highest = if range.inclusive { end } else { self.emit.binary(Sub, end, one) };
        let is_plain = !range.reverse && !range.inclusive;
        let counts = is_plain && self.module.known_integer(range.step) == Some(1);
        let limit = (is_plain && !counts && ty == unsigned)
            .then(|| self.emit.method(Method::saturating_sub, &[end, step], ty));

        let target = self.open(label);
        self.stay_if(target, is_entered.low);
        let counter = range.counter;
        self.declare(counter);
        self.initialise(counter, &[if range.reverse { highest } else { start }]);
        let iteration = |this: &mut Self| {
            let mut value = this.read_all(counter)[0];
            if ty == ScalarType::U32 {
                value.low.upper_bound =
                    end.low.upper_bound.saturating_sub((!range.inclusive).into());
            }
            this.values[range.counter.index()] = Some([value].into());
            this.block(body);
        };
        let advance = |this: &mut Self| {
            let (value, emit) = (this.read_all(counter)[0], &mut this.emit);
            let next = emit.binary(if range.reverse { Sub } else { Add }, value, step);
            let goes_on = match limit {
                _ if counts => emit.binary(Lt, next, end),
                Some(limit) => emit.binary(Lt, value, limit),
                None => {
                    let (from, to) = if range.reverse { (start, value) } else { (value, highest) };
                    let left = Scalar { ty: unsigned, ..emit.binary(Sub, to, from) };
                    emit.binary(Ge, left, step)
                }
            };
            this.assign(counter, 0, &[next], Uniformity::Uniform);
            this.stay_if(target, goes_on.low);
        };
        self.repeat(target, iteration, advance);
    }

    /// The other lanes leave the loop.
    fn stay_if(&mut self, target: Target, test: Word) {
        if test.uniformity == Uniformity::Uniform && target.continued.is_none() {
            return self.emit.flow(Flow::Branch, &[test.register], &[], target.end);
        }
        let left = target.left.expect("the analysis finds each loop that lanes leave apart");
        self.emit.flow(Flow::Split, &[test.register, left], &[left], self.resume());
    }

    /// `advance` follows each iteration, and each `continue`. This closes the target.
    fn repeat(
        &mut self,
        target: Target,
        iteration: impl FnOnce(&mut Self),
        advance: impl FnOnce(&mut Self),
    ) {
        self.needs.has_loops = true;
        self.clock += 1;
        self.last_loop = self.clock;
        let (site, [head, next]) = (self.plain_site(), [self.emit.mark(), self.emit.mark()]);
        self.check(site.map(Check::EnterLoop));
        self.emit.place(head);
        let (depth, after) =
            (self.constructs.len() - 1, self.constructs.last().and_then(|it| it.resume));
        if let Some(continued) = target.continued {
            self.clear(continued);
            self.constructs[depth].resume = Some(next);
        }
        self.scoped(iteration);
        self.constructs[depth].resume = after;
        if let Some(continued) = target.continued {
            self.emit.place(next);
            self.emit.flow(Flow::Join, &[continued], &[], self.resume());
        }
        self.scoped(advance);
        self.check(site.map(Check::Iteration));
        self.emit.flow(Flow::Jump, &[], &[], head);
        self.close(target);
    }
}
