//! Rewrites what WGSL would refuse, and what a driver would get wrong. It also drops the
//! careful forms that a driver is known not to need.
//!
//! - `subgroups`: their operations on 16 and 64 bits.
//! - `components`: stores to a part of a vector that an index chooses.
//! - `constants`: expressions that WGSL would evaluate early.
//! - `uniform_loads`: reads of workgroup memory that barriers depend on.

mod components;
mod constants;
mod subgroups;
mod uniform_loads;

use wgweave_ir::{
    BinaryOp, Editor, Intrinsic, Literal, Method, Module, NodeId, Op, Root, ScalarType, Type,
    UnaryOp, edit,
};

use super::saturation::never_saturating;
use super::{Driver, Style};

pub(crate) fn legalise(module: &mut Module, driver: &Driver, style: Style) {
    if style.is_for_device {
        subgroups::to_common_widths(module);
        if !driver.stores_by_index {
            components::store_by_branches(module);
        }
        if driver.proves_uniformity {
            uniform_loads::mark(module);
        }
    }
    let bound_tables: Vec<_> = module.tables.iter().map(|table| style.binds(table)).collect();
    let plain_bounds = match driver.min_and_max_skip_nan {
        true => never_saturating(module),
        false => Default::default(),
    };
    edit(module, |editor, id| {
        let (op, is_fast) = (&editor[id].op, editor.fast_math);
        match *op {
            Op::Binary(BinaryOp::BitXor, a, b) if editor[id].ty == ScalarType::Bool.into() => {
                editor[id].op = Op::Binary(BinaryOp::Ne, a, b);
            }
            // NVIDIA takes this to be true for a NaN as well.
            Op::Binary(op, a, b)
                if !is_fast && let Some(x) = false_only_for_nan(editor, op, a, b) =>
            {
                editor[id].op = Op::Unary(UnaryOp::Not, editor.is_nan(x));
            }
            Op::Binary(BinaryOp::Shr, x, count)
                if driver.misses_narrow_overflow
                    && let Some(count) = narrowing(editor, &editor[x].ty, count) =>
            {
                editor[id].op = top_bits(editor, x, count);
            }
            Op::Store { ref place, op: Some(BinaryOp::Shr), value }
                if driver.misses_narrow_overflow
                    && let Some(ty) = editor.place_type(place)
                    && let Some(count) = narrowing(editor, &ty, value) =>
            {
                let place = place.clone();
                let old = editor.load(place.clone());
                let top = top_bits(editor, old, count);
                editor[id].op = Op::Store { place, op: None, value: editor.push(top, ty) };
            }
            Op::Binary(BinaryOp::Div, a, b) => editor[id].op = division(editor, a, b),
            Op::Store { ref place, op: Some(BinaryOp::Div), value }
                if editor.known_float_zero(value).is_some() =>
            {
                let (place, ty) = (place.clone(), editor[value].ty.clone());
                let old = editor.load(place.clone());
                let quotient = division(editor, old, value);
                editor[id].op = Op::Store { place, op: None, value: editor.push(quotient, ty) };
            }
            Op::Cast(x)
                if driver.min_and_max_skip_nan
                    && !is_fast
                    && editor.scalar_of(x) == ScalarType::F32
                    && editor.scalar_of(id).sized() == ScalarType::U32 =>
            {
                editor[id].op = to_unsigned(editor, x, editor.scalar_of(id));
            }
            Op::Cast(value) => {
                editor[id].op = Op::Cast(resized(editor, value, editor.scalar_of(id)))
            }
            Op::Method(Method::mul_high, ref operands) if driver.has_int64 => {
                let [a, b] = [operands[0], operands[1]].map(|it| editor.cast(it, ScalarType::U64));
                let product = editor.binary(BinaryOp::Mul, a, b);
                editor[id].op = Op::Cast(editor.shift(BinaryOp::Shr, product, 32));
            }
            Op::Method(Method::recip, ref operands)
                if is_fast && let Some(x) = square_root_of(editor, operands[0]) =>
            {
                editor[id].op = Op::Method(Method::inverse_sqrt, vec![x]);
            }
            Op::Method(method @ (Method::min | Method::max), ref operands)
                if plain_bounds.contains(&id) =>
            {
                let plain = if method == Method::min { Method::fast_min } else { Method::fast_max };
                editor[id].op = Op::Method(plain, operands.clone());
            }
            // The guards are functions of scalars.
            Op::Method(
                method @ (Method::sqrt | Method::exp | Method::exp2 | Method::ln | Method::log2),
                ref operands,
            ) if style.guards_builtins
                && !is_fast
                && let Type::Vector(_, len) = editor[id].ty =>
            {
                let vector = operands[0];
                let components = (0..len).map(|position| {
                    let component = editor.part(vector, position);
                    editor.method(method, &[component])
                });
                editor[id].op = Op::Compose(components.collect());
            }
            Op::Load(ref place) if matches!(place.root, Root::Table(at) if bound_tables[at] && !place.is_in_range) =>
            {
                clamp_indices(editor, id);
            }
            _ => {}
        }
        // WGSL does not take the end, so it must not count as a use.
        if matches!(editor[id].op, Op::CooperativeAccess(_)) {
            let unused = editor.integer(0, ScalarType::Usize);
            if let Op::CooperativeAccess(access) = &mut editor[id].op {
                access.end = unused;
            }
        }
        constants::keep_from_early_evaluation(editor, id);
    });
}

