//! Lets registers share memory, so that a batch stays in the first cache.

use std::ops::RangeInclusive;

use crate::code::{Code, Flow, Op, Register, Uniformity};

/// The positions in the body between which each register holds something.
pub fn lifetimes(code: &Code) -> Vec<Option<RangeInclusive<usize>>> {
    let mut lives: Vec<Option<RangeInclusive<usize>>> = vec![None; code.storage.len()];
    let (mut marks, mut loops) = (vec![None; code.marks], Vec::new());
    for (at, instruction) in code.body.iter().enumerate() {
        for register in instruction.inputs.iter().chain(&instruction.outputs) {
            let life = &mut lives[register.index()];
            *life = Some(life.as_ref().map_or(at, |life| *life.start())..=at);
        }
        if let Op::Flow(Flow::Mark(mark)) = instruction.op {
            marks[mark.0] = Some(at);
        }
        loops.extend(instruction.target.and_then(|mark| marks[mark.0]).map(|head| head..=at));
    }
    // The innermost loop at each position, and the one around each loop. Inner loops come first.
    let (mut innermost, mut around) = (vec![None; code.body.len()], vec![None; loops.len()]);
    for (number, span) in loops.iter().enumerate() {
        for at in span.clone() {
            match innermost[at] {
                None => innermost[at] = Some(number),
                Some(inner) if at == *loops[inner].end() => {
                    let outermost = std::iter::successors(Some(inner), |&it| around[it]).last();
                    outermost
                        .filter(|&it| it != number)
                        .into_iter()
                        .for_each(|it| around[it] = Some(number));
                }
                Some(_) => {}
            }
        }
    }
    // What enters or leaves a loop lives through all of it.
    for life in lives.iter_mut().flatten() {
        let outermost_without = |at: usize, other: usize| {
            let holding =
                std::iter::successors(innermost[at], |&it| around[it]).map(|it| &loops[it]);
            holding.take_while(|span| !span.contains(&other)).last()
        };
        let (start, end) = (*life.start(), *life.end());
        *life = outermost_without(start, end).map_or(start, |it| *it.start())
            ..=outermost_without(end, start).map_or(end, |it| *it.end());
    }
    lives
}

/// Which of the slots of its storage each register has.
pub struct Slots {
    pub of: Vec<usize>,
    /// By storage.
    pub counts: [usize; 3],
}

pub fn assign(code: &Code) -> Slots {
    let mut slots = Slots { of: vec![0; code.storage.len()], counts: [0; 3] };
    let mut free: [Vec<usize>; 3] = Default::default();
    let mut take = |register: usize, free: &mut [Vec<usize>; 3]| {
        let storage = code.storage[register] as usize;
        let count = &mut slots.counts[storage];
        slots.of[register] =
            free[storage].pop().unwrap_or_else(|| std::mem::replace(count, *count + 1));
        slots.of[register]
    };
    let mut lives = lifetimes(code);
    let fixed = code.prologue.iter().flat_map(|it| &it.outputs);
    for register in [&Register::ACTIVE].into_iter().chain(fixed) {
        lives[register.index()] = None;
        take(register.index(), &mut free);
    }

    let (mut born, mut dying) =
        (vec![Vec::new(); code.body.len()], vec![Vec::new(); code.body.len()]);
    for (register, life) in lives.into_iter().enumerate() {
        life.into_iter().for_each(|life| born[*life.start()].push((register, *life.end())));
    }
    for (at, born) in born.into_iter().enumerate() {
        // An instruction reads a row before it writes it, so an output can replace an input.
        let release = |dying: &mut Vec<(Uniformity, usize)>, free: &mut [Vec<usize>; 3]| {
            dying.drain(..).for_each(|(storage, slot)| free[storage as usize].push(slot));
        };
        let reads_new = |(register, _): &(usize, usize)| {
            code.body[at].inputs.iter().any(|it| it.index() == *register)
        };
        if !code.body[at].op.writes_early() && !born.iter().any(reads_new) {
            release(&mut dying[at], &mut free);
        }
        for (register, end) in born {
            dying[end].push((code.storage[register], take(register, &mut free)));
        }
        release(&mut dying[at], &mut free);
    }
    slots
}
