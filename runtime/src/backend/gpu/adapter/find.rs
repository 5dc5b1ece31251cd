//! Finds adapters, and says what each can do.

use std::sync::LazyLock;

use wgpu::{DeviceType, Features, InstanceFlags};

use crate::lang::ScalarType;
use crate::platform::{IN_BROWSER, block_on};
use crate::{DeviceInfo, DeviceKind, DeviceLimits, Error, Feature, Result};

/// One for the process: loading the drivers is slow, and some of them mind being unloaded.
static INSTANCE: LazyLock<wgpu::Instance> = LazyLock::new(|| {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    // With its default flags, wgpu in a debug build would load the slow validation layers.
    descriptor.flags = InstanceFlags::VALIDATION_INDIRECT_CALL;
    wgpu::Instance::new(descriptor.with_env())
});

/// Found once: NVIDIA's driver can crash if one thread looks for adapters while another opens one.
/// A browser lists none.
static ADAPTERS: LazyLock<Vec<wgpu::Adapter>> = LazyLock::new(|| match IN_BROWSER {
    true => Vec::new(),
    false => block_on(INSTANCE.enumerate_adapters(wgpu::Backends::all())),
});

/// A kernel's lengths are `u32`, and the smallest element has two bytes.
const MAX_TENSOR_BYTES: u64 = 2 * u32::MAX as u64;

pub(crate) enum Choice<'a> {
    /// What wgpu's environment variables ask for, or else the most powerful.
    Best,
    Index(usize),
    Name(&'a str),
}

pub(crate) fn list() -> Vec<DeviceInfo> {
    let info = |it: &wgpu::Adapter| {
        describe(it.get_info(), super::driver::features(it), &it.limits(), Some(it))
    };
    ADAPTERS.iter().map(info).collect()
}

fn best() -> Option<&'static wgpu::Adapter> {
    let saves_power = wgpu::PowerPreference::from_env() == Some(wgpu::PowerPreference::LowPower);
    ADAPTERS.iter().min_by_key(|adapter| match adapter.get_info().device_type {
        DeviceType::IntegratedGpu if saves_power => 0,
        DeviceType::DiscreteGpu => 1,
        DeviceType::IntegratedGpu => 2,
        DeviceType::Other | DeviceType::VirtualGpu => 3,
        DeviceType::Cpu => 4,
    })
}

pub(crate) fn choose(choice: Choice<'_>) -> Result<&'static wgpu::Adapter> {
    let Some(best) = best() else {
        let refusal = block_on(INSTANCE.request_adapter(&Default::default())).err();
        let detail = refusal.map_or("none was there at first".into(), |error| error.to_string());
        return Err(Error::NoAdapter { detail });
    };
    let named = |name: &str| {
        let name = name.trim().to_lowercase();
        let own = |adapter: &wgpu::Adapter| adapter.get_info().name.to_lowercase();
        let exact = ADAPTERS.iter().find(|it| own(it) == name);
        exact.or_else(|| ADAPTERS.iter().find(|it| own(it).contains(&name)))
    };
    let (found, wanted) = match choice {
        Choice::Index(index) => (ADAPTERS.get(index), format!("number {index}")),
        Choice::Name(name) => (named(name), format!("`{name}`")),
        Choice::Best => match crate::platform::variable("WGPU_ADAPTER_NAME") {
            Some(name) => (named(&name), format!("`{name}`, which `WGPU_ADAPTER_NAME` asks for")),
            None => return Ok(best),
        },
    };
    let known = || ADAPTERS.iter().map(|adapter| adapter.get_info().name).collect();
    found.ok_or_else(|| Error::UnknownAdapter { wanted, known: known() })
}

/// A browser's adapter, which opens only one device.
pub(crate) async fn request() -> Result<wgpu::Adapter> {
    if !wgpu::util::is_browser_webgpu_supported().await {
        return Err(Error::NoAdapter { detail: "this browser offers no WebGPU".to_owned() });
    }
    let power_preference = wgpu::PowerPreference::HighPerformance;
    let options = wgpu::RequestAdapterOptions { power_preference, ..Default::default() };
    let adapter = INSTANCE.request_adapter(&options).await;
    adapter.map_err(|error| Error::NoAdapter { detail: error.to_string() })
}

/// The adapter behind an application's device, if it is needed: only an adapter tells which
/// cooperative matrices there are, and what each format of texture allows.
pub(crate) fn behind(device: &wgpu::Device) -> Option<&'static wgpu::Adapter> {
    let is_needed = device.features().intersects(
        Features::EXPERIMENTAL_COOPERATIVE_MATRIX
            | Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES,
    );
    is_needed.then(|| ADAPTERS.iter())?.find(|it| it.get_info() == device.adapter_info())
}

