//! The CPU device, the checked device, and the selector.

mod barriers;
mod checked;
mod engine;
mod selection;
mod whole_suite;
