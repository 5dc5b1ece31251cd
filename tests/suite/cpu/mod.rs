//! The CPU device, the checked device, and the selector.

mod barriers;
mod checked;
mod compiled;
mod engine;
mod float_functions;
mod selection;
mod whole_suite;
