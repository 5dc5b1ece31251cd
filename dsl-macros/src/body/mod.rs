//! Translates a function's body into calls to the tracer.
//!
//! The calls keep the user's identifiers and blocks, so rustc resolves every name. They are
//! untyped, so they repeat none of rustc's type errors. The only types that they cannot work out
//! are those that rustc infers for literals and for generic calls. These come from the *witness*:
//! a copy of the body, in a closure that never runs, in which each such literal or callee goes
//! through a variable declared before it.
//!
//! - `statement`, `expression`, `call`, `literal`: each kind of syntax.
//! - `order`: the one construct whose order of evaluation depends on types.

mod call;
mod expression;
mod literal;
mod order;
mod statement;

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::{Expr, Ident, ItemFn, Result};

use crate::item::tracer;
use crate::screen::screen;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Kernel,
    Function { gives_value: bool },
}

/// Statements that record the body, after `prologue` has bound its parameters.
pub fn translate(function: &ItemFn, role: Role, prologue: TokenStream) -> Result<TokenStream> {
    screen(function)?;
    let mut witness = function.block.clone();
    let mut body =
        Body { function: &function.sig.ident, role, tracer: tracer(), depth: 0, pins: Vec::new() };
    let traced = body.block(&mut witness, role == Role::Function { gives_value: true })?;
    let (pins, inputs, output) = (body.pins, &function.sig.inputs, &function.sig.output);
    let witness = (!pins.is_empty()).then(|| quote!(let _ = |#inputs| #output #witness;));
    Ok(quote! {
        #(#pins)*
        #witness
        #prologue
        #traced;
    })
}

/// Each method takes a part of the witness, rewrites it in place, and gives its tracing code.
struct Body<'f> {
    function: &'f Ident,
    role: Role,
    tracer: Ident,
    /// How many blocks are open.
    depth: usize,
    /// The `let` statements before the witness.
    pins: Vec<TokenStream>,
}

impl Body<'_> {
    /// Declares a variable whose type the witness decides. It has the user's span, so that an
    /// error in the witness is the same as in the original, and rustc shows it once.
    fn pin(&mut self, span: Span, value: TokenStream) -> Ident {
        let ident = format_ident!("__wgweave_pin_{}", self.pins.len(), span = span);
        self.pins.push(quote!(let #ident = #value;));
        ident
    }

    /// A call to the tracer. Its span gives the recorded node its Rust location.
    fn trace(&self, span: Span, operation: &str, arguments: TokenStream) -> TokenStream {
        let (tracer, operation) = (&self.tracer, Ident::new(operation, span));
        quote::quote_spanned!(span=> #tracer.#operation(#arguments))
    }

    fn unit(&self) -> TokenStream {
        let tracer = &self.tracer;
        quote!(#tracer.unit())
    }
}

/// Without parentheses, or the invisible ones of `macro_rules`.
fn bare(expr: &mut Expr) -> &mut Expr {
    match expr {
        Expr::Paren(paren) => bare(&mut paren.expr),
        Expr::Group(group) => bare(&mut group.expr),
        _ => expr,
    }
}
