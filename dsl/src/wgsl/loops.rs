//! `for` and `while`. A counter never wraps, even when its range ends at the end of its type.

use super::Printer;
use super::expression::Code;
use crate::ir::{Block, Literal, Module, Range, ScalarType};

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
        let max = if is_signed(module, range) { i32::MAX.into() } else { i64::from(u32::MAX) };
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

fn is_signed(module: &Module, range: &Range) -> bool {
    module[range.counter].ty.scalar() == Some(ScalarType::I32)
}

impl Printer<'_> {
    pub(super) fn for_loop(&mut self, range: &Range, body: &Block) {
        let scope = self.names.mark();
        let (start, end) = (self.value(range.start), self.value(range.end));
        let i = self.declare(range.counter);
        let within = if range.inclusive { "<=" } else { "<" };
        let step = match self.module.constant(range.step) {
            Some(_) => self.value(range.step).to_string(),
            // Rust panics on a step of zero. A GPU would hang.
            None => format!("max({}, 1u)", self.value(range.step)),
        };
        // Steps and distances are `u32`, which holds the span of any range.
        let signed = is_signed(self.module, range);
        let convert = |ty, text: String| if signed { format!("{ty}({text})") } else { text };
        let advance = |sign: char| match self.module.constant(range.step).map(Literal::to_word) {
            Some(1) => format!("{i}{sign}{sign}"),
            Some(small @ ..0x8000_0000) if signed => format!("{i} {sign}= {small}i"),
            _ => format!("{i} {sign}= {}", convert("i32", step.clone())),
        };
        let advance = advance(if range.reverse { '-' } else { '+' });

        match LoopForm::of(self.module, range) {
            form @ (LoopForm::Plain | LoopForm::ShortenedStep) => {
                let advance = if form == LoopForm::Plain {
                    advance
                } else {
                    let left = convert("u32", format!("{end} - {i}"));
                    format!("{i} += {}", convert("i32", format!("min({step}, {left})")))
                };
                let test = Code::infix(Code::atom(&i), within, end);
                let header = format!("for (var {i} = {start}; {test}; {advance})");
                self.braced(header, |printer| printer.block(body));
            }
            LoopForm::Down => {
                self.braced(format!("for (var {i} = {end}; {i} > {start};)"), |printer| {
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
                let is_last = match &step[..] {
                    "1u" => format!("{i} == {last}"),
                    _ => format!("{} < {step}", convert("u32", left)),
                };
                self.braced(format!("if {start} {within} {end}"), |printer| {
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