pub(crate) fn describe(
    about: wgpu::AdapterInfo,
    features: Features,
    limits: &wgpu::Limits,
    adapter: Option<&wgpu::Adapter>,
) -> DeviceInfo {
    let largest =
        limits.max_storage_buffer_binding_size.min(super::driver::largest_buffer(&about, limits));
    let subgroup_sizes = super::driver::subgroup_sizes(&about, features);
    DeviceInfo {
        index: adapter.and_then(|adapter| ADAPTERS.iter().position(|it| it == adapter)),
        name: about.name,
        backend: match about.backend {
            wgpu::Backend::BrowserWebGpu => "WebGPU".to_owned(),
            native => format!("{native:?}"),
        },
        driver: format!("{} {}", about.driver, about.driver_info).trim().to_owned(),
        kind: match about.device_type {
            DeviceType::DiscreteGpu => DeviceKind::Discrete,
            DeviceType::IntegratedGpu => DeviceKind::Integrated,
            DeviceType::Cpu => DeviceKind::Software,
            DeviceType::VirtualGpu | DeviceType::Other => DeviceKind::Other,
        },
        features: features_of(features, adapter),
        has_timestamps: features.contains(Features::TIMESTAMP_QUERY),
        limits: DeviceLimits {
            tensor_bytes: largest.min(MAX_TENSOR_BYTES) / 4 * 4,
            workgroup_invocations: limits.max_compute_invocations_per_workgroup,
            workgroup_size: [
                limits.max_compute_workgroup_size_x,
                limits.max_compute_workgroup_size_y,
                limits.max_compute_workgroup_size_z,
            ],
            workgroup_memory_bytes: limits.max_compute_workgroup_storage_size,
            workgroups: limits.max_compute_workgroups_per_dimension,
            buffers: limits.max_storage_buffers_per_shader_stage,
            texture_side: limits.max_texture_dimension_2d,
            view_alignment: limits.min_storage_buffer_offset_alignment,
            subgroup_sizes,
        },
    }
}

fn features_of(features: Features, adapter: Option<&wgpu::Adapter>) -> Vec<Feature> {
    let flags = [
        (Features::SHADER_F16, Feature::F16),
        (Features::SHADER_F64, Feature::F64),
        (Features::SHADER_INT64, Feature::Int64),
        (Features::SUBGROUP, Feature::Subgroups),
        (Features::FLOAT32_FILTERABLE, Feature::SampleF32),
        (Features::SHADER_INT64_ATOMIC_ALL_OPS, Feature::AtomicInt64),
    ];
    let scalar = |ty| match ty {
        wgpu::CooperativeScalarType::F16 => Some(ScalarType::F16),
        wgpu::CooperativeScalarType::F32 => Some(ScalarType::F32),
        _ => None,
    };
    let reads_and_writes = |adapter: &&wgpu::Adapter| {
        use wgpu::TextureFormat::{Rgba8Unorm, Rgba16Float, Rgba32Float};
        let flags = [Rgba8Unorm, Rgba16Float, Rgba32Float]
            .map(|it| adapter.get_texture_format_features(it).flags);
        features.contains(Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES)
            && flags
                .iter()
                .all(|it| it.contains(wgpu::TextureFormatFeatureFlags::STORAGE_READ_WRITE))
    };
    let textures = adapter.filter(reads_and_writes).map(|_| Feature::ReadWriteTextures);
    let adapter = adapter.filter(|_| features.contains(Features::EXPERIMENTAL_COOPERATIVE_MATRIX));
    let shapes = adapter.into_iter().flat_map(wgpu::Adapter::cooperative_matrix_properties);
    let matrices = shapes.filter_map(|it| {
        let is_square = it.m_size == it.n_size && it.n_size == it.k_size;
        let (input, sum) = (scalar(it.ab_type)?, scalar(it.cr_type)?);
        is_square.then_some(Feature::CooperativeMatrix { size: it.m_size, input, sum })
    });
    let flags = flags.into_iter().filter(|&(flag, _)| features.contains(flag));
    flags.map(|(_, feature)| feature).chain(textures).chain(matrices).collect()
}
