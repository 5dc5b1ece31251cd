//! Macros: `println!`, the assertions, `panic!` and `matches!`.
//!
//! The kernel sends each argument's value, and the host runs the user's own format string on them.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::{Expr, ExprLit, Ident, Lit, LitStr, Macro, Pat, Result, Token};

use super::branch::Condition;
use super::literal::as_literal;
use super::operator::Side;
use super::witness::TokenRange;
use super::{Body, optional};
use crate::item::reject;
use crate::tokens::{SELF, local};

/// A message under construction.
#[derive(Default)]
struct Message {
    /// The tracer's value for each argument that is sent.
    sent: Vec<TokenStream>,
    /// The statements that find their types, and those that read them on the host.
    referents: TokenStream,
    received: TokenStream,
    /// The statements that type them in the witness.
    witness: TokenStream,
}

/// The names that a format string captures, as in `{name}` and `{:width$}`.
fn captured_names(format: &str) -> Vec<String> {
    let mut names = Vec::new();
    for placeholder in format.replace("{{", "").split('{').skip(1) {
        let inside = placeholder.split('}').next().unwrap_or_default();
        let (argument, options) = inside.split_once(':').unwrap_or((inside, ""));
        let counts = options
            .rsplit('$')
            .skip(1)
            .filter_map(|before| before.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next());
        let words =
            [argument.trim()].into_iter().chain(counts.map(|count| count.trim_start_matches('0')));
        names.extend(words.filter(|word| syn::parse_str::<Ident>(word).is_ok()).map(str::to_owned));
    }
    names.sort();
    names.dedup();
    names
}

/// The text of a macro's arguments, on one line. Tokens alone would lose the user's spacing.
fn as_written(call: &Macro) -> String {
    let source = call
        .delimiter
        .span()
        .join()
        .source_text()
        .filter(|text| !text.contains('$') && !text.contains("//"));
    let text = source
        .as_deref()
        .and_then(|text| text.get(1..text.len() - 1))
        .map_or_else(|| call.tokens.to_string(), str::to_owned);
    text.trim()
        .trim_end_matches(',')
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
        .replace(SELF, "self")
}

