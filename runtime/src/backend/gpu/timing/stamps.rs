//! The GPU's timestamps of one batch.

use wgpu::{BufferUsages, CommandEncoder, ComputePass, Features};

use crate::backend::Activity;
use crate::backend::gpu::adapter::driver;
use crate::backend::gpu::batch::contents::MAX_COMMANDS;

/// Two for each dispatch, and for the clears, the uploads and the reads.
const CAPACITY: u32 = 2 * (MAX_COMMANDS as u32 + 3);
const BYTES: u64 = CAPACITY as u64 * 8;

pub(crate) struct Stamps {
    queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
    /// Mapped once the batch has run.
    pub staging: wgpu::Buffer,
    pub fit_inside_passes: bool,
    fit_between_passes: bool,
    pub time_transfers: bool,
    /// For each timestamp, what has run since the one before.
    ended: Vec<Option<Activity>>,
}

impl Stamps {
    pub fn new(device: &wgpu::Device) -> Self {
        let buffer = |usage| {
            let (label, size) = (Some("timestamps"), BYTES);
            device.create_buffer(&wgpu::BufferDescriptor {
                label,
                size,
                usage,
                mapped_at_creation: false,
            })
        };
        let (ty, features) = (wgpu::QueryType::Timestamp, device.features());
        Self {
            queries: device.create_query_set(&wgpu::QuerySetDescriptor {
                label: None,
                ty,
                count: CAPACITY,
            }),
            resolved: buffer(BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC),
            staging: buffer(BufferUsages::MAP_READ | BufferUsages::COPY_DST),
            fit_inside_passes: features.contains(Features::TIMESTAMP_QUERY_INSIDE_PASSES),
            fit_between_passes: features.contains(Features::TIMESTAMP_QUERY_INSIDE_ENCODERS),
            time_transfers: features.contains(Features::TIMESTAMP_QUERY_INSIDE_ENCODERS)
                || driver::times_empty_passes(&device.adapter_info()),
            ended: Vec::new(),
        }
    }

    fn next(&mut self, ended: Option<Activity>) -> u32 {
        self.ended.push(ended);
        self.ended.len() as u32 - 1
    }

    pub fn mark_in(&mut self, pass: &mut ComputePass<'_>, ended: Option<Activity>) {
        let index = self.next(ended);
        pass.write_timestamp(&self.queries, index);
    }

    pub fn mark(&mut self, encoder: &mut CommandEncoder, ended: Option<Activity>) {
        let index = self.next(ended);
        if self.fit_between_passes {
            encoder.write_timestamp(&self.queries, index);
        } else {
            self.pass(encoder, None, index);
        }
    }

    pub fn timed_pass<'e>(
        &mut self,
        encoder: &'e mut CommandEncoder,
        of: Activity,
    ) -> ComputePass<'e> {
        let (start, end) = (self.next(None), self.next(Some(of)));
        self.pass(encoder, Some(start), end)
    }

    fn pass<'e>(
        &self,
        encoder: &'e mut CommandEncoder,
        start: Option<u32>,
        end: u32,
    ) -> ComputePass<'e> {
        let timestamp_writes = Some(wgpu::ComputePassTimestampWrites {
            query_set: &self.queries,
            beginning_of_pass_write_index: start,
            end_of_pass_write_index: Some(end),
        });
        encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes })
    }

    pub fn resolve(&self, encoder: &mut CommandEncoder) {
        if let count @ 1.. = self.ended.len() as u32 {
            encoder.resolve_query_set(&self.queries, 0..count, &self.resolved, 0);
            encoder.copy_buffer_to_buffer(
                &self.resolved,
                0,
                &self.staging,
                0,
                u64::from(count) * 8,
            );
        }
    }

    /// Each activity with its first and last tick. Afterwards, these can serve another batch.
    pub fn take(&mut self) -> Result<Vec<(Activity, [u64; 2])>, wgpu::MapRangeError> {
        let view = self.staging.get_mapped_range(..)?;
        let ticks: &[u64] = bytemuck::cast_slice(&view);
        let ended = self.ended.drain(..).skip(1).zip(ticks.windows(2));
        // A timestamp that was never written is zero, and would stretch the trace back to then.
        let written = ended.filter(|(_, ticks)| !ticks.contains(&0));
        let timed =
            written.filter_map(|(ended, ticks)| Some((ended?, [ticks[0], ticks[1]]))).collect();
        drop(view);
        self.staging.unmap();
        Ok(timed)
    }
}
