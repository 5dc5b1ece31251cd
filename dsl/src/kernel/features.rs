//! What a kernel needs that not every device has.

use std::fmt;

use naga::{BuiltIn, CooperativeRole, Expression, ImageClass, Scalar, StorageAccess, TypeInner};

use crate::lang::ScalarType;
use crate::wgsl::import::scalar_type;

/// Something that only some devices have. It displays as a phrase, such as "64-bit integers".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Feature {
    /// `f16`
    F16,
    /// `f64`
    F64,
    /// `i64` and `u64`
    Int64,
    /// The `subgroup_` functions.
    Subgroups,
    /// Cooperative matrices of one size and pair of types.
    CooperativeMatrix {
        /// Their rows, and their columns.
        size: u32,
        /// What the two factors hold.
        input: ScalarType,
        /// What the sum holds.
        sum: ScalarType,
    },
    /// `sample` on a texture of 32-bit floats.
    SampleF32,
    /// `Atomic<i64>` and `Atomic<u64>`
    AtomicInt64,
    /// Loads from a storage texture that is written too, unless it has one channel of 32 bits.
    ReadWriteTextures,
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::F16 => f.write_str("`f16`"),
            Self::F64 => f.write_str("`f64`"),
            Self::Int64 => f.write_str("64-bit integers"),
            Self::Subgroups => f.write_str("subgroups"),
            Self::CooperativeMatrix { size, input, sum } => {
                write!(f, "{size}×{size} cooperative matrices of `{input}` with `{sum}` sums")
            }
            Self::SampleF32 => f.write_str("sampling of 32-bit float textures"),
            Self::AtomicInt64 => f.write_str("64-bit atomics"),
            Self::ReadWriteTextures => {
                f.write_str("reading and writing one texture of this format")
            }
        }
    }
}

/// Reads them off naga's module, so that existing WGSL has them too.
pub(super) fn of_shader(
    module: &naga::Module,
    info: &naga::valid::ModuleInfo,
    entry: usize,
) -> Vec<Feature> {
    let (mut features, mut matrices) = (Vec::new(), Vec::new());
    let mut note_type = |ty: &TypeInner, features: &mut Vec<Feature>| {
        features.extend(match ty.scalar() {
            Some(Scalar::F16) => Some(Feature::F16),
            Some(Scalar::F64) => Some(Feature::F64),
            Some(Scalar::I64 | Scalar::U64) => Some(Feature::Int64),
            _ => None,
        });
        let is_wide_atomic = matches!(ty, TypeInner::Atomic(scalar) if scalar.width == 8);
        features.extend(is_wide_atomic.then_some(Feature::AtomicInt64));
        matrices.extend(matrix(ty));
    };
    module.types.iter().for_each(|(_, ty)| note_type(&ty.inner, &mut features));

    let used = module
        .global_variables
        .iter()
        .filter(|&(id, _)| !info.get_entry_point(entry)[id].is_empty());
    let is_beyond_core = |ty: &TypeInner| {
        use naga::StorageFormat::{R32Float, R32Sint, R32Uint, R64Uint};
        matches!(*ty, TypeInner::Image { class: ImageClass::Storage { format, access }, .. }
            if access.contains(StorageAccess::LOAD | StorageAccess::STORE)
                && ![R32Float, R32Sint, R32Uint, R64Uint].contains(&format))
    };
    features.extend(
        used.filter(|(_, it)| is_beyond_core(&module.types[it.ty].inner))
            .map(|_| Feature::ReadWriteTextures),
    );
    let main = (&module.entry_points[entry].function, info.get_entry_point(entry));
    let functions = module.functions.iter().map(|(id, function)| (function, &info[id]));
    for (function, info) in functions.chain([main]) {
        let type_of = |id: naga::Handle<Expression>| info[id].ty.inner_with(&module.types);
        for (id, expression) in function.expressions.iter() {
            note_type(type_of(id), &mut features);
            features.extend(match *expression {
                Expression::SubgroupBallotResult | Expression::SubgroupOperationResult { .. } => {
                    Some(Feature::Subgroups)
                }
                Expression::CooperativeMultiplyAdd { a, c, .. } => matrix(type_of(a))
                    .zip(matrix(type_of(c)))
                    .map(|((size, input, _), (_, sum, _))| Feature::CooperativeMatrix {
                        size,
                        input,
                        sum,
                    }),
                _ => None,
            });
        }
    }
    use BuiltIn::{NumSubgroups, SubgroupId, SubgroupInvocationId, SubgroupSize};
    let ids =
        [NumSubgroups, SubgroupId, SubgroupInvocationId, SubgroupSize].map(naga::Binding::BuiltIn);
    if main.0.arguments.iter().flat_map(|it| &it.binding).any(|binding| ids.contains(binding)) {
        features.push(Feature::Subgroups);
    }

    // One that is never multiplied needs the most common product that it could be part of.
    for (size, ty, is_sum) in matrices {
        let covers = |feature: &Feature| match *feature {
            Feature::CooperativeMatrix { size: own, input, sum } => {
                own == size && ty == if is_sum { sum } else { input }
            }
            _ => false,
        };
        if !features.iter().any(covers) {
            let input = if is_sum { ScalarType::F16 } else { ty };
            features.push(Feature::CooperativeMatrix { size, input, sum: ty });
        }
    }
    features.sort_unstable();
    features.dedup();
    features
}

/// The size and scalar of a cooperative matrix, and whether it is a sum.
fn matrix(ty: &TypeInner) -> Option<(u32, ScalarType, bool)> {
    let TypeInner::CooperativeMatrix { rows, scalar, role, .. } = *ty else { return None };
    Some((rows as u32, scalar_type(scalar)?.into(), role == CooperativeRole::C))
}
