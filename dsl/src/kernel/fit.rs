//! Checks a Rust type against one that existing WGSL declares, number by number.

use std::sync::{Arc, OnceLock};

use wgweave_ir::{ScalarType, Type};

use super::WgslType;

/// Why an argument does not fit its binding.
pub enum Misfit {
    /// It is another kind of thing, or of other numbers.
    Type,
    /// Its fields lie differently. The text says which, and what to do.
    Layout(String),
}

/// For each scalar of a value, the byte of the WGSL's value that receives it, if one does.
type Offsets = Arc<[Option<usize>]>;

/// A type of existing WGSL, and the first Rust type to fit it, which most launches pass again.
pub(super) struct Declared {
    pub ty: WgslType,
    fitted: OnceLock<(Type, Offsets)>,
}

impl PartialEq for Declared {
    fn eq(&self, other: &Self) -> bool {
        self.ty == other.ty
    }
}

impl Eq for Declared {}

impl Declared {
    pub fn new(ty: &WgslType) -> Arc<Self> {
        Arc::new(Self { ty: ty.clone(), fitted: OnceLock::new() })
    }

    fn remembering(
        &self,
        given: &Type,
        fit: impl FnOnce() -> Result<Offsets, Misfit>,
    ) -> Result<Offsets, Misfit> {
        match self.fitted.get() {
            Some((known, offsets)) if known == given => Ok(Arc::clone(offsets)),
            _ => fit().inspect(|offsets| _ = self.fitted.set((given.clone(), Arc::clone(offsets)))),
        }
    }

    /// Whether a tensor of `element` has the bytes of a storage buffer.
    pub fn check_tensor(&self, element: &Type) -> Result<(), Misfit> {
        self.remembering(element, || tensor(&self.ty, element).map(|()| Offsets::default()))
            .map(drop)
    }

    /// Where a value goes in a uniform.
    pub fn place_value(&self, given: &Type) -> Result<Offsets, Misfit> {
        self.remembering(given, || value(&self.ty, given))
    }
}

/// What an element of a tensor may stand for, each with its stride: the whole, and inwards from
/// there the elements of each array that runs to its end.
fn units(whole: &WgslType) -> Vec<(&WgslType, usize)> {
    let (mut units, mut ty, mut start) = (vec![(whole, whole.size())], whole, 0);
    loop {
        match (ty.element(), ty.members().last()) {
            (Some((element, stride)), _) if !ty.is_vector() && start % stride == 0 => {
                units.push((element, stride));
                ty = element;
            }
            (_, Some((_, offset, last))) if offset == 0 || last.trailing_stride().is_some() => {
                (ty, start) = (last, start + offset);
            }
            _ => return units,
        }
    }
}

fn tensor(whole: &WgslType, element: &Type) -> Result<(), Misfit> {
    let (units, stride) = (units(whole), element.stride());
    let &(innermost, step) = units.last().unwrap_or(&(whole, 1));
    let Some(scalar) = element.innermost() else {
        let mut structs = units.iter().filter(|(ty, _)| ty.is_struct());
        let fits = |&(ty, step): &(&WgslType, usize)| {
            by_offset(
                ty,
                element,
                if ty.trailing_stride().is_some() { stride.max(step) } else { step },
            )?;
            let is_whole = stride == step || ty.trailing_stride().is_some();
            if is_whole { Ok(()) } else { Err(strides(ty, step, element)) }
        };
        return match structs.next_back() {
            Some(_) if structs.any(|it| fits(it).is_ok()) => Ok(()),
            Some(last) => fits(last),
            None if stride % step != 0 => Err(strides(innermost, step, element)),
            None => by_offset(whole, element, stride),
        };
    };
    match whole.only_scalar() {
        // Bytes can hold anything, and so can numbers where no one type would do.
        _ if *element == ScalarType::U8.into() => Ok(()),
        None => Ok(()),
        Some(wanted) if element.scalar().is_some() => {
            if holds(element, wanted) {
                Ok(())
            } else {
                Err(Misfit::Type)
            }
        }
        Some(wanted) if !holds(&scalar.into(), wanted) => {
            by_offset(whole, element, stride).map_err(|_| Misfit::Type)
        }
        _ if stride % step == 0 || step % stride == 0 => Ok(()),
        _ => Err(strides(innermost, step, element)),
    }
}

fn strides(declared: &WgslType, step: usize, element: &Type) -> Misfit {
    let stride = element.stride();
    let remedy = if declared.is_vector() && stride < step {
        "use vectors of four"
    } else {
        "give both the same fields, and the same padding"
    };
    Misfit::Layout(format!(
        "each `{declared}` of the shader takes {step} bytes, and each Rust `{element}` takes {stride}; {remedy}"
    ))
}

/// A value is copied number by number, so it needs none of WGSL's padding. It may have that all the
/// same, or be the very bytes.
fn value(declared: &WgslType, given: &Type) -> Result<Offsets, Misfit> {
    let (size, numbers) = (declared.size(), declared.numbers(declared.size()));
    let room = if declared.is_struct() { size.next_multiple_of(16) } else { size };
    let is_bytes =
        given.innermost() == Some(ScalarType::U8) && (size..=room).contains(&given.size());
    let has_fields =
        given.innermost().is_none() || declared.only_scalar().is_none() || declared.is_struct();
    let explained = |misfit| if has_fields { misfit } else { Misfit::Type };
    if !is_bytes && given.scalar_count() == numbers.len() {
        in_order(declared, given, &numbers).map_err(explained)?;
        return Ok(numbers.iter().map(|&(offset, _)| Some(offset)).collect());
    }
    if !is_bytes {
        by_offset(declared, given, size).map_err(explained)?;
        if given.size() > room {
            return Err(explained(strides(declared, size, given)));
        }
    }
    Ok(given
        .scalar_offsets()
        .into_iter()
        .map(|(offset, _)| (offset < size).then_some(offset))
        .collect())
}

