//! Clamps each index into an array, a vector or a matrix that is not proved to be in range, unless
//! that lies in a buffer.
//!
//! wgpu clamps them all, which keeps a driver from reading neighbours in workgroup memory with one
//! instruction. With these clamps in place, the runtime can turn wgpu's off.

use rustc_hash::FxHashMap;

use super::Options;
use crate::analysis::{are_indices_plain, unproved_indices, walk_with_ranges};
use crate::{Method, Module, NodeId, Op, Root, edit};

pub fn clamp_indices(module: &mut Module, _: &Options) -> bool {
    if are_indices_plain(module) {
        return false;
    }
    let mut unproved = FxHashMap::default();
    walk_with_ranges(module, &mut |id, _, ranges| {
        let indices = unproved_indices(module, id, ranges);
        unproved.extend((!indices.is_empty()).then_some((id, indices)));
    });
    if unproved.is_empty() {
        return false;
    }
    edit(module, |editor, id| {
        for (level, len) in unproved.remove(&id).unwrap_or_default() {
            let old = *index_mut(&mut editor[id].op, level);
            let last = editor.integer(len as i128 - 1, editor.scalar_of(old));
            *index_mut(&mut editor[id].op, level) = editor.method(Method::min, &[old, last]);
        }
        if let Some(place) = editor[id].op.place_mut() {
            place.is_in_range |= !matches!(place.root, Root::Buffer(_));
        }
        editor.keep(id);
    });
    true
}

fn index_mut(op: &mut Op, level: usize) -> &mut NodeId {
    match op {
        Op::Element { index, .. } => index,
        op => &mut op.place_mut().expect("only elements and places have indices").indices[level],
    }
}
