//! The intermediate representation (IR) of wgweave's kernels. It is no public API: use the
//! `wgweave` crate.
//!
//! A [`Module`] is one kernel, as plain data. [`verify`] enforces these rules:
//!
//! - A [`Block`] lists nodes in the order in which Rust would evaluate them. Each node is in one
//!   block, and is evaluated once, at its position. Its value never changes.
//! - A value can be used after its node, until its block ends. The body of a `while` can also use
//!   the values of its condition.
//! - A leaf (see [`Op::is_leaf`]) is in no block. Constants and inputs can be used anywhere, and a
//!   counter or a parameter inside its loop or function.
//! - What changes lives in a [`Place`]: a variable, a buffer or workgroup memory.
//! - A jump is the last node of its block, and lies inside its target.
//! - Operands have the types that their operation states.
//!
//! Arithmetic is that of a release build of Rust, and never traps: `x / 0` is `x`, and `x % 0` is 0.
//! The count of a shift is a `u32` below the width of the value, so the tracer masks it.
//!
//! A [small](ScalarType::is_small) number is held in 32 bits, and has no arithmetic. The tracer casts
//! it to the type that holds it, and casts a result back once that is in range, so neither cast
//! changes a bit.
//!
//! - `module`, `block`, `op`, `operators`, `method`, `span`: what a node is.
//! - `scalar`, `types`, `texture`, `storage`: types, and their layout in a buffer.
//! - `literal`, `evaluator`, `fold`: constants, and the operations that need no node.
//! - `interface`, `stage`, `messages`: what a launch gives a kernel, and what it gets back.
//! - `editor`, `verify`, `text`: changing a module, checking it, and showing it.
//! - `analysis`: what can be known about a module.
//! - `passes`: the optimiser, and what makes a module safe to run.
//! - `gradient`: the kernels that compute a kernel's derivatives.

#![allow(missing_docs)]

pub mod analysis;
mod block;
mod editor;
mod evaluator;
mod fold;
pub mod gradient;
mod interface;
mod literal;
pub mod messages;
mod method;
mod module;
mod op;
mod operators;
pub mod passes;
mod scalar;
mod span;
mod stage;
mod storage;
mod text;
mod texture;
mod types;
mod verify;

pub use block::{Block, NodeId};
pub use editor::{Editor, edit};
pub use evaluator::{Bits, Evaluator};
pub use fold::Folded;
pub use literal::{Literal, TooWide, isize_bits, isize_of_bits};
pub use method::{Cost, Method, Receivers, Signature};
pub use module::{Argument, Derivative, Function, Module, Name, Node, Rule, Shared, Table};
pub use op::{Label, MatrixAccess, Op, Place, Precondition, Range, Root};
pub use operators::{AtomicOp, Barrier, Builtin, Intrinsic, Packing, SubgroupOp, TextureOp};
pub use operators::{BinaryOp, Edge, UnaryOp};
pub use scalar::ScalarType;
pub use span::Span;
pub use stage::{FragmentOp, Graphics, Outlet, Stage, Stream};
pub use texture::{TextureFormat, TextureShape, TextureType};
pub use types::Type;
pub use types::{AXES, CooperativeType, Field, Record, RecordKind, TUPLE_FIELDS};
pub use verify::{Violation, verify, verify_safety};
