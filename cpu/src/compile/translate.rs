//! Turns instructions into the nodes of a graph.

use rustc_hash::FxHashMap;
use wgweave_ir::{BinaryOp, ScalarType};

use super::graph::Graph;
use super::nodes::{Binary, Index, Node, Strided, Unary, Value, WordLoad};
use crate::code::{Access, Instruction, Op, Operation, Register, Space, Uniformity};

/// How a region reads or writes a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A number for each lane.
    Row,
    /// A number for the chunk.
    Word,
    /// A bit for each lane.
    Mask,
}

/// What is known of the registers.
pub struct Facts<'a> {
    pub storage: &'a [Uniformity],
    pub constants: &'a FxHashMap<Register, u32>,
}

#[derive(Default)]
pub struct Translation {
    pub graph: Graph,
    /// Those that were read before the region had written them.
    pub reads: Vec<(Register, Form)>,
    pub writes: Vec<(Register, Form)>,
    /// What each register that has been used as a row or a mask now holds.
    current: FxHashMap<Register, Value>,
}

impl Translation {
    pub fn clear(&mut self) {
        self.graph.clear();
        self.reads.clear();
        self.writes.clear();
        self.current.clear();
    }

    /// `None` if it cannot be compiled, and then the translation is of no more use.
    pub fn add(&mut self, instruction: &Instruction, facts: &Facts<'_>) -> Option<()> {
        let Instruction { op, over, ref inputs, ref outputs, .. } = *instruction;
        let mut this = Translator { to: self, facts };
        match (op, over) {
            (Op::Load(access), Uniformity::Subgroup) if access.space != Space::Private => {
                let (index, output) = (this.word(inputs[0])?, outputs[0]);
                self.graph.word_loads.push(WordLoad { access, index, output });
                self.writes.push((output, Form::Word));
                (facts.storage[output.index()] == Uniformity::Subgroup).then_some(())
            }
            (Op::Store(access), Uniformity::Varying) => {
                let index = match access.stride {
                    Some(stride) => Index::Strided(this.word(inputs[0])?, stride),
                    None => Index::Lanes(this.row(inputs[0])?),
                };
                let value = this.row(inputs[1])?;
                match index {
                    Index::Strided(index, stride)
                        if let Some(at) = Strided::new(access, index, stride) =>
                    {
                        self.graph.store_field(at, value);
                    }
                    _ => _ = self.graph.push(Node::Store(access, index, value)),
                }
                Some(())
            }
            (Op::Logic(_) | Op::Merge, Uniformity::Subgroup)
            | (Op::Test(..) | Op::Pack, Uniformity::Varying) => {
                let mask = this.condition(op, inputs)?;
                this.set(outputs[0], Form::Mask, mask)
            }
            (
                Op::Scalar(operation, ty @ (ScalarType::U64 | ScalarType::I64)),
                Uniformity::Varying,
            ) => {
                let (operands, is_signed) = (this.rows(inputs, 1)?, ty == ScalarType::I64);
                let words = this.to.graph.on_long_integers(operation, is_signed, operands)?;
                outputs.iter().zip(words).try_for_each(|(&to, word)| this.set(to, Form::Row, word))
            }
            (_, Uniformity::Varying) if outputs.len() == 1 => {
                let value = this.number(op, inputs)?;
                this.set(outputs[0], Form::Row, value)
            }
            _ => None,
        }
    }
}

struct Translator<'a> {
    to: &'a mut Translation,
    facts: &'a Facts<'a>,
}

