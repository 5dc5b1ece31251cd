//! Turns each buffer of small numbers into one of words, since WGSL has no narrower integer.
//!
//! A load takes its number out of a word. A store changes its own bits with two atomic operations,
//! so invocations that write neighbouring bytes do not race. The optimiser reads each word once, and
//! joins the stores that fill one.
//!
//! - `bits`: a number, from and to its bits.

mod bits;

use std::mem::take;
use std::sync::Arc;

use super::Options;
use crate::analysis::linear::Linear;
use crate::editor::{Editor, Rewrite};
use crate::{AtomicOp, BinaryOp, Method, Module, NodeId, Op, Place, Root, ScalarType, Type};

use BinaryOp::*;
use ScalarType::{U32, Usize};

/// How many recent words are remembered, which keeps the pass linear.
const MAX_WORDS: usize = 64;

pub fn pack_buffers(module: &mut Module, options: &Options) -> bool {
    let is_packed = |ty: &Type| matches!(ty, Type::Slice(_)) && ty.is_packed();
    let written: Vec<_> = (0..module.arguments.len())
        .map(|buffer| {
            is_packed(&module.arguments[buffer].ty).then(|| module.root_type(Root::Buffer(buffer)))
        })
        .collect();
    if written.iter().all(Option::is_none) {
        return false;
    }
    for (argument, _) in module.arguments.iter_mut().zip(&written).filter(|(_, ty)| ty.is_some()) {
        (argument.ty, argument.is_packed) = (Type::Slice(Arc::new(U32.into())), true);
    }
    let mut pass = Pack {
        is_atomic: vec![false; written.len()],
        editor: Editor::new(module),
        joins: options.optimises,
        written,
        loaded: Vec::new(),
        waiting: Vec::new(),
    };
    pass.run();
    let is_atomic = pass.is_atomic;
    make_atomic(module, &is_atomic);
    true
}

/// WGSL has no other way to a word that is ever reached atomically.
fn make_atomic(module: &mut Module, is_atomic: &[bool]) {
    for (argument, _) in module.arguments.iter_mut().zip(is_atomic).filter(|(_, is)| **is) {
        argument.ty = Type::Slice(Arc::new(Type::Atomic(U32)));
    }
    for node in &mut module.nodes {
        let is_reached = |place: &&Place| matches!(place.root, Root::Buffer(at) if is_atomic[at]);
        let Some(place) = node.op.place().filter(is_reached).cloned() else { continue };
        node.op = match node.op {
            Op::Load(_) => Op::Atomic { op: AtomicOp::Load, place, operands: Vec::new() },
            Op::Store { value, .. } => {
                Op::Atomic { op: AtomicOp::Store, place, operands: vec![value] }
            }
            _ => continue,
        };
    }
}

struct Pack<'m> {
    editor: Editor<'m>,
    joins: bool,
    /// By argument: the type that a packed buffer had.
    written: Vec<Option<Type>>,
    /// By argument: some store changes only part of a word.
    is_atomic: Vec<bool>,
    /// The words that this block has read, with their values.
    loaded: Vec<(Word, NodeId)>,
    /// The stores that have yet to be made. They change different bits of one buffer.
    waiting: Vec<Piece>,
}

/// The bytes of a place.
struct Address {
    buffer: usize,
    /// Each index that is no constant, with its stride.
    steps: Vec<(NodeId, u32)>,
    offset: u32,
    ty: Type,
    /// The sum of `steps`, in words if every stride is whole words, once a node has it.
    sum: Option<NodeId>,
}

/// A word, in a form that is equal for the same one: the buffer, and its offset in bytes.
type Word = (usize, Linear);

/// Some bits to be stored in a word.
struct Piece {
    word: Word,
    index: NodeId,
    mask: u32,
    bits: NodeId,
    /// Its element is in range.
    guard: Option<NodeId>,
}

impl<'m> Rewrite<'m> for Pack<'m> {
    fn editor(&mut self) -> &mut Editor<'m> {
        &mut self.editor
    }

    fn node(&mut self, id: NodeId) {
        let is_packed =
            |place: &Place| matches!(place.root, Root::Buffer(at) if self.written[at].is_some());
        match &self.editor[id].op {
            Op::Load(place) if is_packed(place) => {
                let mut address = self.address(&place.clone());
                let value = self.load(&mut address);
                self.editor.redefine(id, value);
            }
            &Op::Store { ref place, op, mut value } if is_packed(place) => {
                let place = place.clone();
                let mut address = self.address(&place);
                if let Some(op) = op {
                    let old = self.load(&mut address);
                    value = self.editor.binary(op, old, value);
                }
                self.store(&place, &mut address, value);
            }
            op => {
                let may_observe = |op: &Op| {
                    op.is_jump()
                        || matches!(op, Op::Barrier(_) | Op::Call { .. } | Op::Abort)
                        || op.place().is_some_and(|place| {
                            is_packed(place) && !self.editor.is_read_only(place.root)
                        })
                };
                let is_remembering = !self.waiting.is_empty() || !self.loaded.is_empty();
                if is_remembering
                    && (may_observe(op)
                        || op.blocks().any(|it| self.editor.any_in(it, &may_observe)))
                {
                    self.flush();
                    self.loaded.retain(|((at, _), _)| !self.editor.arguments[*at].writable);
                }
                let outer = (take(&mut self.loaded), take(&mut self.waiting));
                self.blocks_of(id);
                (self.loaded, self.waiting) = outer;
                self.editor.keep(id);
            }
        }
    }

    fn end_block(&mut self) {
        self.flush();
        self.loaded.clear();
    }
}

