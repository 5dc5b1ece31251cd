//! What a device is asked to do, without Rust's types: tensors, launches and sequences are all
//! made of these.
//!
//! - `region`: the memory that a command uses.
//! - `transfer`, `chunks`: moving its bytes.
//! - `launch`, `indirect`: running a kernel on it.
//! - `step`, `kept`: a command that is kept for later.
//! - `capture`, `scratch`: diverting commands into a sequence.
//! - `observe`: showing them to a tape.
//! - `now_or_later`: a user's transfer, which either of those may take.
//! - `wait`: for all of them.

pub(crate) mod capture;
pub(crate) mod chunks;
mod indirect;
mod kept;
mod launch;
mod now_or_later;
pub(crate) mod observe;
mod region;
mod scratch;
mod step;
mod transfer;
mod wait;

pub use indirect::IndirectGrid;
use kept::KeptLaunch;
pub(crate) use launch::{Bound, Groups, Launch, TRAFFIC_OF};
pub(crate) use region::{Region, texture_name};
pub(crate) use scratch::Lease;
pub(crate) use step::Step;
