//! Where a launch puts a kernel's arguments. Only the runtime reads this.
//!
//! A launch fills one list of four-byte words with the parameters and buffer lengths. Each
//! [`ParameterBlock`] of the WGSL receives a range of that list.

use std::ops::Range;

use naga::{AddressSpace, Handle};

use super::{Feature, features};
use crate::ir::{Edge, TextureType};

/// What a launch needs to know about a kernel as a whole.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// Its name in the WGSL.
    pub entry_point: String,
    /// In the order of their words.
    pub blocks: Vec<ParameterBlock>,
    /// The `var<immediate>` that the entry point reads.
    pub immediates: Option<String>,
    /// Bytes of workgroup memory.
    pub workgroup_memory: u64,
    /// The buffer for `println!` and `assert!`.
    pub messages: Option<Slot>,
    /// Each filters linearly.
    pub samplers: Vec<(Slot, Edge)>,
    pub(crate) features: Vec<Feature>,
    pub(crate) cooperative: bool,
}

/// A `var<immediate>` or `var<uniform>`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParameterBlock {
    /// `None` for the immediates.
    pub slot: Option<Slot>,
    /// Its part of the launch's words.
    pub words: Range<usize>,
}

/// `@group` and `@binding`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Slot {
    pub group: u32,
    pub binding: u32,
}

/// Where one argument goes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Placement {
    /// A storage buffer.
    Buffer(BufferLayout),
    /// A texture.
    Texture(TextureLayout),
    /// A value.
    Parameter {
        /// Where each of its words goes.
        words: Vec<usize>,
        /// It has no Rust type, so any value with the same scalars will do.
        by_scalars: bool,
    },
}

/// A texture, and how it is used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TextureLayout {
    /// Where the WGSL declares it.
    pub slot: Slot,
    /// Its format, and whether it is written.
    pub ty: TextureType,
    /// It is read through a sampler.
    pub is_sampled: bool,
}

/// A storage buffer, and which tensors fit it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BufferLayout {
    /// Where the WGSL declares it.
    pub slot: Slot,
    /// Declared `read_write`.
    pub writable: bool,
    /// The word that receives the tensor's length.
    pub length_word: Option<usize>,
    /// The tensor has at least this many bytes,
    pub min_bytes: u64,
    /// and any more come in multiples of this.
    pub stride: u64,
    /// The WGSL type mixes scalar types, so any tensor may supply its bytes.
    pub mixed: bool,
    /// `Some(others)` if a launch sets every element without reading any, as long as its grid's
    /// x axis and the buffers with these binding indices are at least as long.
    pub overwritten_within: Option<Vec<usize>>,
}

impl Layout {
    pub(super) fn new(
        module: &naga::Module,
        info: &naga::valid::ModuleInfo,
        entry: usize,
        blocks: Vec<ParameterBlock>,
    ) -> Self {
        let usage = info.get_entry_point(entry);
        let size = |ty: Handle<naga::Type>| u64::from(module.types[ty].inner.size(module.to_ctx()));
        let used_in = |space| {
            let globals = module.global_variables.iter();
            globals.filter(move |&(id, global)| global.space == space && !usage[id].is_empty())
        };
        let workgroup_memory = used_in(AddressSpace::WorkGroup)
            .map(|(_, global)| size(global.ty).next_multiple_of(16))
            .sum();
        let functions = module.functions.iter().map(|(_, function)| function);
        let mut functions = functions.chain([&module.entry_points[entry].function]);
        let features = features::of_shader(module, info, entry);
        let uses_subgroups =
            |it: &Feature| matches!(it, Feature::Subgroups | Feature::CooperativeMatrix { .. });
        Self {
            entry_point: module.entry_points[entry].name.clone(),
            blocks,
            immediates: used_in(AddressSpace::Immediate)
                .find_map(|(_, global)| global.name.clone()),
            workgroup_memory,
            messages: None,
            samplers: Vec::new(),
            cooperative: workgroup_memory > 0
                || features.iter().any(uses_subgroups)
                || functions.any(|f| has_barrier(&f.body)),
            features,
        }
    }

    /// The words that the `var<immediate>` receives.
    pub fn immediate_words(&self) -> Range<usize> {
        let block = self.blocks.iter().find(|block| block.slot.is_none());
        block.map_or(0..0, |block| block.words.clone())
    }

    /// How many words a launch fills.
    pub fn word_count(&self) -> usize {
        self.blocks.last().map_or(0, |block| block.words.end)
    }
}

fn has_barrier(block: &naga::Block) -> bool {
    use naga::Statement::*;
    block.iter().any(|statement| match statement {
        ControlBarrier(_) => true,
        Block(inner) => has_barrier(inner),
        If { accept: a, reject: b, .. } | Loop { body: a, continuing: b, .. } => {
            has_barrier(a) || has_barrier(b)
        }
        Switch { cases, .. } => cases.iter().any(|case| has_barrier(&case.body)),
        _ => false,
    })
}
