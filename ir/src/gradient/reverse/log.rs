//! The values that a replay cannot give: what an atomic found, and what a buffer held after the
//! kernel had written it. The forward launch writes those that are needed to a buffer of words.
//!
//! Word 0 counts the words of all entries. Then comes a word for each invocation, and then the
//! entries. Each of these starts with the position of the invocation's next entry, so one that logs
//! much takes no room from the others.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::analysis::evaluate;
use crate::messages::MessageSite;
use crate::passes::{Options, Output, remove_dead_code};
use crate::{
    Argument, AtomicOp, BinaryOp, Block, Builtin, Editor, Intrinsic, Literal, Method, Module,
    NodeId, Op, Place, Root, ScalarType, Type, edit,
};
use BinaryOp::{Add, BitOr, Gt, Le, Mul, Ne, Shl, Shr};
use ScalarType::{Bool, U32, U64};

/// The count stops here, so that it cannot wrap. No tensor is as long.
const FULL: i128 = 3 << 30;

/// The log, as one invocation sees it.
#[derive(Clone)]
pub(super) struct Log {
    buffer: usize,
    /// A variable with the position of the word that leads to the next entry.
    pub link: Place,
    /// The words before the first entry.
    header: NodeId,
}

impl Log {
    /// Adds the argument, and the code that the kernel starts with.
    pub fn open(editor: &mut Editor<'_>, word: Type) -> Self {
        let writable = matches!(word, Type::Atomic(_));
        let buffer =
            editor.add_argument(Argument::new("log", Type::Slice(Arc::new(word)), writable));
        let [own, count] = [Builtin::WorkgroupId, Builtin::NumWorkgroups].map(|builtin| {
            let vector = editor.leaf(Op::Builtin(builtin), Type::Vector(U32, 3));
            [0, 1, 2].map(|axis| editor.part(vector, axis))
        });
        let size = editor.workgroup_size.iter().product::<u32>();
        let (size, local) = (editor.index(size as usize), editor.builtin(Builtin::LocalIndex));
        let (mut number, mut all) = (own[2], count[2]);
        for (own, count) in [(own[1], count[1]), (own[0], count[0]), (local, size)] {
            number = editor.binary(Mul, number, count);
            (number, all) = (editor.binary(Add, number, own), editor.binary(Mul, all, count));
        }
        let (first, header) = (editor.binary_with(Add, number, 1), editor.binary_with(Add, all, 1));
        Self { buffer, link: editor.variable("link", first), header }
    }

    fn word(&self, editor: &mut Editor<'_>, at: NodeId, offset: usize) -> Place {
        Place::from(Root::Buffer(self.buffer)).at(editor.binary_with(Add, at, offset as i128))
    }

    fn counter(&self, editor: &mut Editor<'_>) -> Place {
        Place::from(Root::Buffer(self.buffer)).at(editor.index(0))
    }

    fn len(&self, editor: &mut Editor<'_>) -> NodeId {
        editor.leaf(Op::Length(self.buffer), ScalarType::Usize.into())
    }

    fn append(&self, editor: &mut Editor<'_>, value: NodeId) {
        let scalars = editor.scalars(value);
        let words = Vec::from_iter(scalars.into_iter().flat_map(|it| to_words(editor, it)));
        let store = |editor: &mut Editor<'_>, place, value| {
            editor
                .push(Op::Atomic { op: AtomicOp::Store, place, operands: vec![value] }, Type::Unit);
        };
        let (place, size) = (self.counter(editor), editor.index(1 + words.len()));
        let used = editor.push(
            Op::Atomic { op: AtomicOp::Add, place: place.clone(), operands: vec![size] },
            U32.into(),
        );
        let is_full = editor.binary_with(Gt, used, FULL);
        editor.when(is_full, |editor| {
            let full = editor.integer(FULL, U32);
            store(editor, place, full);
        });
        let at = editor.binary(Add, self.header, used);
        let (end, len) = (editor.binary(Add, at, size), self.len(editor));
        let fits = editor.binary(Le, end, len);
        editor.when(fits, |editor| {
            let link = editor.load(self.link.clone());
            let place = self.word(editor, link, 0);
            store(editor, place, at);
            for (offset, word) in (1..).zip(words) {
                let place = self.word(editor, at, offset);
                store(editor, place, word);
            }
            editor.store(self.link.clone(), at);
        });
    }

    pub fn read(&self, editor: &mut Editor<'_>, ty: &Type) -> NodeId {
        let word = |editor: &mut Editor<'_>, at, offset| {
            let place = self.word(editor, at, offset);
            editor.load(place)
        };
        let link = editor.load(self.link.clone());
        let (at, mut offsets) = (word(editor, link, 0), 1..);
        editor.store(self.link.clone(), at);
        editor.of_scalars(ty, &mut |editor, ty| {
            let count = ty.scalar().map_or(0, ScalarType::words);
            let words = Vec::from_iter(offsets.by_ref().take(count).map(|it| word(editor, at, it)));
            from_words(editor, ty, &words)
        })
    }

    /// Runs `body` if the log is whole, and fails otherwise.
    pub fn if_whole(&self, editor: &mut Editor<'_>, body: Block) {
        let counter = self.counter(editor);
        let (used, len) = (editor.load(counter), self.len(editor));
        let needed = editor.binary(Add, self.header, used);
        let condition = editor.binary(Le, needed, len);
        let (site, location) = (editor.messages.len(), editor.location);
        editor.messages.push(MessageSite {
            location,
            is_failure: true,
            scalars: vec![U32; 2],
            format: Arc::new(|next| {
                let (len, needed) = (next(), next());
                Some(format!("the log has {len} words, and the forward launch needed {needed}; repeat that with a longer one"))
            }),
        });
        let otherwise = editor.statements(|editor| {
            let id = editor.leaf(Op::Builtin(Builtin::GlobalId), Type::Vector(U32, 3));
            editor.push(Op::Report { site, operands: vec![id, len, needed] }, Type::Unit);
        });
        editor.push(Op::If { condition, then: body, otherwise }, Type::Unit);
    }
}