impl Body<'_> {
    /// `expr` is the call, which this replaces in the witness.
    pub(super) fn macro_call(&mut self, call: Macro, expr: &mut Expr) -> Result<TokenStream> {
        let ident = &call.path.segments.last().expect("a path has a segment").ident;
        let (span, name) = (ident.span(), ident.to_string());
        if name == "matches" {
            return self.matches(&call, expr, span);
        }
        let kind = name.strip_prefix("debug_").unwrap_or(&name);
        let prefix = match kind {
            "println" | "eprintln" | "panic" | "assert" | "assert_eq" | "assert_ne" => "",
            "unreachable" => "internal error: entered unreachable code",
            "todo" => "not yet implemented",
            "unimplemented" => "not implemented",
            _ => {
                return reject(
                    &call.path,
                    "a kernel's only macros are `println!`, `assert!` and its like, `panic!` and `matches!`; \
                     write this out, or put the macro around the whole function",
                );
            }
        };
        let arguments = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)?;
        let (mut arguments, mut message) = (arguments.into_iter(), Message::default());
        let (traced, ending) = if kind.starts_with("assert") {
            let assertion = self.assertion(kind, &call, &mut arguments, &mut message, span)?;
            let unit = self.unit();
            let in_debug = quote!(if ::core::cfg!(debug_assertions) { #assertion } else { #unit });
            (if kind == name { assertion } else { in_debug }, quote!())
        } else {
            let fails = !kind.ends_with("println");
            let text = match (self.formatted(arguments, &mut message)?, prefix) {
                (Some(text), "") => text,
                (Some(text), _) => quote!(::std::format!("{}: {}", #prefix, #text)),
                (None, "") if fails => quote!("explicit panic"),
                (None, _) => quote!(#prefix),
            };
            let (report, give_up) =
                (self.report(span, fails, &message, text), self.trace(span, "give_up", quote!()));
            if fails {
                (quote!({ #report; #give_up }), quote!(loop {}))
            } else {
                (report, quote!())
            }
        };
        let witness = message.witness;
        *expr = Expr::Verbatim(quote_spanned!(span=> ({ #witness #ending })));
        Ok(traced)
    }

    fn report(&self, span: Span, fails: bool, message: &Message, text: TokenStream) -> TokenStream {
        let (Message { sent, referents, received, .. }, next) = (message, local("__next"));
        let format = quote!(move |#next| { #received ::core::option::Option::Some(::std::string::String::from(#text)) });
        let report = self.trace(span, "report", quote!(#fails, &[#(#sent),*], #format));
        quote!({ #referents #report })
    }

    fn assertion(
        &mut self,
        kind: &str,
        call: &Macro,
        arguments: &mut impl Iterator<Item = Expr>,
        message: &mut Message,
        span: Span,
    ) -> Result<TokenStream> {
        let mut next = || {
            arguments
                .next()
                .ok_or_else(|| syn::Error::new(span, "this assertion needs more arguments"))
        };
        let (mut first, mut setup) = (next()?, quote!());
        let (holds, text) = if kind == "assert" {
            let written = format!("assertion failed: {}", as_written(call));
            let holds = self.value(&mut first)?;
            message.witness.extend(quote!(let _: bool = #first;));
            (holds, self.formatted(arguments, message)?.unwrap_or(quote!(#written)))
        } else {
            let mut second = next()?;
            let extents = (!self.is_number(&first))
                .then(|| [&first, &second].map(|it| Side::Within(TokenRange::of(it))));
            let mut sides = Vec::new();
            for (side, name) in [(&mut first, "__left"), (&mut second, "__right")] {
                let (name, extent, value) = (local(name), TokenRange::of(side), self.value(side)?);
                setup.extend(quote!(let #name = #value;));
                sides.push((
                    name.to_token_stream(),
                    self.receive(side, extent, name.to_token_stream(), message),
                ));
            }
            let operator = extents.map_or(optional(None), |[left, right]| {
                self.own_operator(span, "PartialEq", [(&mut first, left), (&mut second, right)])
            });
            message.witness.extend(quote!(let _ = #first == #second;));
            let (op, symbol) = if kind == "assert_eq" { ("Eq", "==") } else { ("Ne", "!=") };
            let own = self
                .formatted(arguments, message)?
                .map_or(quote!(""), |text| quote!(::std::format!(": {}", #text)));
            let (left, right) = (&sides[0].1, &sides[1].1);
            let text = quote!(
                ::std::format!("assertion `left {} right` failed{}\n  left: {:?}\n right: {:?}", #symbol, #own, #left, #right)
            );
            let (op, [(lhs, _), (rhs, _)]) = (self.binary_op(op), [&sides[0], &sides[1]]);
            (self.trace(span, "binary_operator", quote!(#op, #lhs, #rhs, #operator)), text)
        };
        let (report, abort) =
            (self.report(span, true, message, text), self.trace(span, "abort", quote!()));
        let check =
            self.choose(span, self.not(span, holds), quote!({ #report; #abort }), self.unit());
        Ok(quote!({ #setup #check }))
    }

    /// Sends `value`, and gives the name that it has on the host.
    fn receive(
        &mut self,
        expr: &mut Expr,
        extent: TokenRange,
        value: TokenStream,
        message: &mut Message,
    ) -> Ident {
        let (slot, next) = (self.slot_of(expr, extent), local("__next"));
        let (name, referent) = (
            format_ident!("{slot}_value", span = extent.first),
            format_ident!("{slot}_referent", span = extent.first),
        );
        message.sent.push(value);
        // The closure outlives the witness, so it must not hold the type of a reference.
        message.referents.extend(quote!(let #referent = #slot.referent();));
        message.received.extend(quote_spanned!(extent.first=> let #name = #referent.read(#next)?;));
        name
    }

    /// The host's `format!` for a format string and its arguments. `None` if there is no string.
    fn formatted(
        &mut self,
        mut arguments: impl Iterator<Item = Expr>,
        message: &mut Message,
    ) -> Result<Option<TokenStream>> {
        let format: LitStr = match arguments.next() {
            Some(Expr::Lit(ExprLit { lit: Lit::Str(format), .. })) => format,
            Some(other) => return reject(other, "write the format string here as a literal"),
            None => return Ok(None),
        };
        let mut named: Vec<(Option<Ident>, Expr)> = Vec::new();
        for argument in arguments {
            named.push(match argument {
                Expr::Assign(it) => (syn::parse2(it.left.to_token_stream()).ok(), *it.right),
                other => (None, other),
            });
        }
        for name in captured_names(&format.value()) {
            if !named.iter().any(|(given, _)| given.as_ref().is_some_and(|given| *given == name)) {
                let name = Ident::new(&name, format.span());
                named.push((Some(name.clone()), syn::parse_quote!(#name)));
            }
        }
        let mut passed = Vec::new();
        for (name, mut argument) in named {
            let name = name.map(|name| quote!(#name =));
            if as_literal(&mut argument).is_some() {
                passed.push(quote!(#name #argument));
                continue;
            }
            let (extent, value) = (TokenRange::of(&argument), self.operand(&mut argument)?);
            let received = self.receive(&mut argument, extent, value, message);
            message.witness.extend(quote!(#argument;));
            passed.push(quote!(#name #received));
        }
        Ok(Some(quote!(::std::format!(#format, #(#passed),*))))
    }

    fn matches(&mut self, call: &Macro, expr: &mut Expr, span: Span) -> Result<TokenStream> {
        let (mut value, mut pattern) = call.parse_body_with(|input: ParseStream| {
            let (value, _, mut pat) = (
                input.parse::<Expr>()?,
                input.parse::<Token![,]>()?,
                Pat::parse_multi_with_leading_vert(input)?,
            );
            if let Some(if_token) = input.parse()? {
                pat = Pat::Guard(syn::PatGuard {
                    attrs: Vec::new(),
                    pat: Box::new(pat),
                    if_token,
                    guard: input.parse()?,
                });
            }
            input.parse::<Option<Token![,]>>().map(|_| (value, pat))
        })?;
        let (setup, matched) = self.scrutinee(&mut value, span)?;
        let heads = self.scoped(|body| body.arm_heads(&mut pattern, &matched))?;
        let no = self.trace(span, "literal", quote!(false));
        let tests = heads.into_iter().map(|mut conditions| {
            let last =
                conditions.pop().map(|Condition { setup, test, .. }| quote!({ #setup #test }));
            conditions.into_iter().rfold(
                last.unwrap_or_default(),
                |rest, Condition { setup, test, bindings }| {
                    let chosen = self.choose(span, test, quote!({ #bindings #rest }), no.clone());
                    quote!({ #setup #chosen })
                },
            )
        });
        let test = tests.reduce(|first, second| self.either(span, first, second));
        *expr = Expr::Verbatim(
            quote_spanned!(span=> (match (#value) { #pattern => true, _ => false })),
        );
        Ok(quote!({ #setup #test }))
    }
}
