//! Programs as a newcomer first wrote them, each with a test of its results.

mod bytes;
mod fluid;
mod path_tracer;
mod quantised;
mod solver;
