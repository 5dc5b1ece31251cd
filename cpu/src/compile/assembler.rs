//! Encodes instructions through `iced_x86`, for vectors of either width.

use iced_x86::{Code, Encoder, Instruction, MemoryOperand, Register};
use rustc_hash::FxHashMap;

use crate::code::LANES;
use crate::machine::rows::Row;

/// Where the machine's registers start.
pub const ROWS: Register = Register::RDI;
/// `ROWS`, moved to this chunk's row, and to its word.
pub const CHUNK_ROW: Register = Register::R8;
pub const CHUNK_WORD: Register = Register::R9;
pub const CONSTANTS: Register = Register::RDX;
pub const BOUNDS: Register = Register::RBX;
/// Where this chunk's memory of each kind starts.
pub const WORKGROUP: Register = Register::R10;
pub const PRIVATE: Register = Register::R11;

/// A vector register, by number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Vector(pub usize);

/// These hold no value from one node to the next.
pub const SCRATCH: [Vector; 2] = [Vector(0), Vector(1)];

#[derive(Clone, Copy)]
pub enum Operand {
    Vector(Vector),
    Register(Register),
    Memory(MemoryOperand),
    Number(i32),
}

macro_rules! operands {
    ($($variant:ident $ty:ty),*) => {$(
        impl From<$ty> for Operand {
            fn from(value: $ty) -> Self {
                Self::$variant(value)
            }
        }
    )*};
}
operands!(Vector Vector, Register Register, Memory MemoryOperand, Number i32);

/// Appends an instruction, with its operands in Intel's order. Of `a | b`, the first is for AVX2,
/// and the second for AVX-512.
macro_rules! put {
    ($assembler:expr, $narrow:ident | $wide:ident $(, $operand:expr)*) => {{
        let code = $assembler.pick((iced_x86::Code::$narrow, iced_x86::Code::$wide));
        put!($assembler, (code) $(, $operand)*)
    }};
    ($assembler:expr, $code:ident $(, $operand:expr)*) => {
        put!($assembler, (iced_x86::Code::$code) $(, $operand)*)
    };
    ($assembler:expr, ($code:expr) $(, $operand:expr)*) => {{
        let (code, operands) = ($code, [$($operand.into()),*]);
        $assembler.put(code, &operands)
    }};
}
pub(super) use put;

/// Every offset is far below 2 GiB, since a program's registers take at most half of that.
pub fn at(base: Register, offset: usize) -> MemoryOperand {
    MemoryOperand::with_base_displ(base, offset as i64)
}

pub fn indexed(base: Register, index: Register, scale: u32, offset: usize) -> MemoryOperand {
    MemoryOperand::with_base_index_scale_displ_size(base, index, scale, offset as i64, 1)
}

#[derive(Clone, Copy)]
pub struct Label(usize);

pub struct Assembler {
    /// The lanes of a vector: 8 or 16.
    pub width: usize,
    /// The lane of the chunk at which the current vector starts.
    pub first_lane: usize,
    encoder: Encoder,
    len: usize,
    /// `K1` masks the next instruction.
    is_masked: bool,
    labels: Vec<Option<usize>>,
    /// Where each jump ends.
    jumps: Vec<(usize, Label)>,
    constants: Vec<Row>,
    known: FxHashMap<[u32; LANES], usize>,
}

impl Assembler {
    pub fn new(width: usize) -> Self {
        Self {
            width,
            first_lane: 0,
            encoder: Encoder::new(64),
            len: 0,
            is_masked: false,
            labels: Vec::new(),
            jumps: Vec::new(),
            constants: Vec::new(),
            known: FxHashMap::default(),
        }
    }

    /// It is for AVX-512.
    pub fn is_wide(&self) -> bool {
        self.width == LANES
    }

    pub fn pick<T>(&self, (narrow, wide): (T, T)) -> T {
        if self.is_wide() { wide } else { narrow }
    }

    pub fn whole(&self, vector: Vector) -> Register {
        self.part(vector, 4)
    }

    /// The first four lanes.
    pub fn low(&self, vector: Vector) -> Register {
        Register::XMM0 + vector.0 as u32
    }

    /// The low part of a vector register that holds this many bytes for each lane.
    pub fn part(&self, vector: Vector, unit: usize) -> Register {
        let first = match unit * self.width {
            64 => Register::ZMM0,
            32 => Register::YMM0,
            _ => Register::XMM0,
        };
        first + vector.0 as u32
    }

