//! Patterns: the test that a value must pass, and the names that its parts are given.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{Expr, Ident, Pat, RangeLimits, Result};

use super::Body;
use crate::item::reject;
use crate::tokens::{is_capitalised, local, member_name, name_of};

/// A guard is written out once for each way in which its pattern can match.
const MAX_WAYS: usize = 64;

/// At most one of these can match.
fn are_distinct_integers(alternatives: &syn::PatOr) -> bool {
    let mut seen = Vec::new();
    alternatives.cases.iter().all(|case| match case {
        Pat::Lit(syn::ExprLit { lit: syn::Lit::Int(number), .. }) => {
            let value = number.base10_parse::<i128>().ok();
            let is_new = !seen.contains(&value);
            seen.push(value);
            is_new
        }
        _ => false,
    })
}

#[derive(Default)]
struct Matching {
    /// In a `let`, every name is a binding. Elsewhere, one with a capital is a constant.
    is_refutable: bool,
    /// The alternatives of a `|` are kept apart, in `choices`.
    splits: bool,
    tests: Vec<TokenStream>,
    choices: Vec<Vec<TokenStream>>,
    bindings: Vec<(Ident, TokenStream)>,
}

impl Matching {
    fn statements(&self) -> TokenStream {
        self.bindings.iter().map(|(name, value)| quote!(let #name = #value;)).collect()
    }
}

impl Body<'_> {
    /// The statements that bind a pattern which cannot fail.
    pub(super) fn bind_value(&mut self, pattern: &Pat, value: TokenStream) -> Result<TokenStream> {
        let (mut matching, matched) = (Matching::default(), local("__matched"));
        if let Pat::Ident(syn::PatIdent { subpat: None, .. }) = pattern {
            self.walk(pattern, value, &mut matching)?;
            return Ok(matching.statements());
        }
        self.walk(pattern, matched.to_token_stream(), &mut matching)?;
        let statements = matching.statements();
        Ok(quote!(let #matched = #value; #statements))
    }

    /// Whether `matched` matches, and the statements that then bind its parts.
    pub(super) fn test_and_bind(
        &mut self,
        pattern: &Pat,
        matched: &Ident,
    ) -> Result<(TokenStream, TokenStream)> {
        let (mut ways, statements) = self.ways_and_bindings(pattern, matched, false)?;
        Ok((ways.remove(0), statements))
    }

    /// A pattern's test and its bindings. If it `splits`, each choice among alternatives has a test.
    pub(super) fn ways_and_bindings(
        &mut self,
        pattern: &Pat,
        matched: &Ident,
        splits: bool,
    ) -> Result<(Vec<TokenStream>, TokenStream)> {
        let mut matching = Matching { is_refutable: true, splits, ..Matching::default() };
        self.walk(pattern, matched.to_token_stream(), &mut matching)?;
        let statements = matching.statements();
        Ok((self.ways(pattern, matching)?, statements))
    }

    fn ways(&self, pattern: &Pat, matching: Matching) -> Result<Vec<TokenStream>> {
        let mut ways = vec![matching.tests];
        for choice in matching.choices {
            if ways.len() * choice.len() > MAX_WAYS {
                return reject(
                    pattern,
                    "Rust repeats a guard for each alternative, and these are too many; compute the guard before the `match`",
                );
            }
            let extended = ways.iter().flat_map(|way| {
                choice.iter().map(|test| [way, std::slice::from_ref(test)].concat())
            });
            ways = extended.collect();
        }
        Ok(ways.into_iter().map(|tests| self.all_of(pattern.span(), tests)).collect())
    }

    pub(super) fn all_of(&self, span: Span, tests: Vec<TokenStream>) -> TokenStream {
        let all = tests
            .into_iter()
            .reduce(|a, b| self.trace(span, "combine_tests", quote!(#a, #b, false)));
        all.unwrap_or_else(|| self.trace(span, "literal", quote!(true)))
    }

    /// A literal or a constant, which takes the type of what it is compared with.
    fn pattern_constant(&mut self, mut constant: Expr) -> Result<TokenStream> {
        match &constant {
            Expr::Path(path) => Ok(self.trace(path.span(), "constant", path.to_token_stream())),
            _ => self.operand(&mut constant),
        }
    }

    fn walk(&mut self, pattern: &Pat, value: TokenStream, matching: &mut Matching) -> Result<()> {
        let span = pattern.span();
        let constant = match pattern {
            Pat::Wild(_) | Pat::Rest(_) => return Ok(()),
            Pat::Paren(it) => return self.walk(&it.pat, value, matching),
            Pat::Type(it) => return self.walk(&it.pat, value, matching),
            Pat::Reference(it) => {
                return self.walk(&it.pat, self.trace(span, "dereference", value), matching);
            }
            Pat::Ident(it) if matching.is_refutable && it.ident == "None" => {
                matching.tests.push(self.trace(span, "matches_none", value));
                return Ok(());
            }
            Pat::Ident(syn::PatIdent { ident, subpat: None, .. })
                if matching.is_refutable && is_capitalised(ident) =>
            {
                syn::parse_quote!(#ident)
            }
            Pat::Ident(it) => return self.binding(it, value, matching),
            Pat::Lit(it) => Expr::Lit(it.clone()),
            Pat::Path(it) => Expr::Path(it.clone()),
            Pat::Range(range) => {
                let upper = if let RangeLimits::Closed(_) = range.limits { "Le" } else { "Lt" };
                for (bound, op) in [(&range.start, "Ge"), (&range.end, upper)] {
                    let Some(bound) = bound else { continue };
                    let bound = self.pattern_constant((**bound).clone())?;
                    matching.tests.push(self.trace_binary(span, op, &value, &bound));
                }
                return Ok(());
            }
            Pat::Or(alternatives) => return self.alternatives(alternatives, &value, matching),
            Pat::TupleStruct(it)
                if it.path.segments.last().is_some_and(|last| last.ident == "Some") =>
            {
                matching
                    .tests
                    .push(self.not(span, self.trace(span, "matches_none", value.clone())));
                let inner = self.trace(span, "matched_field", quote!(#value, "value"));
                return it
                    .elems
                    .iter()
                    .try_for_each(|pattern| self.walk(pattern, inner.clone(), matching));
            }
            Pat::TupleStruct(it) => return self.positions(it.elems.iter(), &value, matching),
            Pat::Tuple(it) => return self.positions(it.elems.iter(), &value, matching),
            Pat::Slice(it) => {
                let count = it.elems.iter().filter(|part| !matches!(part, Pat::Rest(_))).count();
                let (len, least) = (
                    self.trace(span, "len", value.clone()),
                    self.trace(span, "constant", quote!(#count)),
                );
                matching.tests.push(self.trace_binary(
                    span,
                    if count == it.elems.len() { "Eq" } else { "Ge" },
                    &len,
                    &least,
                ));
                return self.positions(it.elems.iter(), &value, matching);
            }
            Pat::Struct(it) => {
                return it.fields.iter().try_for_each(|field| {
                    let name = member_name(&field.member);
                    self.walk(
                        &field.pat,
                        self.trace(span, "matched_field", quote!(#value, #name)),
                        matching,
                    )
                });
            }
            _ => {
                return reject(
                    pattern,
                    "kernels have no such pattern; bind a name, and test it in a guard",
                );
            }
        };
        let constant = self.pattern_constant(constant)?;
        matching.tests.push(self.trace(span, "matches_constant", quote!(#value, #constant)));
        Ok(())
    }

    fn binding(
        &mut self,
        pattern: &syn::PatIdent,
        value: TokenStream,
        matching: &mut Matching,
    ) -> Result<()> {
        let (span, name) = (pattern.ident.span(), name_of(&pattern.ident));
        match &pattern.subpat {
            Some((_, rest)) if matches!(**rest, Pat::Rest(_)) => {
                return reject(
                    pattern,
                    "a kernel's patterns cannot name the rest; use `..`, and slice with `&x[a..b]`",
                );
            }
            Some((_, inner)) => self.walk(inner, value.clone(), matching)?,
            None => {}
        }
        let bound = match (pattern.by_ref, pattern.mutability) {
            (Some(_), Some(_)) => self.trace(span, "borrow_mut", value),
            (Some(_), None) => self.trace(span, "borrow", value),
            (None, Some(_)) => self.trace(span, "variable", quote!(#name, #value)),
            (None, None) => self.trace(span, "bind", quote!(#name, #value)),
        };
        matching.bindings.push((pattern.ident.clone(), bound));
        Ok(())
    }

    fn alternatives(
        &mut self,
        pattern: &syn::PatOr,
        value: &TokenStream,
        matching: &mut Matching,
    ) -> Result<()> {
        let (span, mut tests) = (pattern.span(), Vec::new());
        let splits = matching.splits && !are_distinct_integers(pattern);
        for case in &pattern.cases {
            let mut own = Matching { is_refutable: true, splits, ..Matching::default() };
            self.walk(case, value.clone(), &mut own)?;
            if let Some((name, _)) = own.bindings.first() {
                return reject(
                    name,
                    "a kernel's `|` patterns cannot bind names; write an arm for each, or bind the whole with `name @ (..)`",
                );
            }
            tests.extend(self.ways(case, own)?);
        }
        if splits {
            matching.choices.push(tests);
            return Ok(());
        }
        matching.tests.extend(
            tests
                .into_iter()
                .reduce(|a, b| self.trace(span, "combine_tests", quote!(#a, #b, true))),
        );
        Ok(())
    }

    /// The parts after a `..` count from the end.
    fn positions<'p>(
        &mut self,
        parts: impl ExactSizeIterator<Item = &'p Pat>,
        whole: &TokenStream,
        matching: &mut Matching,
    ) -> Result<()> {
        let (count, mut from_end) = (parts.len() as isize, false);
        for (position, part) in (0isize..).zip(parts) {
            from_end |= matches!(part, Pat::Rest(_));
            let position = if from_end { position - count } else { position };
            self.walk(
                part,
                self.trace(part.span(), "matched_position", quote!(#whole, #position)),
                matching,
            )?;
        }
        Ok(())
    }
}