/// Whether a Rust scalar or enum is a WGSL number of this type, in a buffer.
fn holds(rust: &Type, wanted: ScalarType) -> bool {
    match *rust {
        Type::Scalar(ScalarType::Bool) | Type::Enum(_) => {
            matches!(wanted, ScalarType::I32 | ScalarType::U32)
        }
        Type::Scalar(scalar) => scalar == wanted || !scalar.is_small() && scalar.sized() == wanted,
        _ => false,
    }
}

/// The way to one of a Rust type's scalars, by its number, and its type.
fn scalar_at(whole: &Type, mut number: usize) -> (String, Type) {
    let (mut path, mut ty) = (whole.to_string(), whole.clone());
    while let Some(count) = ty.part_count() {
        let position = match ty {
            Type::Record(_) => {
                (0..count).position(|it| ty.scalars_of_part(it).contains(&number)).unwrap_or(0)
            }
            _ => number / ty.scalars_of_part(0).len().max(1),
        };
        path += &ty.field_name(position).map_or(format!("[{position}]"), |name| format!(".{name}"));
        number -= ty.scalars_of_part(position).start;
        ty = ty.part(position).unwrap_or(Type::Unit);
    }
    (path, ty)
}

fn differs(
    declared: &WgslType,
    (offset, wanted): (usize, ScalarType),
    found: Option<(String, Type)>,
) -> Misfit {
    let found =
        found.map_or("nothing".to_owned(), |(path, ty)| format!("`{path}`, of type `{ty}`"));
    Misfit::Layout(format!(
        "the shader's `{declared}{}` is of type `{wanted}`, at byte {offset}, and in its place the Rust type has {found}; \
         declare the same fields, in the same order",
        declared.path_to(offset)
    ))
}

fn in_order(
    declared: &WgslType,
    given: &Type,
    numbers: &[(usize, ScalarType)],
) -> Result<(), Misfit> {
    names(declared, given, &|wgsl, offset, rust, position| {
        wgsl.numbers(offset).len() == rust.scalars_of_part(position).start
    })?;
    let pairs = numbers.iter().zip(given.scalar_offsets()).enumerate();
    for (number, (&wanted, _)) in pairs.filter(|(_, (wanted, found))| wanted.1 != found.1) {
        let found = scalar_at(given, number);
        if !holds(&found.1, wanted.1) {
            return Err(differs(declared, wanted, Some(found)));
        }
    }
    Ok(())
}

/// Each of the shader's numbers before `end` must be where the Rust type has one like it. That may
/// have more in WGSL's padding, and may spell a `u32` as smaller numbers.
fn by_offset(declared: &WgslType, given: &Type, end: usize) -> Result<(), Misfit> {
    names(declared, given, &|_, offset, rust, position| offset == rust.part_offset(position))?;
    let scalars = given.scalar_offsets();
    // A buffer's type may be enormous, and then its stride tells the rest.
    for wanted @ (offset, scalar) in declared.numbers(end.min(given.stride() + (64 << 10))) {
        let number = scalars.binary_search_by_key(&offset, |&(at, _)| at).ok();
        let is_packed = |number: usize| {
            let within = scalars[number..].iter().take_while(|&&(at, _)| at < offset + 4);
            scalar == ScalarType::U32
                && scalars[number].1.bytes() < 4
                && within.map(|it| it.1.bytes()).sum::<usize>() == 4
        };
        if !number.is_some_and(|it| {
            scalars[it].1 == scalar || is_packed(it) || holds(&scalar_at(given, it).1, scalar)
        }) {
            return Err(differs(declared, wanted, number.map(|it| scalar_at(given, it))));
        }
    }
    Ok(())
}

/// Two fields of one name must be in one place, or numbers of one type could change places unseen.
/// `agree` takes a struct and the offset of its member, and a record and the position of its field.
fn names(
    declared: &WgslType,
    given: &Type,
    agree: &dyn Fn(&WgslType, usize, &Type, usize) -> bool,
) -> Result<(), Misfit> {
    if let (Some((element, _)), Type::Array(given, _)) = (declared.element(), given) {
        return names(element, given, agree);
    }
    for (name, offset, member) in declared.members().filter(|_| matches!(given, Type::Record(_))) {
        // Padding is named at will.
        let Some(position) = given.field_position(name).filter(|_| !name.starts_with('_')) else {
            continue;
        };
        if !agree(declared, offset, given, position) {
            return Err(Misfit::Layout(format!(
                "the field `{name}` is at byte {offset} of the shader's `{declared}`, and at byte {} of the Rust `{given}`; \
                 declare the same fields, in the same order",
                given.part_offset(position)
            )));
        }
        names(member, &given.part(position).unwrap_or(Type::Unit), agree)?;
    }
    Ok(())
}
