//! Translates a function's body into calls to the tracer.
//!
//! The calls keep the user's identifiers and blocks, so rustc resolves every name. They are
//! untyped, so they repeat none of rustc's type errors. The types that they cannot work out come
//! from the *witness*: a copy of the body, in a closure that never runs, in which each literal,
//! callee or receiver goes through a variable declared before it.
//!
//! - `statement`, `branch`, `loops`, `pattern`: blocks, `let` and control flow.
//! - `expression`, `literal`, `assignment`, `call`, `method`, `message`: expressions.
//! - `effects`: whether the order or number of evaluations can matter.
//! - `witness`: the rewrites of the copy.

mod assignment;
mod branch;
mod call;
mod effects;
mod expression;
mod literal;
mod loops;
mod message;
mod method;
mod pattern;
mod statement;
mod witness;

use std::collections::BTreeSet;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{Block, Expr, Ident, Pat, PatType, Result};

use crate::tokens::{private, tracer, without_markers};

pub const SCALAR_TYPES: &str = "bool i32 u32 usize i64 u64 f16 f32 f64";

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Kernel,
    Function,
    InherentMethod,
    TraitMethod,
    Snippet,
}

/// A function to translate.
pub struct Source<'f> {
    pub name: Option<&'f Ident>,
    pub role: Role,
    pub parameters: &'f [PatType],
    /// The tracer's value for each parameter.
    pub arguments: Vec<TokenStream>,
    /// `-> T`, or nothing.
    pub output: TokenStream,
    /// It gives a value.
    pub returns: bool,
    pub block: Block,
}

/// Statements that record the function.
pub fn translate(source: Source<'_>) -> Result<TokenStream> {
    let Source { name, role, parameters, arguments, output, returns, mut block } = source;
    let (mut body, mut prologue) = (Body::new(name, role), TokenStream::new());
    for (PatType { pat, .. }, value) in parameters.iter().zip(arguments) {
        prologue.extend(match &**pat {
            Pat::Ident(it) if it.mutability.is_none() && it.by_ref.is_none() => {
                quote!(let #it = #value;)
            }
            pattern => body.bind_value(pattern, value)?,
        });
    }
    let traced = body.block(&mut block, returns)?;
    let inputs = parameters.iter().map(|PatType { pat, ty, .. }| quote!(#pat: #ty));
    Ok(body.finish(
        quote!(|#(#inputs),*| #output),
        block.into_token_stream(),
        quote!(#prologue #traced),
    ))
}

/// Translates the block of an `expr!`, whose type goes into the slot `result`.
pub fn translate_snippet(
    mut block: Block,
    stand_ins: &TokenStream,
    values: &TokenStream,
    result: &Ident,
) -> Result<TokenStream> {
    let mut body = Body::new(None, Role::Snippet);
    let traced = body.block(&mut block, false)?;
    Ok(body.finish(
        quote!(||),
        quote!({ #stand_ins #result.pin(#block); }),
        quote!(#values #traced),
    ))
}

/// Each method takes a part of the witness, rewrites it in place, and gives its tracing code.
struct Body<'f> {
    function: Option<&'f Ident>,
    role: Role,
    tracer: Ident,
    /// The path of what only generated code uses.
    private: TokenStream,
    /// How many blocks are open.
    depth: usize,
    /// How many loops are open.
    loops: usize,
    /// The `let` statements before the witness.
    pins: Vec<TokenStream>,
    /// The twins that are looked for, each of which needs something to be found in its absence.
    method_twins: BTreeSet<Ident>,
    path_twins: BTreeSet<Ident>,
}

impl<'f> Body<'f> {
    fn new(function: Option<&'f Ident>, role: Role) -> Self {
        let (pins, method_twins, path_twins) = Default::default();
        Self {
            function,
            role,
            tracer: tracer(),
            private: private(),
            depth: 0,
            loops: 0,
            pins,
            method_twins,
            path_twins,
        }
    }

    fn finish(
        self,
        closure: TokenStream,
        witness: TokenStream,
        traced: TokenStream,
    ) -> TokenStream {
        let (fallbacks, private, pins) = (self.fallbacks(), &self.private, &self.pins);
        let witness = without_markers(&witness).unwrap_or(witness);
        // rustc types unreachable code, and leaves borrowing to be checked once, in the original.
        quote! {
            use #private::{SlotOfValue as _, arithmetic as __arithmetic, equatable as __equatable};
            #fallbacks
            #(#pins)*
            let _ = #closure { loop {}; #witness };
            #traced
        }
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

    fn binary_op(&self, name: &str) -> TokenStream {
        let (private, variant) = (&self.private, Ident::new(name, Span::call_site()));
        quote!(#private::BinaryOp::#variant)
    }

    fn trace_binary(
        &self,
        span: Span,
        op: &str,
        lhs: &TokenStream,
        rhs: &TokenStream,
    ) -> TokenStream {
        let op = self.binary_op(op);
        self.trace(span, "binary", quote!(#op, #lhs, #rhs))
    }
}

fn optional(value: Option<TokenStream>) -> TokenStream {
    value.map_or(
        quote!(::core::option::Option::None),
        |it| quote!(::core::option::Option::Some(#it)),
    )
}

/// Without parentheses, or the invisible ones of `macro_rules`.
fn bare(expr: &mut Expr) -> &mut Expr {
    match expr {
        Expr::Paren(paren) => bare(&mut paren.expr),
        Expr::Group(group) => bare(&mut group.expr),
        _ => expr,
    }
}
