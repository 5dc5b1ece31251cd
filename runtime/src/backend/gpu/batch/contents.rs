//! One submission: clears and copies from the host, then one compute pass, then copies to the host.
//!
//! Ending a pass costs as much as ten small launches, and kernels only overlap within one. So
//! clears and uploads move to the front and reads to the back; the recording starts a new batch where that
//! would change a result.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::backend::gpu::BatchId;
use crate::backend::gpu::memory::pool::Memory;
use crate::backend::gpu::program::pipeline::Program;
use crate::platform::Instant;

/// Enough to hide the cost of a submission, and few enough that the GPU runs one batch while the
/// next is encoded.
pub(crate) const MAX_COMMANDS: usize = 256;

/// Uploads hold staging memory until their batch has run.
const MAX_UPLOAD_BYTES: u64 = 32 << 20;

/// The size of the uniform buffer. One launch's uniforms always fit.
pub(crate) const UNIFORM_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(crate) struct Batch {
    pub id: BatchId,
    /// Launches, uploads and reads.
    pub commands: usize,
    pub upload_bytes: u64,
    pub clears: Vec<(wgpu::Buffer, u64)>,
    pub writes: Vec<Write>,
    pub dispatches: Vec<Dispatch>,
    pub reads: Vec<Read>,
    pub immediates: Vec<u32>,
    pub uniforms: Vec<u8>,
    /// From its first command to its last, while a profile is taken.
    pub recorded: Option<Range<Instant>>,
}

pub(crate) struct Dispatch {
    pub program: Arc<Program>,
    pub bind_group: wgpu::BindGroup,
    pub immediates: Range<usize>,
    pub uniform_offsets: SmallVec<[u32; 2]>,
    pub groups: Groups,
    /// What the launch binds, if this is its first dispatch.
    pub launch_bytes: Option<u64>,
}

pub(crate) enum Groups {
    Known([u32; 3]),
    Indirect(wgpu::Buffer),
}

pub(crate) struct Write {
    pub staging: wgpu::Buffer,
    pub target: wgpu::Buffer,
    pub offset: u64,
    pub bytes: u64,
}

pub(crate) struct Read {
    pub source: Memory,
    pub offset: u64,
    pub staging: wgpu::Buffer,
    pub bytes: u64,
}

impl Batch {
    pub fn new(id: BatchId) -> Self {
        Self { id, ..Self::default() }
    }

    pub fn is_full(&self) -> bool {
        self.commands >= MAX_COMMANDS || self.upload_bytes >= MAX_UPLOAD_BYTES
    }

    pub fn has_room_for(&self, program: &Program) -> bool {
        self.uniforms.len() + program.uniform_bytes() <= UNIFORM_BYTES
    }

    pub fn dispatch(
        &mut self,
        program: &Arc<Program>,
        bind_group: wgpu::BindGroup,
        words: &[u32],
        groups: Groups,
        launch_bytes: Option<u64>,
    ) {
        if self.dispatches.is_empty() {
            self.dispatches.reserve_exact(MAX_COMMANDS);
        }
        let start = self.immediates.len();
        self.immediates.extend_from_slice(&words[program.immediates.clone()]);
        let uniform_offsets = program.uniforms.iter().map(|block| {
            let offset = self.uniforms.len();
            self.uniforms.extend_from_slice(bytemuck::cast_slice(&words[block.clone()]));
            self.uniforms
                .resize(self.uniforms.len().next_multiple_of(program.uniform_alignment), 0);
            offset as u32
        });
        self.dispatches.push(Dispatch {
            program: Arc::clone(program),
            bind_group,
            uniform_offsets: uniform_offsets.collect(),
            immediates: start..self.immediates.len(),
            groups,
            launch_bytes,
        });
    }
}
