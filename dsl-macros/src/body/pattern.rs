//! Patterns: the test that a value must pass, and the names that its parts are given.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::visit::Visit;
use syn::{Expr, Ident, Pat, RangeLimits, Result};

use super::Body;
use super::scope::Known;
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
    is_guarded: bool,
    tests: Vec<TokenStream>,
    choices: Vec<Vec<TokenStream>>,
    bindings: Vec<Binding>,
}

struct Binding {
    name: Ident,
    value: TokenStream,
    is_mutable: bool,
}

/// Whether a pattern that can fail gives anything a name.
pub(super) fn binds_names(pattern: &Pat) -> bool {
    struct Names(bool);
    impl Visit<'_> for Names {
        fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
            self.0 |= !is_capitalised(&pattern.ident);
        }
    }
    let mut names = Names(false);
    names.visit_pat(pattern);
    names.0
}

impl Matching {
    /// Those that were added since it had this many tests and choices.
    fn tests_after(
        &mut self,
        (tests, choices): (usize, usize),
    ) -> impl Iterator<Item = &mut TokenStream> {
        self.tests[tests..].iter_mut().chain(self.choices[choices..].iter_mut().flatten())
    }
}

fn variant_name(path: &syn::Path) -> String {
    path.segments.last().map(|last| name_of(&last.ident)).unwrap_or_default()
}

fn is_rest(pattern: &Pat) -> bool {
    match pattern {
        Pat::Ident(syn::PatIdent { subpat: Some((_, inner)), .. }) => is_rest(inner),
        other => matches!(other, Pat::Rest(_)),
    }
}

