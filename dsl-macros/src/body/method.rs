//! Method calls. rustc finds the twin of a `#[function]` method on the receiver's type; the
//! methods of Rust's own types have none, and are known by name.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Expr, RangeLimits, Result};
use wgweave_ir::{Method, Receivers};

use super::call::NO_RECURSION;
use super::witness::TokenRange;
use super::{Body, Role, bare};
use crate::item::reject;
use crate::screen::lists;
use crate::tokens::method_twin;
use crate::tokens::{SELF, local, name_of};

/// The tracer makes these from the methods of the IR's table.
const DERIVED_METHODS: &str = "to_f32 to_f64 sin_cos cast_unsigned checked_isqrt checked_ilog2 \
    checked_ilog10 checked_next_power_of_two";

/// Each follows `wrapping_`, `overflowing_`, `checked_` or `saturating_`.
const OVERFLOWING: &str = "add sub mul div rem neg abs pow shl shr div_euclid rem_euclid \
    add_signed sub_signed add_unsigned sub_unsigned";

const ATOMIC_METHODS: &str = "load store swap compare_and_swap fetch_add fetch_sub fetch_min \
    fetch_max fetch_and fetch_or fetch_xor";

/// Which of Rust's numbers have a method of this name in the IR's table.
fn receivers_of(name: &str) -> Option<Receivers> {
    Method::named(name).map(Method::receivers).filter(|receivers| receivers.are_rusts())
}

/// Its result depends on how wide the host's type is.
fn is_width_method(name: &str) -> bool {
    name == "cast_signed" || receivers_of(name).is_some_and(Receivers::depend_on_width)
}

fn is_number_method(name: &str) -> bool {
    receivers_of(name).is_some_and(|receivers| !receivers.depend_on_width())
        || lists(DERIVED_METHODS, name)
        || name.split_once('_').is_some_and(|(form, operation)| {
            lists("wrapping overflowing checked saturating", form) && lists(OVERFLOWING, operation)
        })
}

pub(super) fn is_number_function(name: &str) -> bool {
    is_number_method(name) || is_width_method(name) || lists("from from_f32 from_bits", name)
}

/// The tracer's way in for one of Rust's own methods, which has rustc check the receiver.
fn kind_of(name: &str, arguments: usize) -> Option<&'static str> {
    Some(match (name, arguments) {
        ("len" | "is_empty", 0) | ("fill", 1) | ("swap", 2) => "slice_method",
        ("is_some" | "is_none" | "unwrap" | "unwrap_or", _) => "option_method",
        _ if is_number_method(name) => "number_method",
        _ if is_width_method(name) => "width_method",
        _ if lists(ATOMIC_METHODS, name) => "atomic_method",
        _ => return None,
    })
}

impl Body<'_> {
    pub(super) fn method_call(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        let whole = TokenRange::of(expr);
        let Expr::MethodCall(call) = expr else { return self.value(expr) };
        let (span, name) = (call.method.span(), name_of(&call.method));
        if let (Expr::Range(_), "contains") = (bare(&mut call.receiver), &name[..]) {
            return self.range_contains(call);
        }
        let is_on_self =
            matches!(bare(&mut call.receiver), Expr::Path(it) if it.path.is_ident(SELF));
        if is_on_self && self.role == Role::InherentMethod && self.function == Some(&call.method) {
            return reject(&call.method, NO_RECURSION);
        }

        let extent = TokenRange::of(&call.receiver);
        let receiver = self.place_or_reference(&mut call.receiver)?;
        if lists("iter iter_mut into_iter", &name) {
            return reject(
                &call.method,
                "a kernel's only iterators are `.iter()` and `.iter_mut()` at the head of a `for`, then perhaps `.enumerate()`; write a loop",
            );
        }
        let receiver = self.trace(span, "receiver", receiver);
        let arguments = self.arguments(&mut call.args)?;
        let slot = self.slot_of(&mut call.receiver, extent);
        let (twin, turbofish) = (method_twin(&call.method), &call.turbofish);
        let referent = quote_spanned!(span=> #slot.referent());
        let found = quote_spanned!(span=> (&#referent.sample()).#twin #turbofish());
        self.method_twins.insert(twin);
        let rest = quote!(#name, &[#receiver, #(#arguments),*], #found);
        Ok(match kind_of(&name, arguments.len()) {
            Some(kind) => self.trace(span, kind, quote!(#referent, #rest)),
            None => {
                let result = self.slot_of(expr, whole);
                self.trace(span, "own_method", quote!((#referent, #result), #rest))
            }
        })
    }

    /// `(a..b).contains(&x)`
    fn range_contains(&mut self, call: &mut syn::ExprMethodCall) -> Result<TokenStream> {
        let span = call.method.span();
        let (Expr::Range(range), Some(value)) = (bare(&mut call.receiver), call.args.first_mut())
        else {
            return reject(&call.method, "`contains` takes one value");
        };
        let (low, high, tested) = (local("__low"), local("__high"), local("__tested"));
        let mut bound =
            |expr: &mut Option<Box<Expr>>| expr.as_mut().map(|it| self.value(it)).transpose();
        let (start, end) = (bound(&mut range.start)?, bound(&mut range.end)?);
        let within = if let RangeLimits::Closed(_) = range.limits { "Le" } else { "Lt" };
        let tests = [
            start.as_ref().map(|_| self.trace_binary(span, "Ge", &quote!(#tested), &quote!(#low))),
            end.as_ref().map(|_| self.trace_binary(span, within, &quote!(#tested), &quote!(#high))),
        ];
        let test = self.all_of(span, tests.into_iter().flatten().collect());
        let (start, end, value) = (start.iter(), end.iter(), self.argument(value)?);
        Ok(quote!({ #(let #low = #start;)* #(let #high = #end;)* let #tested = #value; #test }))
    }
}
