//! One submission: clears, then one compute pass, then copies to the host.
//!
//! Ending a pass costs as much as ten small launches, and kernels only overlap within one. So
//! clears move to the front and copies to the back; the recorder starts a new batch where that
//! would change a result.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::BatchId;
use super::pool::Memory;
use super::program::Program;
use super::texture;

/// Enough to hide the cost of a submission, and few enough that the GPU runs one batch while the
/// next is encoded.
const MAX_COMMANDS: usize = 256;

/// Uploads hold staging memory until their batch has run.
const MAX_UPLOAD_BYTES: u64 = 32 << 20;

/// The size of the uniform buffer. One launch's uniforms always fit.
pub(super) const UNIFORM_BYTES: usize = 1 << 20;

pub(super) struct Batch {
    pub id: BatchId,
    /// Launches, uploads and reads.
    pub commands: usize,
    pub upload_bytes: u64,
    pub clears: Vec<(wgpu::Buffer, u64)>,
    pub dispatches: Vec<Dispatch>,
    pub reads: Vec<Read>,
    immediates: Vec<u32>,
    pub uniforms: Vec<u8>,
}

pub(super) struct Dispatch {
    program: Arc<Program>,
    bind_group: wgpu::BindGroup,
    immediates: Range<usize>,
    uniform_offsets: SmallVec<[u32; 2]>,
    groups: Groups,
}

pub(super) enum Groups {
    Known([u32; 3]),
    Indirect(wgpu::Buffer),
}

pub(super) struct Read {
    pub source: Memory,
    pub staging: wgpu::Buffer,
    pub bytes: u64,
}

impl Batch {
    pub fn new(id: BatchId) -> Self {
        let (clears, dispatches, reads, immediates, uniforms) = Default::default();
        Self { id, commands: 0, upload_bytes: 0, clears, dispatches, reads, immediates, uniforms }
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
        });
    }

    pub fn encode(&self, device: &wgpu::Device) -> wgpu::CommandBuffer {
        let mut encoder = device.create_command_encoder(&Default::default());
        for (buffer, bytes) in &self.clears {
            encoder.clear_buffer(buffer, 0, Some(*bytes));
        }
        if !self.dispatches.is_empty() {
            self.encode_pass(&mut encoder.begin_compute_pass(&Default::default()));
        }
        for read in &self.reads {
            match &read.source {
                Memory::Buffer(source) => {
                    encoder.copy_buffer_to_buffer(source, 0, &read.staging, 0, read.bytes)
                }
                Memory::Texture(view) => texture::copy_out(&mut encoder, view.texture(), read),
            }
        }
        encoder.finish()
    }

    /// Sets only what differs from the dispatch before.
    fn encode_pass(&self, pass: &mut wgpu::ComputePass<'_>) {
        let immediates = |dispatch: &Dispatch| &self.immediates[dispatch.immediates.clone()];
        let mut previous: Option<&Dispatch> = None;
        for dispatch in &self.dispatches {
            let same =
                previous.filter(|previous| Arc::ptr_eq(&previous.program, &dispatch.program));
            if same.is_none() {
                pass.set_pipeline(&dispatch.program.pipeline);
            }
            if same.is_none_or(|same| same.bind_group != dispatch.bind_group)
                || !dispatch.uniform_offsets.is_empty()
            {
                pass.set_bind_group(0, &dispatch.bind_group, &dispatch.uniform_offsets);
            }
            let words = immediates(dispatch);
            if !words.is_empty() && same.is_none_or(|same| immediates(same) != words) {
                pass.set_immediates(0, bytemuck::cast_slice(words));
            }
            match &dispatch.groups {
                &Groups::Known([x, y, z]) => pass.dispatch_workgroups(x, y, z),
                Groups::Indirect(counts) => pass.dispatch_workgroups_indirect(counts, 0),
            }
            previous = Some(dispatch);
        }
    }
}
