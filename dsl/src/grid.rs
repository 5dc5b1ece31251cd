//! How many invocations a launch runs.

/// How many invocations a launch runs, along one, two or three axes.
///
/// A grid past the device's limit on workgroups is folded or split without the kernel noticing:
/// every id occurs exactly once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    size: [i128; 3],
    counts_threads: bool,
}

impl Grid {
    /// At least this many invocations, rounded up to whole workgroups.
    pub fn threads(size: impl GridSize) -> Self {
        Self { size: size.axes(), counts_threads: true }
    }

    /// Exactly this many workgroups.
    pub fn groups(size: impl GridSize) -> Self {
        Self { size: size.axes(), counts_threads: false }
    }

    /// The workgroups along each axis, for a kernel's workgroup size.
    #[doc(hidden)]
    pub fn workgroups(&self, workgroup_size: [u32; 3]) -> Result<[u32; 3], GridError> {
        let mut groups = [0; 3];
        for (axis, name) in ['x', 'y', 'z'].into_iter().enumerate() {
            let size = self.size[axis];
            let size = u64::try_from(size).map_err(|_| GridError::Negative { axis: name, size })?;
            let width = u64::from(workgroup_size[axis]);
            let count = if self.counts_threads { size.div_ceil(width) } else { size };
            let threads = u128::from(count) * u128::from(width);
            groups[axis] = u32::try_from(count)
                .ok()
                .filter(|_| threads <= 1 << 32)
                .ok_or(GridError::AxisTooLong { axis: name, threads })?;
        }
        let total = groups.iter().map(|&count| u128::from(count)).product();
        if total > u128::from(u32::MAX) {
            return Err(GridError::TooManyWorkgroups(total));
        }
        Ok(groups)
    }
}

/// A [`Grid`] that no device can run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum GridError {
    /// An axis has a negative size.
    #[error("the grid's {axis} size is {size}; it must be zero or more")]
    #[non_exhaustive]
    Negative {
        /// `x`, `y` or `z`.
        axis: char,
        /// The size given.
        size: i128,
    },
    /// Ids along an axis would not fit in 32 bits.
    #[error(
        "the grid has {threads} invocations along {axis}, and ids are 32 bits wide; \
         let each invocation loop over several elements"
    )]
    #[non_exhaustive]
    AxisTooLong {
        /// `x`, `y` or `z`.
        axis: char,
        /// The invocations along it.
        threads: u128,
    },
    /// The grid has this many workgroups, more than `u32::MAX`.
    #[error(
        "the grid has {0} workgroups, and the limit is 4294967295; \
         let each invocation loop over several elements"
    )]
    TooManyWorkgroups(u128),
}

/// The size of a grid or workgroup: an integer, or an array of two or three.
#[diagnostic::on_unimplemented(note = "give an integer, or an array of two or three")]
pub trait GridSize: sealed::Axes {}

pub(crate) mod sealed {
    pub trait Axes {
        fn axes(self) -> [i128; 3];
    }
}

// `i32` is here because an untyped literal falls back to it.
macro_rules! grid_sizes {
    ($($int:ty),*) => {$(
        impl GridSize for $int {}
        impl sealed::Axes for $int {
            fn axes(self) -> [i128; 3] {
                [self as i128, 1, 1]
            }
        }
        impl GridSize for [$int; 2] {}
        impl sealed::Axes for [$int; 2] {
            fn axes(self) -> [i128; 3] {
                [self[0] as i128, self[1] as i128, 1]
            }
        }
        impl GridSize for [$int; 3] {}
        impl sealed::Axes for [$int; 3] {
            fn axes(self) -> [i128; 3] {
                self.map(|size| size as i128)
            }
        }
    )*};
}
grid_sizes!(i32, u32, u64, usize);
