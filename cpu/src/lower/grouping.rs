//! Which invocations share a chunk.

use wgweave_ir::{Module, Op};

use crate::code::LANES;

/// What the machine's *groups* are, of which a batch holds a whole number.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Grouping {
    /// A chunk of the grid along x, for a kernel whose workgroups share nothing.
    #[default]
    Grid,
    Workgroup,
    /// One chunk, which holds this many small workgroups that are neighbours along x.
    Packed(u32),
}

impl Grouping {
    pub(super) fn of(module: &Module, is_checked: bool) -> Self {
        let ([width, ..], lanes) = (module.workgroup_size, LANES as u32);
        let invocations = module.workgroup_size.iter().product::<u32>();
        let sees_lanes = |op: &Op| match op {
            Op::Builtin(builtin) => builtin.is_about_subgroups(),
            _ => {
                matches!(op, Op::Subgroup(..) | Op::CooperativeAccess(_) | Op::CooperativeMulAdd(_))
            }
        };
        if is_checked || module.nodes.iter().any(|node| sees_lanes(&node.op)) {
            Self::Workgroup
        } else if module.needs_workgroups() {
            if 2 * invocations <= lanes {
                Self::Packed(lanes / invocations)
            } else {
                Self::Workgroup
            }
        } else if width < 4 && invocations >= lanes {
            // Its grid is likely to be too narrow to fill a chunk.
            Self::Workgroup
        } else {
            Self::Grid
        }
    }

    /// How many have their memory in a group.
    pub(super) fn workgroups(self) -> u32 {
        if let Self::Packed(workgroups) = self { workgroups } else { 1 }
    }
}
