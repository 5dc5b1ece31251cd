//! Which indices into arrays, vectors and matrices are not proved to be in range.

use super::Ranges;
use crate::{Module, NodeId, Op, Root, Type};

/// The indices of a node that may be out of range, apart from those into a buffer. Each is given by
/// its position, with the length of what it indexes.
pub(crate) fn unproved_indices(
    module: &Module,
    id: NodeId,
    ranges: &Ranges,
) -> Vec<(usize, usize)> {
    let (mut ty, indices) = match (&module[id].op, module[id].op.place()) {
        (Op::Element { base, index }, _) => (module[*base].ty.clone(), std::slice::from_ref(index)),
        // `clamp_matrices` sees to the whole of such an access.
        (Op::CooperativeAccess(_), _) => return Vec::new(),
        (_, Some(place)) if !place.indices.is_empty() && !matches!(place.root, Root::Buffer(_)) => {
            (module.root_type(place.root), &place.indices[..])
        }
        _ => return Vec::new(),
    };
    let mut unproved = Vec::new();
    for (level, &index) in indices.iter().enumerate() {
        let (len, values) = (ty.part_count().unwrap_or(0), ranges.interval(module, index));
        unproved.extend((values.min < 0 || values.max >= len as i128).then_some((level, len)));
        ty = module.part_type(&ty, index).unwrap_or(Type::Unit);
    }
    unproved
}

/// Whether constants and types alone prove every such index, so that no ranges need working out.
pub(crate) fn are_indices_plain(module: &Module) -> bool {
    let (nothing, mut are_plain) = (Ranges::default(), true);
    for body in module.bodies() {
        module.walk(body, &mut |id, _| {
            are_plain = are_plain && unproved_indices(module, id, &nothing).is_empty();
        });
    }
    are_plain
}
