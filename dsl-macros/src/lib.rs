//! The macros of wgweave. Use them through the `wgweave` crate.
//!
//! Each attribute keeps the user's code as written, and adds hidden *twins* that record it with
//! the tracer of `wgweave-dsl`.
//!
//! - `kernel`, `stage`, `function`, `methods`, `derive`, `snippet`, `library`: what each macro generates.
//! - `item`, `signature`, `argument`, `callee`, `tokens`: what they share.
//! - `derivative`: the options of `#[function]`.
//! - `standard`: the methods of Rust's own types.
//! - `screen`: faults that can be seen anywhere in a function, without context.
//! - `body`: statements and expressions, as calls to the tracer.

mod argument;
mod body;
mod callee;
mod derivative;
mod derive;
mod function;
mod item;
mod kernel;
mod library;
mod methods;
mod screen;
mod signature;
mod snippet;
mod stage;
mod standard;
mod tokens;

use proc_macro::TokenStream;
use syn::{Error, Item};

/// Turns a Rust function into a GPU kernel, and leaves it callable as plain Rust.
///
/// `&[T]` is a read-only buffer, `&mut [T]` and `&[Atomic<T>]` are read-write buffers, and an
/// `NdSlice` is either with its tensor's shape. Any other value, or `&` of one, is a launch
/// parameter. One that is marked `#[comptime]` is a constant of the kernel, which is
/// built again for each value. `workgroup_size` is a constant number, or an array of two or three;
/// it is 256 if left out. `fast_math` lets the `f32` functions be the hardware's own, which are
/// less exact and need not give Rust's results for a NaN, an infinity or a huge angle.
///
/// For `fn saxpy(..)` this generates:
///
/// - `saxpy::kernel()`, the `Kernel`, built on first use; it takes the `#[comptime]` parameters;
/// - `saxpy::launch(&device, grid, ..)`, with a `Tensor` for each buffer;
/// - `saxpy::submit(&pipeline, grid, ..)`, the same on an `AsyncPipeline`.
///
/// Generic arguments go on the name: `sum::<f32, 64>::kernel()`.
#[proc_macro_attribute]
pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    item::expand(item.into(), |item| match item {
        Item::Fn(function) => kernel::expand(options.into(), function),
        _ => Err(Error::new(item::first_span(item), "`#[kernel]` goes on a function with a body")),
    })
    .into()
}

/// Turns a Rust function into the vertex stage of a render pipeline, and leaves it callable as plain
/// Rust. `name::shader()` gives its `RenderShader`, and takes the `#[comptime]` parameters.
///
/// A parameter marked `#[per_vertex]` or `#[per_instance]` is an element of a vertex buffer. The
/// others are as a kernel's, and cannot be written. It returns the position as a `Vec4`, or
/// `(Vec4, T)` to pass a `T` to the fragment function. `fast_math` is as for a kernel.
#[proc_macro_attribute]
pub fn vertex(options: TokenStream, item: TokenStream) -> TokenStream {
    item::expand(item.into(), |item| stage::expand(stage::Stage::Vertex, options.into(), item))
        .into()
}

/// Turns a Rust function into the fragment stage of a render pipeline, and leaves it callable as plain
/// Rust. `name::shader()` gives its `RenderShader`, and takes the `#[comptime]` parameters.
///
/// The parameter marked `#[interpolated]` is what the vertex function passes. The others are as a
/// kernel's. It returns a colour, or a tuple or a struct with one for each target and perhaps a
/// `FragDepth`. `fast_math` is as for a kernel.
#[proc_macro_attribute]
pub fn fragment(options: TokenStream, item: TokenStream) -> TokenStream {
    item::expand(item.into(), |item| stage::expand(stage::Stage::Fragment, options.into(), item))
        .into()
}

