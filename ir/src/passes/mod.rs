//! The passes, by name and in order. Each keeps Rust's meaning, regroups no user's float arithmetic,
//! and has a budget that keeps its time and its output in proportion to its input.
//!
//! A back end calls [`prepare`] and then [`finish`]. In a debug build, the verifier runs after
//! every pass.

mod aborts;
mod backward;
mod bound_loops;
mod clamp_indices;
mod clamp_matrices;
mod coarsen;
mod count_loops;
mod dead_code;
mod drop_guards;
mod hoist;
mod inline;
mod nest_conditions;
mod nest_exits;
mod pack_buffers;
mod promote;
mod simplify;
mod split_variables;
mod sums;
mod tabulate;
mod tile;
mod unroll;
mod unroll_partly;

pub(crate) use aborts::lower_aborts;
pub(crate) use backward::mark_backward;
pub use bound_loops::leaves_loops_to_wgpu;
pub use coarsen::{Coarsening, coarsening};
pub(crate) use dead_code::remove_dead_code;
pub use tile::TILE_WORDS;

use crate::{Module, analysis, verify};

/// What a module is being made into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    /// WGSL, for a GPU or for a reader.
    Wgsl,
    /// Instructions for the CPU, which has no calls.
    Cpu,
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub output: Output,
    /// If not, the kernel stays as it was written.
    pub optimises: bool,
    /// A read outside a buffer is harmless, so one can be made early.
    pub checks_bounds: bool,
    /// A dispatch runs one tile of the grid, which [`TILE_WORDS`] more parameters describe.
    pub is_tiled: bool,
    /// Each workgroup of a tile does the work of several.
    pub coarsening: Option<Coarsening>,
    /// The lanes of every subgroup, if that is known and at most 32.
    pub subgroup_size: Option<u32>,
}

impl Options {
    pub fn new(output: Output, optimises: bool) -> Self {
        Self {
            output,
            optimises,
            checks_bounds: true,
            is_tiled: false,
            coarsening: None,
            subgroup_size: None,
        }
    }
}

pub struct Pass {
    pub name: &'static str,
    /// True if it may have left work for other passes.
    pub run: fn(&mut Module, &Options) -> bool,
    pub applies: fn(&Options) -> bool,
}

macro_rules! passes {
    ($($name:ident = $run:path, if $applies:expr;)*) => {
        &[$(Pass { name: stringify!($name), run: $run, applies: $applies }),*]
    };
}

const OPTIMISING: fn(&Options) -> bool = |options| options.optimises;
const INLINING: fn(&Options) -> bool = |options| options.optimises || options.output == Output::Cpu;
const OPTIMISING_WGSL: fn(&Options) -> bool =
    |options| options.optimises && options.output == Output::Wgsl;
const GUARDING: fn(&Options) -> bool = |options| OPTIMISING_WGSL(options) && options.checks_bounds;

/// What does not depend on the grid of a launch.
pub const PREPARE: &[Pass] = passes! {
    mark_proved_writes = mark_proved_writes, if |options| options.output == Output::Wgsl && !options.optimises;
    lower_aborts = aborts::lower_aborts, if INLINING;
    inline = inline::inline, if INLINING;
    nest_exits = nest_exits::nest_exits, if OPTIMISING;
    nest_conditions = nest_conditions::nest_conditions, if OPTIMISING;
    split_variables = split_variables::split_variables, if OPTIMISING;
    simplify = simplify::simplify, if OPTIMISING;
    remove_dead_code = dead_code::remove_dead_code, if OPTIMISING;

    hoist = hoist::hoist, if OPTIMISING;
    promote = promote::promote, if OPTIMISING;
    count_loops = count_loops::count_loops, if OPTIMISING;
    unroll = unroll::unroll, if OPTIMISING;
    split_variables = split_variables::split_variables, if OPTIMISING;
    simplify = simplify::simplify, if OPTIMISING;
    remove_dead_code = dead_code::remove_dead_code, if OPTIMISING;

    // Unrolling makes constants, which may bound more loops and index more arrays.
    unroll = unroll::unroll, if OPTIMISING;
    split_variables = split_variables::split_variables, if OPTIMISING;
    tabulate = tabulate::tabulate, if OPTIMISING;
    simplify = simplify::simplify, if OPTIMISING;
    remove_dead_code = dead_code::remove_dead_code, if OPTIMISING;

    gather_adds = backward::gather_adds, if OPTIMISING;
    split_variables = split_variables::split_variables, if OPTIMISING;
    simplify = simplify::simplify, if OPTIMISING;
    remove_dead_code = dead_code::remove_dead_code, if OPTIMISING;
    hoist = hoist::hoist, if OPTIMISING;
    unroll_partly = unroll_partly::unroll_partly, if OPTIMISING_WGSL;
    drop_guards = backward::drop_guards, if OPTIMISING;
};

/// What fits a module to its grid, and then makes it safe. Nothing may move code after these.
pub const FINISH: &[Pass] = passes! {
    coarsen = coarsen::coarsen, if |options| options.coarsening.is_some();
    sum_by_workgroup = backward::sum_by_workgroup, if |_| true;
    sum_by_subgroup = backward::sum_by_subgroup, if OPTIMISING_WGSL;
    add_by_exchange = backward::add_by_exchange, if |_| true;
    tile = tile::tile, if |options| options.is_tiled;
    remove_dead_code = dead_code::remove_dead_code, if |options| options.is_tiled && options.optimises;
    pack_buffers = pack_buffers::pack_buffers, if |options| options.output == Output::Wgsl;
    bound_loops = bound_loops::bound_loops, if GUARDING;
    clamp_indices = clamp_indices::clamp_indices, if GUARDING;
    clamp_matrices = clamp_matrices::clamp_matrices, if |_| true;
};

pub fn prepare(module: &mut Module, options: &Options) {
    run(module, PREPARE, options);
}

pub fn finish(module: &mut Module, options: &Options) {
    run(module, FINISH, options);
}

fn run(module: &mut Module, passes: &[Pass], options: &Options) {
    // Those that have run since the last change, and so would find nothing to do.
    let mut settled = Vec::new();
    for pass in passes.iter().filter(|pass| (pass.applies)(options)) {
        if settled.contains(&pass.name) {
            continue;
        }
        match (pass.run)(module, options) {
            true => settled.clear(),
            false => settled.push(pass.name),
        }
        if cfg!(debug_assertions)
            && let Err(violation) = verify(module)
        {
            panic!("after the pass `{}`: {violation}\n{module}", pass.name);
        }
    }
}

/// For a kernel as written, of which only its own comparisons with `len()` prove anything.
fn mark_proved_writes(module: &mut Module, _: &Options) -> bool {
    for id in analysis::guards::proved_writes(module) {
        module[id].op.place_mut().into_iter().for_each(|place| place.is_in_range = true);
    }
    false
}
