//! The types that each operation takes and gives.

use crate::{Block, Intrinsic, Module, NodeId, Op, Place, Root, ScalarType, Type};

const BOOL: Type = Type::Scalar(ScalarType::Bool);
const U32: Type = Type::Scalar(ScalarType::U32);

/// An enum is an `i32`, and a `usize` a `u32`, to every back end.
fn same(a: &Type, b: &Type) -> bool {
    a == b || a.scalar().is_some_and(|a| Some(a.sized()) == b.scalar().map(ScalarType::sized))
}

/// `result` is what the node's function gives.
pub(super) fn are_right(module: &Module, id: NodeId, result: &Type) -> bool {
    let ty = &module[id].ty;
    let has = |id: NodeId, ty: &Type| same(&module[id].ty, ty);
    let scalar = |id: NodeId| module[id].ty.innermost().map(ScalarType::sized);
    let is_index = |whole: &Type, index: NodeId| {
        let position = module.known_integer(index);
        has(index, &U32)
            && (position.is_some() || !matches!(whole, Type::Record(_)))
            && (position.is_none_or(|at| whole.part(at as usize).is_some()))
    };
    let place_type = |place: &Place| {
        let step = |whole: Type, &index: &NodeId| {
            module.part_type(&whole, index).filter(|_| is_index(&whole, index))
        };
        place.indices.iter().try_fold(module.root_type(place.root), step)
    };
    let has_small = |id: NodeId| {
        let is_small = |id: NodeId| module[id].ty.innermost().is_some_and(ScalarType::is_small);
        let mut found = is_small(id);
        module[id].op.for_each_operand(|operand| found |= is_small(operand));
        found
    };
    let is_writable = |place: &Place| !module.is_read_only(place.root);
    let gives = |block: &Block, ty: &Type| {
        block.result.map_or(block.diverges || *ty == Type::Unit, |it| has(it, ty))
    };
    match &module[id].op {
        Op::Constant(literal) => same(ty, &literal.ty().into()),
        Op::Unary(..) | Op::Binary(..) | Op::Method(..) | Op::Subgroup(..) if has_small(id) => {
            false
        }
        Op::Copy(value) | Op::Variable(value) | Op::Unary(_, value) => has(*value, ty),
        &Op::Binary(op, a, b) => {
            scalar(b) == if op.is_shift() { Some(ScalarType::U32) } else { scalar(a) }
                && ty.innermost().map(ScalarType::sized)
                    == if op.is_comparison() { Some(ScalarType::Bool) } else { scalar(a) }
        }
        Op::Cast(value) => {
            module[*value].ty.scalar().is_some()
                && ty.scalar().is_some()
                && (!has_small(id) || has(*value, ty))
        }
        Op::Method(method, operands) => operands
            .first()
            .and_then(|&first| method.signature(scalar(first)?))
            .is_some_and(|signature| {
                operands[1..]
                    .iter()
                    .map(|&it| scalar(it))
                    .eq(signature.parameters.iter().map(|it| Some(it.sized())))
                    && ty.innermost().map(ScalarType::sized) == Some(signature.result.sized())
            }),
        Op::Intrinsic(Intrinsic::Select, operands) => {
            matches!(operands[..], [a, b, test] if has(a, ty) && has(b, ty) && scalar(test) == Some(ScalarType::Bool))
        }
        Op::Intrinsic(_, operands) | Op::Subgroup(_, operands) | Op::Fragment(_, operands) => {
            operands.iter().all(|&it| scalar(it).is_some())
        }
        Op::Compose(parts) => {
            Some(parts.len()) == ty.part_count()
                && parts.iter().zip(ty.parts()).all(|(&id, part)| has(id, &part))
        }
        Op::Repeat(part) => ty.part(0).is_some_and(|ty| has(*part, &ty)),
        &Op::Element { base, index } => {
            is_index(&module[base].ty, index)
                && module.part_type(&module[base].ty, index).is_some_and(|it| same(&it, ty))
        }
        Op::Call { function, arguments } => {
            let function = &module.functions[*function];
            let fits = |(&argument, &parameter): (&NodeId, &NodeId)| {
                has(argument, &module[parameter].ty)
                    && matches!(module[argument].op, Op::Address(_))
                        == (module[parameter].op == Op::Pointer)
            };
            same(ty, &function.result)
                && arguments.len() == function.parameters.len()
                && arguments.iter().zip(&function.parameters).all(fits)
        }
        Op::Load(place) => place_type(place).is_some_and(|it| it.is_value() && same(&it, ty)),
        Op::Store { place, op, value } => {
            let fits = |stored: Type| match op {
                None => has(*value, &stored),
                Some(op) => {
                    op.is_shift() || scalar(*value) == stored.innermost().map(ScalarType::sized)
                }
            };
            is_writable(place) && place_type(place).is_some_and(fits)
        }
        Op::Atomic { op: crate::AtomicOp::Add, place, operands }
            if module.is_backward && has(operands[0], &ScalarType::F64.into()) =>
        {
            place_type(place) == Some(Type::Atomic(ScalarType::U64))
        }
        Op::Atomic { place, operands, .. } => {
            matches!(place_type(place), Some(Type::Atomic(of)) if operands.iter().all(|&it| has(it, &of.into())))
        }
        Op::Texture { argument, .. } => matches!(module.arguments[*argument].ty, Type::Texture(_)),
        Op::CooperativeAccess(access) => {
            let Type::Cooperative(matrix) = module[access.value.unwrap_or(id)].ty else {
                return false;
            };
            matches!(access.place.root, Root::Buffer(_) | Root::Shared(_))
                && access.place.indices.len() == 1
                && place_type(&access.place) == Some(matrix.scalar.into())
                && has(access.stride, &U32)
                && has(access.end, &U32)
                && (access.value.is_none() || is_writable(&access.place))
        }
        Op::CooperativeMulAdd(operands) => {
            operands.iter().all(|&it| matches!(module[it].ty, Type::Cooperative(_)))
        }
        Op::Report { site, operands } => {
            module.messages.get(*site).is_some_and(|it| it.scalars.len() + 1 == operands.len())
        }
        Op::If { condition, then, otherwise } => {
            has(*condition, &BOOL) && gives(then, ty) && gives(otherwise, ty)
        }
        Op::For { range, .. } => {
            let counter = &module[range.counter];
            counter.op == Op::Bound
                && has(range.start, &counter.ty)
                && has(range.end, &counter.ty)
                && counter
                    .ty
                    .scalar()
                    .is_some_and(|it| it.is_integer() && has(range.step, &it.unsigned().into()))
        }
        Op::While { condition, .. } => condition.result.is_some_and(|test| has(test, &BOOL)),
        Op::Return(value) => value.map_or(*result == Type::Unit, |value| has(value, result)),
        Op::Zero
        | Op::Parameter { .. }
        | Op::Length(_)
        | Op::Builtin(_)
        | Op::Bound
        | Op::Pointer
        | Op::Address(_) => true,
        Op::Barrier(_) | Op::Abort | Op::Check(..) | Op::Loop { .. } | Op::Block { .. } => {
            *ty == Type::Unit
        }
        Op::Break(_) | Op::Continue(_) => *ty == Type::Unit,
    }
}
