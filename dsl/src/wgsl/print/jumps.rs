//! `break` and `continue`. WGSL has no labels, so a jump past the innermost loop sets a flag, and
//! each loop on its way passes it on.

use std::collections::BTreeSet;

use super::Printer;
use wgweave_ir::{Block, Label, Module, Op};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Jump {
    label: usize,
    continues: bool,
}

impl Jump {
    pub fn of(op: &Op) -> Option<Self> {
        match *op {
            Op::Break(Label(label)) => Some(Self { label, continues: false }),
            Op::Continue(Label(label)) => Some(Self { label, continues: true }),
            _ => None,
        }
    }

    fn keyword(self) -> &'static str {
        if self.continues { "continue" } else { "break" }
    }
}

/// A WGSL loop that is being printed.
pub(super) struct OpenLoop {
    label: usize,
    /// The flag for each jump to it from a loop inside it.
    flags: Vec<(Jump, String)>,
    /// The jumps that leave it for a loop outside it.
    passing: BTreeSet<Jump>,
}

/// The jumps that need a flag.
pub(super) fn far_jumps(module: &Module) -> BTreeSet<Jump> {
    fn search(module: &Module, block: &Block, innermost: Option<usize>, far: &mut BTreeSet<Jump>) {
        for op in block.nodes.iter().map(|&id| &module[id].op) {
            far.extend(Jump::of(op).filter(|jump| Some(jump.label) != innermost));
            op.blocks().for_each(|inner| {
                search(module, inner, op.label().map(|it| it.0).or(innermost), far)
            });
        }
    }
    let mut far = BTreeSet::new();
    module.bodies().for_each(|body| search(module, body, None, &mut far));
    far
}

impl Printer<'_> {
    /// Prints a loop by `print`, with the flags before it and the tests of others' flags after.
    pub(super) fn jump_target(&mut self, Label(label): Label, print: impl FnOnce(&mut Self)) {
        let mut flags = Vec::new();
        for jump in [false, true].map(|continues| Jump { label, continues }) {
            if self.far_jumps.contains(&jump) {
                let name = Some(&self.module.labels[label][..]).filter(|name| !name.is_empty());
                let flag =
                    self.names.claim(&format!("{}_{}", jump.keyword(), name.unwrap_or("loop")));
                self.line(format!("var {flag} = false;"));
                flags.push((jump, flag));
            }
        }
        self.loops.push(OpenLoop { label, flags, passing: BTreeSet::new() });
        print(self);
        for jump in self.loops.pop().into_iter().flat_map(|closed| closed.passing) {
            let flag = self.flag(jump);
            self.braced(format!("if {flag}"), |printer| {
                if jump.continues && printer.has_arrived(jump) {
                    printer.line(format!("{flag} = false;"));
                }
                printer.leave_innermost(jump);
            });
        }
    }

    pub(super) fn jump(&mut self, jump: Jump) {
        if !self.has_arrived(jump) {
            self.line(format!("{} = true;", self.flag(jump)));
        }
        self.leave_innermost(jump);
    }

    fn has_arrived(&self, jump: Jump) -> bool {
        self.loops.last().is_some_and(|innermost| innermost.label == jump.label)
    }

    fn leave_innermost(&mut self, jump: Jump) {
        if self.has_arrived(jump) {
            return self.line(format!("{};", jump.keyword()));
        }
        if let Some(innermost) = self.loops.last_mut() {
            innermost.passing.insert(jump);
        }
        self.line("break;");
    }

    fn flag(&self, jump: Jump) -> String {
        let mut flags = self.loops.iter().flat_map(|open| &open.flags);
        flags.find(|(flagged, _)| *flagged == jump).expect("a far jump has a flag").1.clone()
    }
}
