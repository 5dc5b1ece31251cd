//! Chooses an adapter, and opens it with everything that it offers.

use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use wgpu::{BufferUsages, Features, InstanceFlags};

use super::Gpu;
use super::batch::UNIFORM_BYTES;
use super::timeline::Timeline;
use crate::lang::ScalarType;
use crate::{DeviceInfo, Error, Feature, Result};

/// One for the process: loading the drivers is slow, and some of them mind being unloaded.
static INSTANCE: LazyLock<wgpu::Instance> = LazyLock::new(|| {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    // The same in debug builds, where wgpu would otherwise load the slow validation layers.
    descriptor.flags = InstanceFlags::VALIDATION_INDIRECT_CALL;
    wgpu::Instance::new(descriptor.with_env())
});

/// Used where the adapter has them. Existing WGSL may need any of these.
const WANTED: Features = Features::IMMEDIATES
    .union(Features::SHADER_F16)
    .union(Features::SHADER_F64)
    .union(Features::SHADER_INT64)
    .union(Features::SHADER_FLOAT32_ATOMIC)
    .union(Features::SUBGROUP)
    .union(Features::FLOAT32_FILTERABLE)
    .union(Features::EXPERIMENTAL_COOPERATIVE_MATRIX);

/// A kernel's lengths are `u32`, and the smallest element has two bytes.
const MAX_TENSOR_BYTES: u64 = 2 * u32::MAX as u64;

impl Gpu {
    pub fn open() -> Result<Self> {
        // NVIDIA's driver can crash if one thread looks for adapters while another opens one.
        static OPENING: Mutex<()> = Mutex::new(());
        let _alone = OPENING.lock();
        let options = wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::HighPerformance,
            ..Default::default()
        };
        let adapter = pollster::block_on(INSTANCE.request_adapter(&options))
            .map_err(|error| Error::NoAdapter { detail: error.to_string() })?;
        let (about, limits) = (adapter.get_info(), adapter.limits());
        let descriptor = wgpu::DeviceDescriptor {
            label: Some("wgweave"),
            required_features: adapter.features() & WANTED,
            required_limits: limits.clone(),
            // SAFETY: the one experimental feature in `WANTED` is cooperative matrices. What wgpu
            // leaves unchecked there is their loads and stores, which the tracer keeps in range
            // and aligned, and which `Kernel::from_wgsl` refuses.
            experimental_features: unsafe { wgpu::ExperimentalFeatures::enabled() },
            ..Default::default()
        };
        let (device, queue) =
            pollster::block_on(adapter.request_device(&descriptor)).map_err(|error| {
                Error::OpenDevice { adapter: about.name.clone(), detail: error.to_string() }
            })?;

        let timeline = Arc::new(Timeline::default());
        let (on_loss, on_error) = (Arc::clone(&timeline), Arc::clone(&timeline));
        device.set_device_lost_callback(move |reason, message| {
            on_loss.fail(if message.is_empty() { format!("{reason:?}") } else { message });
        });
        device.on_uncaptured_error(Arc::new(move |error| drop(on_error.fail(error))));

        let uniforms = device.create_buffer(&wgpu::BufferDescriptor {
            label: Some("parameters"),
            size: UNIFORM_BYTES as u64,
            usage: BufferUsages::UNIFORM | BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        timeline.check()?;
        let largest = limits.max_storage_buffer_binding_size.min(limits.max_buffer_size);
        let info = DeviceInfo {
            name: about.name,
            backend: format!("{:?}", about.backend),
            driver: format!("{} {}", about.driver, about.driver_info).trim().to_owned(),
            is_software: about.device_type == wgpu::DeviceType::Cpu,
            max_tensor_bytes: largest.min(MAX_TENSOR_BYTES) / 4 * 4,
        };
        Ok(Self {
            info,
            features: features_of(&adapter),
            adds_floats: device.features().contains(Features::SHADER_FLOAT32_ATOMIC),
            device,
            queue,
            limits,
            programs: Default::default(),
            recorder: Mutex::default(),
            submitting: Mutex::default(),
            uniforms,
            staging: Mutex::default(),
            timeline,
            alarm: Default::default(),
        })
    }
}

fn features_of(adapter: &wgpu::Adapter) -> Vec<Feature> {
    let flags = [
        (Features::SHADER_F16, Feature::F16),
        (Features::SHADER_F64, Feature::F64),
        (Features::SHADER_INT64, Feature::Int64),
        (Features::SUBGROUP, Feature::Subgroups),
        (Features::FLOAT32_FILTERABLE, Feature::SampleF32),
    ];
    let has = |flag| adapter.features().contains(flag);
    let scalar = |ty| match ty {
        wgpu::CooperativeScalarType::F16 => Some(ScalarType::F16),
        wgpu::CooperativeScalarType::F32 => Some(ScalarType::F32),
        _ => None,
    };
    let matrices = adapter.cooperative_matrix_properties().into_iter().filter_map(|it| {
        let is_square = it.m_size == it.n_size && it.n_size == it.k_size;
        let (input, sum) = (scalar(it.ab_type)?, scalar(it.cr_type)?);
        (is_square && has(Features::EXPERIMENTAL_COOPERATIVE_MATRIX))
            .then_some(Feature::CooperativeMatrix { size: it.m_size, input, sum })
    });
    flags
        .into_iter()
        .filter_map(|(flag, feature)| has(flag).then_some(feature))
        .chain(matrices)
        .collect()
}
