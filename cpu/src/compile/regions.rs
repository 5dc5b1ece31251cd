//! Gathers instructions into regions, and moves those that the interpreter keeps out of their way.
//!
//! A region runs all of its instructions for one chunk before it starts the next. Only a kernel
//! that races could tell, since a barrier places a mark, and no region holds a mark.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::graph::Graph;
use super::nodes::Node;
use super::translate::{Facts, Form, Translation};
use crate::code::{Code, Instruction, Op, Register, Space, Uniformity};

/// The loop over a region's chunks should fit in the processor's cache of decoded instructions.
const MAX_NODES: usize = 768;
/// What runs before a region keeps its results in memory until then.
const MAX_BEFORE: usize = 96;
/// The rest of a kernel is interpreted, so that a huge one does not wait to be compiled.
const MAX_COMPILED: usize = 64 << 10;

pub struct Region {
    pub graph: Graph,
    /// For each node, whether anything depends on it.
    pub is_needed: Vec<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Resource {
    Register(Register),
    Memory(Space),
}

/// Each thing that an instruction uses, and whether it writes that.
fn uses(instruction: &Instruction) -> impl Iterator<Item = (Resource, bool)> {
    let memory = match instruction.op {
        Op::Load(access) | Op::AddLoaded(access) => Some((Resource::Memory(access.space), false)),
        Op::Store(access) | Op::Atomic(access, ..) => Some((Resource::Memory(access.space), true)),
        _ => None,
    };
    let inputs = instruction.inputs.iter().map(|&it| (Resource::Register(it), false));
    inputs.chain(instruction.outputs.iter().map(|&it| (Resource::Register(it), true))).chain(memory)
}

/// What some instructions use, and whether they write it.
#[derive(Default)]
struct Footprint(FxHashMap<Resource, bool>);

impl Footprint {
    fn add(&mut self, instruction: &Instruction) {
        uses(instruction).for_each(|(it, writes)| *self.0.entry(it).or_default() |= writes);
    }

    /// The instruction cannot move ahead of them.
    fn holds_back(&self, instruction: &Instruction) -> bool {
        uses(instruction).any(|(it, writes)| self.0.get(&it).is_some_and(|&was| was || writes))
    }
}

/// The region that is being gathered.
#[derive(Default)]
struct Open {
    translation: Translation,
    inside: Footprint,
    /// The registers that it writes as masks, and those that it reads or writes as words.
    masks: FxHashSet<Register>,
    words: FxHashSet<Register>,
    /// How many instructions have moved ahead of it.
    before: usize,
    /// Those that must follow it.
    after: Vec<Instruction>,
    of_after: Footprint,
}

impl Open {
    /// Whether an instruction can join, given its translation by itself.
    fn admits(&self, instruction: &Instruction, alone: &Translation) -> bool {
        // A mask reaches its register a vector at a time, so the word is whole only at the end.
        let reads_mask = |&(register, form): &(Register, Form)| {
            form == Form::Word && self.masks.contains(&register)
        };
        let overwrites = |&(register, form): &(Register, Form)| match form {
            Form::Row => false,
            Form::Mask => self.words.contains(&register),
            // Loads of words move to the region's start.
            Form::Word => {
                let is_changed = |(it, writes): (Resource, bool)| {
                    let is_loaded =
                        matches!(it, Resource::Register(it) if self.words.contains(&it));
                    self.inside.0.get(&it).is_some_and(|&was| writes || was && !is_loaded)
                };
                uses(instruction).any(is_changed)
            }
        };
        self.translation.graph.nodes.len() < MAX_NODES
            && self.before < MAX_BEFORE
            && !self.of_after.holds_back(instruction)
            && !alone.reads.iter().any(reads_mask)
            && !alone.writes.iter().any(overwrites)
    }
}

struct Splitter<'a> {
    facts: Facts<'a>,
    body: Vec<Instruction>,
    translations: Vec<Translation>,
    open: Open,
    alone: Translation,
    compiled: usize,
}

