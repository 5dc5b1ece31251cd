//! Random instructions that never race: an invocation writes only elements of its own.

use wgweave_ir::{BinaryOp, Method, ScalarType};

use crate::code::LANES;
use crate::code::Uniformity::{self, Subgroup, Uniform, Varying};
use crate::code::{Access, Code, Flow, Input, Instruction, Mark, Op, Operation, Register, Space};
use crate::lower::{Grouping, Needs};
use crate::optimise::optimise;

use BinaryOp::*;

/// Three that are read, three that are written, and one for the variables' last values.
pub const BUFFERS: usize = 7;
const VARIABLES: u32 = 4;

pub struct Random(pub u64);

impl Random {
    pub fn word(&mut self) -> u32 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        ((self.0 ^ self.0 >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
    }

    fn below(&mut self, bound: u32) -> u32 {
        self.word() % bound
    }

    fn pick<T: Copy>(&mut self, all: &[T]) -> T {
        all[self.word() as usize % all.len()]
    }
}

#[derive(Default)]
pub struct Case {
    pub code: Code,
    pub invocations: usize,
    pub groups: u32,
    /// The bytes of each, and whether it is written.
    pub buffers: [(usize, bool); BUFFERS],
    workgroup_words: u32,
    private_words: u32,
}

impl Case {
    pub fn needs(&self) -> Needs {
        let Self { workgroup_words, private_words, .. } = *self;
        Needs { grouping: Grouping::Workgroup, workgroup_words, private_words, ..Needs::default() }
    }
}

/// An array, and the index of each chunk's first lane if each invocation has its own element.
#[derive(Clone, Copy)]
struct Array(Access, Option<Register>);

pub struct Generator {
    random: Random,
    case: Case,
    arrays: Vec<Array>,
    /// The registers in scope: numbers for each lane, numbers for each chunk, and `bool`s.
    /// The first of each are variables.
    rows: Vec<Register>,
    words: Vec<Register>,
    masks: Vec<Register>,
}

impl Generator {
    pub fn case(seed: u64) -> Case {
        let (case, arrays, rows, words, masks) = Default::default();
        let mut this = Self { random: Random(seed), case, arrays, rows, words, masks };
        this.register(Subgroup);
        let first = this.declare();
        let count = this.random.pick(&[10, 40, 150]);
        this.block(count, 0);
        let space = Space::Buffer { position: BUFFERS - 1, is_writable: true };
        for offset in 0..VARIABLES {
            let (scale, last) = (VARIABLES, u32::MAX);
            let access = Access { space, unit: 4, scale, offset, last, stride: Some(1) };
            this.push(Op::Store(access), Varying, &[first, this.rows[offset as usize]], &[]);
        }
        optimise(&mut this.case.code);
        this.case
    }

    /// Makes the arrays and the variables, and gives the number of each chunk's first invocation.
    fn declare(&mut self) -> Register {
        let invocations = self.random.pick(&[5, 16, 27, 40, 64u32]);
        let (lanes, groups) =
            (invocations.next_multiple_of(LANES as u32), self.random.below(3) + 1);
        (self.case.invocations, self.case.groups) = (invocations as usize, groups);
        self.case.buffers[BUFFERS - 1] = ((4 * VARIABLES * groups * lanes) as usize, true);
        let [chunk, group] = [Input::ChunkInGroup, Input::GroupId(0)]
            .map(|input| self.fresh(Op::Input(input), Subgroup, &[]));
        let (local, before) = (self.with(Mul, chunk, LANES as u32), self.with(Mul, group, lanes));
        let first = self.binary(Add, before, local);

        for position in 0..BUFFERS - 1 {
            let (unit, is_writable) = ([1, 2, 4][position % 3], position >= 3);
            let scale = self.random.pick(&[1, 1, 2, 3, 4, 4, 7]);
            let stride = self.random.pick(&[1, 1, 1, 2, u32::MAX]);
            let len = [self.random.below(20), self.random.below(300 * scale), 300 * scale];
            let len = self.random.pick(&len) as usize * usize::from(unit);
            self.case.buffers[position] = (len, is_writable);
            let start = self.random.pick(&[0, 0, 3, 100, u32::MAX - 20]);
            let steps = self.with(Mul, first, stride);
            let own = is_writable.then(|| self.with(Add, steps, start));
            let space = Space::Buffer { position, is_writable };
            let (offset, last, stride) = (0, u32::MAX, Some(stride));
            self.arrays.push(Array(Access { space, unit, scale, offset, last, stride }, own));
        }
        let array =
            |space, scale, last, stride| Access { space, unit: 4, scale, offset: 0, last, stride };
        let scale = self.random.pick(&[1, 1, 2, 3, 5]);
        self.case.workgroup_words = scale * invocations;
        let shared = array(Space::Workgroup, scale, invocations - 1, Some(1));
        let (scale, last) = (self.random.below(3) + 1, self.random.below(6));
        self.case.private_words = scale * (last + 1);
        let private = array(Space::Private, scale, last, None);
        self.arrays.extend([Array(shared, Some(local)), Array(private, None)]);

        for _ in 0..VARIABLES {
            let stride = self.random.word();
            let row = self.fresh(Op::Widen(stride), Varying, &[first]);
            self.rows.push(row);
        }
        let (word, mask) = (self.fresh(Op::Copy, Subgroup, &[first]), self.test());
        self.words.extend([word, first]);
        self.masks.push(mask);
        for offset in 0..self.case.private_words {
            let inputs = [self.constant(0), self.random.pick(&self.rows)];
            let access = Access { offset, last: 0, stride: Some(0), ..private };
            self.push(Op::Store(access), Varying, &inputs, &[]);
        }
        first
    }

