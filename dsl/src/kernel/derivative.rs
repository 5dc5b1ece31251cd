//! The kernels that compute another's derivatives.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use wgweave_ir::gradient::{self, MAX_DEPTH, Refusal, Request, Role, gradient_type, has_floats};
use wgweave_ir::{Module, Type};

use super::layout::Placement;
use super::{Binding, BindingKind, Kernel};
use crate::trace::{Callee, Tracer};
use crate::wgsl::with_stack_for;
use crate::{BuildError, BuildErrorKind};

/// A backward kernel, with what a tape must know to launch it.
#[allow(missing_docs)]
pub struct Backward {
    pub kernel: Kernel,
    /// One for each of its bindings.
    pub roles: Vec<Role>,
    /// The bindings of the forward kernel whose new contents have a gradient.
    pub outputs: Vec<usize>,
    pub logging: Option<Kernel>,
}

/// Those that have been asked for of one kernel.
pub(super) type Derivatives = Vec<(Request, Result<Arc<Backward>, BuildError>)>;

impl Kernel {
    /// The kernel that takes gradients from this one's outputs back to the arguments that `inputs`
    /// names. It is launched on the same grid. A `Tape` does all this for you.
    ///
    /// It takes this kernel's arguments, with each tensor as it was before the launch, and needs only
    /// those that it reads. For an input `x` it adds to `grad_x`, which has one element if `x` is a
    /// parameter. For an output `y` it takes `grad_y`. If `y` is also an input, that is left with
    /// the gradient of what `y` held before. The gradient of an `f16` or a `bf16` is an `f32`.
    ///
    /// If it also takes a `log`, launch [`logging`](Self::logging) in place of this kernel.
    pub fn backward(&self, inputs: &[&str]) -> Result<Self, BuildError> {
        Ok(self.backward_for(&self.request(inputs)?)?.kernel.clone())
    }

    /// This kernel with one more argument, `log: &mut [u32]`, if [`backward`](Self::backward) needs
    /// values that it cannot compute again, such as the slots that an atomic counter gave out.
    ///
    /// The log must start as zeros. It needs a word for each invocation, one more, and as many as its
    /// first word says afterwards. If it is shorter, the backward kernel fails.
    pub fn logging(&self, inputs: &[&str]) -> Result<Option<Self>, BuildError> {
        Ok(self.backward_for(&self.request(inputs)?)?.logging.clone())
    }

    /// This kernel with forward-mode derivatives. For each `x` that `inputs` names, it also takes
    /// `tangent_x`, which is how fast `x` changes. For each output `y` that depends on those, it
    /// writes how fast that changes to `tangent_y`. The tangent of an `f16` or a `bf16` is an `f32`.
    pub fn tangent(&self, inputs: &[&str]) -> Result<Self, BuildError> {
        let (request, source) = (self.request(inputs)?, self.differentiable()?);
        let module = with_stack_for(MAX_DEPTH, || gradient::tangent(source, &request));
        self.derived(module.map_err(|refusal| self.refused(refusal))?)
    }

    #[doc(hidden)]
    pub fn backward_for(&self, request: &Request) -> Result<Arc<Backward>, BuildError> {
        let mut known = self.shared.derivatives.lock().unwrap_or_else(PoisonError::into_inner);
        let found = known.iter().position(|(own, _)| own == request).unwrap_or_else(|| {
            known.push((request.clone(), self.reverse(request).map(Arc::new)));
            known.len() - 1
        });
        known[found].1.clone()
    }