    /// The current vector's lanes of a constant.
    pub fn constant(&mut self, words: [u32; LANES]) -> MemoryOperand {
        let position = *self.known.entry(words).or_insert_with(|| {
            self.constants.push(Row(words));
            self.constants.len() - 1
        });
        at(CONSTANTS, position * size_of::<Row>() + 4 * self.first_lane)
    }

    /// A constant whose lanes are numbered within each vector.
    pub fn by_lane(&mut self, word: impl Fn(u32) -> u32) -> MemoryOperand {
        let width = self.width;
        self.constant(std::array::from_fn(|lane| word((lane % width) as u32)))
    }

    /// Makes the next instruction work only on the lanes of `K1`.
    pub fn masked(&mut self) -> &mut Self {
        self.is_masked = true;
        self
    }

    pub fn put(&mut self, code: Code, operands: &[Operand]) {
        use Operand::{Memory as M, Number as N, Register as R};
        let mut resolved = [N(0); 4];
        for (resolved, &operand) in resolved.iter_mut().zip(operands) {
            *resolved = if let Operand::Vector(it) = operand { R(self.whole(it)) } else { operand };
        }
        let instruction = match resolved[..operands.len()] {
            [] => Ok(Instruction::with(code)),
            [R(a)] => Instruction::with1(code, a),
            [R(a), R(b)] => Instruction::with2(code, a, b),
            [R(a), M(b)] => Instruction::with2(code, a, b),
            [R(a), N(b)] => Instruction::with2(code, a, b),
            [M(a), R(b)] => Instruction::with2(code, a, b),
            [M(a), N(b)] => Instruction::with2(code, a, b),
            [R(a), R(b), R(c)] => Instruction::with3(code, a, b, c),
            [R(a), R(b), M(c)] => Instruction::with3(code, a, b, c),
            [R(a), R(b), N(c)] => Instruction::with3(code, a, b, c),
            [R(a), M(b), R(c)] => Instruction::with3(code, a, b, c),
            [M(a), R(b), R(c)] => Instruction::with3(code, a, b, c),
            [M(a), R(b), N(c)] => Instruction::with3(code, a, b, c),
            [R(a), R(b), R(c), R(d)] => Instruction::with4(code, a, b, c, d),
            [R(a), R(b), R(c), N(d)] => Instruction::with4(code, a, b, c, d),
            [R(a), R(b), M(c), R(d)] => Instruction::with4(code, a, b, c, d),
            [R(a), R(b), M(c), N(d)] => Instruction::with4(code, a, b, c, d),
            _ => unreachable!("no instruction here has operands of these kinds"),
        };
        self.encode(instruction.expect("the operands are those of the instruction"));
    }

    fn encode(&mut self, mut instruction: Instruction) {
        if std::mem::take(&mut self.is_masked) {
            instruction.set_op_mask(Register::K1);
        }
        let encoded = self.encoder.encode(&instruction, 0);
        self.len += encoded.expect("the operands are those of the instruction");
    }

    pub fn load(&mut self, to: Vector, from: impl Into<Operand>) {
        put!(self, VEX_Vmovups_ymm_ymmm256 | EVEX_Vmovups_zmm_k1z_zmmm512, to, from);
    }

    pub fn store(&mut self, to: MemoryOperand, from: Vector) {
        put!(self, VEX_Vmovups_ymmm256_ymm | EVEX_Vmovups_zmmm512_k1z_zmm, to, from);
    }

    pub fn broadcast(&mut self, to: Vector, from: impl Into<Operand>) {
        put!(self, VEX_Vpbroadcastd_ymm_xmmm32 | EVEX_Vpbroadcastd_zmm_k1z_xmmm32, to, from);
    }

    pub fn position(&self) -> usize {
        self.len
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(None);
        Label(self.labels.len() - 1)
    }

    pub fn place(&mut self, label: Label) {
        self.labels[label.0] = Some(self.len);
    }

    /// A jump or a call with a distance of 32 bits.
    pub fn jump(&mut self, code: Code, label: Label) {
        self.encode(Instruction::with_branch(code, 0).expect("it is a branch"));
        self.jumps.push((self.len, label));
    }

    /// The machine code, and its constants.
    pub fn finish(mut self) -> (Vec<u8>, Vec<Row>) {
        let mut bytes = self.encoder.take_buffer();
        for (end, label) in self.jumps {
            let target = self.labels[label.0].expect("every label is placed");
            bytes[end - 4..end].copy_from_slice(&(target as i32 - end as i32).to_le_bytes());
        }
        (bytes, self.constants)
    }
}
