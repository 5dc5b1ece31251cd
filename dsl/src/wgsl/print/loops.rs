//! `for` and `while`. A counter never wraps, even when its range ends at the end of its type.

use super::Printer;
use super::code::Code;
use super::literal;
use wgweave_ir::{BinaryOp, Block, Literal, Module, Range, ScalarType};

/// The simplest WGSL loop that visits a range exactly.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum LoopForm {
    /// `i < end; i += step`, where the step cannot overflow.
    Plain,
    /// The last step is shortened to land on the end.
    ShortenedStep,
    /// `i > start`, then `i--` before the body.
    Down,
    /// Stops after the last value, before using the next.
    General,
}

impl LoopForm {
    pub fn of(module: &Module, range: &Range) -> Self {
        let constant = |id| module.constant(id).and_then(Literal::integer);
        let (end, step) = (constant(range.end), constant(range.step));
        let (_, max) = counter_type(module, range).limits();
        let fits = end.zip(step).is_some_and(|(end, step)| end.max(0) + step <= max);
        match (range.reverse, range.inclusive, step == Some(1)) {
            (false, false, true) => Self::Plain,
            (false, ..) if fits => Self::Plain,
            (false, false, false) => Self::ShortenedStep,
            (true, false, true) => Self::Down,
            _ => Self::General,
        }
    }
}

fn counter_type(module: &Module, range: &Range) -> ScalarType {
    module[range.counter].ty.scalar().unwrap_or(ScalarType::U32)
}

impl Printer<'_> {
    pub(super) fn for_loop(&mut self, range: &Range, body: &Block) {
        let scope = self.names.mark();
        let (start, end) = (self.value(range.start), self.value(range.end));
        let i = self.declare(range.counter);
        let within = if range.inclusive { BinaryOp::Le } else { BinaryOp::Lt };
        let ty = counter_type(self.module, range);
        let known_step = self.module.constant(range.step).and_then(Literal::integer);
        let step = match known_step {
            Some(_) => self.value(range.step).to_string(),
            // Rust panics on a step of zero. A GPU would hang.
            None => {
                format!("max({}, {})", self.value(range.step), literal::integer(1, ty.unsigned()))
            }
        };
        // Steps and distances are unsigned, which holds the span of any range.
        let convert = |to: ScalarType, text: String| match ty.is_signed_integer() {
            true => format!("{}({text})", to.sized().name()),
            false => text,
        };
        let advance = |sign: char| match known_step {
            Some(1) => format!("{i}{sign}{sign}"),
            Some(small) if small <= ty.limits().1 => {
                format!("{i} {sign}= {}", literal::integer(small, ty))
            }
            _ => format!("{i} {sign}= {}", convert(ty, step.clone())),
        };
        let advance = advance(if range.reverse { '-' } else { '+' });

        match LoopForm::of(self.module, range) {
            form @ (LoopForm::Plain | LoopForm::ShortenedStep) => {
                let advance = if form == LoopForm::Plain {
                    advance
                } else {
                    let left = convert(ty.unsigned(), format!("{end} - {i}"));
                    format!("{i} += {}", convert(ty, format!("min({step}, {left})")))
                };
                let test = self.operate(ty, Code::atom(&i), within, end);
                let header = format!("for (var {i} = {start}; {test}; {advance})");
                self.braced(header, |printer| printer.block(body));
            }
            LoopForm::Down => {
                let test = self.operate(ty, Code::atom(&i), BinaryOp::Gt, start);
                self.braced(format!("for (var {i} = {end}; {test};)"), |printer| {
                    printer.line(format!("{i}--;"));
                    printer.block(body);
                })
            }
            LoopForm::General => {
                let done = self.names.claim("done");
                let (first, last, left) = match range.reverse {
                    true => (&end, &start, format!("{i} - {start}")),
                    false => (&start, &end, format!("{end} - {i}")),
                };
                let is_last = match known_step {
                    Some(1) => format!("{i} == {last}"),
                    _ => format!("{} < {step}", convert(ty.unsigned(), left)),
                };
                let is_entered = self.operate(ty, start.clone(), within, end.clone());
                self.braced(format!("if {is_entered}"), |printer| {
                    printer.line(format!("var {i} = {first};"));
                    if !range.inclusive {
                        printer.line(format!("{i}--;"));
                    }
                    printer.braced("loop", |printer| {
                        printer.block(body);
                        printer.braced("continuing", |printer| {
                            printer.line(format!("let {done} = {is_last};"));
                            printer.line(format!("{advance};"));
                            printer.line(format!("break if {done};"));
                        });
                    });
                });
            }
        }
        self.names.release(scope);
    }

    pub(super) fn while_loop(&mut self, condition: &Block, body: &Block) {
        let result = condition.result.expect("the tracer drops a loop whose condition diverges");
        if self.plan.is_expression(condition) {
            let condition = self.value(result);
            return self.braced(format!("while {condition}"), |printer| printer.block(body));
        }
        self.braced("loop", |printer| {
            printer.block(condition);
            let done = Code::prefix("!", printer.value(result));
            printer.braced(format!("if {done}"), |printer| printer.line("break;"));
            printer.block(body);
        });
    }
}
