//! Appends instructions, each at most once where its result is still at hand.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wgweave_ir::analysis::uniformity::Pattern;

use crate::code::{ALL, Code, Flow, Instruction, Mark, Op, Register, Uniformity};

/// A 32-bit value, and what is known of it.
#[derive(Clone, Copy, Debug)]
pub struct Word {
    pub register: Register,
    pub uniformity: Uniformity,
    /// Unless this is zero, the register holds each chunk's first lane, and the others follow at
    /// this distance. Most indices are such, so they cost a sixteenth and load whole vectors.
    pub stride: u32,
    /// No lane is larger, as a `u32`.
    pub upper_bound: u32,
    /// The register holds multiples of the number of lanes.
    pub is_aligned: bool,
}

impl Word {
    pub fn pattern(self) -> Pattern {
        Pattern { uniformity: self.uniformity, stride: self.stride, is_aligned: self.is_aligned }
    }

    pub fn new(register: Register, uniformity: Uniformity) -> Self {
        Self { register, uniformity, stride: 0, upper_bound: u32::MAX, is_aligned: false }
    }
}

/// The last is for what tells two reads of a variable apart.
type Key = (Op, SmallVec<[Register; 4]>, usize);

#[derive(Default)]
pub struct Emitter {
    pub code: Code,
    /// By register: the instruction of the prologue that sets it,
    in_prologue: FxHashMap<Register, usize>,
    /// or that of the body, if it is pure.
    in_body: FxHashMap<Register, usize>,
    known: FxHashMap<Key, SmallVec<[Register; 2]>>,
    /// The keys that the body has added, in order.
    scoped: Vec<Key>,
}

impl Emitter {
    pub fn new() -> Self {
        let mut emitter = Self::default();
        assert_eq!(emitter.register(Uniformity::Subgroup), Register::ACTIVE);
        emitter
    }

    pub fn register(&mut self, storage: Uniformity) -> Register {
        self.code.storage.push(storage);
        Register(self.code.storage.len() as u32 - 1)
    }

    pub fn storage(&self, word: Word) -> Uniformity {
        self.code.storage[word.register.index()]
    }

    pub fn mark(&mut self) -> Mark {
        self.code.marks += 1;
        Mark(self.code.marks - 1)
    }

    pub fn push(&mut self, op: Op, over: Uniformity, inputs: &[Register], outputs: &[Register]) {
        let (inputs, outputs) = (inputs.into(), outputs.into());
        self.code.body.push(Instruction { op, over, inputs, outputs, target: None });
    }

    pub fn flow(&mut self, flow: Flow, inputs: &[Register], outputs: &[Register], target: Mark) {
        let (op, inputs, outputs) = (Op::Flow(flow), inputs.into(), outputs.into());
        let target = Some(target);
        self.code.body.push(Instruction {
            op,
            over: Uniformity::Subgroup,
            inputs,
            outputs,
            target,
        });
    }

    pub fn place(&mut self, mark: Mark) {
        self.push(Op::Flow(Flow::Mark(mark)), Uniformity::Uniform, &[], &[]);
    }

    /// Every lane does what comes before this, before any does what follows.
    pub fn fence(&mut self) {
        let mark = self.mark();
        self.place(mark);
    }

    /// An instruction whose result depends on when it runs.
    pub fn fresh(&mut self, op: Op, over: Uniformity, inputs: &[Register]) -> Word {
        let output = self.register(over);
        self.push(op, over, inputs, &[output]);
        Word::new(output, over)
    }

