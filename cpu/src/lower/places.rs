//! Loads, stores and atomics, in registers and in each kind of memory.

use smallvec::SmallVec;
use wgweave_ir::{AtomicOp, BinaryOp, NodeId, Place, Root, ScalarType, Type};

use super::composites::part_range;
use super::emitter::Word;
use super::layout::{self, Packing};
use super::{Grouping, Lowering, Scalar, Value};
use crate::code::{Access, Input, Op, Register, Space, Uniformity};

/// Some bytes of memory.
#[derive(Clone)]
pub struct Address {
    pub space: Space,
    /// For the checked device, unless nothing can go wrong with it.
    pub root: Option<Root>,
    /// Each index that is known only at run time, with its stride and its largest value.
    pub terms: SmallVec<[(Word, u32, u32); 2]>,
    pub offset: u32,
    pub ty: Type,
}

enum Resolved {
    /// A variable, and which of its scalars.
    Registers(NodeId, std::ops::Range<usize>),
    Memory(Address),
}

impl Address {
    pub fn new(space: Space, offset: u32, ty: Type) -> Self {
        Self { space, root: None, terms: SmallVec::new(), offset, ty }
    }

    fn packing(&self) -> Packing {
        if matches!(self.space, Space::Buffer { .. }) { Packing::Buffer } else { Packing::Words }
    }

    /// The bytes that move at a time for a scalar here.
    fn unit(&self, ty: ScalarType) -> u32 {
        if self.packing() == Packing::Buffer { ty.bytes().min(4) as u32 } else { 4 }
    }
}