impl Body<'_> {
    /// The statements that bind a pattern which cannot fail, to a value of which this is `known`.
    pub(super) fn bind_value(
        &mut self,
        pattern: &Pat,
        value: TokenStream,
        known: Known,
    ) -> Result<TokenStream> {
        let (mut matching, matched) = (Matching::default(), local("__matched"));
        match pattern {
            Pat::Type(typed) => self.bind_value(&typed.pat, value, self.known_type(&typed.ty)),
            Pat::Ident(syn::PatIdent { subpat: None, .. }) => {
                self.walk(pattern, value, &mut matching)?;
                Ok(self.statements(&matching, known))
            }
            _ => {
                self.walk(pattern, matched.to_token_stream(), &mut matching)?;
                let of_parts = match (pattern, known) {
                    (Pat::Slice(it), Known::Sequence(element))
                        if !it.elems.iter().any(is_rest) && *element == Known::Number =>
                    {
                        *element
                    }
                    _ => Known::Unknown,
                };
                let statements = self.statements(&matching, of_parts);
                Ok(quote!(let #matched = #value; #statements))
            }
        }
    }

    /// A `let` for each binding, whose name it puts in scope.
    fn statements(&mut self, matching: &Matching, known: Known) -> TokenStream {
        let statements = matching.bindings.iter().map(|Binding { name, value, is_mutable }| {
            self.declare(name, known.clone(), *is_mutable);
            let operation = match is_mutable {
                true if self.assigned.0.contains(name) => "assignable",
                true => "variable",
                false => "bind",
            };
            let text = name_of(name);
            let value = self.trace(name.span(), operation, quote!(#text, #value));
            quote!(let #name = #value;)
        });
        statements.collect()
    }

    /// Whether `matched` matches, and the statements that then bind its parts.
    pub(super) fn test_and_bind(
        &mut self,
        pattern: &Pat,
        matched: &Ident,
    ) -> Result<(TokenStream, TokenStream)> {
        let (mut ways, statements) = self.ways_and_bindings(pattern, matched, None)?;
        Ok((ways.remove(0), statements))
    }

    /// A pattern's test and its bindings. One with a guard tells whether it `splits`, which gives each
    /// choice among alternatives a test.
    pub(super) fn ways_and_bindings(
        &mut self,
        pattern: &Pat,
        matched: &Ident,
        splits: Option<bool>,
    ) -> Result<(Vec<TokenStream>, TokenStream)> {
        let (is_guarded, splits) = (splits.is_some(), splits == Some(true));
        let mut matching =
            Matching { is_refutable: true, splits, is_guarded, ..Matching::default() };
        self.walk(pattern, matched.to_token_stream(), &mut matching)?;
        let statements = self.statements(&matching, Known::Unknown);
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
            Pat::Ident(syn::PatIdent { ident, .. }) if matching.is_refutable && ident == "None" => {
                matching.tests.push(self.trace(span, "is_variant", quote!(#value, "None")));
                return Ok(());
            }
            Pat::Path(it) if it.path.segments.len() > 1 && variant_name(&it.path) == "None" => {
                matching.tests.push(self.trace(span, "is_variant", quote!(#value, "None")));
                return Ok(());
            }
            Pat::Ident(syn::PatIdent { ident, subpat: None, .. })
                if matching.is_refutable && is_capitalised(ident) =>
            {
                syn::parse_quote!(#ident)
            }
            Pat::Ident(it) => return self.binding(it, value, matching),
            Pat::Lit(it @ syn::ExprLit { lit: syn::Lit::ByteStr(_), .. }) => {
                return reject(it, "write these bytes as an array pattern, such as `[b'a', b'b']`");
            }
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
            Pat::TupleStruct(it) => return self.tuple_variant(it, &value, matching),
            Pat::Tuple(it) => return self.positions(it.elems.iter(), &value, "", matching),
            Pat::Slice(it) => {
                let count = it.elems.iter().filter(|part| !is_rest(part)).count();
                let (len, least) = (
                    self.trace(span, "len", value.clone()),
                    self.trace(span, "constant", quote!(#count)),
                );
                let fits = self.trace_binary(
                    span,
                    if count == it.elems.len() { "Eq" } else { "Ge" },
                    &len,
                    &least,
                );
                matching.tests.push(fits.clone());
                let before = (matching.tests.len(), matching.choices.len());
                self.positions(it.elems.iter(), &value, "", matching)?;
                for test in matching.tests_after(before) {
                    *test = self.trace(span, "test_element", quote!(#fits, &|| #test));
                }
                return Ok(());
            }
            Pat::Struct(it) => {
                let variant = variant_name(&it.path);
                matching.tests.push(self.trace(span, "is_variant", quote!(#value, #variant)));
                return it.fields.iter().try_for_each(|field| {
                    let name = member_name(&field.member);
                    self.walk(
                        &field.pat,
                        self.trace(span, "matched_field", quote!(#value, #variant, #name)),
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

    fn tuple_variant(
        &mut self,
        pattern: &syn::PatTupleStruct,
        value: &TokenStream,
        matching: &mut Matching,
    ) -> Result<()> {
        let (span, variant) = (pattern.span(), variant_name(&pattern.path));
        matching.tests.push(self.trace(span, "is_variant", quote!(#value, #variant)));
        let before = (matching.tests.len(), matching.choices.len());
        self.positions(pattern.elems.iter(), value, &variant, matching)?;
        for test in matching.tests_after(before).filter(|_| variant == "Some") {
            *test = self.trace(span, "test_inside", quote!(#value, &|| #test));
        }
        Ok(())
    }

    fn binding(
        &mut self,
        pattern: &syn::PatIdent,
        value: TokenStream,
        matching: &mut Matching,
    ) -> Result<()> {
        if let Some((_, inner)) = &pattern.subpat {
            self.walk(inner, value.clone(), matching)?;
        }
        let (name, span) = (pattern.ident.clone(), pattern.ident.span());
        let (value, is_mutable) = match (pattern.by_ref, pattern.mutability) {
            (Some(_), Some(_)) => (self.trace(span, "borrow_mut", value), false),
            (Some(_), None) => (self.trace(span, "borrow", value), false),
            (None, mutability) => (value, mutability.is_some()),
        };
        matching.bindings.push(Binding { name, value, is_mutable });
        Ok(())
    }

    fn alternatives(
        &mut self,
        pattern: &syn::PatOr,
        value: &TokenStream,
        matching: &mut Matching,
    ) -> Result<()> {
        let (span, mut tests, mut bindings) = (pattern.span(), Vec::new(), Vec::<Binding>::new());
        let (splits, is_guarded) =
            (matching.splits && !are_distinct_integers(pattern), matching.is_guarded);
        // From the last, since a name takes its value from the first alternative that matches.
        for case in pattern.cases.iter().rev() {
            let mut own =
                Matching { is_refutable: true, splits, is_guarded, ..Matching::default() };
            self.walk(case, value.clone(), &mut own)?;
            let named = std::mem::take(&mut own.bindings);
            if let Some(Binding { name, .. }) = named.first().filter(|_| is_guarded) {
                return reject(
                    name,
                    "under a guard, a kernel binds names in a `|` only if that is the whole pattern; write `a | b if guard`",
                );
            }
            let ways = self.ways(case, own)?;
            for binding in named {
                match bindings.iter_mut().find(|later| later.name == binding.name) {
                    Some(later) => {
                        later.value =
                            self.choose(span, ways[0].clone(), binding.value, later.value.clone())
                    }
                    None => bindings.push(binding),
                }
            }
            tests.extend(ways.into_iter().rev());
        }
        tests.reverse();
        matching.bindings.extend(bindings);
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
        variant: &str,
        matching: &mut Matching,
    ) -> Result<()> {
        let (count, mut from_end) = (parts.len(), false);
        for (before, part) in parts.enumerate() {
            let value = if is_rest(part) {
                let after = count - before - 1;
                from_end = true;
                self.trace(part.span(), "matched_rest", quote!(#whole, #before, #after))
            } else {
                let position = before as isize - if from_end { count as isize } else { 0 };
                self.trace(part.span(), "matched_position", quote!(#whole, #variant, #position))
            };
            self.walk(part, value, matching)?;
        }
        Ok(())
    }
}