    /// The outputs of an instruction that depends on its inputs alone, and on their `version`.
    pub fn pure(
        &mut self,
        (op, over): (Op, Uniformity),
        (inputs, version): (&[Register], usize),
        storage: &[Uniformity],
    ) -> SmallVec<[Register; 2]> {
        let key = (op, inputs.into(), version);
        if let Some(outputs) = self.known.get(&key) {
            return outputs.clone();
        }
        let outputs: SmallVec<_> = storage.iter().map(|&it| self.register(it)).collect();
        let is_fixed = over == Uniformity::Uniform
            && inputs.iter().all(|it| self.in_prologue.contains_key(it));
        let (list, positions) = if is_fixed {
            (&mut self.code.prologue, &mut self.in_prologue)
        } else {
            self.scoped.push(key.clone());
            (&mut self.code.body, &mut self.in_body)
        };
        positions.extend(outputs.iter().map(|&output| (output, list.len())));
        let inputs = inputs.into();
        list.push(Instruction { op, over, inputs, outputs: outputs.clone(), target: None });
        self.known.insert(key, outputs.clone());
        outputs
    }

    /// Emits an instruction with one output, which holds what the instruction goes over.
    pub fn single(&mut self, op: Op, over: Uniformity, inputs: &[Register]) -> Word {
        Word::new(self.pure((op, over), (inputs, 0), &[over])[0], over)
    }

    /// A word for each active chunk, made from its lanes.
    pub fn per_chunk(&mut self, op: Op, inputs: &[Register], uniformity: Uniformity) -> Word {
        Word::new(
            self.pure((op, Uniformity::Varying), (inputs, 0), &[Uniformity::Subgroup])[0],
            uniformity,
        )
    }

    /// Results from here on are forgotten when the value is given to `close_scope`.
    pub fn open_scope(&self) -> usize {
        self.scoped.len()
    }

    pub fn close_scope(&mut self, scope: usize) {
        self.scoped.drain(scope..).for_each(|key| drop(self.known.remove(&key)));
    }

    pub fn definition(&self, word: Word) -> Option<&Instruction> {
        self.in_body.get(&word.register).map(|&at| &self.code.body[at])
    }

    pub fn constant(&mut self, value: u32) -> Word {
        let word = self.single(Op::Constant(value), Uniformity::Uniform, &[]);
        Word {
            upper_bound: value,
            is_aligned: value.is_multiple_of(crate::code::LANES as u32),
            ..word
        }
    }

    pub fn truth(&mut self, value: bool) -> Word {
        self.constant(if value { ALL } else { 0 })
    }

    pub fn value_of(&self, word: Word) -> Option<u32> {
        match self.code.prologue[*self.in_prologue.get(&word.register)?].op {
            Op::Constant(value) if word.stride == 0 => Some(value),
            _ => None,
        }
    }

    /// A register that an instruction over lanes can read a number from.
    pub fn lanes(&mut self, word: Word) -> Register {
        if word.uniformity == Uniformity::Uniform || self.storage(word) == Uniformity::Varying {
            return word.register;
        }
        self.single(Op::Widen(word.stride), Uniformity::Varying, &[word.register]).register
    }

    /// What an instruction on these numbers goes over, and its inputs.
    pub fn operands(&mut self, words: &[Word]) -> (Uniformity, SmallVec<[Register; 8]>) {
        let over = words.iter().map(|word| word.uniformity).max().unwrap_or_default();
        let read = |&word: &Word| {
            if over == Uniformity::Varying { self.lanes(word) } else { word.register }
        };
        (over, words.iter().map(read).collect())
    }

    /// An instruction on numbers.
    pub fn each(&mut self, op: Op, words: &[Word]) -> Word {
        let (over, inputs) = self.operands(words);
        self.single(op, over, &inputs)
    }

    /// An instruction on what the registers hold: `bool`s, or the first lanes of strided words.
    pub fn as_stored(&mut self, op: Op, words: &[Word]) -> Word {
        let over = words.iter().map(|&word| self.storage(word)).max().unwrap_or_default();
        let inputs: SmallVec<[_; 4]> = words.iter().map(|word| word.register).collect();
        let uniformity = words.iter().map(|word| word.uniformity).max().unwrap_or_default();
        Word { uniformity, ..self.single(op, over, &inputs) }
    }
}