impl Splitter<'_> {
    fn add(&mut self, instruction: &Instruction) {
        if matches!(instruction.op, Op::Flow(_)) {
            self.close();
            return self.body.push(instruction.clone());
        }
        self.alone.clear();
        let mut compiles =
            self.compiled < MAX_COMPILED && self.alone.add(instruction, &self.facts).is_some();
        let is_admitted = compiles && self.open.admits(instruction, &self.alone);
        // The interpreter does logic on sixteen chunks at once, so it is only compiled to save a mask
        // the way through memory.
        if matches!(instruction.op, Op::Logic(_) | Op::Merge) {
            compiles =
                is_admitted && instruction.inputs.iter().any(|it| self.open.masks.contains(it));
        }
        if !compiles {
            return self.interpret(instruction);
        }
        if !is_admitted {
            self.close();
        }
        let (open, alone) = (&mut self.open, &self.alone);
        open.translation.add(instruction, &self.facts).expect("it was translated by itself");
        open.inside.add(instruction);
        let with_form = |form| move |it: &(Register, Form)| (it.1 == form).then_some(it.0);
        open.masks.extend(alone.writes.iter().filter_map(with_form(Form::Mask)));
        open.words
            .extend(alone.reads.iter().chain(&alone.writes).filter_map(with_form(Form::Word)));
        self.compiled += 1;
    }

    fn interpret(&mut self, instruction: &Instruction) {
        let open = &mut self.open;
        if open.inside.holds_back(instruction) || open.of_after.holds_back(instruction) {
            open.of_after.add(instruction);
            open.after.push(instruction.clone());
        } else {
            open.before += usize::from(!open.inside.0.is_empty());
            self.body.push(instruction.clone());
        }
    }

    fn close(&mut self) {
        let Open { translation, inside, after, .. } = std::mem::take(&mut self.open);
        if !inside.0.is_empty() {
            self.body.push(Instruction {
                op: Op::Region(self.translations.len()),
                over: Uniformity::Varying,
                inputs: translation.reads.iter().map(|it| it.0).collect(),
                outputs: SmallVec::new(),
                target: None,
            });
            self.translations.push(translation);
        }
        self.body.extend(after);
    }
}

/// The code with one instruction for each region, and those regions.
pub fn split(code: Code) -> (Code, Vec<Region>) {
    let constant = |it: &Instruction| match it.op {
        Op::Constant(word) => Some((it.outputs[0], word)),
        _ => None,
    };
    let constants = &code.prologue.iter().filter_map(constant).collect();
    let mut splitter = Splitter {
        facts: Facts { storage: &code.storage, constants },
        body: Vec::new(),
        translations: Vec::new(),
        open: Open::default(),
        alone: Translation::default(),
        compiled: 0,
    };
    code.body.iter().for_each(|instruction| splitter.add(instruction));
    splitter.close();

    let Splitter { mut body, translations, .. } = splitter;
    let mut is_read = vec![false; code.storage.len()];
    body.iter().flat_map(|it| &it.inputs).for_each(|input| is_read[input.index()] = true);
    let instructions = body.iter_mut().filter(|it| matches!(it.op, Op::Region(_)));
    let regions = instructions.zip(translations).map(|(instruction, Translation { graph, .. })| {
        instruction.outputs.extend(graph.word_loads.iter().map(|load| load.output));
        let is_needed = needed(&graph, &is_read, &mut instruction.outputs);
        Region { graph, is_needed }
    });
    let regions = regions.collect();
    // Most constants are now in the machine code alone.
    code.prologue.iter().flat_map(|it| &it.inputs).for_each(|input| is_read[input.index()] = true);
    let is_used = |it: &&Instruction| it.outputs.iter().any(|output| is_read[output.index()]);
    let prologue = code.prologue.iter().filter(is_used).cloned().collect();
    (Code { prologue, body, ..code }, regions)
}

/// Only the last value of a register is written, and only if an instruction reads it from there.
fn needed(graph: &Graph, is_read: &[bool], outputs: &mut SmallVec<[Register; 2]>) -> Vec<bool> {
    let (mut is_needed, mut written) = (vec![false; graph.nodes.len()], FxHashSet::default());
    for (at, &node) in graph.nodes.iter().enumerate().rev() {
        match node {
            _ if node.is_store() => is_needed[at] = true,
            Node::SetRow(register, _) | Node::SetMask(register, _) => {
                is_needed[at] = is_read[register.index()] && written.insert(register);
                outputs.extend(is_needed[at].then_some(register));
            }
            _ => {}
        }
        if is_needed[at] {
            node.operands().into_iter().for_each(|operand| is_needed[operand.0] = true);
        }
    }
    is_needed
}
