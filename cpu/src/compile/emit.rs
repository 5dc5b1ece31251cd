//! Makes a function of each region: a loop over chunks, with the nodes once for each vector of one.

use std::mem::offset_of;

use iced_x86::Code::*;
use iced_x86::Register as X86;
use iced_x86::Register::{EAX, ECX, R12, R13, R14, R15, RAX, RBP, RBX, RCX, RSI};
use rustc_hash::FxHashMap;

use super::allocate::Allocator;
use super::assembler::*;
use super::detours::Indices;
use super::memory::Memory;
use super::nodes::{Index, Node, Strided, Value};
use super::operations::{binary, compare, immediate, mul_add, select, unary};
use super::regions::Region;
use crate::code::{LANES, Register, Space};
use crate::machine::Placement;
use crate::machine::native::{Assembly, Context};
use crate::machine::rows::Row;

/// The chunks that are left, as bits.
const CHUNKS: X86 = RSI;
const CONTEXT: X86 = R12;
/// What System V's convention makes a function keep.
const KEPT: [X86; 6] = [RBX, RBP, R12, R13, R14, R15];

/// For vectors of `width` lanes.
pub fn assemble(regions: &[Region], placement: &Placement, width: usize) -> Assembly {
    let (mut asm, mut memory) = (Assembler::new(width), Memory::new(placement));
    let (mut entries, mut end) = (Vec::new(), memory.detours.end());
    for region in regions {
        entries.push(asm.position());
        end = end.max(function(&mut asm, &mut memory, region));
    }
    memory.detours.finish(&mut asm);
    let ((code, constants), rows) = (asm.finish(), end.div_ceil(size_of::<Row>()));
    Assembly { code, entries, constants, accesses: memory.sites.accesses, rows, width }
}

/// Gives the offset from `ROWS` at which its spill slots end.
fn function(asm: &mut Assembler, memory: &mut Memory<'_>, region: &Region) -> usize {
    let field = |offset| at(CONTEXT, offset);
    // A host that tracks indirect branches, as OpenBSD does, ends a process that calls anything else.
    asm.put(Endbr64, &[]);
    KEPT.into_iter().for_each(|register| put!(asm, Push_r64, register));
    put!(asm, Mov_r64_rm64, CONTEXT, X86::RDX);
    put!(asm, Mov_r64_rm64, CONSTANTS, field(offset_of!(Context, constants)));
    put!(asm, Mov_r64_rm64, BOUNDS, field(offset_of!(Context, bounds)));
    let head = asm.label();
    asm.place(head);
    put!(asm, Tzcnt_r64_rm64, RAX, CHUNKS);
    put!(asm, Lea_r64_m, CHUNK_WORD, indexed(ROWS, RAX, 4, 0));
    if reaches(region, Space::Workgroup) {
        put!(asm, Mov_r64_rm64, RCX, field(offset_of!(Context, workgroup_starts)));
        put!(asm, Mov_r32_rm32, ECX, indexed(RCX, RAX, 4, 0));
        put!(asm, Mov_r64_rm64, WORKGROUP, field(offset_of!(Context, workgroup)));
        put!(asm, Lea_r64_m, WORKGROUP, indexed(WORKGROUP, RCX, 4, 0));
    }
    put!(asm, Shl_rm32_imm8, EAX, size_of::<Row>().ilog2() as i32);
    put!(asm, Lea_r64_m, CHUNK_ROW, indexed(ROWS, RAX, 1, 0));
    if reaches(region, Space::Private) {
        put!(asm, Mov_r64_rm64, PRIVATE, field(offset_of!(Context, private)));
        put!(asm, Add_r64_rm64, PRIVATE, RAX);
    }
    region.graph.word_loads.iter().for_each(|&load| memory.load_word(asm, load));

    let mut end = 0;
    for first_lane in (0..LANES).step_by(asm.width) {
        asm.first_lane = first_lane;
        let values = Allocator::new(region, asm.pick((16, 32)), memory.detours.end());
        let mut emitter = Emitter { asm, memory, values, region, rows: FxHashMap::default() };
        for (at, &node) in region.graph.nodes.iter().enumerate() {
            if region.is_needed[at] {
                emitter.node(Value(at), node);
                emitter.values.release(&node.operands());
            }
        }
        end = end.max(emitter.values.end);
    }
    put!(asm, VEX_Blsr_r64_rm64, CHUNKS, CHUNKS);
    asm.jump(Jne_rel32_64, head);
    KEPT.into_iter().rev().for_each(|register| put!(asm, Pop_r64, register));
    asm.put(VEX_Vzeroupper, &[]);
    asm.put(Retnq, &[]);
    memory.detours.emit(asm);
    end
}

fn reaches(region: &Region, space: Space) -> bool {
    region.graph.nodes.iter().filter_map(|node| node.access()).any(|access| access.space == space)
        || region.graph.word_loads.iter().any(|load| load.access.space == space)
}

