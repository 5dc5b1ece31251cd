//! Where all invocations add to one float, as they do to a parameter's gradient, each keeps its own
//! sum, and the workgroup adds these up at the end. That is faster, and rounds less.

use std::mem::take;

use super::Totals;
use crate::passes::Options;
use crate::{Barrier, BinaryOp, Builtin, Editor, Module, NodeId, Place, Root, Shared, Type, edit};

/// Each takes a register, and two barriers.
const MAX_SUMS: usize = 32;
/// One invocation adds up this many values.
const TEAM: usize = 16;
/// The workgroup memory that every device has.
const SURE_BYTES: u64 = 16352;

/// A float at constant indices, and the variable that holds an invocation's sum for it.
struct Sum {
    path: (Root, Vec<i128>),
    variable: NodeId,
}

/// Whether [`sum_by_workgroup`] has anything to do.
pub fn has_sums(module: &Module, totals: &Totals) -> bool {
    let is_sum = |(place, _): (&Place, _)| module.known_integers(&place.indices).is_some();
    module.any(|op| totals.add(module, op).is_some_and(is_sum))
}

pub fn sum_by_workgroup(module: &mut Module, _: &Options) -> bool {
    let (totals, mut sums) = (Totals::of(module), Vec::<Sum>::new());
    if totals.is_empty() {
        return false;
    }
    edit(module, |editor, id| {
        let found = totals.add(editor, &editor[id].op).and_then(|(place, value)| {
            Some(((place.root, editor.known_integers(&place.indices)?), value))
        });
        let Some((path, value)) = found else { return editor.keep(id) };
        let variable = match sums.iter().find(|sum| sum.path == path) {
            Some(sum) => sum.variable,
            None if sums.len() == MAX_SUMS => return editor.keep(id),
            None => {
                let name = format!("own_{}", editor.root_name(path.0));
                let variable = editor.unplaced(&name, &editor[value].ty.clone());
                sums.push(Sum { path, variable });
                variable
            }
        };
        editor.add_to(Root::Variable(variable).into(), value);
    });
    let (body, editor) = (take(&mut module.body), &mut Editor::new(module));
    editor.body = editor.statements(|editor| {
        sums.iter().for_each(|sum| editor.keep(sum.variable));
        editor.append(body);
        let first_array = editor.shared.len();
        sums.iter().for_each(|sum| flush(editor, sum, first_array));
    });
    true
}

fn flush(editor: &mut Editor<'_>, Sum { path, variable }: &Sum, first_array: usize) {
    let indices = path.1.iter().map(|&it| editor.index(it as usize)).collect();
    let (word, sum) = (Place { indices, ..path.0.into() }, Place::from(Root::Variable(*variable)));
    let add = |editor: &mut Editor<'_>| {
        let total = editor.load(sum.clone());
        // An element that nothing has read may not exist.
        editor.unless_zero(total, |editor| editor.add_atomically(word, total));
    };
    let count = editor.workgroup_size.iter().product::<u32>() as usize;
    let ty = Type::array(editor[*variable].ty.clone(), count);
    let array = match (first_array..editor.shared.len()).find(|&it| editor.shared[it].ty == ty) {
        Some(array) => {
            editor.barrier(Barrier::Workgroup);
            array
        }
        None if editor.workgroup_memory_bytes() + ty.size() as u64 > SURE_BYTES => {
            return add(editor);
        }
        None => {
            editor.shared.push(Shared { name: "sums".to_owned(), ty });
            editor.shared.len() - 1
        }
    };
    let own = editor.builtin(Builtin::LocalIndex);
    add_up(editor, &sum, &Root::Shared(array).into(), own, count);
    let is_first = editor.binary_with(BinaryOp::Eq, own, 0);
    editor.when(is_first, add);
}

/// Leaves the total in the first invocation's `sum`.
fn add_up(editor: &mut Editor<'_>, sum: &Place, array: &Place, own: NodeId, mut left: usize) {
    let publish = |editor: &mut Editor<'_>| {
        let subtotal = editor.load(sum.clone());
        editor.store(array.at(own), subtotal);
    };
    publish(editor);
    while left > 1 {
        let teams = left.div_ceil(TEAM);
        editor.barrier(Barrier::Workgroup);
        let leads = editor.binary_with(BinaryOp::Lt, own, teams as i128);
        editor.when(leads, |editor| {
            editor.repeat(left.div_ceil(teams) - 1, |editor, k| {
                let next = editor.binary_with(BinaryOp::Add, k, 1);
                let apart = editor.binary_with(BinaryOp::Mul, next, teams as i128);
                let at = editor.binary(BinaryOp::Add, own, apart);
                let add = |editor: &mut Editor<'_>| {
                    let value = editor.load(array.at(at));
                    editor.add_to(sum.clone(), value);
                };
                if left.is_multiple_of(teams) {
                    return add(editor);
                }
                let exists = editor.binary_with(BinaryOp::Lt, at, left as i128);
                editor.when(exists, add);
            });
            if teams > 1 {
                publish(editor);
            }
        });
        left = teams;
    }
}