impl Pack<'_> {
    fn address(&mut self, place: &Place) -> Address {
        let Root::Buffer(buffer) = place.root else { unreachable!("only buffers are packed") };
        let ty = self.written[buffer].clone().unwrap_or(Type::Unit);
        let mut address = Address { buffer, steps: Vec::new(), offset: 0, ty, sum: None };
        for &(mut index) in &place.indices {
            let (last, known) =
                (address.ty.part_count().map(|count| count - 1), self.editor.known_integer(index));
            let position = known.zip(last).map(|(at, last)| last.min(at as usize));
            match position {
                Some(position) => address.offset += address.ty.part_offset(position) as u32,
                None => {
                    // Past the end of an array, a write would reach another element.
                    if let Some(last) = last {
                        let last = self.editor.integer(last as i128, Usize);
                        index = self.editor.method(Method::min, &[index, last]);
                    }
                    address.steps.push((index, address.ty.part_offset(1) as u32));
                }
            }
            address.ty = address.ty.part(position.unwrap_or(0)).unwrap_or(Type::Unit);
        }
        address
    }

    /// The word that holds the byte at `offset`, and the byte's place in it, if that is a constant.
    fn word_at(&self, address: &Address, offset: u32) -> Option<(Word, u32)> {
        let mut bytes = Linear { constant: address.offset + offset, ..Linear::default() };
        address.steps.iter().for_each(|&(index, stride)| bytes.add(&self.editor, index, stride));
        let within = bytes.remainder(4)?;
        bytes.constant -= within;
        Some(((address.buffer, bytes), 8 * within))
    }

    /// The index of the word that holds the byte at `offset`, and a node that tells which byte.
    fn index_at(&mut self, address: &mut Address, offset: u32) -> (NodeId, NodeId) {
        let (editor, steps) = (&mut self.editor, &address.steps);
        let unit = if steps.iter().all(|(_, stride)| stride % 4 == 0) { 4 } else { 1 };
        let sum = *address.sum.get_or_insert_with(|| {
            let zero = editor.integer(0, Usize);
            steps.iter().fold(zero, |sum, &(index, stride)| {
                let term = match stride / unit {
                    1 => index,
                    stride => editor.binary_with(Mul, index, stride.into()),
                };
                editor.binary(Add, sum, term)
            })
        });
        let at = editor.binary_with(Add, sum, ((address.offset + offset) / unit).into());
        (if unit == 4 { at } else { editor.binary_with(Shr, at, 2) }, at)
    }

    /// How far the byte with this offset is shifted within its word.
    fn shift_of(&mut self, byte: NodeId) -> NodeId {
        let within = self.editor.binary_with(BitAnd, byte, 3);
        self.editor.binary_with(Mul, within, 8)
    }

    fn place(buffer: usize, index: NodeId) -> Place {
        // The pass has its own guards, which count elements.
        Place { root: Root::Buffer(buffer), indices: [index][..].into(), is_in_range: true }
    }

    fn load(&mut self, address: &mut Address) -> NodeId {
        if self.waiting.iter().any(|piece| piece.word.0 == address.buffer) {
            self.flush();
        }
        let ty = address.ty.clone();
        let value = bits::assemble(self, &ty, 0, &mut |pass, offset| pass.read(address, offset));
        self.loaded.retain(|_| self.joins);
        value
    }

    /// The word that holds the byte at `offset`, and the shift of that byte.
    fn read(&mut self, address: &mut Address, offset: u32) -> (NodeId, NodeId) {
        let Some((word, shift)) = self.word_at(address, offset) else {
            let (index, byte) = self.index_at(address, offset);
            return (self.editor.load(Self::place(address.buffer, index)), self.shift_of(byte));
        };
        let known = self.loaded.iter().rev().take(MAX_WORDS).find(|(it, _)| *it == word);
        let value = known.map(|&(_, value)| value).unwrap_or_else(|| {
            let (index, _) = self.index_at(address, offset);
            let value = self.editor.load(Self::place(address.buffer, index));
            self.editor[value].name = Some("word".into());
            self.loaded.push((word, value));
            value
        });
        (value, self.editor.integer(shift.into(), U32))
    }

    fn store(&mut self, place: &Place, address: &mut Address, value: NodeId) {
        let buffer = address.buffer;
        self.loaded.retain(|((at, _), _)| *at != buffer);
        let guard = (!place.is_in_range).then(|| {
            let len = self.editor.leaf(Op::Length(buffer), Usize.into());
            self.editor.binary(Lt, place.indices[0], len)
        });
        // An element of whole words has its padding to itself.
        let owns_words = place.indices.len() == 1 && address.steps[0].1.is_multiple_of(4);
        let (mut fields, ty) = (Vec::new(), address.ty.clone());
        bits::take_apart(&mut self.editor, value, &ty, 0, &mut fields);
        for (position, &(offset, mask, bits)) in fields.iter().enumerate() {
            let Some((word, shift)) = self.word_at(address, offset) else {
                self.flush();
                let (index, byte) = self.index_at(address, offset);
                let (shift, mask) = (self.shift_of(byte), self.editor.integer(mask.into(), U32));
                let [mask, bits] = [mask, bits].map(|it| self.editor.binary(Shl, it, shift));
                self.write(guard, Self::place(buffer, index), Some(mask), bits);
                continue;
            };
            let ends_word = fields.get(position + 1).is_none_or(|next| next.0 / 4 != offset / 4);
            let mask = if owns_words && ends_word { u32::MAX } else { mask } << shift;
            let conflicts = |other: &Piece| {
                (other.word.0, &other.word.1.terms) != (buffer, &word.1.terms)
                    || other.word == word && other.mask & mask != 0
            };
            if self.waiting.iter().any(conflicts) || shift == 0 && self.waiting.len() >= MAX_WORDS {
                self.flush();
            }
            let earlier = self.waiting.iter().find(|other| other.word == word).map(|it| it.index);
            let index = earlier.unwrap_or_else(|| self.index_at(address, offset).0);
            let bits =
                if shift == 0 { bits } else { self.editor.binary_with(Shl, bits, shift.into()) };
            self.waiting.push(Piece { word, index, mask, bits, guard });
        }
        if !self.joins {
            self.flush();
        }
    }

    /// Makes the stores that are waiting, a word at a time.
    fn flush(&mut self) {
        while let Some(word) = self.waiting.first().map(|first| first.word.clone()) {
            let pieces: Vec<_> = self.waiting.extract_if(.., |it| it.word == word).collect();
            let place = Self::place(word.0, pieces[0].index);
            let mut guards: Vec<_> = pieces.iter().filter_map(|piece| piece.guard).collect();
            guards.dedup();
            let guard = guards.into_iter().reduce(|a, b| self.editor.both(a, b));
            let mask = pieces.iter().fold(0, |mask, piece| mask | piece.mask);
            let bits = pieces.iter().map(|piece| piece.bits);
            let bits =
                bits.reduce(|a, b| self.editor.binary(BitOr, a, b)).unwrap_or(pieces[0].bits);
            let partial = (mask != u32::MAX).then(|| self.editor.integer(mask.into(), U32));
            self.write(guard, place.clone(), partial, bits);

            // At the end of a buffer, only some of them may be in range.
            if let Some(guard) = guard.filter(|&all| pieces.iter().any(|it| it.guard != Some(all)))
            {
                let is_cut = self.editor.not(guard);
                for piece in pieces {
                    let guard = piece.guard.map_or(is_cut, |own| self.editor.both(is_cut, own));
                    let mask = self.editor.integer(piece.mask.into(), U32);
                    self.write(Some(guard), place.clone(), Some(mask), piece.bits);
                }
            }
        }
    }

    /// Sets the bits of `mask`, or the whole word if there is none.
    fn write(&mut self, guard: Option<NodeId>, place: Place, mask: Option<NodeId>, bits: NodeId) {
        if let (Root::Buffer(buffer), Some(_)) = (place.root, mask) {
            self.is_atomic[buffer] = true;
        }
        let guard = guard.unwrap_or_else(|| self.editor.integer(1, ScalarType::Bool));
        self.editor.when(guard, |editor| {
            let Some(mask) = mask else { return editor.store(place, bits) };
            // No bit that ends up set is cleared on the way.
            let others = editor.push(Op::Unary(crate::UnaryOp::Not, mask), U32.into());
            let kept = editor.binary(BitOr, others, bits);
            for (op, operand) in [(AtomicOp::And, kept), (AtomicOp::Or, bits)] {
                let (place, operands) = (place.clone(), vec![operand]);
                editor.push(Op::Atomic { op, place, operands }, U32.into());
            }
        });
    }
}
