//! Repeats the test of a `while` loop at its end, so that the body and the next test make one region.

use rustc_hash::FxHashMap;

use crate::code::{Code, Flow, Instruction, Mark, Op, Uniformity};

/// The most instructions of a test that is worth repeating.
const MAX_TEST: usize = 64;

fn is_flow(instruction: &Instruction) -> bool {
    matches!(instruction.op, Op::Flow(_))
}

pub fn rotate_loops(code: &Code) -> Code {
    let (mut marks, mut count) = (vec![None; code.marks], code.marks);
    // By the position of each loop's jump: its test. By the end of each test: the mark to follow it.
    let (mut tests, mut starts) = (FxHashMap::default(), FxHashMap::default());
    for (at, instruction) in code.body.iter().enumerate() {
        match (instruction.op, instruction.target) {
            (Op::Flow(Flow::Mark(mark)), _) => marks[mark.0] = Some(at),
            (Op::Flow(Flow::Jump), Some(target))
                if let Some(head) = marks[target.0]
                    && !is_flow(&code.body[at - 1])
                    && let Some(end) = (head + 1..at).take(MAX_TEST).find(|&it| is_flow(&code.body[it]))
                    // Only a split that leaves a loop has a second input.
                    && let (Op::Flow(Flow::Split), 2) = (code.body[end].op, code.body[end].inputs.len()) =>
            {
                tests.insert(at, (&code.body[head + 1..=end], Mark(count)));
                starts.insert(end, Mark(count));
                count += 1;
            }
            _ => {}
        }
    }
    let mut body = Vec::with_capacity(code.body.len());
    for (at, instruction) in code.body.iter().enumerate() {
        let mut instruction = instruction.clone();
        if let Some(&(test, start)) = tests.get(&at) {
            body.extend_from_slice(test);
            instruction.target = Some(start);
        }
        body.push(instruction);
        body.extend(starts.get(&at).map(|&start| Instruction {
            op: Op::Flow(Flow::Mark(start)),
            over: Uniformity::Uniform,
            inputs: Default::default(),
            outputs: Default::default(),
            target: None,
        }));
    }
    Code { prologue: code.prologue.clone(), body, storage: code.storage.clone(), marks: count }
}
