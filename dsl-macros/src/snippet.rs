//! What `expr!` generates.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::parse::{ParseStream, Parser};
use syn::{Block, Expr, ExprClosure, Pat, Result, Stmt, Token};

use crate::body;
use crate::item::reject;
use crate::screen::screen_block;
use crate::tokens::{allow_all_lints, local, private, tracer, without_markers};

pub fn expand(input: TokenStream) -> Result<TokenStream> {
    let parser = |input: ParseStream| {
        let (builder, _, closure) =
            (input.parse::<Expr>()?, input.parse::<Token![,]>()?, input.parse::<ExprClosure>()?);
        input.parse::<Option<Token![,]>>().map(|_| (builder, closure))
    };
    let (builder, closure) = parser.parse2(input)?;
    let names = closure.inputs.iter().map(|input| match input {
        Pat::Ident(pat) if pat.mutability.is_none() && pat.by_ref.is_none() => Ok(&pat.ident),
        other => reject(other, "list the names of the builder's values here, as in `|x, i|`"),
    });
    let names = names.collect::<Result<Vec<_>>>()?;
    let block =
        Block { brace_token: Default::default(), stmts: vec![Stmt::Expr(*closure.body, None)] };
    screen_block(&block)?;

    let (private, tracer, result, allow) =
        (private(), tracer(), local("__result"), allow_all_lints());
    let captured: Vec<_> =
        (0..names.len()).map(|position| format_ident!("__captured_{position}")).collect();
    let stand_ins = quote!(#(let #names = #private::Capture::stand_in(#captured);)*);
    let values = quote!(#(let #names = #private::Capture::capture(#captured, #tracer);)*);
    let written = quote!(#block);
    let written = without_markers(&written).unwrap_or(written);
    let traced = body::translate_snippet(block, &names, &stand_ins, &values, &result)?;
    Ok(quote! {{
        let #tracer = #private::tracer_for(&#builder);
        let (#(#captured,)*) = (#(#names,)*);
        let #result = #private::Slot::EMPTY;
        // As written, for rustc's own checks.
        #[allow(unused_braces, clippy::all)]
        let _ = || { #stand_ins #result.pin(#written); };
        #allow
        let __value = { #traced };
        #result.expr(__value)
    }})
}
