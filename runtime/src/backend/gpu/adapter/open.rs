//! Opens an adapter with everything that it offers, or joins an application's device.

use std::sync::Arc;

use parking_lot::Mutex;
use wgpu::{BufferUsages, Features};

use super::find::{self, Choice};
use crate::backend::gpu::Gpu;
use crate::backend::gpu::batch::contents::STAGED_BYTES;
use crate::backend::gpu::queue::receipt::Receipts;
use crate::backend::gpu::queue::timeline::Timeline;
use crate::{Error, Result};

/// Used where the adapter has them. Existing WGSL may need any of these.
const WANTED: Features = Features::IMMEDIATES
    .union(Features::SHADER_F16)
    .union(Features::SHADER_F64)
    .union(Features::SHADER_INT64)
    .union(Features::SHADER_INT64_ATOMIC_ALL_OPS)
    .union(Features::SHADER_FLOAT32_ATOMIC)
    .union(Features::SUBGROUP)
    .union(Features::SUBGROUP_BARRIER)
    .union(Features::FLOAT32_FILTERABLE)
    .union(Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES)
    .union(Features::TEXTURE_ATOMIC)
    .union(Features::TIMESTAMP_QUERY)
    .union(Features::TIMESTAMP_QUERY_INSIDE_ENCODERS)
    .union(Features::TIMESTAMP_QUERY_INSIDE_PASSES)
    .union(Features::EXPERIMENTAL_COOPERATIVE_MATRIX);

impl Gpu {
    pub fn open(choice: Choice<'_>) -> Result<Self> {
        static OPENING: Mutex<()> = Mutex::new(());
        let (adapter, _alone) = (find::choose(choice)?, OPENING.lock());
        let descriptor = wgpu::DeviceDescriptor {
            label: Some("wgweave"),
            required_features: adapter.features() & WANTED,
            required_limits: adapter.limits(),
            // SAFETY: the one experimental feature in `WANTED` is cooperative matrices. What wgpu
            // leaves unchecked there is their loads and stores, which `verify_safety` proves to
            // be in range and aligned in every shader that is printed, and which `Kernel::from_wgsl` refuses.
            experimental_features: unsafe { wgpu::ExperimentalFeatures::enabled() },
            ..Default::default()
        };
        let (device, queue) =
            pollster::block_on(adapter.request_device(&descriptor)).map_err(|error| {
                Error::OpenDevice { adapter: adapter.get_info().name, detail: error.to_string() }
            })?;

        let timeline = Arc::new(Timeline::default());
        let (on_loss, on_error) = (Arc::clone(&timeline), Arc::clone(&timeline));
        device.set_device_lost_callback(move |reason, message| {
            on_loss.fail(if message.is_empty() { format!("{reason:?}") } else { message });
        });
        device.on_uncaptured_error(Arc::new(move |error| drop(on_error.fail(error))));
        Self::new(device, queue, Some(adapter), timeline)
    }

    /// The application's handlers of errors and of loss stay in place. A loss shows all the same,
    /// when a submission or a mapping is refused.
    pub fn join(device: wgpu::Device, queue: wgpu::Queue) -> Result<Self> {
        if device.queue() != queue {
            return Err(Error::OpenDevice {
                adapter: device.adapter_info().name,
                detail: "the queue is another device's".to_owned(),
            });
        }
        let adapter = find::behind(&device);
        Self::new(device, queue, adapter, Arc::default())
    }

    fn new(
        device: wgpu::Device,
        queue: wgpu::Queue,
        adapter: Option<&'static wgpu::Adapter>,
        timeline: Arc<Timeline>,
    ) -> Result<Self> {
        let (about, features, limits) = (device.adapter_info(), device.features(), device.limits());
        let (driver, optimises) =
            (super::driver::of(&about, features, &limits), crate::backend::optimises()?);
        let cuts_loops = super::driver::cuts_loops(&about);
        let hides_failures = super::driver::hides_failures(&about);
        let info = find::describe(about, features, &limits, adapter);
        let descriptor = wgpu::BufferDescriptor {
            label: Some("parameters"),
            size: STAGED_BYTES as u64,
            usage: BufferUsages::UNIFORM | BufferUsages::COPY_DST,
            mapped_at_creation: false,
        };
        let create =
            || (device.create_buffer(&descriptor), hides_failures.then(|| Receipts::new(&device)));
        let (uniforms, receipts) =
            crate::backend::gpu::catching(&device, create).map_err(|error| Error::OpenDevice {
                adapter: info.name.clone(),
                detail: error.to_string(),
            })?;
        timeline.check()?;
        tracing::info!(adapter = %info, "opened a device");
        Ok(Self {
            info,
            driver,
            cuts_loops,
            receipts,
            optimises,
            adapter,
            device,
            queue,
            limits,
            programs: Default::default(),
            recording: Mutex::default(),
            submitting: Mutex::default(),
            polling: Mutex::default(),
            uniforms,
            for_reads: Default::default(),
            for_writes: Arc::default(),
            timeline,
            alarm: Default::default(),
            stopwatch: Default::default(),
            timings: Default::default(),
        })
    }
}
