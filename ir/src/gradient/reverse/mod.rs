//! Reverse mode: a kernel that takes the gradients of the outputs, and adds to those of the inputs.
//!
//! It recomputes where others store, so no loop needs a bound. A block is *replayed* and then
//! reversed, statement by statement. A branch or a loop in it is reversed in the same way, from the
//! state that it started with. Whatever that turns out not to need is pruned.
//!
//! - `plan`, `own_elements`: what is decided first, about each buffer.
//! - `reverser`: what is kept while the code is written.
//! - `replay`, `sweep`, `loops`: the two directions.
//! - `adjoints`, `subgroups`: the gradients of values, and of one statement.
//! - `twins`: the gradients of memory.
//! - `state`: saving and restoring what a replay changes.
//! - `log`: the values that no replay can give, which the forward launch writes down.
//! - `prune`, `interface`: dropping the code and the arguments that are not needed.

mod adjoints;
mod interface;
mod log;
mod loops;
mod own_elements;
mod plan;
mod prune;
mod replay;
mod reverser;
mod state;
mod subgroups;
mod sweep;
mod twins;

pub use interface::Role;
pub use log::log_words_per_invocation;
use plan::Plan;
use reverser::{Attempt, Reverser};

use super::activity::{Activity, Refusal, Request};
use super::flatten::flatten;
use super::given::{Given, silence};
use crate::Module;
use crate::passes::mark_backward;

pub struct Backward {
    pub module: Module,
    /// One for each of its arguments.
    pub roles: Vec<Role>,
    /// The arguments of the forward kernel whose new contents have a gradient.
    pub outputs: Vec<usize>,
    /// What must run in place of the forward kernel, if `module` needs a log. That is its last argument.
    pub logging: Option<Module>,
}

pub fn backward(source: &Module, request: &Request) -> Result<Backward, Refusal> {
    let mut flat = flatten(source)?;
    let stand_ins = own_elements::keep_in_variables(&mut flat);
    let activity = Activity::new(&flat, request)?;
    let mut base = flat.module.clone();
    mark_backward(&mut base);
    silence(&mut base);
    let given = Given::import(&mut base, &activity)?;
    let mut plan = Plan::new(&mut base, request, activity, given, stand_ins)?;
    // Each attempt that fails has moved something to the log, so this ends.
    loop {
        let mut module = base.clone();
        let Attempt { too_costly, missing } = Reverser::run(&mut module, &plan);
        if !too_costly.is_empty() {
            plan.volatile.extend(too_costly);
        } else if !missing.is_empty() {
            plan.logged.extend(missing);
        } else {
            let roles = interface::trim(&mut module, source.arguments.len(), &plan);
            module.name = format!("{}_backward", source.name);
            let logging = (!plan.logged.is_empty()).then(|| log::write(flat.module, &plan.logged));
            return Ok(Backward { module, roles, outputs: plan.activity.outputs, logging });
        }
    }
}
