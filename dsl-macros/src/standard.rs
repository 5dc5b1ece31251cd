//! The names of Rust's own methods that kernels have, and the kinds of types that have each.
//!
//! The tracer has the code for them. This table lets rustc refuse any other at its token.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::Ident;
use wgweave_ir::Method;

use crate::screen::lists;
use crate::tokens::method_twin;

/// Each follows `wrapping_`, `overflowing_`, `checked_` or `saturating_`.
const OVERFLOWING: &str = "add sub mul div rem neg abs pow shl shr div_euclid rem_euclid \
    add_signed sub_signed add_unsigned sub_unsigned";

const ADAPTERS: &str = "by_ref rev copied cloned flatten enumerate chain zip take skip step_by scan \
    map inspect flat_map filter filter_map take_while map_while skip_while";

/// Of `Option` and of `Result`.
const UNWRAPPING: &str = "unwrap expect unwrap_or unwrap_or_else unwrap_or_default map map_or \
    map_or_else and and_then or or_else iter iter_mut";

/// Each family of the library's `family`, with its names besides those of the IR's table.
const FAMILIES: [(&str, &[&str]); 14] = [
    (
        "Numbers",
        &["to_f32 to_f64 sin_cos cast_unsigned checked_isqrt checked_ilog2 checked_ilog10 \
        checked_next_power_of_two total_cmp to_ascii_uppercase to_ascii_lowercase is_ascii \
        is_ascii_digit is_ascii_uppercase is_ascii_lowercase is_ascii_alphabetic is_ascii_alphanumeric \
        is_ascii_hexdigit is_ascii_graphic is_ascii_punctuation is_ascii_whitespace is_ascii_control"],
    ),
    ("FixedWidth", &["cast_signed to_le_bytes to_be_bytes to_ne_bytes"]),
    ("Ordered", &["min max cmp partial_cmp"]),
    ("Bools", &["then then_some"]),
    (
        "Slices",
        &["len is_empty swap fill reverse copy_from_slice contains map as_slice as_mut_slice \
        iter iter_mut get get_mut first first_mut last last_mut split_first split_first_mut split_last \
        split_last_mut split_at split_at_mut chunks chunks_mut chunks_exact chunks_exact_mut windows \
        starts_with ends_with rotate_left rotate_right copy_within is_sorted \
        partition_point binary_search binary_search_by sort sort_by sort_by_key sort_unstable \
        sort_unstable_by sort_unstable_by_key"],
    ),
    (
        "Atomics",
        &["load store swap compare_and_swap fetch_add fetch_sub fetch_min fetch_max fetch_and \
        fetch_or fetch_xor"],
    ),
    (
        "Options",
        &[
            UNWRAPPING,
            "is_some is_none is_some_and is_none_or xor filter zip flatten copied cloned \
        ok_or ok_or_else as_ref as_mut take replace",
        ],
    ),
    ("Results", &[UNWRAPPING, "is_ok is_err is_ok_and ok err map_err unwrap_err"]),
    ("Orderings", &["is_eq is_ne is_lt is_le is_gt is_ge reverse then then_with"]),
    (
        "Iterators",
        &[
            ADAPTERS,
            "next nth for_each len count fold reduce any all find find_map position last \
        rfind rposition try_fold try_for_each \
        min max min_by max_by min_by_key max_by_key",
        ],
    ),
    ("Iterables", &["into_iter"]),
    ("Ranges", &["start end is_empty contains"]),
    ("Shaped", &["shape len is_empty as_slice as_mut_slice iter iter_mut get get_mut"]),
    ("Clones", &["clone"]),
];

/// Those of the IR's table that Rust has, and whether each depends on the width of the host's type.
fn tabled(name: &str) -> Option<bool> {
    let receivers = Method::named(name)?.receivers();
    receivers.are_rusts().then(|| receivers.depend_on_width())
}

fn is_overflowing(name: &str) -> bool {
    name.split_once('_').is_some_and(|(form, operation)| {
        lists("wrapping overflowing checked saturating", form) && lists(OVERFLOWING, operation)
    })
}

