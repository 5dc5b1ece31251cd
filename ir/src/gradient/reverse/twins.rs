//! The gradient of some memory is its *twin*, which has a float for each of its floats. Where several
//! invocations may add to one, the twin is an array of atomics, each at the offset of its float.

use crate::gradient::types::has_floats;
use crate::{AtomicOp, BinaryOp, Editor, Intrinsic, NodeId, Op, Place, Root, ScalarType, Type};

#[derive(Clone)]
pub(super) struct Twin {
    pub root: Root,
    /// If it is atomic.
    pub words: Option<Words>,
    /// The gradient of a store is set to zero once it is taken. Nothing sees that if the element is
    /// written once, and what it held before has no gradient.
    pub clears: bool,
}

#[derive(Clone)]
pub(super) struct Words {
    /// What they stand for: an element of the buffer, or all of the workgroup memory.
    ty: Type,
    scalar: ScalarType,
}

impl Words {
    /// `None` if it has floats of two widths.
    pub fn of(ty: &Type) -> Option<Self> {
        let has = |scalar| ty.contains(&mut |part| part.innermost() == Some(scalar));
        let scalar = if has(ScalarType::F64) { ScalarType::F64 } else { ScalarType::F32 };
        (!(has(ScalarType::F32) && has(ScalarType::F64))).then(|| Self { ty: ty.clone(), scalar })
    }

    /// There is no atomic `f64`, so one is held as its bits.
    fn atomic(&self) -> Type {
        Type::Atomic(if self.scalar == ScalarType::F64 { ScalarType::U64 } else { self.scalar })
    }

    pub fn array(&self, bytes: usize) -> Type {
        Type::array(self.atomic(), bytes / self.scalar.bytes())
    }

    pub fn element(&self, bytes: usize) -> Type {
        if bytes == self.scalar.bytes() { self.atomic() } else { self.array(bytes) }
    }
}

/// A part of an atomic twin.
#[derive(Clone)]
struct Address {
    /// An array of atomics, or one atomic.
    array: Place,
    /// In words, from indices that are no constants.
    moved: Option<NodeId>,
    bytes: usize,
    ty: Type,
}

impl Address {
    fn part(&self, position: usize) -> Self {
        let ty = self.ty.part(position).expect("the place has this part");
        Self { bytes: self.bytes + self.ty.part_offset(position), ty, ..self.clone() }
    }

    fn word(&self, editor: &mut Editor<'_>) -> Place {
        let word = editor.index(self.bytes / self.ty.size());
        match (editor.place_type(&self.array), self.moved) {
            (Some(Type::Atomic(_)), _) => self.array.clone(),
            (_, Some(moved)) => self.array.at(editor.binary(BinaryOp::Add, moved, word)),
            (_, None) => self.array.at(word),
        }
    }

    fn read(&self, editor: &mut Editor<'_>, clears: bool) -> NodeId {
        let ty = match self.ty {
            _ if !has_floats(&self.ty) => return editor.zero(&self.ty.without_atomics()),
            Type::Scalar(scalar) | Type::Atomic(scalar) => scalar,
            _ => {
                return editor
                    .compose(&self.ty, |editor, at, _| self.part(at).read(editor, clears));
            }
        };
        let (place, held) =
            (self.word(editor), if ty == ScalarType::F64 { ty.unsigned() } else { ty });
        let op = if clears { AtomicOp::Swap } else { AtomicOp::Load };
        let operands = Vec::from_iter(clears.then(|| editor.integer(0, held)));
        let old = editor.push(Op::Atomic { op, place, operands }, held.into());
        match held == ty {
            true => old,
            false => editor.push(Op::Intrinsic(Intrinsic::FromBits, vec![old]), ty.into()),
        }
    }

    fn add(&self, editor: &mut Editor<'_>, value: NodeId) {
        if editor.is_zero(value) || !has_floats(&self.ty) {
            return;
        }
        let Some(count) = self.ty.part_count() else {
            let word = self.word(editor);
            return editor.add_atomically(word, value);
        };
        for position in 0..count {
            let part = editor.part_of(value, position);
            self.part(position).add(editor, part);
        }
    }
}

impl Twin {
    pub fn plain(root: Root) -> Self {
        Self { root, words: None, clears: true }
    }

    fn place(&self, indices: &[NodeId]) -> Place {
        Place { indices: indices.into(), ..self.root.into() }
    }

    fn address(&self, editor: &mut Editor<'_>, words: &Words, indices: &[NodeId]) -> Address {
        let (element, within) = indices.split_at(matches!(self.root, Root::Buffer(_)).into());
        let mut address =
            Address { array: self.place(element), moved: None, bytes: 0, ty: words.ty.clone() };
        for &index in within {
            let known = editor.known_integer(index);
            if known.is_none() {
                let stride = address.ty.part_offset(1) / words.scalar.bytes();
                let by = match stride {
                    1 => index,
                    _ => editor.binary_with(BinaryOp::Mul, index, stride as i128),
                };
                let sum = address.moved.map_or(by, |it| editor.binary(BinaryOp::Add, it, by));
                address.moved = Some(sum);
            }
            address = address.part(known.unwrap_or(0) as usize);
        }
        address
    }

    /// The gradient at these indices. A store `takes` it, since what was overwritten has none.
    pub fn read(&self, editor: &mut Editor<'_>, indices: &[NodeId], takes: bool) -> NodeId {
        let clears = takes && self.clears;
        if let Some(words) = &self.words {
            return self.address(editor, words, indices).read(editor, clears);
        }
        let value = editor.load(self.place(indices));
        if clears {
            let zero = editor.zero(&editor[value].ty.clone());
            editor.store(self.place(indices), zero);
        }
        value
    }

    pub fn add(&self, editor: &mut Editor<'_>, indices: &[NodeId], value: NodeId) {
        match &self.words {
            Some(words) => self.address(editor, words, indices).add(editor, value),
            None => editor.add_to(self.place(indices), value),
        }
    }

    /// For the scalar that starts at this word of a launch parameter.
    pub fn add_to_parameter(&self, editor: &mut Editor<'_>, word: usize, value: NodeId) {
        let words = self.words.as_ref().expect("every invocation adds to a parameter's gradient");
        let (first, mut words_before) = (editor.index(0), 0);
        let scalars = words.ty.scalar_offsets().into_iter();
        let mut from_word = scalars.skip_while(|(_, scalar)| {
            words_before += scalar.words();
            words_before <= word
        });
        let (bytes, scalar) = from_word.next().expect("the parameter has this word");
        let address = Address { bytes, ty: scalar.into(), ..self.address(editor, words, &[first]) };
        address.add(editor, value);
    }
}
