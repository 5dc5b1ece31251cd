//! A batch as wgpu's commands, with timestamps between them while a profile is taken.

use std::sync::Arc;

use wgpu::{CommandEncoder, ComputePass};

use super::contents::{Batch, Dispatch, Groups, Pass, Read};
use crate::backend::gpu::Gpu;
use crate::backend::gpu::memory::blocks::Memory;
use crate::backend::gpu::memory::texture;
use crate::backend::gpu::timing::stamps::Stamps;
use crate::backend::{Activity, ActivityKind, Traffic};
use crate::platform::IN_BROWSER;

impl Batch {
    /// In a browser, the first of the commands may be submitted already.
    pub fn encode(&self, gpu: &Gpu, mut stamps: Option<&mut Stamps>) -> CommandEncoder {
        let new_encoder = || gpu.device.create_command_encoder(&Default::default());
        let mut encoder = new_encoder();
        self.encode_early_copies(gpu, &mut encoder, stamps.as_deref_mut());
        // A program that a browser turns out to refuse voids its whole submission, so it gets its own.
        let doubt = |it: &Dispatch| it.program.is_in_doubt().then_some(it.program.id);
        for run in self.pass.dispatches.chunk_by(|a, b| doubt(a) == doubt(b)) {
            if doubt(&run[0]).is_none() {
                self.pass.encode(&mut encoder, run, stamps.as_deref_mut());
                continue;
            }
            gpu.queue.submit([std::mem::replace(&mut encoder, new_encoder()).finish()]);
            let submit = || {
                let mut own = new_encoder();
                self.pass.encode(&mut own, run, stamps.as_deref_mut());
                gpu.queue.submit([own.finish()]);
            };
            let (program, timeline) = (Arc::clone(&run[0].program), Arc::clone(&gpu.timeline));
            let _ = gpu.trying(submit, move |error| {
                if let (Some(error), Some(Ok(()))) = (error, program.late_outcome()) {
                    timeline.fail(error);
                }
            });
        }
        let sizes = self.reads.iter().filter(|read| read.is_profiled).map(|read| read.bytes);
        timed(&mut encoder, &mut stamps, ActivityKind::Download, sizes, |encoder| {
            encode_reads(encoder, &self.reads);
        });
        if let Some(stamps) = stamps {
            stamps.resolve(&mut encoder);
        }
        encoder
    }

    /// Its clears, uploads and uniforms.
    pub fn encode_early_copies(
        &self,
        gpu: &Gpu,
        encoder: &mut CommandEncoder,
        mut stamps: Option<&mut Stamps>,
    ) {
        let sizes = self.clears.iter().map(|(_, bytes)| bytes.end - bytes.start);
        timed(encoder, &mut stamps, ActivityKind::Clear, sizes, |encoder| {
            for (buffer, bytes) in &self.clears {
                encoder.clear_buffer(buffer, bytes.start, Some(bytes.end - bytes.start));
            }
        });
        let sizes = self.writes.iter().map(|write| write.bytes);
        timed(encoder, &mut stamps, ActivityKind::Upload, sizes, |encoder| {
            for it in &self.writes {
                match &it.target {
                    Memory::Buffer(target) => encoder.copy_buffer_to_buffer(
                        &it.staging,
                        it.from,
                        target,
                        it.offset,
                        it.bytes,
                    ),
                    Memory::Texture(view) => texture::copy_in(encoder, view.texture(), it),
                }
            }
        });
        if let (Some(staging), end @ 1.., false) = (&self.staging, self.uniforms_end, IN_BROWSER) {
            encoder.copy_buffer_to_buffer(staging, 0, &gpu.uniforms, 0, end as u64);
        }
    }
}

impl Pass {
    /// `run` is some of its dispatches.
    pub fn encode(
        &self,
        encoder: &mut CommandEncoder,
        run: &[Dispatch],
        mut stamps: Option<&mut Stamps>,
    ) {
        if let Some(stamps) = stamps.as_mut().filter(|it| !it.fit_inside_passes) {
            return run.iter().for_each(|dispatch| {
                self.encode_dispatch(
                    &mut stamps.timed_pass(encoder, dispatch.activity()),
                    dispatch,
                    None,
                );
            });
        }
        let (mut pass, mut previous) = (encoder.begin_compute_pass(&Default::default()), None);
        if let Some(stamps) = &mut stamps {
            stamps.mark_in(&mut pass, None);
        }
        for dispatch in run {
            self.encode_dispatch(&mut pass, dispatch, previous.replace(dispatch));
            if let Some(stamps) = &mut stamps {
                stamps.mark_in(&mut pass, Some(dispatch.activity()));
            }
        }
    }

    /// Sets only what differs from the dispatch before.
    fn encode_dispatch(
        &self,
        pass: &mut ComputePass<'_>,
        dispatch: &Dispatch,
        previous: Option<&Dispatch>,
    ) {
        let immediates = |dispatch: &Dispatch| &self.immediates[dispatch.immediates.clone()];
        let same = previous.filter(|previous| Arc::ptr_eq(&previous.program, &dispatch.program));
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
    }
}

impl Dispatch {
    fn activity(&self) -> Activity {
        let (calls, traffic) = (u64::from(self.is_first), self.traffic.clone());
        let traffic = Traffic { bytes: calls * traffic.bytes, ..traffic };
        Activity::kernel(&self.program.name, calls, traffic)
    }
}

pub(crate) fn encode_reads(encoder: &mut CommandEncoder, reads: &[Read]) {
    for it in reads {
        match &it.source {
            Memory::Buffer(source) => {
                encoder.copy_buffer_to_buffer(source, it.offset, &it.staging, it.to, it.bytes);
            }
            Memory::Texture(view) => texture::copy_out(encoder, view.texture(), it),
        }
    }
}

/// Encodes some clears or copies, which have these sizes.
fn timed(
    encoder: &mut CommandEncoder,
    stamps: &mut Option<&mut Stamps>,
    kind: ActivityKind,
    sizes: impl Iterator<Item = u64> + Clone,
    encode: impl FnOnce(&mut CommandEncoder),
) {
    let stamps = stamps.as_mut().filter(|it| it.time_transfers);
    let Some((stamps, calls @ 1..)) = stamps.map(|it| (it, sizes.clone().count())) else {
        return encode(encoder);
    };
    stamps.mark(encoder, None);
    encode(encoder);
    stamps.mark(encoder, Some(Activity::transfer(kind, calls as u64, sizes.sum())));
}
