//! Loops, labelled blocks and jumps. Every loop has a bound that its body cannot change.

use super::iterators::{Chain, MOST_ITEMS};
use super::scope::{Access, Holder};
use super::text::mentions;
use super::types::{Int, Ty, U32, USIZE};
use super::{Generator, WIDTH};

/// The most times that any code may run in one invocation, through all loops and calls. It keeps
/// the total far from the 65535 iterations after which lavapipe ends loops.
const MOST_TURNS: usize = 128;

#[derive(Clone)]
pub struct Target {
    label: String,
    /// `None` for a block.
    iterations: Option<usize>,
    value: Option<Ty>,
}

impl Generator {
    /// Whether code that repeats `iterations` times may stand here. If so, it is counted.
    pub fn afford(&mut self, iterations: usize) -> bool {
        let total =
            iterations * self.body.targets.iter().flat_map(|it| it.iterations).product::<usize>();
        if total <= MOST_TURNS {
            self.body.most_iterations = self.body.most_iterations.max(total);
        }
        total <= MOST_TURNS
    }

    /// The label, if anything names it, and the body that `write` gives.
    fn target(
        &mut self,
        iterations: Option<usize>,
        value: Option<&Ty>,
        write: impl FnOnce(&mut Self) -> String,
    ) -> (String, String) {
        let label = self.name("l");
        self.body.targets.push(Target { label: label.clone(), iterations, value: value.cloned() });
        let body = self.scoped(write);
        self.body.targets.pop();
        (if mentions(&body, &label) { format!("'{label}: ") } else { String::new() }, body)
    }

    /// For a closure's body, which runs `calls` times and can jump to nothing around it.
    pub fn apart(&mut self, calls: usize, write: impl FnOnce(&mut Self) -> String) -> String {
        let outer = std::mem::replace(&mut self.body.hidden_targets, self.body.targets.len() + 1);
        let (_, body) = self.target(Some(calls), None, write);
        self.body.hidden_targets = outer;
        body
    }

    /// A `break`, `continue` or `return`. A kernel seldom returns, as that hides its variables.
    pub fn jump(&mut self) -> Option<String> {
        let count = self.body.targets.len() - self.body.hidden_targets;
        if count > 0 && !self.random.one_in(6) {
            let target = self.body.hidden_targets + self.random.below(count);
            return Some(self.jump_to(target));
        }
        match self.body.result.clone() {
            Some(ty) => Some(format!("return {}", self.inferred(&ty))),
            None => (!self.body.is_kernel || self.random.one_in(4)).then(|| "return".to_owned()),
        }
    }

    fn jump_to(&mut self, position: usize) -> String {
        let Target { label, iterations, value } = self.body.targets[position].clone();
        let is_innermost = iterations.is_some() && position + 1 == self.body.targets.len();
        let label = if is_innermost && !self.random.one_in(4) {
            String::new()
        } else {
            format!(" '{label}")
        };
        match value {
            _ if iterations.is_some() && self.random.one_in(2) => format!("continue{label}"),
            Some(ty) => format!("break{label} {}", self.operand(&ty)),
            None => format!("break{label}"),
        }
    }

    pub fn labelled_block(&mut self, value: Option<&Ty>) -> String {
        let (label, body) = self.target(None, value, |this| {
            let position = this.body.targets.len() - 1;
            let leave = this.conditional(|this| this.jump_to(position) + ";");
            let rest = this.statement();
            let tail = value.map(|ty| format!("\n{}", this.expression(ty)));
            format!("{leave}\n{rest}{}", tail.unwrap_or_default())
        });
        format!("{label}{{\n{body}\n}}")
    }

    /// A `while` or a `loop`. Its counter steps first, so `continue` cannot skip that.
    pub fn counted_loop(&mut self, value: Option<&Ty>) -> Option<String> {
        let iterations = 2 + self.random.below(3);
        self.afford(iterations + 1).then_some(())?;
        let (counter, is_while) = (self.name("n"), value.is_none() && !self.random.one_in(3));
        let (label, code) = self.target(Some(iterations + 1), value, |this| {
            this.declare(&counter, &U32, Holder::Value, Access::Read);
            let head = if is_while {
                format!(
                    "while {counter} < {iterations} && {} {{\n{counter} += 1;",
                    this.without_jumps(&Ty::Bool)
                )
            } else {
                let done = format!("{counter} > {iterations} || {}", this.without_jumps(&Ty::Bool));
                let result = value.map(|ty| format!(" {}", this.without_jumps(ty)));
                format!(
                    "loop {{\n{counter} += 1;\nif {done} {{ break{}; }}",
                    result.unwrap_or_default()
                )
            };
            format!("{head}\n{}\n}}", this.loop_body())
        });
        let code = format!("let mut {counter} = 0u32;\n{label}{code}");
        Some(if value.is_some() { format!("{{\n{code}\n}}") } else { code })
    }