fn to_words(editor: &mut Editor<'_>, value: NodeId) -> Vec<NodeId> {
    let ty = editor.scalar_of(value).computed_as();
    let held = editor.cast(value, ty);
    let bits = match ty {
        _ if ty.is_float() => {
            editor.push(Op::Method(Method::to_bits, vec![held]), ty.unsigned().into())
        }
        _ => editor.cast(held, ty.unsigned()),
    };
    let high = (ty.words() == 2).then(|| {
        let half = editor.index(32);
        editor.binary(Shr, bits, half)
    });
    [bits].into_iter().chain(high).map(|it| editor.cast(it, U32)).collect()
}

fn from_words(editor: &mut Editor<'_>, ty: &Type, words: &[NodeId]) -> NodeId {
    let Some(held) = ty.scalar().map(ScalarType::computed_as) else { return editor.zero(ty) };
    let mut bits = words[0];
    if let &[low, high] = words {
        let ([low, high], half) = ([low, high].map(|it| editor.cast(it, U64)), editor.index(32));
        let high = editor.binary(Shl, high, half);
        bits = editor.binary(BitOr, high, low);
    }
    let value = match held {
        Bool => editor.binary_with(Ne, bits, 0),
        _ if held.is_float() => {
            editor.push(Op::Intrinsic(Intrinsic::FromBits, vec![bits]), held.into())
        }
        _ => editor.cast(bits, held),
    };
    editor.push(Op::Cast(value), ty.clone())
}

/// The flattened kernel, which also logs the values of these nodes.
pub(super) fn write(mut module: Module, logged: &FxHashSet<NodeId>) -> Module {
    let mut editor = Editor::new(&mut module);
    let log = Log::open(&mut editor, Type::Atomic(U32));
    let start = editor.open();
    module.body.nodes.splice(..0, start.nodes);
    edit(&mut module, |editor, id| {
        editor.keep(id);
        if logged.contains(&id) {
            log.append(editor, id);
        }
    });
    remove_dead_code(&mut module, &Options::new(Output::Wgsl, false));
    module
}

/// The most that an invocation of a logging kernel appends, unless the data decides that. `input`
/// gives the value of a parameter or a length.
pub fn log_words_per_invocation(
    module: &Module,
    input: &mut dyn FnMut(NodeId) -> Option<Literal>,
) -> Option<u64> {
    fn within(
        module: &Module,
        block: &Block,
        input: &mut dyn FnMut(NodeId) -> Option<Literal>,
    ) -> Option<u64> {
        let (log, mut total) = (Root::Buffer(module.arguments.len() - 1), 0u64);
        for op in block.nodes.iter().map(|&id| &module[id].op) {
            let inner =
                op.blocks().try_fold(0, |most, it| Some(within(module, it, input)?.max(most)))?;
            total = total.saturating_add(match op {
                Op::Atomic { op: AtomicOp::Add, place, operands } if place.root == log => {
                    module.known_integer(operands[0])? as u64
                }
                Op::For { range, .. } if inner > 0 => {
                    let least = module[range.counter].ty.scalar()?.limits().0;
                    let mut value = |id| evaluate(module, id, input)?.integer();
                    let bounds = [
                        value(range.start).unwrap_or(least),
                        value(range.end)?,
                        value(range.step).unwrap_or(1),
                    ];
                    inner.saturating_mul(range.iterations(bounds)[2].try_into().unwrap_or(u64::MAX))
                }
                Op::Loop { .. } if inner > 0 => return None,
                _ => inner,
            });
        }
        Some(total)
    }
    within(module, &module.body, input)
}
