//! Chooses the variant of a kernel that a launch needs, and compiles each one once.

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use wgweave_dsl::__private::{Prepared, Variant, with_stack_for};

use super::pipeline::{LateOutcome, Program};
use crate::backend::KernelCache;
use crate::backend::gpu::Gpu;
use crate::backend::gpu::commands::bind_groups::Owner;
use crate::{Kernel, Result};

/// A smaller launch needs every invocation that it has to fill a GPU.
const MIN_COARSENED_INVOCATIONS: u64 = 1 << 21;
/// Along a shorter axis, too much of the grid would lie in the last, partial workgroups.
const MIN_COARSENED_GROUPS: u32 = 64;

#[derive(Default)]
pub(crate) struct Programs {
    cached: KernelCache<Arc<Variants>>,
    /// Keeps two threads from compiling one kernel, without holding up cached launches.
    compiling: Mutex<()>,
    pub compiled: AtomicU64,
}

struct Variants {
    prepared: Prepared,
    /// By whether it mixes access, by whether it takes lengths, and for a plain, a tiled and a
    /// coarsened grid.
    programs: [[[OnceLock<Arc<Program>>; 3]; 2]; 2],
}

impl Variants {
    fn program(&self, variant: Variant, shape: LaunchShape) -> &OnceLock<Arc<Program>> {
        let grid = usize::from(variant.is_tiled) + usize::from(variant.coarsening.is_some());
        &self.programs[usize::from(shape.mixes_access)][usize::from(variant.passes_lengths)][grid]
    }
}

/// What tells one launch of a kernel from another, as far as its shader goes.
#[derive(Clone, Copy, Default)]
pub(crate) struct LaunchShape {
    /// `None` for an indirect grid.
    pub groups: Option<[u32; 3]>,
    pub has_empty_buffer: bool,
    /// It reads one tensor of a slab and writes another. wgpu refuses a buffer that is bound both
    /// ways, so every buffer is then bound as writable.
    pub mixes_access: bool,
}

impl Gpu {
    fn variant(&self, kernel: &Kernel, prepared: &Prepared, shape: LaunchShape) -> Variant {
        let groups = shape.groups.unwrap_or([1; 3]);
        let invocations = || {
            groups
                .iter()
                .chain(&kernel.workgroup_size())
                .map(|&it| u64::from(it))
                .fold(1, u64::saturating_mul)
        };
        let coarsening = (prepared.coarsening).filter(|it| {
            groups[it.axis] >= MIN_COARSENED_GROUPS && invocations() >= MIN_COARSENED_INVOCATIONS
        });
        Variant {
            passes_lengths: shape.has_empty_buffer
                && !groups.contains(&0)
                && kernel.module().is_some(),
            is_tiled: coarsening.is_some()
                || groups.iter().any(|&count| count > self.info.limits.workgroups),
            coarsening,
        }
    }

    pub fn program(&self, kernel: &Kernel, shape: LaunchShape) -> Result<(Arc<Program>, Variant)> {
        let cached = |variants: &Arc<Variants>| {
            let variant = self.variant(kernel, &variants.prepared, shape);
            Some((Arc::clone(variants.program(variant, shape).get()?), variant))
        };
        if let Some(found) = self.programs.cached.get(kernel, cached).flatten() {
            found.0.late_outcome().cloned().transpose()?;
            return Ok(found);
        }
        let _alone = self.programs.compiling.lock();
        let known = self.programs.cached.get(kernel, Arc::clone);
        if let Some(found) = known.as_ref().and_then(cached) {
            return Ok(found);
        }
        let _spans = (
            tracing::debug_span!("compile", kernel = kernel.name()).entered(),
            self.host_span("compile"),
        );
        let (variants, program, variant) = with_stack_for(kernel.depth(), || {
            let variants = known.unwrap_or_else(|| {
                Arc::new(Variants {
                    prepared: Prepared::new(kernel, self.optimises),
                    programs: Default::default(),
                })
            });
            let variant = self.variant(kernel, &variants.prepared, shape);
            let shader = variants.prepared.shader(&self.driver, variant)?;
            tracing::trace!(kernel = kernel.name(), wgsl = shader.text, "compiling");
            let program =
                self.build_program(kernel, shader, variant.is_tiled, shape.mixes_access)?;
            Result::<_>::Ok((variants, Arc::new(program), variant))
        })?;
        tracing::debug!(kernel = kernel.name(), "compiled a kernel");
        variants.program(variant, shape).get_or_init(|| Arc::clone(&program));
        self.forget_programs(self.programs.cached.insert(kernel, variants).unwrap_or_default());
        Ok((program, variant))
    }

    /// Of each of the kernel's programs that a browser has yet to accept or refuse.
    pub fn late_outcomes(&self, kernel: &Kernel) -> Vec<LateOutcome> {
        let open = |variants: &Arc<Variants>| {
            let programs = variants.programs.as_flattened().as_flattened().iter();
            programs
                .filter_map(|it| it.get()?.late.clone())
                .filter(|it| it.get().is_none())
                .collect()
        };
        self.programs.cached.get(kernel, open).unwrap_or_default()
    }

    /// Frees what was compiled for kernels that have been dropped.
    pub fn release_programs(&self) {
        self.forget_programs(self.programs.cached.release());
    }

    fn forget_programs(&self, evicted: Vec<Arc<Variants>>) {
        let programs = evicted.iter().flat_map(|it| it.programs.as_flattened().as_flattened());
        for program in programs.filter_map(OnceLock::get) {
            let mut recording = self.recording.lock();
            recording.bind_groups.forget(Owner::Program(program.id));
            self.forget_passes(recording.batch.id);
        }
    }

    /// The text that a launch of this shape compiles.
    pub fn wgsl(&self, kernel: &Kernel, shape: LaunchShape) -> Result<String> {
        let prepared = Prepared::new(kernel, self.optimises);
        Ok(prepared.text(&self.driver, self.variant(kernel, &prepared, shape))?)
    }
}