/// The `x` of a comparison of `f32` such as `x.abs() > -1.0` or `-x.abs() <= 0.0`.
fn false_only_for_nan(module: &Module, op: BinaryOp, a: NodeId, b: NodeId) -> Option<NodeId> {
    let (greater, less) = match op {
        BinaryOp::Gt | BinaryOp::Ge => (a, b),
        BinaryOp::Lt | BinaryOp::Le => (b, a),
        _ => return None,
    };
    let inside_abs = |id| match &module[module.origin(id)].op {
        Op::Method(Method::abs, operands) => Some(operands[0]),
        _ => None,
    };
    let (value, margin) = match module[module.origin(less)].op {
        Op::Unary(UnaryOp::Neg, inner) if let Some(x) = inside_abs(inner) => {
            (x, module[greater].known?.float()?)
        }
        _ => (inside_abs(greater)?, -module[less].known?.float()?),
    };
    let holds = margin > 0.0 || margin == 0.0 && matches!(op, BinaryOp::Ge | BinaryOp::Le);
    (holds && module[value].ty == ScalarType::F32.into()).then_some(value)
}

/// The `x` of `x.sqrt()`, for an `f32`.
fn square_root_of(module: &Module, id: NodeId) -> Option<NodeId> {
    match &module[module.origin(id)].op {
        Op::Method(Method::sqrt, operands) if module[id].ty == ScalarType::F32.into() => {
            Some(operands[0])
        }
        _ => None,
    }
}

/// `a / b`. Lavapipe gives zero for a float divided by a constant zero.
fn division(editor: &mut Editor<'_>, a: NodeId, b: NodeId) -> Op {
    let component = |editor: &mut Editor<'_>, id: NodeId, position| match editor[id].ty {
        Type::Vector(..) => editor.part(id, position),
        _ => id,
    };
    let scalar = editor.scalar_of(b);
    match (&editor[a].ty, &editor[b].ty) {
        (&Type::Vector(_, len), _) | (_, &Type::Vector(_, len)) if scalar.is_float() => {
            let divisors: Vec<_> =
                (0..len).map(|position| component(editor, b, position)).collect();
            if divisors.iter().any(|&divisor| editor.known_float_zero(divisor).is_some()) {
                let quotients = (0..len).map(|position| {
                    let [a, b] = [a, b].map(|id| component(editor, id, position));
                    let quotient = division(editor, a, b);
                    editor.push(quotient, scalar.into())
                });
                return Op::Compose(quotients.collect());
            }
        }
        (Type::Scalar(_), _) if let Some(zero) = editor.known_float_zero(b) => {
            let infinity =
                editor.literal(Literal::from_integer(1, scalar).binary(BinaryOp::Div, zero));
            return Op::Binary(BinaryOp::Mul, a, infinity);
        }
        _ if editor.fast_math
            && let Some(x) = square_root_of(editor, b) =>
        {
            return Op::Binary(BinaryOp::Mul, a, editor.method(Method::inverse_sqrt, &[x]));
        }
        _ => {}
    }
    Op::Binary(BinaryOp::Div, a, b)
}

/// `x as u32`, where the builtin gives 0 for a NaN. It stops at the last `f32` below the limit.
fn to_unsigned(editor: &mut Editor<'_>, x: NodeId, to: ScalarType) -> Op {
    let inside = editor.push(Op::Intrinsic(Intrinsic::CastInRange, vec![x]), to.into());
    let is_past = editor.binary_with(BinaryOp::Ge, x, 1 << 32);
    Op::Intrinsic(Intrinsic::Select, vec![inside, editor.integer(u32::MAX.into(), to), is_past])
}

/// Rust extends an integer by the sign of the source, so its width must change before its sign does.
fn resized(editor: &mut Editor<'_>, value: NodeId, to: ScalarType) -> NodeId {
    let from = editor.scalar_of(value);
    if from.is_integer()
        && to.is_integer()
        && from.bits() != to.bits()
        && from.is_signed_integer() != to.is_signed_integer()
    {
        return editor
            .cast(value, if from.is_signed_integer() { to.signed() } else { to.unsigned() });
    }
    value
}

/// In a buffer, an index past the end of one table would read the next.
fn clamp_indices(editor: &mut Editor<'_>, load: NodeId) {
    let Op::Load(mut place) = editor[load].op.clone() else { return };
    let mut ty = editor.root_type(place.root);
    for index in &mut place.indices {
        if editor[*index].known.is_none() {
            let last = editor.integer(ty.part_count().unwrap_or(1) as i128 - 1, ScalarType::Usize);
            *index = editor.method(Method::min, &[*index, last]);
        }
        ty = editor.part_type(&ty, *index).unwrap_or(Type::Unit);
    }
    editor[load].op = Op::Load(place);
}

/// The count of a right shift that leaves 8 or 16 bits of an `i32`.
fn narrowing(module: &Module, ty: &Type, count: NodeId) -> Option<i128> {
    let count = module.known_integer(count)?;
    (ty.scalar()?.sized() == ScalarType::I32 && matches!(count, 16 | 24)).then_some(count)
}

/// `x >> count` of an `i32`, in a form whose range a driver does not work out.
fn top_bits(editor: &mut Editor<'_>, x: NodeId, count: i128) -> Op {
    let (x, offset) = match editor[x].op {
        Op::Binary(BinaryOp::Shl, low, by) if editor.known_integer(by) == Some(count) => (low, 0),
        _ => (x, count),
    };
    let [offset, len] = [offset, 32 - count].map(|it| editor.integer(it, ScalarType::U32));
    Op::Method(Method::extract_bits, vec![x, offset, len])
}
