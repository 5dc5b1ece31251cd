//! The `#[kernel]` and `#[function]` attributes. Use them through the `wgweave` crate.
//!
//! Each keeps the user's function exactly as written, and adds a braced struct of the same name
//! whose methods record the function with the tracer of `wgweave-dsl`.
//!
//! - `kernel`, `function`: what each attribute generates.
//! - `item`: what the two share, and the checks on a signature.
//! - `screen`: faults that can be seen anywhere in a function, without context.
//! - `body`: statements and expressions, as calls to the tracer.

mod body;
mod function;
mod item;
mod kernel;
mod screen;

use proc_macro::TokenStream;

/// Turns a Rust function into a GPU kernel, and leaves it callable as plain Rust.
///
/// `&[T]` is a read-only buffer, `&mut [T]` and `&[Atomic<T>]` are read-write buffers, and a scalar
/// is a launch parameter. `workgroup_size` is a constant number, or an array of two or three; it
/// is 256 if left out.
///
/// For `fn saxpy(..)` this generates:
///
/// - `saxpy::kernel()`, the `Kernel`, built on first use;
/// - `saxpy::launch(&device, grid, ..)`, with a `Tensor` for each buffer;
/// - `saxpy::submit(&pipeline, grid, ..)`, the same on an `AsyncPipeline`.
///
/// Generic arguments go on the name: `sum::<f32, 64>::kernel()`.
#[proc_macro_attribute]
pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    item::expand(item.into(), |function| kernel::expand(options.into(), function)).into()
}

/// Makes a function callable from kernels, also those of other crates. It stays callable as plain
/// Rust, and becomes a WGSL function. It takes and gives scalars, arrays and `UVec3`.
#[proc_macro_attribute]
pub fn function(options: TokenStream, item: TokenStream) -> TokenStream {
    item::expand(item.into(), |function| function::expand(options.into(), function)).into()
}