struct Emitter<'a, 'p> {
    asm: &'a mut Assembler,
    memory: &'a mut Memory<'p>,
    values: Allocator,
    region: &'a Region,
    /// The values that registers held when the region began.
    rows: FxHashMap<Register, Value>,
}

impl Emitter<'_, '_> {
    /// Loads a field together with those after it that the next nodes want.
    fn load_fields(&mut self, value: Value, at: Strided) {
        const AHEAD: usize = 32;
        if self.values.is_somewhere(value) {
            return;
        }
        let together = if at.access.unit == 2 { 2 } else { 4 };
        let (mut fields, nodes) = ([None; 4], self.region.graph.nodes.iter().enumerate());
        for (next, node) in nodes.skip(value.0).take(AHEAD).take_while(|it| !it.1.is_store()) {
            if let Node::LoadField(other) = *node
                && let Some(distance) = at.distance_to(other).filter(|&it| it < together)
                && self.region.is_needed[next]
                && !self.values.is_somewhere(Value(next))
            {
                fields[distance].get_or_insert(Value(next));
            }
        }
        let vectors = fields.map(|field| match field {
            Some(field) => self.values.define(self.asm, field),
            None => self.values.spare(self.asm),
        });
        self.memory.load_fields(self.asm, at, vectors, fields.map(|field| field.is_some()));
    }

    fn node(&mut self, value: Value, node: Node) {
        let (asm, values, registers) = (&mut *self.asm, &mut self.values, self.memory.registers);
        match node {
            Node::Constant(position) => {
                values.set_home(value, asm.constant(self.region.graph.constants[position]));
            }
            Node::Row(register) => {
                values.set_home(value, registers.row(asm, register));
                self.rows.insert(register, value);
            }
            Node::SetRow(register, new) => {
                let (vector, old) = (values.vector(asm, new), self.rows.remove(&register));
                old.into_iter().for_each(|old| values.evacuate(asm, old));
                let home = registers.row(asm, register);
                asm.store(home, vector);
                values.set_home(new, home);
            }
            Node::Word(register) => {
                let to = values.define(asm, value);
                asm.broadcast(to, registers.word(register));
            }
            Node::Mask(register) => {
                let to = values.define(asm, value);
                registers.load_mask(asm, to, register);
            }
            Node::SetMask(register, mask) => {
                let mask = values.vector(asm, mask);
                registers.store_mask(asm, register, mask);
            }
            Node::Unary(op, a) => {
                let (a, to) = (values.vector(asm, a), values.define(asm, value));
                unary(asm, op, to, a);
            }
            Node::Immediate(op, a, number) => {
                let (a, to) = (values.vector(asm, a), values.define(asm, value));
                immediate(asm, op, to, a, number.into());
            }
            Node::Binary(op, a, b) => {
                let swaps = op.commutes() && !values.is_in_register(a) && values.is_in_register(b);
                let (a, b) = if swaps { (b, a) } else { (a, b) };
                let (a, b) = (values.vector(asm, a), values.operand(asm, b));
                let to = values.define(asm, value);
                binary(asm, op, to, a, b);
            }
            Node::Compare(comparison, a, b) => {
                let (a, b) = (values.vector(asm, a), values.operand(asm, b));
                let to = values.define(asm, value);
                compare(asm, comparison, to, a, b);
            }
            Node::Select(mask, then, otherwise) => {
                let (mask, otherwise) = (values.vector(asm, mask), values.vector(asm, otherwise));
                let (then, to) = (values.operand(asm, then), values.define(asm, value));
                select(asm, to, mask, then, otherwise);
            }
            Node::MulAdd(a, b, c) => {
                let (a, b, c) =
                    (values.vector(asm, a), values.operand(asm, b), values.operand(asm, c));
                let to = values.define(asm, value);
                mul_add(asm, to, a, b, c);
            }
            Node::LoadRow(access, index, stride) => {
                let to = values.define(asm, value);
                self.memory.load_row(asm, access, (index, stride), to);
            }
            Node::Gather(access, indices, active) => {
                let (indices, active) = (values.vector(asm, indices), values.vector(asm, active));
                let to = values.define(asm, value);
                self.memory.gather(asm, access, (indices, active), to);
            }
            Node::LoadField(at) => self.load_fields(value, at),
            Node::StoreFields(at, fields) => {
                let fields = fields.into_iter().flatten().map(|field| values.vector(asm, field));
                let (fields, spare) = (Vec::from_iter(fields), values.spare(asm));
                self.memory.store_fields(asm, at, &fields, spare);
            }
            Node::Removed => {}
            Node::Store(access, Index::Strided(index, stride), stored) => {
                let stored = values.vector(asm, stored);
                self.memory.store(asm, access, Indices::Strided(index, stride), stored);
            }
            Node::Store(access, Index::Lanes(indices), stored) => {
                let (indices, stored) = (values.vector(asm, indices), values.vector(asm, stored));
                self.memory.store(asm, access, Indices::Lanes(indices), stored);
            }
        }
    }
}
