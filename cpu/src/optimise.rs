//! Removes the instructions that nothing needs, and most copies.

use smallvec::SmallVec;
use wgweave_ir::{BinaryOp, ScalarType};

use crate::code::{Code, Instruction, Op, Operation, Register, Space, Uniformity};
use crate::registers::lifetimes;

pub fn optimise(code: &mut Code) {
    remove_unused(code);
    read_in_place(code);
    write_in_place(code);
    add_from_memory(code);
}

/// The positions in the body of the instructions that list each register.
fn positions(code: &Code, listed: fn(&Instruction) -> &[Register]) -> Vec<Vec<usize>> {
    let mut positions = vec![Vec::new(); code.storage.len()];
    for (at, instruction) in code.body.iter().enumerate() {
        listed(instruction).iter().for_each(|register| positions[register.index()].push(at));
    }
    positions
}

/// Whether any of some sorted positions lies strictly between two.
fn any_between(positions: &[usize], start: usize, end: usize) -> bool {
    positions.get(positions.partition_point(|&at| at <= start)).is_some_and(|&at| at < end)
}

fn remove_unused(code: &mut Code) {
    let (mut is_used, mut writers) =
        (vec![false; code.storage.len()], vec![SmallVec::<[_; 2]>::new(); code.storage.len()]);
    let mut needed = Vec::new();
    for instruction in code.prologue.iter().chain(&code.body) {
        instruction.outputs.iter().for_each(|output| writers[output.index()].push(instruction));
        needed.extend(instruction.op.has_effect().then_some(instruction));
    }
    while let Some(instruction) = needed.pop() {
        for input in &instruction.inputs {
            is_used[input.index()] = true;
            needed.extend(writers[input.index()].drain(..));
        }
    }
    drop(writers);
    let is_needed = |it: &Instruction, is_used: &[bool]| {
        it.op.has_effect() || it.outputs.iter().any(|output| is_used[output.index()])
    };
    code.prologue.retain(|instruction| is_needed(instruction, &is_used));
    code.body.retain(|instruction| is_needed(instruction, &is_used));
}

/// The two registers of a copy that changes nothing else.
fn plain_copy(code: &Code, at: usize) -> Option<(usize, usize)> {
    let copy = Some(&code.body[at]).filter(|it| it.op == Op::Copy)?;
    let (from, to) = (copy.inputs[0].index(), copy.outputs[0].index());
    (code.storage[from] == code.storage[to]).then_some((from, to))
}

fn remove(code: &mut Code, is_removed: Vec<bool>) {
    let mut is_removed = is_removed.into_iter();
    code.body.retain(|_| is_removed.next() == Some(false));
}

/// Reads a register itself, if it does not change while its copy is in use.
fn read_in_place(code: &mut Code) {
    let (writes, lives) = (positions(code, |it| &it.outputs), lifetimes(code));
    let mut stand_ins: Vec<_> = (0..code.storage.len() as u32).map(Register).collect();
    let mut is_removed = vec![false; code.body.len()];
    for (at, is_removed) in is_removed.iter_mut().enumerate() {
        code.body[at].inputs.iter_mut().for_each(|input| *input = stand_ins[input.index()]);
        if let Some((from, to)) = plain_copy(code, at)
            && let Some(life) = &lives[to]
            && writes[to].len() == 1
            && *life.start() == at
            && !any_between(&writes[from], at, *life.end())
        {
            (stand_ins[to], *is_removed) = (Register(from as u32), true);
        }
    }
    remove(code, is_removed);
}

/// Computes straight into a variable, if nothing uses its old value meanwhile.
fn write_in_place(code: &mut Code) {
    let (reads, mut writes) = (positions(code, |it| &it.inputs), positions(code, |it| &it.outputs));
    let (mut is_removed, mut straight_from) = (vec![false; code.body.len()], 0);
    for (at, is_removed) in is_removed.iter_mut().enumerate() {
        if matches!(code.body[at].op, Op::Flow(_)) {
            straight_from = at + 1;
        }
        if let Some((from, to)) = plain_copy(code, at)
            && let ([made], [_]) = (&writes[from][..], &reads[from][..])
            && let made = *made
            && made >= straight_from
            && !any_between(&reads[to], made, at)
            && !any_between(&writes[to], made, at)
        {
            let outputs = code.body[made].outputs.iter_mut();
            outputs.filter(|it| it.index() == from).for_each(|it| *it = Register(to as u32));
            if let Ok(position) = writes[to].binary_search(&at) {
                writes[to][position] = made;
            }
            *is_removed = true;
        }
    }
    remove(code, is_removed);
}

/// Joins a load to the addition that follows it. Reductions and stencils are mostly those.
fn add_from_memory(code: &mut Code) {
    const ADD: Op = Op::Scalar(Operation::Binary(BinaryOp::Add), ScalarType::F32);
    let (reads, mut is_removed) = (positions(code, |it| &it.inputs), vec![false; code.body.len()]);
    for (at, is_removed) in is_removed.iter_mut().enumerate() {
        if let [load, add, ..] = &mut code.body[at..]
            && let (Op::Load(access), Uniformity::Varying, ADD) = (load.op, load.over, add.op)
            && let (loaded, [a, _, b, _]) = (load.outputs[0], &add.inputs[..])
            && access.space != Space::Private
            && access.unit == 4
            && reads[loaded.index()] == [at + 1]
        {
            let inputs = [load.inputs[0], if *a == loaded { *b } else { *a }];
            (add.op, add.inputs, *is_removed) = (Op::AddLoaded(access), inputs[..].into(), true);
        }
    }
    remove(code, is_removed);
}