pub fn is_of(family: &str, name: &str) -> bool {
    let is_listed =
        |(own, names): &(&str, &[&str])| *own == family && names.iter().any(|it| lists(it, name));
    FAMILIES.iter().any(is_listed)
        || match family {
            "Numbers" => {
                !is_of("Ordered", name) && (tabled(name) == Some(false) || is_overflowing(name))
            }
            "FixedWidth" => tabled(name) == Some(true),
            _ => false,
        }
}

/// A bit for each family that has it.
fn families(name: &str) -> u32 {
    (0..).zip(FAMILIES).map(|(bit, (family, _))| u32::from(is_of(family, name)) << bit).sum()
}

pub fn is_adapter(name: &str) -> bool {
    lists(ADAPTERS, name)
}

/// On a number, it gives a number or a `bool`.
pub fn gives_number(name: &str) -> bool {
    tabled(name).is_some()
        || name == "to_f32"
        || is_overflowing(name) && !name.starts_with("checked") && !name.starts_with("overflowing")
}

/// It can be called as `f32::name(..)`.
pub fn is_number_function(name: &str) -> bool {
    ["Numbers", "FixedWidth", "Ordered"].iter().any(|family| is_of(family, name))
        || lists("from try_from from_f32 from_bits from_le_bytes from_be_bytes from_ne_bytes", name)
}

/// What is found for a method that has no twin.
pub enum Fallback {
    /// One of Rust's own, with the families that have it.
    Standard(u32),
    /// The library's type of this name, for the type that the call gives.
    Giving(&'static str),
}

impl Fallback {
    pub fn of(name: &str) -> Self {
        let is_swizzle =
            (2..=4).contains(&name.len()) && name.chars().all(|axis| "xyzw".contains(axis));
        match (name, families(name)) {
            ("sum" | "product", _) => Self::Giving("Total"),
            ("into", _) => Self::Giving("IntoA"),
            ("try_into", _) => Self::Giving("TryIntoA"),
            (_, 0) => Self::Giving(if is_swizzle { "Swizzle" } else { "NotForKernels" }),
            (_, families) => Self::Standard(families),
        }
    }

    /// The method of a trait that has the type parameter `__G`. `private` leads to the library.
    pub fn method(
        &self,
        twin: &Ident,
        generics: TokenStream,
        receiver: TokenStream,
        private: &TokenStream,
    ) -> TokenStream {
        let (input, found) = match self {
            Self::Standard(families) => (quote!(), quote!(Standard<#families>)),
            Self::Giving(name) => {
                let name = format_ident!("{name}");
                (quote!(_: #private::Slot<__G>), quote!(#name<__G>))
            }
        };
        quote!(fn #twin #generics(#receiver, #input) -> #private::Slot<#private::#found> { #private::Slot::EMPTY })
    }
}

/// The trait of the fallbacks for all of Rust's own names, and which families each of those has.
pub fn expand() -> TokenStream {
    let listed = FAMILIES.iter().flat_map(|(_, names)| names.iter().flat_map(|it| it.split(' ')));
    let forms = "wrapping overflowing checked saturating".split(' ');
    let overflowing =
        forms.flat_map(|form| OVERFLOWING.split(' ').map(move |it| format!("{form}_{it}")));
    let names =
        listed.chain(Method::ALL.iter().map(|it| it.name())).map(str::to_owned).chain(overflowing);
    let names: BTreeMap<_, _> =
        names.map(|name| (name.clone(), families(&name))).filter(|it| it.1 != 0).collect();
    let methods = names.iter().map(|(name, &families)| {
        let twin = method_twin(&Ident::new(name, Span::call_site()));
        Fallback::Standard(families).method(
            &twin,
            quote!(),
            quote!(&mut self),
            &quote!(crate::glue),
        )
    });
    let members = BTreeSet::from_iter(names.values()).into_iter().flat_map(|&families| {
        let own = (0..).zip(FAMILIES).filter(move |(bit, _)| families >> bit & 1 == 1);
        own.map(move |(_, (family, _))| {
            let family = format_ident!("{family}");
            quote!(impl OfFamily<family::#family> for Standard<#families> {})
        })
    });
    quote! {
        /// Its methods are found only where there is no twin, since a twin takes `&self`.
        #[allow(missing_docs)]
        pub trait StandardMethods { #(#methods)* }
        impl<R: ?Sized> StandardMethods for &R {}
        #(#members)*
    }
}