/// Makes a function callable from kernels, also those of other crates. It stays callable as plain
/// Rust, and becomes a WGSL function. One that takes a closure or an iterator, or that gives a
/// reference, is inlined instead.
///
/// On an `impl` block, it does so for every function there, and that may be an `impl` of an operator
/// or of `From`. A trait of your own needs it on the `trait` and on each of its `impl` blocks.
///
/// With `no_gradient`, a free function's results count as constants when a kernel is differentiated.
/// With `gradient = name`, that `#[function]` stands for its derivative. It takes the same arguments
/// and then the gradient of the result, and gives that of the argument, or a tuple with one for each.
#[proc_macro_attribute]
pub fn function(options: TokenStream, item: TokenStream) -> TokenStream {
    let (options, item) = (proc_macro2::TokenStream::from(options), item.into());
    let is_free = syn::parse2::<syn::ItemFn>(proc_macro2::TokenStream::clone(&item)).is_ok();
    let derivative = derivative::Derivative::parse(&options).and_then(|it| match it {
        Some(_) if !is_free => Err(Error::new_spanned(
            options,
            "only a free function takes this option; write one, and call it from the method",
        )),
        _ => Ok(it),
    });
    let refusal = derivative.as_ref().err().map(Error::to_compile_error);
    let expanded = methods::expand_trait_item(&item).unwrap_or_else(|| {
        item::expand(item, |item| match item {
            Item::Fn(function) => function::expand_own(function, derivative.ok().flatten()),
            Item::Impl(block) => methods::expand_inherent(block, callee::Body::Traced),
            _ => Err(Error::new(
                item::first_span(item),
                "`#[function]` goes on a function, an `impl` or a `trait`",
            )),
        })
    });
    quote::quote!(#refusal #expanded).into()
}

/// Lets a struct or an enum be used in kernels: as a local, a parameter, a
/// constant and the element of a tensor. The type must be `Copy`, and its fields `KernelValue`s.
#[proc_macro_derive(KernelValue)]
pub fn derive_kernel_value(item: TokenStream) -> TokenStream {
    let expanded = syn::parse(item).and_then(|input| derive::expand(&input));
    expanded.unwrap_or_else(Error::into_compile_error).into()
}

/// Records an expression of the `#[kernel]` language in a builder: `expr!(b, |x| scale(2.0, x))`.
///
/// The closure lists the builder's values that it uses. An `Expr<T>` is a `T` there, a `Var<T>` a
/// `&mut T`, an `Input<T>` a `&[T]`, and an `Array<T>` a `&mut [T]`. The result is an `Expr`.
#[proc_macro]
pub fn expr(input: TokenStream) -> TokenStream {
    snippet::expand(input.into()).unwrap_or_else(Error::into_compile_error).into()
}

/// `#[function]` for the library itself. Not a public API: any release may change it.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn library(options: TokenStream, item: TokenStream) -> TokenStream {
    let mut item = proc_macro2::TokenStream::from(item);
    // Compiled in the library, a function would lend its callers the library's overflow checks.
    if syn::parse2::<syn::ItemFn>(item.clone()).is_ok() {
        item = quote::quote!(#[inline] #item);
    }
    item::expand(item, |item| library::expand(&options.to_string(), item)).into()
}

/// `#[function]` for one that is declared in a body. Not a public API.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn nested_function(options: TokenStream, item: TokenStream) -> TokenStream {
    item::expand(item.into(), |item| match item {
        Item::Fn(function) => {
            function::expand_nested(function, derivative::Derivative::parse(&options.into())?)
        }
        _ => Ok(proc_macro2::TokenStream::new()),
    })
    .into()
}

/// The library's fallbacks for the methods of Rust's own types. Not a public API.
#[doc(hidden)]
#[proc_macro]
pub fn standard_methods(_: TokenStream) -> TokenStream {
    standard::expand().into()
}

/// The swizzles of a vector with these axes, as methods. Not a public API.
#[doc(hidden)]
#[proc_macro]
pub fn swizzles(axes: TokenStream) -> TokenStream {
    library::swizzles(&axes.to_string()).into()
}