impl Lowering<'_> {
    pub(super) fn buffer(&self, argument: usize) -> Space {
        let is_writable = self.module.arguments[argument].writable;
        Space::Buffer { position: self.positions[argument], is_writable }
    }

    pub(super) fn length(&mut self, argument: usize) -> Word {
        let stride = self.module.root_type(Root::Buffer(argument)).part_offset(1);
        self.input(Input::Length { buffer: self.positions[argument], stride })
    }

    /// The first word of a variable in workgroup memory.
    pub(super) fn shared_start(&self, index: usize) -> u32 {
        self.module.shared[..index].iter().map(|it| layout::words(&it.ty)).sum()
    }

    fn table_start(&mut self, index: usize) -> u32 {
        *self.table_starts[index].get_or_insert_with(|| {
            let start = self.needs.tables.len() as u32;
            self.needs
                .tables
                .extend(self.module.tables[index].scalars.iter().flat_map(|it| it.words()));
            start
        })
    }

    fn resolve(&mut self, root: Root, indices: &[Word]) -> Resolved {
        let (module, mut ty) = (self.module, self.module.root_type(root));
        let mut address = match root {
            Root::Buffer(argument) => Address::new(self.buffer(argument), 0, ty),
            Root::Shared(index) => {
                let mut address = Address::new(Space::Workgroup, 4 * self.shared_start(index), ty);
                if let Grouping::Packed(count) = self.needs.grouping {
                    let bytes = 4 * self.needs.workgroup_words / count;
                    address.terms.push((self.workgroup_in_chunk(), bytes, count - 1));
                }
                address
            }
            Root::Table(index) => Address::new(Space::Tables, 4 * self.table_start(index), ty),
            Root::Variable(id) if let Some(start) = self.variables[&id].address => {
                Address::new(Space::Private, 4 * start, ty)
            }
            Root::Variable(id) => {
                let mut start = 0;
                for &index in indices {
                    let count = ty.part_count().unwrap_or(0) as u32;
                    self.check_index(module.root_name(root), index, count);
                    let at = self.emit.value_of(index).expect("any other variable is in memory");
                    let at = at.min(count.saturating_sub(1)) as usize;
                    start += part_range(&ty, at).start;
                    ty = ty.part(at).unwrap_or(Type::Unit);
                }
                return Resolved::Registers(id, start..start + layout::scalar_count(&ty));
            }
        };
        address.root = Some(root).filter(|root| matches!(root, Root::Buffer(_) | Root::Shared(_)));
        for &index in indices {
            match (root, address.ty.part_count()) {
                (Root::Buffer(argument), None) if module.arguments[argument].is_single => {}
                (Root::Buffer(argument), None) => {
                    let len = self.length(argument);
                    self.check_below(module.root_name(root), index, len);
                }
                (_, count) => {
                    self.check_index(module.root_name(root), index, count.unwrap_or(0) as u32);
                }
            }
            self.descend(&mut address, index);
        }
        Resolved::Memory(address)
    }

    fn descend(&mut self, address: &mut Address, index: Word) {
        let last = address.ty.part_count().map(|count| count.saturating_sub(1) as u32);
        let at = self.emit.value_of(index).zip(last).map(|(at, last)| at.min(last) as usize);
        match at {
            Some(at) => address.offset += address.packing().offset(&address.ty, at),
            None => {
                let stride = address.packing().offset(&address.ty, 1);
                address.terms.push((index, stride, last.unwrap_or(u32::MAX)));
            }
        }
        address.ty = address.ty.part(at.unwrap_or(0)).unwrap_or(Type::Unit);
    }

    fn indices(&mut self, place: &Place) -> Vec<Word> {
        place.indices.iter().map(|&index| self.scalar(index).low).collect()
    }

    /// Of something that is no variable.
    pub(super) fn address(&mut self, root: Root, indices: &[Word]) -> Address {
        match self.resolve(root, indices) {
            Resolved::Memory(address) => address,
            Resolved::Registers(..) => unreachable!("atomics and matrices are never in a variable"),
        }
    }

    /// How to reach the unit that is `offset` bytes into what is at `address`.
    fn access(&mut self, address: &Address, offset: u32, unit: u32) -> (Access, Word) {
        let (index, scale, last) = match address.terms[..] {
            [(index, stride, last)] => (index, stride / unit, last),
            _ => {
                let (mut sum, mut upper_bound) = (self.emit.constant(0), 0u32);
                for &(index, stride, last) in &address.terms {
                    // An index beyond a buffer must stay beyond it, and never wrap.
                    let bound = match (address.space, last) {
                        (Space::Buffer { position: buffer, .. }, u32::MAX) => {
                            self.input(Input::Length { buffer, stride: stride as usize })
                        }
                        _ => self.emit.constant(last),
                    };
                    let index = self.emit.least(index, bound);
                    let term = self.emit.with(BinaryOp::Mul, index, stride / unit);
                    sum = self.emit.arithmetic(BinaryOp::Add, sum, term);
                    upper_bound = upper_bound.saturating_add(last.saturating_mul(stride / unit));
                }
                (sum, 1, upper_bound)
            }
        };
        let stride = (self.emit.storage(index) < Uniformity::Varying).then_some(index.stride);
        let (space, offset) = (address.space, (address.offset + offset) / unit);
        (Access { space, unit: unit as u8, scale, offset, last, stride }, index)
    }

    pub(super) fn fetch(&mut self, address: &Address) -> Value {
        let scalar = |(offset, ty): (u32, ScalarType)| {
            let unit = address.unit(ty);
            Scalar::from_words(ty, |k| {
                let (access, index) = self.access(address, offset + 4 * k as u32, unit);
                let (access, index) = self.watched(address, access, index, (true, false));
                let over = match access.space {
                    Space::Private => Uniformity::Varying,
                    Space::Workgroup => index.uniformity.max(Uniformity::Subgroup),
                    _ => index.uniformity,
                };
                let word = self.emit.fresh(Op::Load(access), over, &[index.register]);
                match ty {
                    ScalarType::Bool => self.emit.is_not_zero(word),
                    _ if unit == 4 => word,
                    ScalarType::F16 => self.emit.each(Op::FromHalf, &[word]),
                    ScalarType::BF16 => self.emit.with(BinaryOp::Shl, word, 16),
                    ScalarType::I8 | ScalarType::I16 => {
                        let top = self.emit.with(BinaryOp::Shl, word, 32 - ty.bits());
                        let spare = self.emit.integer((32 - ty.bits()).into(), ScalarType::U32);
                        self.emit.binary(BinaryOp::Shr, Scalar::new(ty, top), spare).low
                    }
                    _ => word,
                }
            })
        };
        address.packing().scalars(&address.ty).into_iter().map(scalar).collect()
    }

    pub(super) fn deposit(&mut self, address: &Address, value: &[Scalar]) {
        for ((offset, ty), scalar) in address.packing().scalars(&address.ty).into_iter().zip(value)
        {
            let unit = address.unit(ty);
            for (offset, word) in (offset..).step_by(4).zip(scalar.words()) {
                let word = match ty {
                    ScalarType::Bool => self.emit.one_if(word),
                    ScalarType::F16 if unit == 2 => self.emit.each(Op::ToHalf, &[word]),
                    ScalarType::BF16 if unit == 2 => self.emit.with(BinaryOp::Shr, word, 16),
                    _ => word,
                };
                let (access, index) = self.access(address, offset, unit);
                let (access, index) = self.watched(address, access, index, (false, true));
                let inputs = [index.register, self.emit.lanes(word)];
                self.emit.push(Op::Store(access), Uniformity::Varying, &inputs, &[]);
            }
        }
    }

    pub(super) fn spill(&mut self, ty: &Type, start: u32, value: &[Scalar]) {
        self.deposit(&Address::new(Space::Private, 4 * start, ty.clone()), value);
    }

    /// An element of a value, at an index that is known only at run time.
    pub(super) fn look_up(&mut self, ty: &Type, whole: &[Scalar], index: Word) -> Value {
        let words = whole.iter().flat_map(|scalar| scalar.words());
        let table: Option<Vec<_>> = words.map(|word| self.emit.value_of(word)).collect();
        let private_top = self.private_top;
        let (space, start) = match table {
            Some(table) => {
                let tables = &mut self.needs.tables;
                let start = self.constant_starts.entry(table).or_insert_with_key(|table| {
                    tables.extend(table);
                    (tables.len() - table.len()) as u32
                });
                (Space::Tables, *start)
            }
            None => {
                let start = self.reserve(ty);
                self.spill(ty, start, whole);
                (Space::Private, start)
            }
        };
        self.private_top = private_top;
        let mut address = Address::new(space, 4 * start, ty.clone());
        self.descend(&mut address, index);
        self.fetch(&address)
    }

    pub(super) fn load(&mut self, place: &Place) -> Value {
        let indices = self.indices(place);
        let resolved = self.resolve(place.root, &indices);
        self.load_from(&resolved)
    }

    fn load_from(&mut self, resolved: &Resolved) -> Value {
        match resolved {
            Resolved::Registers(variable, positions) => self.read(*variable, positions.clone()),
            Resolved::Memory(address) => self.fetch(address),
        }
    }

    pub(super) fn store(&mut self, id: NodeId, place: &Place, op: Option<BinaryOp>, value: NodeId) {
        let (indices, mut value) = (self.indices(place), self.value(value));
        let resolved = self.resolve(place.root, &indices);
        if let Some(op) = op {
            let old = self.load_from(&resolved);
            value = self.combine(op, &old, &value);
        }
        match resolved {
            Resolved::Registers(variable, positions) => {
                self.assign(variable, positions.start, &value, self.divergence().of_store(id))
            }
            Resolved::Memory(address) => self.deposit(&address, &value),
        }
    }

    pub(super) fn atomic(&mut self, op: AtomicOp, place: &Place, operands: &[NodeId]) -> Value {
        let indices = self.indices(place);
        let operands: Vec<_> = operands.iter().flat_map(|&it| self.scalar(it).words()).collect();
        let address = self.address(place.root, &indices);
        [self.atomic_at(op, &address, &operands)].into()
    }

    pub(super) fn atomic_at(
        &mut self,
        op: AtomicOp,
        address: &Address,
        operands: &[Word],
    ) -> Scalar {
        let ty = address.ty.innermost().expect("an atomic holds a number");
        let (access, index) = self.access(address, 0, 4);
        let uses = (op != AtomicOp::Store, op != AtomicOp::Load);
        let (access, mut index) = self.watched(address, access, index, uses);
        if ty.words() == 2 {
            let high = Access { offset: access.offset + 1, ..access };
            index = self.watched(address, high, index, uses).1;
        }
        let operands = operands.iter().map(|&word| self.emit.lanes(word));
        let inputs: Vec<Register> = [index.register].into_iter().chain(operands).collect();
        let outputs: Vec<_> =
            (0..ty.words()).map(|_| self.emit.register(Uniformity::Varying)).collect();
        self.emit.push(Op::Atomic(access, op, ty), Uniformity::Varying, &inputs, &outputs);
        Scalar::from_words(ty, |k| Word::new(outputs[k], Uniformity::Varying))
    }
}