    fn register(&mut self, storage: Uniformity) -> Register {
        self.case.code.storage.push(storage);
        Register(self.case.code.storage.len() as u32 - 1)
    }

    fn push(&mut self, op: Op, over: Uniformity, inputs: &[Register], outputs: &[Register]) {
        let (inputs, outputs, code) = (inputs.into(), outputs.into(), &mut self.case.code);
        let list = if matches!(op, Op::Constant(_)) { &mut code.prologue } else { &mut code.body };
        list.push(Instruction { op, over, inputs, outputs, target: None });
    }

    fn flow(&mut self, flow: Flow, inputs: &[Register], outputs: &[Register], target: Mark) {
        self.push(Op::Flow(flow), Subgroup, inputs, outputs);
        self.case.code.body.last_mut().unwrap().target = Some(target);
    }

    fn place(&mut self, mark: Mark) {
        self.push(Op::Flow(Flow::Mark(mark)), Uniform, &[], &[]);
    }

    fn fresh(&mut self, op: Op, over: Uniformity, inputs: &[Register]) -> Register {
        let output = self.register(over);
        self.push(op, over, inputs, &[output]);
        output
    }

    fn constant(&mut self, word: u32) -> Register {
        self.fresh(Op::Constant(word), Uniform, &[])
    }

    fn operate(&mut self, op: Op, a: Register, b: Register) -> Register {
        let (over, zero) = (self.case.code.storage[a.index()], self.constant(0));
        self.fresh(op, over, &[a, zero, b, zero])
    }

    fn binary(&mut self, op: BinaryOp, a: Register, b: Register) -> Register {
        self.operate(Op::Scalar(Operation::Binary(op), ScalarType::U32), a, b)
    }

    fn with(&mut self, op: BinaryOp, a: Register, b: u32) -> Register {
        let b = self.constant(b);
        self.binary(op, a, b)
    }

    fn compare(&mut self, op: BinaryOp, inputs: [Register; 2]) -> Register {
        let output = self.register(Subgroup);
        self.push(Op::Test(op, ScalarType::U32), Varying, &inputs, &[output]);
        output
    }

    /// It holds in about half of the lanes, or in nearly all.
    fn test(&mut self) -> Register {
        let (op, inputs) = (self.random.pick(&[Lt, Le, Ne]), [(); 2].map(|()| self.row()));
        self.compare(op, inputs)
    }

    fn row(&mut self) -> Register {
        self.random.pick(&self.rows)
    }

    fn assign(&mut self, variable: Register, value: Register) {
        self.push(Op::Select, Varying, &[Register::ACTIVE, value, variable], &[variable]);
    }

    /// An index around the bounds of an array: a chunk's first and its stride, or that of each lane.
    fn index(&mut self, Array(access, own): Array) -> (Register, Option<u32>) {
        let (first, stride) = match (own, self.random.below(4)) {
            (Some(own), _) => (own, access.stride.unwrap()),
            (None, way) => {
                let from = self.random.pick(if way == 0 { &self.rows } else { &self.words });
                let bits = self.random.pick(&[3, 15, 255, 511, u32::MAX]);
                let (small, back) = (self.with(BitAnd, from, bits), self.random.pick(&[0, 0, 9]));
                let index = self.with(Sub, small, back);
                if way == 0 {
                    return (index, None);
                }
                (index, self.random.pick(&[0, 1, 1, 1, 2, 4, u32::MAX]))
            }
        };
        match self.random.below(4) {
            0 => (self.fresh(Op::Widen(stride), Varying, &[first]), None),
            _ => (first, Some(stride)),
        }
    }

    /// Loads or stores some neighbouring fields of one element.
    fn move_fields(&mut self) {
        let array @ Array(access, own) = self.random.pick(&self.arrays);
        let ((index, stride), is_private) = (self.index(array), access.space == Space::Private);
        let (way, start) =
            (self.random.below(6), self.random.below(2) * self.random.below(access.scale));
        for offset in (start..access.scale).take(self.random.pick(&[1, 2, 3, 4, 7])) {
            let access = Access { offset, stride, ..access };
            // The third way reads each field, and writes some of them just before.
            let stores = way < 2 || way == 2 && self.random.below(2) == 0;
            if stores && (own.is_some() || is_private) {
                let value = self.row();
                self.push(Op::Store(access), Varying, &[index, value], &[]);
                if way < 2 {
                    continue;
                }
            }
            if way == 3 && stride.is_some() && !is_private {
                let output = [self.register(Subgroup), self.words[0]];
                let (output, access) =
                    (self.random.pick(&output), Access { stride: Some(0), ..access });
                self.push(Op::Load(access), Subgroup, &[index], &[output]);
                self.words.push(output);
            } else {
                let loaded = self.fresh(Op::Load(access), Varying, &[index]);
                self.rows.push(loaded);
            }
        }
    }

