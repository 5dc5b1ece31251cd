//! What a launch gives a kernel, in the layout that every back end shares.
//!
//! The parameters are one list of four-byte words, in the order declared. A scalar takes one word,
//! or two if it has 64 bits, and an `f16` travels as an `f32`. A buffer with a rank takes a word for
//! each of its axes.

use std::ops::Range;

use crate::messages::{FIRST_FAILURE, MessageSite, PRINTED_WORDS};
use crate::{Argument, Module, Op, Root, ScalarType, Stage, Type};

impl Argument {
    pub fn new(name: &str, ty: Type, writable: bool) -> Self {
        Self {
            name: name.to_owned(),
            ty,
            writable,
            rank: None,
            is_packed: false,
            is_single: false,
            is_read: false,
        }
    }

    /// It is a value, and no buffer or texture.
    pub fn is_parameter(&self) -> bool {
        !matches!(self.ty, Type::Slice(_) | Type::Texture(_))
    }
}

impl Module {
    /// The words of each argument. Those of a buffer are its shape.
    pub fn parameter_words(&self) -> Vec<Range<usize>> {
        let mut end = 0;
        let words = self.arguments.iter().map(|argument| {
            let start = end;
            if argument.is_parameter() {
                argument.ty.for_each_scalar(&mut |scalar| end += scalar.words());
            }
            end += argument.rank.unwrap_or(0);
            start..end
        });
        words.collect()
    }

    /// The bytes of the workgroup memory that it uses, as WebGPU counts them.
    pub fn workgroup_memory_bytes(&self) -> u64 {
        let mut sizes = vec![0; self.shared.len()];
        for node in self.nodes.iter().filter(|_| !self.shared.is_empty()) {
            if let Some(Root::Shared(index)) = node.op.place().map(|place| place.root) {
                sizes[index] = self.shared[index].ty.widened().size().next_multiple_of(16) as u64;
            }
        }
        sizes.into_iter().sum()
    }

    /// Its invocations can tell which others run beside them.
    pub fn needs_workgroups(&self) -> bool {
        let names_subgroup = |op: &Op| matches!(op, Op::Builtin(it) if it.is_about_subgroups());
        self.is_cooperative()
            || self.workgroup_memory_bytes() > 0
            || self.nodes.iter().any(|node| names_subgroup(&node.op))
    }

    /// The contents of a buffer that holds these tables as the fields of one struct.
    pub fn table_bytes(&self, tables: &[usize]) -> Vec<u8> {
        let (mut bytes, mut end) = (Vec::new(), 0);
        for table in tables.iter().map(|&index| &self.tables[index]) {
            let ty = table.ty.widened();
            let start = ty.place_after(&mut end);
            // No type is aligned to more than a vector of four `f64`s is.
            bytes.resize(end.next_multiple_of(32), 0);
            for ((offset, _), scalar) in ty.scalar_offsets().into_iter().zip(&*table.scalars) {
                scalar.sized().write_to(&mut bytes[start + offset..]);
            }
        }
        bytes
    }
}

impl Module {
    /// The word of the buffer of messages at which the prints start.
    pub fn first_print(&self) -> usize {
        let failures = self.messages.iter().filter(|site| site.is_failure);
        FIRST_FAILURE + failures.map(MessageSite::words).max().unwrap_or(0)
    }

    /// The size of the buffer of messages, unless the kernel neither prints nor asserts.
    pub fn message_words(&self) -> Option<usize> {
        let prints = self.messages.iter().any(|site| !site.is_failure);
        (!self.messages.is_empty())
            .then(|| self.first_print() + if prints { PRINTED_WORDS } else { 0 })
    }
}

impl Module {
    pub fn stage(&self) -> Stage {
        self.graphics.as_ref().map_or(Stage::Compute, |it| it.stage)
    }

    /// The `@group` of its bindings. The two stages of a pipeline are printed apart, so each has one.
    pub fn group(&self) -> u32 {
        (self.stage() == Stage::Fragment).into()
    }

    /// Whether a part of a parameter is one member of the struct of parameters, and is read whole.
    pub fn passes_whole(&self, ty: &Type) -> bool {
        use ScalarType::{F32, I32, U32};
        self.graphics.is_some()
            && matches!(ty, Type::Vector(F32 | I32 | U32, _) | Type::Matrix(F32, _))
    }
}
