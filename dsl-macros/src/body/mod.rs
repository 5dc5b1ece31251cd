//! Translates a function's body into calls to the tracer.
//!
//! The calls keep the user's identifiers and blocks, so rustc resolves every name. They are
//! untyped, so they repeat none of rustc's type errors. The types that they cannot work out come
//! from the *witness*: a copy of the body, in a closure that never runs, in which each literal,
//! callee or receiver goes through a variable declared before it.
//!
//! - `statement`, `branch`, `loops`, `pattern`: blocks, `let` and control flow.
//! - `expression`, `literal`, `operator`, `assignment`, `construct`, `closure`: expressions.
//! - `call`, `method`, `message`: calls of functions, of methods and of macros.
//! - `scope`: the locals, and what the syntax shows of their types.
//! - `effects`: whether the order or number of evaluations can matter.
//! - `witness`: the rewrites of the copy.

mod assignment;
mod branch;
mod call;
mod closure;
mod construct;
mod effects;
mod expression;
mod literal;
mod loops;
mod message;
mod method;
mod operator;
mod pattern;
mod scope;
mod statement;
mod witness;

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use scope::{Assigned, Known, Local, Operands};
use syn::{Block, Expr, Generics, Ident, Pat, PatType, Result};

use crate::standard::Fallback;
use crate::tokens::{private, tracer, without_markers};

pub const SCALAR_TYPES: &str = "bool i8 u8 i16 u16 i32 u32 isize usize i64 u64 f16 bf16 f32 f64";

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
    /// Its own, and those of its `impl` or `trait`.
    pub generics: [Option<&'f Generics>; 2],
    /// `-> T`, or nothing.
    pub output: TokenStream,
    /// For an `impl Trait`, in place of that: the function that gives the body its type.
    pub typed_by: Option<TokenStream>,
    /// It gives a value.
    pub returns: bool,
    pub block: Block,
}

/// Statements that record the function.
pub fn translate(source: Source<'_>) -> Result<TokenStream> {
    let Source {
        name,
        role,
        parameters,
        arguments,
        generics,
        output,
        typed_by,
        returns,
        mut block,
    } = source;
    let (mut body, mut prologue) = (Body::new(name, role, &block), TokenStream::new());
    generics.into_iter().flatten().for_each(|generics| body.declare_generics(generics));
    for (PatType { pat, ty, .. }, value) in parameters.iter().zip(arguments) {
        let known = body.known_type(ty);
        prologue.extend(match &**pat {
            Pat::Ident(it) if it.mutability.is_none() && it.by_ref.is_none() => {
                body.declare(&it.ident, known, false);
                quote!(let #it = #value;)
            }
            pattern => body.bind_value(pattern, value, known)?,
        });
    }
    let traced = body.block(&mut block, returns)?;
    let inputs = parameters.iter().map(|PatType { pat, ty, .. }| quote!(#pat: #ty));
    Ok(body.finish(
        quote!(|#(#inputs),*| #output),
        typed_by.map_or(block.to_token_stream(), |typed_by| quote!(#typed_by(#block))),
        quote!(#prologue #traced),
    ))
}

/// Translates the block of an `expr!`, whose type goes into the slot `result`.
pub fn translate_snippet(
    mut block: Block,
    names: &[&Ident],
    stand_ins: &TokenStream,
    values: &TokenStream,
    result: &Ident,
) -> Result<TokenStream> {
    let mut body = Body::new(None, Role::Snippet, &block);
    names.iter().for_each(|name| body.declare(name, Known::Unknown, false));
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
    is_in_closure: bool,
    /// Oldest first.
    locals: Vec<Local>,
    assigned: Assigned,
    operands: BTreeSet<Ident>,
    /// The functions that are declared in the open blocks.
    nested: Vec<Ident>,
    /// The type parameters that are numbers.
    numeric_types: Vec<Ident>,
    /// The `let` statements before the witness.
    pins: Vec<TokenStream>,
    /// The twins that are looked for, each of which needs something to be found in its absence.
    method_twins: BTreeMap<Ident, Fallback>,
    path_twins: BTreeSet<Ident>,
}

impl<'f> Body<'f> {
    fn new(function: Option<&'f Ident>, role: Role, block: &Block) -> Self {
        let (pins, method_twins, path_twins) = Default::default();
        Self {
            function,
            role,
            tracer: tracer(),
            private: private(),
            depth: 0,
            loops: 0,
            is_in_closure: false,
            locals: Vec::new(),
            assigned: Assigned::within(block),
            operands: Operands::within(block),
            nested: Vec::new(),
            numeric_types: Vec::new(),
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
            use #private::{OfAnyType as _, SlotOfReference as _, SlotOfValue as _, StandardMethods as _};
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