    /// Branches, or loops up to three times.
    fn nest(&mut self, depth: u32) {
        let [head, end, after] = [0, 1, 2].map(|k| Mark(self.case.code.marks + k));
        self.case.code.marks += 3;
        let (none, count) = (self.constant(0), self.random.below(25));
        let waiting = self.fresh(Op::Copy, Subgroup, &[none]);
        if self.random.below(2) == 0 {
            let test = self.random.pick(&self.masks);
            self.flow(Flow::Split, &[test], &[waiting], end);
            self.block(count, depth + 1);
        } else {
            let from = self.row();
            let left = self.with(BitAnd, from, 3);
            self.place(head);
            let test = self.compare(Ne, [left, none]);
            self.flow(Flow::Split, &[test, waiting], &[waiting], end);
            self.block(count, depth + 1);
            let next = self.with(Sub, left, 1);
            self.assign(left, next);
            self.flow(Flow::Jump, &[], &[], head);
        }
        self.place(end);
        self.flow(Flow::Join, &[waiting], &[], after);
        self.place(after);
    }

    fn statement(&mut self, depth: u32) {
        let ([a, b], [p, q]) =
            ([(); 2].map(|()| self.row()), [(); 2].map(|()| self.random.pick(&self.masks)));
        let variable = self.random.pick(&self.rows[..VARIABLES as usize]);
        let row = match self.random.below(24) {
            0..7 => return self.move_fields(),
            7 if depth < 3 => return self.nest(depth),
            8 | 9 => {
                let old = self.fresh(Op::Copy, Varying, &[variable]);
                match depth {
                    0 => self.push(Op::Copy, Varying, &[a], &[variable]),
                    _ => self.assign(variable, a),
                }
                self.binary(Sub, old, b)
            }
            10 => {
                let variable = self.masks[0];
                return self.push(
                    Op::Merge,
                    Subgroup,
                    &[Register::ACTIVE, p, variable],
                    &[variable],
                );
            }
            11 | 12 => {
                let op = self.random.pick(&[BitAnd, BitOr, BitXor]);
                let masks = [self.test(), self.operate(Op::Logic(op), p, q)];
                return self.masks.extend(masks);
            }
            13 => {
                let ballot = self.operate(Op::Logic(BitAnd), Register::ACTIVE, p);
                return self.words.push(ballot);
            }
            14 => {
                let (word, stride) = (self.random.pick(&self.words), self.random.word());
                self.fresh(Op::Widen(stride), Varying, &[word])
            }
            15 | 16 => self.fresh(Op::Select, Varying, &[p, a, b]),
            // The interpreter keeps this one.
            17 => self.operate(
                Op::Scalar(Operation::Method(Method::swap_bytes), ScalarType::U32),
                a,
                a,
            ),
            18 => {
                let (op, word) = (self.random.pick(&[Div, Rem, Shr]), self.random.word());
                let shift = self.random.below(32);
                self.with(op, a, word >> shift)
            }
            // The variable for each chunk is read as a number, and then set as a `bool`.
            19 if depth == 0 => {
                let (word, zero, test) = (self.words[0], self.constant(0), self.test());
                let old = self.fresh(Op::Widen(1), Varying, &[word]);
                self.push(
                    Op::Logic(BitAnd),
                    Subgroup,
                    &[Register::ACTIVE, zero, test, zero],
                    &[word],
                );
                old
            }
            _ => {
                let op = self.random.pick(&[Add, Sub, Mul, BitXor, Shl]);
                self.binary(op, a, b)
            }
        };
        self.rows.push(row);
    }

    /// Most of what it computes stays alive until its end, and then changes a variable.
    fn block(&mut self, count: u32, depth: u32) {
        let scope = [&self.rows, &self.words, &self.masks].map(Vec::len);
        (0..count).for_each(|_| self.statement(depth));
        let variable = self.random.pick(&self.rows[..VARIABLES as usize]);
        let (mut sum, mut rows) = (variable, self.rows.split_off(scope[0]));
        for word in self.words.split_off(scope[1]) {
            rows.push(self.fresh(Op::Widen(0), Varying, &[word]));
        }
        rows.retain(|_| self.random.below(8) > 0);
        for row in rows {
            let scaled = self.with(Mul, sum, 31);
            sum = self.binary(Add, scaled, row);
        }
        self.assign(variable, sum);
        self.masks.truncate(scope[2]);
    }
}
