//! The CPU and its memory.

use sysinfo::{CpuRefreshKind, MemoryRefreshKind, RefreshKind, System};

pub struct Host {
    pub name: String,
    pub threads: usize,
    pub vector_instructions: Vec<&'static str>,
    pub memory_bytes: u64,
    pub available_bytes: u64,
}

impl Host {
    pub fn detect() -> Self {
        let memory = MemoryRefreshKind::nothing().with_ram();
        let wanted = RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()).with_memory(memory);
        // A system that does not tell has no name, and 0 bytes.
        let system = System::new_with_specifics(wanted).ok();
        let cpu = system.as_ref().and_then(|system| system.cpus().first());
        let brand = cpu.map(|cpu| cpu.brand().trim()).filter(|brand| !brand.is_empty());
        // A container may have less than the machine.
        let bytes = |of: fn(&System) -> u64| {
            let allowed =
                |it: &System| it.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory);
            system.as_ref().map_or(0, |it| of(it).min(allowed(it)))
        };
        Self {
            name: brand.unwrap_or(std::env::consts::ARCH).to_owned(),
            threads: std::thread::available_parallelism().map_or(1, usize::from),
            vector_instructions: vector_instructions(),
            memory_bytes: bytes(System::total_memory),
            available_bytes: bytes(System::available_memory),
        }
    }
}

fn vector_instructions() -> Vec<&'static str> {
    #[cfg(target_arch = "x86_64")]
    let known = [
        ("SSE4.2", is_x86_feature_detected!("sse4.2")),
        ("AVX2", is_x86_feature_detected!("avx2")),
        ("FMA", is_x86_feature_detected!("fma")),
        ("AVX-512", is_x86_feature_detected!("avx512f")),
    ];
    #[cfg(not(target_arch = "x86_64"))]
    let known = [("NEON", cfg!(target_feature = "neon"))];
    known.into_iter().filter_map(|(name, is_there)| is_there.then_some(name)).collect()
}
