//! A vertex or a fragment function, as WGSL.

use std::fmt;

use wgweave_ir::{Graphics, Stage};

use super::{Binding, Kernel};
use crate::error::Subject;
use crate::trace::{Callee, Tracer, Value};
use crate::{BuildError, BuildErrorKind};

/// What a `#[vertex]` or a `#[fragment]` function becomes: standard WGSL with one entry point, and
/// its bindings. Making one needs no GPU, and clones are cheap.
///
/// It displays as its WGSL, so a snapshot test is `insta::assert_snapshot!(shade::shader())`.
#[derive(Clone, PartialEq, Eq)]
pub struct RenderShader {
    /// It is never launched.
    kernel: Kernel,
    stage: Stage,
}

impl Tracer {
    /// Records a stage's function, and finishes. A failure becomes a shader that reports it.
    #[track_caller]
    pub fn shader(self, arguments: &dyn Fn(&Self) -> Vec<Value>, function: Callee) -> Kernel {
        self.call_as_stage(&arguments(&self), function);
        self.finish()
            .and_then(Kernel::from_module)
            .unwrap_or_else(|error| Kernel::failed(error.of(Subject::Function)))
    }
}

impl RenderShader {
    #[doc(hidden)]
    pub fn new(kernel: Kernel, stage: Stage) -> Self {
        Self { kernel, stage }
    }

    /// The name of the Rust function.
    pub fn name(&self) -> &str {
        self.kernel.name()
    }

    /// Whether it is a vertex or a fragment function.
    pub fn stage(&self) -> Stage {
        self.stage
    }

    /// The WGSL. If an [`error`](Self::error) kept it from being printed, this is a comment that
    /// states it.
    pub fn wgsl(&self) -> &str {
        self.kernel.wgsl()
    }

    /// Its buffers, textures and parameters, in the order declared. Those of a vertex function are
    /// in `@group(0)`, and those of a fragment function in `@group(1)`.
    pub fn bindings(&self) -> &[Binding] {
        self.kernel.bindings()
    }

    /// Why it could not be built, such as a call that only a kernel can make.
    pub fn error(&self) -> Option<&BuildError> {
        self.kernel.error()
    }

    /// Its arguments as a kernel's, and its interface, if it was built and is of this stage.
    #[doc(hidden)]
    pub fn parts(&self, stage: Stage) -> Result<(&Kernel, &Graphics), BuildError> {
        self.kernel.layout()?;
        let graphics = self
            .kernel
            .module()
            .and_then(|module| module.graphics.as_ref())
            .filter(|it| it.stage == stage);
        let misplaced = || {
            self.refuse(
                format!("it is no {stage:?} function; give the vertex function first")
                    .to_lowercase(),
            )
        };
        Ok((&self.kernel, graphics.ok_or_else(misplaced)?))
    }

    /// Checks that this fragment function takes what `vertex` gives.
    #[doc(hidden)]
    pub fn follows(&self, vertex: &Self) -> Result<(), BuildError> {
        let (given, name) = (&vertex.parts(Stage::Vertex)?.1.between, vertex.name());
        match &self.parts(Stage::Fragment)?.1.between {
            Some(taken) if given.as_ref() != Some(taken) => {
                let given =
                    given.as_ref().map_or("only a position".to_owned(), |ty| format!("a `{ty}`"));
                Err(self.refuse(format!("it takes a `{taken}`, and `{name}` gives {given}; have that return `(Vec4, {taken})`")))
            }
            _ => Ok(()),
        }
    }

    fn refuse(&self, message: String) -> BuildError {
        let location = self.kernel.module().map(|module| module.location);
        BuildError::new(self.name(), BuildErrorKind::Unsupported(message), location)
            .of(Subject::Function)
    }
}

impl fmt::Display for RenderShader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.wgsl())
    }
}

impl fmt::Debug for RenderShader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RenderShader")
            .field("name", &self.name())
            .field("stage", &self.stage)
            .field("bindings", &self.bindings())
            .finish_non_exhaustive()
    }
}