    fn reverse(&self, request: &Request) -> Result<Backward, BuildError> {
        let source = self.differentiable()?;
        let gradient::Backward { module, roles, outputs, logging } =
            with_stack_for(MAX_DEPTH, || gradient::backward(source, request))
                .map_err(|refusal| self.refused(refusal))?;
        let mut kernel = self.derived(module)?;
        let shared = Arc::get_mut(&mut kernel.shared).expect("it was just made");
        let gradient_of = |own: &Binding| gradient_type(&own.ty);
        // An atomic gradient is declared as words, and still takes a tensor of its elements.
        for (binding, role) in shared.bindings.iter_mut().zip(&roles) {
            if let Role::Gradient(own) = *role {
                binding.ty = gradient_of(&self.bindings()[own]);
            }
        }
        let unused = |name: String, ty: Type| Binding {
            name,
            ty,
            placement: Placement::Unused,
            declared: None,
        };
        for (index, own) in self.bindings().iter().enumerate() {
            let has_gradient =
                request.inputs.contains(&index) || own.kind() == BindingKind::ReadWrite;
            let gradient =
                has_gradient.then(|| unused(format!("grad_{}", own.name), gradient_of(own)));
            for binding in [unused(own.name.clone(), own.ty.clone())].into_iter().chain(gradient) {
                if !shared.bindings.iter().chain(&shared.unused).any(|it| it.name == binding.name) {
                    shared.unused.push(binding);
                }
            }
        }
        let logging = logging.map(|module| self.derived(module)).transpose()?;
        Ok(Backward { kernel, roles, outputs, logging })
    }

    fn derived(&self, module: Module) -> Result<Self, BuildError> {
        Self::from_module(module).map_err(|error| match error.kind() {
            BuildErrorKind::InvalidWgsl(_) => {
                let reason = "the blocks of its derivative are nested deeper than WGSL allows; split it into several kernels";
                BuildError::new(self.name(), BuildErrorKind::NoGradient(reason.to_owned()), error.location())
            }
            _ => error,
        })
    }

    fn refused(&self, Refusal { reason, span }: Refusal) -> BuildError {
        BuildError::new(self.name(), BuildErrorKind::NoGradient(reason), span.in_rust())
    }

    fn differentiable(&self) -> Result<&Module, BuildError> {
        self.layout()?;
        self.module().ok_or_else(|| {
            let reason =
                "it is existing WGSL; write it as a `#[kernel]`, or give its launch a `Rule`";
            BuildError::new(self.name(), BuildErrorKind::NoGradient(reason.to_owned()), None)
        })
    }

    /// What is written to a texture is only shown, so it is no output.
    fn request(&self, names: &[&str]) -> Result<Request, BuildError> {
        let (location, all) = (self.differentiable()?.location, self.bindings());
        let is_texture = |index: &usize| matches!(all[*index].ty, Type::Texture(_));
        let eligible = (0..all.len()).filter(|it| has_floats(&all[*it].ty) && !is_texture(it));
        if let Some(&name) =
            names.iter().find(|&&name| eligible.clone().all(|it| all[it].name != name))
        {
            let known = eligible.map(|it| all[it].name.clone()).collect();
            let kind = BuildErrorKind::NoSuchInput { name: name.to_owned(), known };
            return Err(BuildError::new(self.name(), kind, Some(location)));
        }
        let inputs = eligible.filter(|&it| names.contains(&all[it].name())).collect();
        Ok(Request { inputs, ignored: (0..all.len()).filter(is_texture).collect() })
    }
}

/// A module whose last function is the one that `#[function(gradient = ..)]` names.
pub fn record_rule(rule: &Callee) -> Result<Module, String> {
    let tracer = Tracer::new("", 1);
    tracer.export(rule);
    tracer.finish().map_err(|error| format!("its `gradient` cannot be built: {}", error.kind()))
}

/// The kernel that sets the floats of a buffer of `to` to those of a buffer of `from`, or adds these.
pub fn transfer_kernel(from: &Type, to: &Type, adds: bool) -> Result<Kernel, BuildError> {
    type Built = HashMap<(Type, Type, bool), Result<Kernel, BuildError>>;
    static BUILT: LazyLock<Mutex<Built>> = LazyLock::new(Mutex::default);
    let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
    let build = || Kernel::from_module(gradient::transfer(from, to, adds));
    built.entry((from.clone(), to.clone(), adds)).or_insert_with(build).clone()
}
