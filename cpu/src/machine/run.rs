//! What a machine is given to run.

use wgweave_dsl::__private::Lent;

use super::check::{Shadows, Written};
use super::{Linked, View};
use crate::code::Space;
use crate::lower::Needs;

/// A kernel, as the machine runs it.
pub struct Program {
    pub(crate) linked: Linked,
    pub(crate) needs: Needs,
    pub(crate) workgroup_size: [u32; 3],
    pub(crate) is_checked: bool,
    /// Its instructions, as a measure of a chunk's work.
    pub(crate) steps: usize,
}

/// A tensor or a texture.
pub struct Buffer<'a> {
    /// Exclusive if the kernel may write it, and aligned for its scalars.
    pub bytes: Lent<'a>,
    /// The width, height and depth of a texture.
    pub size: [u32; 3],
    /// If its tensor began uninitialised, with the byte of that at which it starts.
    pub written: Option<(&'a Written, usize)>,
}

/// All of a launch but its buffers.
pub struct Launch<'a> {
    /// The workgroups along each axis.
    pub groups: [u32; 3],
    /// As the kernel's layout has them.
    pub words: &'a [u32],
    /// How many iterations of loops the checked device allows.
    pub step_budget: u64,
}

pub(crate) struct Run<'a> {
    pub program: &'a Program,
    pub launch: &'a Launch<'a>,
    pub views: &'a [View<'a>],
    pub texture_sizes: &'a [[u32; 3]],
    pub shadows: Option<Shadows<'a>>,
    /// The machine's groups, as the program's `Grouping` has them.
    pub grid: [u64; 3],
    pub group_count: u64,
    pub batch_groups: usize,
    /// The most that take part.
    pub threads: u64,
    /// Those that exist of the last group along x.
    pub last_lanes: u32,
}

impl<'a> Run<'a> {
    /// A buffer, or for any other space the tables.
    #[inline(always)]
    pub fn view(&self, space: Space) -> View<'a> {
        match space {
            Space::Buffer { position, .. } => self.views[position],
            _ => View::ReadOnly(&self.program.needs.tables, &[], &[]),
        }
    }
}
