//! Why a kernel could not be built.

use std::fmt;
use std::panic::Location;

use wgweave_ir::TooWide;

/// A kernel could not be built. It names the kernel and, where there is one, the Rust line.
#[derive(Clone, PartialEq, Eq)]
pub struct BuildError {
    subject: Subject,
    kernel: String,
    kind: BuildErrorKind,
    location: Option<&'static Location<'static>>,
}

/// What could not be built.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Subject {
    Kernel,
    /// A vertex or a fragment function.
    Function,
    Export,
}

impl BuildError {
    pub(crate) fn new(
        kernel: &str,
        kind: BuildErrorKind,
        location: Option<&'static Location<'static>>,
    ) -> Self {
        let kernel = kernel.to_owned();
        Self { subject: Subject::Kernel, kernel, kind, location }
    }

    /// The same error, of something that is no kernel.
    pub(crate) fn of(self, subject: Subject) -> Self {
        Self { subject, ..self }
    }

    pub(crate) fn kernel(&self) -> &str {
        &self.kernel
    }

    /// What went wrong.
    pub fn kind(&self) -> &BuildErrorKind {
        &self.kind
    }

    /// The Rust code at fault.
    pub fn location(&self) -> Option<&'static Location<'static>> {
        self.location
    }
}

impl fmt::Display for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.kernel.is_empty() {
            let noun = match self.subject {
                Subject::Kernel => "kernel",
                Subject::Function => "function",
                Subject::Export => "the export of",
            };
            write!(f, "{noun} `{}`", self.kernel)?;
            if let Some(location) = self.location {
                write!(f, " at {}:{}", location.file(), location.line())?;
            }
            f.write_str(": ")?;
        }
        self.kind.fmt(f)
    }
}

// `main` and `unwrap` print errors with `Debug`, and should explain them too.
impl fmt::Debug for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for BuildError {}

/// The cause of a [`BuildError`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BuildErrorKind {
    /// Two arguments have this name.
    #[error("two arguments are named `{0}`; rename one")]
    RepeatedName(String),
    /// A value was used after the branch or loop that made it had ended.
    #[error(
        "this value was made inside a branch or loop that has ended; \
         declare a variable before it, and set that"
    )]
    OutOfScope,
    /// A value of one builder was used in another.
    #[error("this value belongs to another kernel; make it again with this kernel's builder")]
    OtherKernel,
    /// `break` or `continue` was used outside the body of a loop.
    #[error("`break` and `continue` belong in the body of a loop")]
    OutsideLoop,
    /// A value has another type than is needed there.
    #[error("this is a `{found}`, where a `{expected}` is needed")]
    #[non_exhaustive]
    WrongType {
        /// The type that is needed.
        expected: String,
        /// The type of the value.
        found: String,
    },
    /// A type has no field of this name.
    #[error("`{ty}` has no field `{name}`; {}", describe_fields(known))]
    #[non_exhaustive]
    NoSuchField {
        /// The type.
        ty: String,
        /// The name asked for.
        name: String,
        /// The fields that it has.
        known: Vec<String>,
    },
    /// This function calls itself, through other functions.
    #[error("`{0}` ends up calling itself, and GPUs have no recursion; write it as a loop")]
    Recursion(String),
    /// A workgroup size is zero or too large to count.
    #[error("the workgroup size is {0:?}; every axis must be from 1 to 16384")]
    WorkgroupSize([u64; 3]),
    /// A `usize` constant needs more than 32 bits.
    #[error("{0} does not fit in a `usize`, which is 32 bits wide in a kernel")]
    UsizeTooLarge(u64),
    /// An `isize` constant needs more than 32 bits.
    #[error("{0} does not fit in an `isize`, which is 32 bits wide in a kernel")]
    IsizeTooLarge(i64),
    /// Kernels cannot do this; the text says what to write instead.
    #[error("{0}")]
    Unsupported(String),
    /// naga rejected the WGSL; the text is its report.
    #[error("the WGSL is not valid\n{0}")]
    InvalidWgsl(String),
    /// The shader has no such compute entry point, or several and none was chosen.
    #[error("{}", describe_entry_points(wanted.as_deref(), found))]
    #[non_exhaustive]
    EntryPoint {
        /// The name asked for.
        wanted: Option<String>,
        /// The shader's compute entry points.
        found: Vec<String>,
    },
    /// A gradient would have to pass through something that has none; the text says what to write instead.
    #[error("no gradient can pass here, since {0}")]
    NoGradient(String),
    /// A derivative was asked for by a name that is no argument with floats.
    #[error("`{name}` is none of its arguments with floats; {}", describe_fields(known))]
    #[non_exhaustive]
    NoSuchInput {
        /// The name asked for.
        name: String,
        /// The parameters and buffers that hold floats.
        known: Vec<String>,
    },
}

impl BuildErrorKind {
    pub(crate) fn too_wide(value: TooWide) -> Self {
        match value {
            TooWide::Usize(value) => Self::UsizeTooLarge(value),
            TooWide::Isize(value) => Self::IsizeTooLarge(value),
        }
    }
}

fn describe_fields(known: &[String]) -> String {
    match known {
        [] => "it has none".to_owned(),
        _ => format!("it has `{}`", known.join("`, `")),
    }
}

fn describe_entry_points(wanted: Option<&str>, found: &[String]) -> String {
    let list = found.join("`, `");
    match wanted {
        _ if found.is_empty() => "the shader has no `@compute` entry point; add one".to_owned(),
        Some(name) => format!("the shader has no entry point `{name}`; it has `{list}`"),
        None => format!(
            "the shader has the entry points `{list}`; choose one with `Kernel::from_wgsl_entry`"
        ),
    }
}
