//! Adding to a float that other invocations add to. Where all of them do, as with a parameter, each
//! keeps its own sum, and the workgroup adds these up at the end. That is faster, and rounds less.

use crate::{
    AtomicOp, Barrier, BinaryOp, Builtin, Editor, Intrinsic, Method, NodeId, Op, Place, Root,
    ScalarType, Shared, Type,
};

/// Each takes a register, and two barriers.
const MAX_SUMS: usize = 32;
/// One invocation adds up this many values.
const TEAM: usize = 16;

/// Floats at constant indices, each with the variable that holds an invocation's sum.
#[derive(Default)]
pub(super) struct Sums(Vec<(Place, NodeId)>);

impl Sums {
    pub fn add(&mut self, editor: &mut Editor<'_>, word: Place, value: NodeId) {
        let path = |place: &Place| {
            let indices = place.indices.iter().map(|&it| editor.known_integer(it));
            Some((place.root, indices.collect::<Option<Vec<_>>>()?))
        };
        let Some(own) = path(&word) else { return add_atomically(editor, word, value) };
        let variable = match self.0.iter().find(|(known, _)| path(known).as_ref() == Some(&own)) {
            Some(&(_, variable)) => variable,
            None if self.0.len() == MAX_SUMS => return add_atomically(editor, word, value),
            None => {
                let name = format!("own_{}", editor.root_name(word.root));
                let variable = editor.unplaced(&name, &editor[value].ty.clone());
                let indices = own.1.into_iter().map(|it| editor.index(it as usize)).collect();
                self.0.push((Place { indices, ..word }, variable));
                variable
            }
        };
        editor.add_to(Root::Variable(variable).into(), value);
    }

    pub fn declare(&self, editor: &mut Editor<'_>) {
        self.0.iter().for_each(|&(_, variable)| editor.keep(variable));
    }

    /// Every invocation must reach this.
    pub fn flush(&self, editor: &mut Editor<'_>) {
        let count = editor.workgroup_size.iter().product::<u32>() as usize;
        let (own, mut arrays) = (editor.builtin(Builtin::LocalIndex), Vec::<(Type, Place)>::new());
        for (word, variable) in &self.0 {
            let (ty, mut total) =
                (editor[*variable].ty.clone(), editor.load(Root::Variable(*variable).into()));
            if !arrays.iter().any(|(known, _)| *known == ty) {
                arrays.push((ty.clone(), Root::Shared(editor.shared.len()).into()));
                editor
                    .shared
                    .push(Shared { name: "sums".to_owned(), ty: Type::array(ty.clone(), count) });
            } else {
                editor.barrier(Barrier::Workgroup);
            }
            let (_, array) = arrays.iter().find(|(known, _)| *known == ty).expect("it was added");
            let sum = editor.variable("sum", total);
            editor.store(array.at(own), total);
            let mut left = count;
            while left > 1 {
                let teams = left.div_ceil(TEAM);
                editor.barrier(Barrier::Workgroup);
                let leads = editor.binary_with(BinaryOp::Lt, own, teams as i128);
                editor.when(leads, |editor| {
                    editor.repeat(left.div_ceil(teams) - 1, |editor, k| {
                        let next = editor.binary_with(BinaryOp::Add, k, 1);
                        let apart = editor.binary_with(BinaryOp::Mul, next, teams as i128);
                        let at = editor.binary(BinaryOp::Add, own, apart);
                        let add = |editor: &mut Editor<'_>| {
                            let value = editor.load(array.at(at));
                            editor.add_to(sum.clone(), value);
                        };
                        if left.is_multiple_of(teams) {
                            return add(editor);
                        }
                        let exists = editor.binary_with(BinaryOp::Lt, at, left as i128);
                        editor.when(exists, add);
                    });
                    if teams > 1 {
                        let subtotal = editor.load(sum.clone());
                        editor.store(array.at(own), subtotal);
                    }
                });
                left = teams;
            }
            total = editor.load(sum);
            // An element that nothing has read may not exist.
            let (is_first, matters) =
                (editor.binary_with(BinaryOp::Eq, own, 0), is_not_zero(editor, total));
            let adds = editor.both(is_first, matters);
            editor.when(adds, |editor| add_atomically(editor, word.clone(), total));
        }
    }
}

fn is_not_zero(editor: &mut Editor<'_>, value: NodeId) -> NodeId {
    let is_zero = editor.binary_with(BinaryOp::Eq, value, 0);
    editor.not(is_zero)
}

pub(super) fn add_atomically(editor: &mut Editor<'_>, word: Place, value: NodeId) {
    let is_wide = editor.scalar_of(value) == ScalarType::F64;
    let is_a_loop = is_wide || matches!(word.root, Root::Shared(_));
    let add = |editor: &mut Editor<'_>| match is_wide {
        true => add_to_bits(editor, word, value),
        false => {
            let op = Op::Atomic { op: AtomicOp::Add, place: word, operands: vec![value] };
            editor.push(op, ScalarType::F32.into());
        }
    };
    if !is_a_loop {
        return add(editor);
    }
    // A loop of exchanges is slow when invocations contend, and most of them often have nothing to add.
    let matters = is_not_zero(editor, value);
    editor.when(matters, add);
}

fn add_to_bits(editor: &mut Editor<'_>, place: Place, value: NodeId) {
    let (label, bits) = (editor.add_label(""), Type::from(ScalarType::U64));
    let body = editor.statements(|editor| {
        let atomic = |editor: &mut Editor<'_>, op, operands| {
            editor.push(Op::Atomic { op, place: place.clone(), operands }, bits.clone())
        };
        let seen = atomic(editor, AtomicOp::Load, Vec::new());
        let old =
            editor.push(Op::Intrinsic(Intrinsic::FromBits, vec![seen]), ScalarType::F64.into());
        let sum = editor.binary(BinaryOp::Add, old, value);
        let new = editor.push(Op::Method(Method::to_bits, vec![sum]), bits.clone());
        let found = atomic(editor, AtomicOp::CompareAndSwap, vec![seen, new]);
        let is_done = editor.binary(BinaryOp::Eq, found, seen);
        editor.exit(label, is_done);
    });
    editor.push(Op::Loop { label, body }, Type::Unit);
}
