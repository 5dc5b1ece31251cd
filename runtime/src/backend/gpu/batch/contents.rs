//! One submission: clears and copies from the host, then one compute pass, then copies to the host.
//!
//! Ending a pass costs as much as ten small launches, and kernels only overlap within one. So
//! clears and uploads move to the front and reads to the back; the recording starts a new batch where that
//! would change a result.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::backend::Traffic;
use crate::backend::gpu::BatchId;
use crate::backend::gpu::commands::readback::Copied;
use crate::backend::gpu::memory::blocks::{Block, Memory};
use crate::backend::gpu::program::pipeline::Program;
use crate::platform::{IN_BROWSER, Instant};

/// Enough to hide the cost of a submission, and few enough that the GPU runs one batch while the
/// next is encoded.
pub(crate) const MAX_COMMANDS: usize = 256;

/// Uploads hold staging memory until their batch has run.
const MAX_UPLOAD_BYTES: u64 = 32 << 20;

/// The room for a batch's uniforms and small uploads, which share one staging buffer. It is also
/// the size of the uniform buffer.
pub(crate) const STAGED_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(crate) struct Batch {
    pub id: BatchId,
    /// Launches, uploads and reads.
    pub commands: usize,
    pub upload_bytes: u64,
    pub clears: Vec<(wgpu::Buffer, Range<u64>)>,
    pub writes: Vec<Write>,
    pub pass: Pass,
    /// Its pass is like none of the recent ones, and worth remembering.
    pub has_new_pass: bool,
    pub reads: Vec<Read>,
    /// The staging buffer of the small reads, and how much of it they take.
    pub shared_reads: Option<(wgpu::Buffer, u64)>,
    /// Uniforms and small uploads, which are copied to `staging` when the batch is sent.
    pub staged: Vec<u8>,
    /// Taken by the first command that stages anything, which can then fail if memory runs out. A
    /// browser cannot wait for these to come back, so there the uniform buffer serves every batch.
    pub staging: Option<wgpu::Buffer>,
    /// Where the last uniform ends in `staged`. Each is at the same offset in the uniform buffer.
    pub uniforms_end: usize,
    /// Memory that it is the last to use, which a browser would keep until it collects garbage.
    pub freed: Vec<Memory>,
    /// From its first command to its last, while a profile is taken.
    pub recorded: Option<Range<Instant>>,
}

#[derive(Default)]
pub(crate) struct Pass {
    pub dispatches: Vec<Dispatch>,
    pub immediates: Vec<u32>,
}

pub(crate) struct Dispatch {
    pub program: Arc<Program>,
    pub bind_group: wgpu::BindGroup,
    pub immediates: Range<usize>,
    pub uniform_offsets: SmallVec<[u32; 2]>,
    pub groups: Groups,
    pub traffic: Traffic,
    /// It is the first dispatch of its launch.
    pub is_first: bool,
}

#[derive(PartialEq)]
pub(crate) enum Groups {
    Known([u32; 3]),
    Indirect(wgpu::Buffer),
}

pub(crate) struct Write {
    pub staging: wgpu::Buffer,
    /// The offset in `staging`.
    pub from: u64,
    pub target: Memory,
    pub offset: u64,
    pub bytes: u64,
}

pub(crate) struct Read {
    pub source: Memory,
    pub offset: u64,
    pub staging: wgpu::Buffer,
    /// The offset in `staging`.
    pub to: u64,
    pub bytes: u64,
    /// Where the bytes go from the batch's shared staging buffer.
    pub copied: Option<Copied>,
    pub is_profiled: bool,
}

impl Batch {
    pub fn new(id: BatchId) -> Self {
        Self { id, ..Self::default() }
    }

    pub fn is_full(&self) -> bool {
        self.commands >= MAX_COMMANDS || self.upload_bytes >= MAX_UPLOAD_BYTES
    }

    /// Whether anything comes before its pass.
    pub fn has_early_copies(&self) -> bool {
        !self.clears.is_empty() || !self.writes.is_empty() || self.uniforms_end > 0
    }

    /// Whether a read has a staging buffer of its own.
    pub fn has_large_reads(&self) -> bool {
        self.reads.iter().any(|read| read.copied.is_none())
    }

    /// `bytes` count from the block's start.
    pub fn clear(&mut self, block: &mut Block, bytes: Range<u64>) {
        if let (Some(buffer), false) = (block.buffer(), bytes.is_empty()) {
            self.clears
                .push((buffer.clone(), block.offset + bytes.start..block.offset + bytes.end));
            block.used_in = self.id;
        }
    }

    /// Pads what is staged, and gives the offset of what comes next.
    pub fn align_staged(&mut self, alignment: usize) -> usize {
        self.staged.resize(self.staged.len().next_multiple_of(alignment), 0);
        self.staged.len()
    }

    /// Every staging buffer that it fills.
    pub fn upload_buffers(&self) -> impl Iterator<Item = &wgpu::Buffer> {
        let own = self.writes.iter().map(|write| &write.staging);
        own.filter(|&it| Some(it) != self.staging.as_ref())
            .chain(self.staging.iter().filter(|_| !IN_BROWSER))
    }

    pub fn dispatch(
        &mut self,
        program: &Arc<Program>,
        bind_group: wgpu::BindGroup,
        words: &[u32],
        groups: Groups,
        traffic: Traffic,
        is_first: bool,
    ) {
        if self.pass.dispatches.is_empty() {
            self.pass.dispatches.reserve_exact(MAX_COMMANDS);
        }
        let start = self.pass.immediates.len();
        self.pass.immediates.extend_from_slice(&words[program.immediates.clone()]);
        let uniform_offsets = program.uniforms.iter().map(|block| {
            let offset = self.align_staged(program.uniform_alignment);
            self.staged.extend_from_slice(bytemuck::cast_slice(&words[block.clone()]));
            self.uniforms_end = self.staged.len();
            offset as u32
        });
        let uniform_offsets = uniform_offsets.collect();
        self.pass.dispatches.push(Dispatch {
            program: Arc::clone(program),
            bind_group,
            uniform_offsets,
            immediates: start..self.pass.immediates.len(),
            groups,
            traffic,
            is_first,
        });
    }
}