    /// An operand for the test that ends a loop, which a `continue` must not skip.
    fn without_jumps(&mut self, ty: &Ty) -> String {
        let outer = std::mem::replace(&mut self.body.hidden_targets, self.body.targets.len());
        let operand = self.operand(ty);
        self.body.hidden_targets = outer;
        operand
    }

    pub fn for_loop(&mut self) -> Option<String> {
        let is_unrolled = self.random.one_in(6);
        let iterations = if is_unrolled { 4 } else { WIDTH };
        self.afford(iterations).then_some(())?;
        let slice = self.visible(Access::Read).into_iter().find(|it| it.holder == Holder::Slice);
        let (sequence, item) = match (self.compound_type(), slice) {
            _ if is_unrolled => self.constant_range(),
            (_, Some(slice)) if self.random.one_in(2) => {
                (self.adapted("0", &format!("{}.len()", slice.name), Int::Usize, ".."), USIZE)
            }
            (ref array @ Ty::Array(ref element, _), _) if self.random.one_in(2) => {
                // The loop visits a copy of a variable, which its body is then likely to change.
                let array =
                    if self.random.one_in(3) { self.operand(array) } else { self.leaf(array) };
                (array, (**element).clone())
            }
            _ => self.variable_range(),
        };
        let (label, code) = self.target(Some(iterations), None, |this| {
            let pattern = match this.random.below(3) {
                0 => this.irrefutable(&item),
                _ => this.bind(&item, Access::Read),
            };
            this.body.last_written.clone_from(&pattern);
            format!("for {pattern} in {sequence} {{\n{}\n}}", this.loop_body())
        });
        Some(format!("{}{label}{code}", if is_unrolled { "#[unroll]\n" } else { "" }))
    }

    pub fn loop_over_chain(&mut self) -> Option<String> {
        self.afford(MOST_ITEMS).then_some(())?;
        Some(self.scoped(|this| {
            let Chain { code, item, .. } = this.chain();
            let (label, code) = this.target(Some(MOST_ITEMS), None, |this| {
                format!("for {} in {code} {{\n{}\n}}", this.irrefutable(&item), this.loop_body())
            });
            label + &code
        }))
    }

    fn loop_body(&mut self) -> String {
        let mut statements = vec![self.statement()];
        if self.random.one_in(2) {
            statements.extend(self.conditional_jump());
        }
        if self.random.one_in(2) {
            statements.push(self.assignment());
        }
        statements.join("\n")
    }

    fn constant_range(&mut self) -> (String, Ty) {
        let int = self.integer_type();
        let (start, ty) = (self.number(int), Ty::Int(int));
        let end = int.limits().1.min(start + 1 + self.random.below(3) as i128);
        let dots = self.word(".. ..=");
        (self.adapted(&format!("{start}{ty}"), &end.to_string(), int, dots), ty)
    }

    /// At most `WIDTH` values.
    fn variable_range(&mut self) -> (String, Ty) {
        let int = self.integer_type();
        let (ty, dots) = (Ty::Int(int), self.word(".. ..="));
        let mut named = self.visible(Access::Read);
        named.retain(|it| it.holder == Holder::Value && it.ty == ty);
        let (start, end) = match self.random.below(5) {
            0 => return self.constant_range(),
            // These reach the ends of the type, where a counter could wrap.
            1 | 2 if !named.is_empty() => match self.random.pick(&named).name {
                name if int == Int::Usize || self.random.one_in(2) => {
                    (format!("{name}.saturating_sub(5)"), name)
                }
                name => (name.clone(), format!("{name}.saturating_add(5)")),
            },
            3 => (format!("{} % 3", self.operand(&ty)), format!("{} % 6", self.operand(&ty))),
            _ => ("0".to_owned(), format!("{} & 7", self.operand(&ty))),
        };
        (self.adapted(&start, &end, int, dots), ty)
    }

    fn adapted(&mut self, start: &str, end: &str, int: Int, dots: &str) -> String {
        let (range, step) = (format!("{start}{dots}{end}"), 1 + self.random.below(3));
        // `step_by` can only be reversed if the range knows its length.
        let knows_length = dots == ".." && int.bits() <= 32;
        match self.random.below(8) {
            0 | 1 => format!("({range}).rev()"),
            2 => format!("({range}).step_by({step})"),
            3 => format!("({range}).rev().step_by({step})"),
            4 | 5 if knows_length => format!("({range}).step_by({step}).rev()"),
            _ => range,
        }
    }
}
