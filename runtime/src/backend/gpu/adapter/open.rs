//! Opens an adapter with everything that it offers, or joins an application's device.

use std::sync::Arc;

use parking_lot::Mutex;
use wgpu::{BufferUsages, Features};

use super::find::{self, Choice};
use crate::backend::gpu::Gpu;
use crate::backend::gpu::batch::contents::STAGED_BYTES;
use crate::backend::gpu::queue::receipt::Receipts;
use crate::backend::gpu::queue::timeline::Timeline;
use crate::backend::gpu::scopes::catching;
use crate::platform::{self, IN_BROWSER};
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
        Error::unless_blocking("opening a GPU", "`Device::gpu_async().await`")?;
        if IN_BROWSER && matches!(choice, Choice::Best) {
            return platform::block_on(Self::open_async());
        }
        let (adapter, _alone) = (find::choose(choice)?, OPENING.lock());
        platform::block_on(Self::of_adapter(adapter))
    }

    /// The adapter that a browser offers.
    pub async fn open_async() -> Result<Self> {
        Self::of_adapter(&find::request().await?).await
    }

    async fn of_adapter(adapter: &wgpu::Adapter) -> Result<Self> {
        let descriptor = wgpu::DeviceDescriptor {
            label: Some("wgweave"),
            required_features: super::driver::features(adapter) & WANTED,
            required_limits: adapter.limits(),
            // SAFETY: the one experimental feature in `WANTED` is cooperative matrices. What wgpu
            // leaves unchecked there is their loads and stores, which `verify_safety` proves to
            // be in range and aligned in every shader that is printed, and which `Kernel::from_wgsl` refuses.
            experimental_features: unsafe { wgpu::ExperimentalFeatures::enabled() },
            ..Default::default()
        };
        let (device, queue) = adapter.request_device(&descriptor).await.map_err(|error| {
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
        Ok(Self { is_shared: true.into(), ..Self::new(device, queue, adapter, Arc::default())? })
    }

    fn new(
        device: wgpu::Device,
        queue: wgpu::Queue,
        adapter: Option<&wgpu::Adapter>,
        timeline: Arc<Timeline>,
    ) -> Result<Self> {
        let (about, features, limits) =
            (platform::adapter_info(&device), device.features(), device.limits());
        let (driver, optimises) =
            (super::driver::of(&about, features, &limits), crate::backend::optimises()?);
        let cuts_loops = super::driver::cuts_loops(&about);
        let hides_failures = super::driver::hides_failures(&about);
        let info = find::describe(about, features, &limits, adapter);
        let descriptor = wgpu::BufferDescriptor {
            label: Some("parameters"),
            size: STAGED_BYTES as u64,
            usage: BufferUsages::UNIFORM | BufferUsages::COPY_SRC | BufferUsages::COPY_DST,
            mapped_at_creation: false,
        };
        let create =
            || (device.create_buffer(&descriptor), hides_failures.then(|| Receipts::new(&device)));
        let (uniforms, receipts) = catching(&device, &timeline, create).map_err(|error| {
            Error::OpenDevice { adapter: info.name.clone(), detail: error.to_string() }
        })?;
        timeline.check()?;
        tracing::info!(adapter = %info, "opened a device");
        Ok(Self {
            info,
            driver,
            cuts_loops,
            receipts,
            optimises,
            adapter: adapter.cloned(),
            is_shared: false.into(),
            device,
            queue,
            limits,
            programs: Default::default(),
            recording: Mutex::default(),
            recent_passes: Mutex::default(),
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
