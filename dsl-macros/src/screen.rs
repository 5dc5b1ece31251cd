//! Finds the faults that need no context: types that kernels lack, attributes that would make the
//! kernel differ from the Rust, and bounds that could bring in methods of the user's own.

use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{Attribute, Error, ItemFn, Result, TraitBound, TypePath};

const BOUNDS: &[&str] = &[
    "Numeric",
    "Float",
    "Integer",
    "AtomicInteger",
    "Element",
    "Scalar",
    "KernelValue",
    "Copy",
    "Clone",
    "Neg",
];

const HARMLESS_ATTRIBUTES: &[&str] = &["allow", "expect", "warn", "deny", "doc", "rustfmt"];

pub fn screen(function: &ItemFn) -> Result<()> {
    let mut screen = Screen(None);
    screen.visit_signature(&function.sig);
    screen.visit_block(&function.block);
    screen.0.map_or(Ok(()), Err)
}

/// Holds the first fault.
struct Screen(Option<Error>);

impl Screen {
    fn reject(&mut self, tokens: impl ToTokens, message: impl std::fmt::Display) {
        self.0.get_or_insert_with(|| Error::new_spanned(tokens, message));
    }
}

/// What to use in place of a type that kernels lack.
pub fn substitute_for(ty: &str) -> Option<&'static str> {
    Some(match ty {
        "f64" => "`f32`",
        "i8" | "i16" | "i64" | "i128" | "isize" => "`i32`",
        "u8" | "u16" | "u64" | "u128" | "char" => "`u32`",
        "String" | "str" => "numbers, and format them on the host",
        "Vec" | "Box" => "an array such as `[f32; 8]`, or a buffer such as `&[f32]`",
        "Option" | "Result" => "a value and a `bool`",
        _ => return None,
    })
}

impl Visit<'_> for Screen {
    fn visit_type_path(&mut self, ty: &TypePath) {
        if let Some(last) = ty.path.segments.last()
            && let Some(substitute) = substitute_for(&last.ident.to_string())
        {
            self.reject(ty, format!("kernels have no `{}`; use {substitute}", last.ident));
        }
        visit::visit_type_path(self, ty);
    }

    fn visit_attribute(&mut self, attribute: &Attribute) {
        let first = &attribute.path().segments[0].ident;
        if !HARMLESS_ATTRIBUTES.iter().any(|name| first == name) {
            let message = "only lint attributes work inside a kernel; \
                           to choose code at compile time, use `if` on a `const`";
            self.reject(attribute, message);
        }
    }

    fn visit_trait_bound(&mut self, bound: &TraitBound) {
        if !bound
            .path
            .segments
            .last()
            .is_some_and(|last| BOUNDS.iter().any(|name| last.ident == name))
        {
            self.reject(
                bound,
                "kernels cannot use this bound; use `Numeric`, `Float` or `Integer`",
            );
        }
    }

    // The host evaluates a `const` item, so it may use all of Rust.
    fn visit_item_const(&mut self, _: &syn::ItemConst) {}
}
