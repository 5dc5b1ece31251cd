//! Splits an array or a struct into a variable for each part, where every index is a constant.
//! `simplify` then follows the parts one by one, and they live in registers.

use rustc_hash::FxHashMap;

use super::Options;
use crate::{Editor, Module, NodeId, Op, Place, Root, Type, edit};

/// No GPU has more registers for one invocation.
pub(super) const MAX_SCALARS: usize = 256;
/// Each read or write of a whole variable becomes one for each part. This many may come of one.
const MAX_COPIED_PARTS: usize = 8192;

/// How a variable is used.
#[derive(Clone, Copy)]
struct Usage {
    /// So many of the first indices of every access are constants.
    constant_levels: usize,
    whole_accesses: usize,
    /// A part of it is set alone, which is the only reason to split a vector.
    is_written_in_part: bool,
}

enum Split {
    Whole(NodeId),
    Parts(Vec<Split>),
}

pub fn split_variables(module: &mut Module, _: &Options) -> bool {
    let mut usages = usages(module);
    usages.retain(|&variable, usage| {
        let (ty, scalars) = (&module[variable].ty, module[variable].ty.scalar_count());
        splits(ty, usage, 0)
            && (usage.constant_levels < usize::MAX || scalars <= MAX_SCALARS)
            && part_count(ty, usage, 0) <= MAX_SCALARS.min(MAX_COPIED_PARTS / usage.whole_accesses)
    });
    if usages.is_empty() {
        return false;
    }
    let mut splits = FxHashMap::default();
    edit(module, |editor, id| {
        if let (&Op::Variable(first), Some(usage)) = (&editor[id].op, usages.get(&id)) {
            let name = editor[id].name.as_deref().unwrap_or("part").to_owned();
            splits.insert(id, declare(editor, &name, first, usage, 0));
            return;
        }
        let split_place = editor[id].op.place().and_then(|place| {
            let Root::Variable(variable) = place.root else { return None };
            Some((splits.get(&variable)?, place.indices.clone()))
        });
        let Some((mut split, indices)) = split_place else { return editor.keep(id) };
        let mut indices = &indices[..];
        while let (Split::Parts(parts), [index, rest @ ..]) = (split, indices) {
            let position = editor.known_integer(*index).unwrap_or(0) as usize;
            (split, indices) = (&parts[position.min(parts.len() - 1)], rest);
        }
        match (split, editor[id].op.clone()) {
            (&Split::Whole(variable), _) => {
                let place = Place { indices: indices.into(), ..Root::Variable(variable).into() };
                editor[id].op.place_mut().into_iter().for_each(|old| old.clone_from(&place));
                editor.keep(id);
            }
            (_, Op::Store { op, mut value, .. }) => {
                if let Some(op) = op {
                    let ty = editor[id].op.place().and_then(|it| editor.place_type(it));
                    let old = load(editor, split, ty.expect("the verifier has checked the place"));
                    value = editor.binary(op, old, value);
                }
                store(editor, split, value);
            }
            _ => {
                let value = load(editor, split, editor[id].ty.clone());
                editor.replace(id, value);
            }
        }
    });
    true
}

fn usages(module: &Module) -> FxHashMap<NodeId, Usage> {
    let mut usages = FxHashMap::default();
    let mut visit = |id: NodeId, op: &Op| match op {
        Op::Variable(_) if module[id].ty.part_count().is_some_and(|count| count > 0) => {
            usages.insert(
                id,
                Usage { constant_levels: usize::MAX, whole_accesses: 1, is_written_in_part: false },
            );
        }
        Op::Call { arguments, .. } => {
            for &argument in arguments {
                if let Op::Address(variable) = module[argument].op {
                    usages.remove(&variable);
                }
            }
        }
        _ => {
            if let Some(Place { root: Root::Variable(variable), indices, .. }) = op.place()
                && let Some(usage) = usages.get_mut(variable)
            {
                let first_unknown = indices.iter().position(|&index| module[index].known.is_none());
                usage.constant_levels =
                    usage.constant_levels.min(first_unknown.unwrap_or(usize::MAX));
                usage.whole_accesses += usize::from(indices.is_empty());
                usage.is_written_in_part |= !indices.is_empty() && matches!(op, Op::Store { .. });
            }
        }
    };
    module.bodies().for_each(|body| module.walk(body, &mut visit));
    usages
}

/// Whether a part of this type, reached by `level` indices, is taken apart further.
fn splits(ty: &Type, usage: &Usage, level: usize) -> bool {
    level < usage.constant_levels
        && match ty {
            Type::Array(..) | Type::Record(_) => ty.part_count() != Some(0),
            Type::Vector(..) | Type::Matrix(..) => level == 0 && usage.is_written_in_part,
            _ => false,
        }
}

fn part_count(ty: &Type, usage: &Usage, level: usize) -> usize {
    match ty {
        _ if !splits(ty, usage, level) => 1,
        Type::Array(element, len) => len.saturating_mul(part_count(element, usage, level + 1)),
        _ => ty.parts().map(|part| part_count(&part, usage, level + 1)).sum(),
    }
}

fn declare(
    editor: &mut Editor<'_>,
    name: &str,
    first: NodeId,
    usage: &Usage,
    level: usize,
) -> Split {
    let ty = editor[first].ty.clone();
    if !splits(&ty, usage, level) {
        let variable = editor.push(Op::Variable(first), ty);
        editor[variable].name = Some(name.into());
        return Split::Whole(variable);
    }
    let parts = (0..ty.part_count().unwrap_or(0)).map(|position| {
        let name = match ty.field_name(position) {
            Some(field) => format!("{name}_{field}"),
            None => format!("{name}_{position}"),
        };
        let first = editor.part(first, position);
        declare(editor, &name, first, usage, level + 1)
    });
    Split::Parts(parts.collect())
}

fn load(editor: &mut Editor<'_>, split: &Split, ty: Type) -> NodeId {
    match split {
        &Split::Whole(variable) => editor.load(Root::Variable(variable).into()),
        Split::Parts(parts) => {
            let parts =
                parts.iter().zip(ty.parts()).map(|(part, ty)| load(editor, part, ty)).collect();
            editor.push(Op::Compose(parts), ty)
        }
    }
}

fn store(editor: &mut Editor<'_>, split: &Split, value: NodeId) {
    match split {
        &Split::Whole(variable) => editor.store(Root::Variable(variable).into(), value),
        Split::Parts(parts) => {
            for (position, part) in parts.iter().enumerate() {
                let value = editor.part(value, position);
                store(editor, part, value);
            }
        }
    }
}