impl Translator<'_> {
    fn storage(&self, register: Register) -> Uniformity {
        self.facts.storage[register.index()]
    }

    fn word(&mut self, register: Register) -> Option<Register> {
        self.to.reads.push((register, Form::Word));
        (self.storage(register) < Uniformity::Varying).then_some(register)
    }

    fn row(&mut self, register: Register) -> Option<Value> {
        match self.facts.constants.get(&register) {
            Some(&word) => Some(self.to.graph.splat(word)),
            None if self.storage(register) == Uniformity::Subgroup => None,
            None => Some(self.current(register, Form::Row)),
        }
    }

    /// Every `step`th input, and zeros after the last.
    fn rows<const N: usize>(&mut self, inputs: &[Register], step: usize) -> Option<[Value; N]> {
        let mut values = [self.to.graph.splat(0); N];
        for (value, &input) in values.iter_mut().zip(inputs.iter().step_by(step)) {
            *value = self.row(input)?;
        }
        Some(values)
    }

    fn mask(&mut self, register: Register) -> Option<Value> {
        match (self.facts.constants.get(&register), self.storage(register)) {
            (Some(0), _) => Some(self.to.graph.splat(0)),
            (Some(&crate::code::ALL), _) => Some(self.to.graph.splat(u32::MAX)),
            (_, Uniformity::Varying) => None,
            // A uniform register is also a row, so `current` cannot hold its mask.
            (_, Uniformity::Uniform) => {
                self.to.reads.push((register, Form::Mask));
                Some(self.to.graph.pure(Node::Mask(register)))
            }
            (_, Uniformity::Subgroup) => Some(self.current(register, Form::Mask)),
        }
    }

    fn current(&mut self, register: Register, form: Form) -> Value {
        let Translation { graph, reads, current, .. } = self.to;
        *current.entry(register).or_insert_with(|| {
            reads.push((register, form));
            graph.push(if form == Form::Row { Node::Row(register) } else { Node::Mask(register) })
        })
    }

    fn set(&mut self, register: Register, form: Form, value: Value) -> Option<()> {
        let (node, storage) = match form {
            Form::Row => (Node::SetRow(register, value), Uniformity::Varying),
            _ => (Node::SetMask(register, value), Uniformity::Subgroup),
        };
        self.to.graph.push(node);
        self.to.current.insert(register, value);
        self.to.writes.push((register, form));
        (self.storage(register) == storage).then_some(())
    }

    fn widen(&mut self, register: Register, stride: u32) -> Option<Value> {
        let (first, graph) = (self.word(register)?, &mut self.to.graph);
        let (first, steps) =
            (graph.pure(Node::Word(first)), graph.lanes(|lane| lane.wrapping_mul(stride)));
        Some(graph.binary(Binary::Add, first, steps))
    }

    fn load(&mut self, access: Access, index: Register) -> Option<Value> {
        let node = match access.stride {
            Some(stride) if access.is_row(stride) => {
                Node::LoadRow(access, self.word(index)?, stride)
            }
            Some(stride)
                if let Some(at) = Strided::new(access, self.word(index)?, stride)
                    && (access.unit == 4 || at.bytes() == 4) =>
            {
                Node::LoadField(at)
            }
            Some(stride) => {
                Node::Gather(access, self.widen(index, stride)?, self.mask(Register::ACTIVE)?)
            }
            None => Node::Gather(access, self.row(index)?, self.mask(Register::ACTIVE)?),
        };
        Some(self.to.graph.push(node))
    }

    /// The result of an instruction that gives a `bool`.
    fn condition(&mut self, op: Op, inputs: &[Register]) -> Option<Value> {
        match op {
            Op::Merge => {
                let [test, a, b] = [0, 1, 2].map(|k| self.mask(inputs[k]));
                Some(self.to.graph.select(test?, a?, b?))
            }
            Op::Logic(op) => {
                let [a, b] = [self.mask(inputs[0])?, self.mask(inputs[2])?];
                self.to.graph.on_integers(Operation::Binary(op), false, [a, b, b])
            }
            _ => {
                let ([a, b], graph) = (self.rows(inputs, 1)?, &mut self.to.graph);
                match op {
                    Op::Test(op, ScalarType::F32) => graph.compare_floats(op, a, b),
                    Op::Test(op, ty) => graph.compare_integers(op, ty == ScalarType::I32, a, b),
                    _ => graph.compare_integers(BinaryOp::Ne, false, a, b),
                }
            }
        }
    }

    /// The result of an instruction that gives a word for each lane.
    fn number(&mut self, op: Op, inputs: &[Register]) -> Option<Value> {
        Some(match op {
            Op::Copy => self.row(inputs[0])?,
            Op::Widen(stride) => self.widen(inputs[0], stride)?,
            Op::Load(access) => self.load(access, inputs[0])?,
            Op::AddLoaded(access) => {
                let (other, loaded) = (self.row(inputs[1])?, self.load(access, inputs[0])?);
                self.to.graph.binary(Binary::AddFloats, other, loaded)
            }
            Op::Select => {
                let (test, [a, b]) = (self.mask(inputs[0])?, self.rows(&inputs[1..], 1)?);
                self.to.graph.select(test, a, b)
            }
            Op::FromHalf | Op::ToHalf => {
                let value = self.row(inputs[0])?;
                let conversion = if op == Op::ToHalf { Unary::ToHalf } else { Unary::FromHalf };
                self.to.graph.unary(conversion, value)
            }
            Op::Fused(fused) => {
                let operands = self.rows(inputs, 1)?;
                self.to.graph.fused(fused, operands)
            }
            Op::Scalar(operation, ty) => {
                let (operands, graph) = (self.rows(inputs, 2)?, &mut self.to.graph);
                match ty {
                    ScalarType::F32 => graph.on_floats(operation, operands)?,
                    ScalarType::U32 => graph.on_integers(operation, false, operands)?,
                    ScalarType::I32 => graph.on_integers(operation, true, operands)?,
                    _ => return None,
                }
            }
            _ => return None,
        })
    }
}
