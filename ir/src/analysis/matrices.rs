//! What a cooperative load or store reaches.

use crate::{CooperativeType, MatrixAccess, Method, Module, NodeId, Op, Root, Type};

/// The type of the matrix that the access `id` loads or stores.
pub(crate) fn matrix_of(
    module: &Module,
    id: NodeId,
    access: &MatrixAccess,
) -> Option<CooperativeType> {
    if let Type::Cooperative(matrix) = module[access.value.unwrap_or(id)].ty {
        Some(matrix)
    } else {
        None
    }
}

/// Its form alone shows that `end` is no more than the length of `root`.
pub(crate) fn is_within(module: &Module, end: NodeId, root: Root) -> bool {
    let (end, count) = (module.origin(end), module.root_type(root).part_count());
    match &module[end].op {
        _ if let Some(end) = module.known_integer(end) => {
            count.is_some_and(|count| end <= count as i128)
        }
        &Op::Length(buffer) => root == Root::Buffer(buffer),
        Op::Method(Method::min, operands) => is_within(module, operands[1], root),
        Op::Method(Method::saturating_sub, operands) => is_within(module, operands[0], root),
        _ => false,
    }
}
