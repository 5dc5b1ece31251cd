//! Calls of functions and methods.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprCall, ExprMethodCall, ExprPath, Ident, PathArguments, Result};

use super::{Body, bare};
use crate::item::{private, reject};
use crate::screen::substitute_for;

/// The methods of numbers that the tracer knows.
const NUMBER_METHODS: &str = "\
    min max clamp abs signum to_f32 floor ceil round trunc fract recip sqrt exp exp2 ln log2 log10 \
    sin cos tan asin acos atan sinh cosh tanh to_degrees to_radians copysign powf powi atan2 \
    mul_add is_nan is_finite is_infinite is_sign_negative is_sign_positive to_bits \
    wrapping_add wrapping_sub wrapping_mul wrapping_neg wrapping_shl wrapping_shr \
    saturating_add saturating_sub rem_euclid abs_diff pow div_ceil is_multiple_of \
    rotate_left rotate_right reverse_bits count_ones leading_zeros trailing_zeros";

const ATOMIC_METHODS: &str = "\
    load store swap compare_and_swap fetch_add fetch_sub fetch_min fetch_max \
    fetch_and fetch_or fetch_xor";

const CONVERSIONS: &str = "from from_f32 from_bits";

const SCALAR_TYPES: &str = "bool i32 u32 usize f16 f32";

fn lists(list: &str, name: &Ident) -> bool {
    list.split(' ').any(|listed| name == listed)
}

pub(super) fn is_atomic_method(name: &Ident) -> bool {
    lists(ATOMIC_METHODS, name)
}

fn no_such_method<T>(name: &Ident) -> Result<T> {
    reject(
        name,
        &format!("kernels have no `{name}`; write what it does, perhaps as a `#[function]`"),
    )
}

impl Body<'_> {
    fn operands<'e>(
        &mut self,
        list: impl IntoIterator<Item = &'e mut Expr>,
    ) -> Result<Vec<TokenStream>> {
        list.into_iter().map(|argument| self.operand(argument)).collect()
    }

    pub(super) fn method_call(&mut self, call: &mut ExprMethodCall) -> Result<TokenStream> {
        let (span, name) = (call.method.span(), call.method.to_string());
        if name == "len" || name == "is_empty" {
            let place = self.place(&mut call.receiver)?;
            let len = self.trace(span, "len", place);
            if name == "len" {
                return Ok(len);
            }
            let (private, zero) = (private(), self.trace(span, "integer", quote!(0)));
            return Ok(self.trace(span, "binary", quote!(#private::BinaryOp::Eq, #len, #zero)));
        }
        let receiver = self.value(&mut call.receiver)?;
        if !lists(NUMBER_METHODS, &call.method) && !is_atomic_method(&call.method) {
            return no_such_method(&call.method);
        }
        if name == "swap" && call.args.len() == 2 {
            return reject(
                &call.method,
                "kernels cannot `swap` elements; use a `let` and two assignments",
            );
        }
        let arguments = self.operands(&mut call.args)?;
        Ok(self.trace(span, "method", quote!(#name, #receiver, &[#(#arguments),*])))
    }

    /// `declares_memory` if this is the value of a `let` at a kernel's top level.
    pub(super) fn call(
        &mut self,
        call: &mut ExprCall,
        declares_memory: bool,
    ) -> Result<TokenStream> {
        let Expr::Path(ExprPath { qself: None, path, .. }) = bare(&mut call.func).clone() else {
            self.value(&mut call.func)?;
            return reject(&call.func, "call a function by its name or path");
        };
        let (span, mut module_path) = (path.span(), path.clone());
        let last = module_path.segments.pop().expect("a path has a segment");
        if let Some(owner) = module_path.segments.last().map(|segment| segment.ident.clone()) {
            if let Some(substitute) = substitute_for(&owner.to_string()) {
                return reject(&owner, &format!("kernels have no `{owner}`; use {substitute}"));
            }
            if lists(SCALAR_TYPES, &owner) || owner.to_string().starts_with(char::is_uppercase) {
                module_path.segments.pop_punct();
                return self.associated_call(&module_path, &last.ident, call);
            }
        } else if last.ident == *self.function {
            return reject(&path, "GPUs have no recursion; write this as a loop");
        }
        if last.ident == "workgroup_memory" && !declares_memory {
            return reject(
                &path,
                "declare workgroup memory with a `let` at the top level of the kernel, \
                 since it lasts as long as the kernel does",
            );
        }

        let (private, tracer, name) = (private(), self.tracer.clone(), &last.ident);
        let slot = self.pin(span, quote!(#private::Slot::EMPTY));
        let generics = match &last.arguments {
            PathArguments::AngleBracketed(generics) => Some(generics),
            _ => None,
        };
        let import = quote_spanned!(name.span()=> use #module_path #name as __Callee;);
        // Through the same import as below, so that a misspelt name is not reported once more.
        *call.func = syn::parse_quote_spanned!(span=> #slot.pin({ #import __Callee #generics }));
        let arguments = self.operands(&mut call.args)?;
        // The inner import hides the outer one only if the function has a struct of its name.
        let span = name.span();
        Ok(quote_spanned! {span=> {
            use #private::PlainFunction as __Callee;
            {
                #import
                __Callee #generics::__call(#slot, #tracer, &[#(#arguments),*])
            }
        }})
    }

    /// `f32::max(a, b)`, `u32::from(flag)`
    fn associated_call(
        &mut self,
        ty: &syn::Path,
        name: &Ident,
        call: &mut ExprCall,
    ) -> Result<TokenStream> {
        if call.args.is_empty() || !(lists(NUMBER_METHODS, name) || lists(CONVERSIONS, name)) {
            return no_such_method(name);
        }
        let arguments = self.operands(&mut call.args)?;
        let (first, rest, tracer, text) =
            (&arguments[0], &arguments[1..], &self.tracer, name.to_string());
        Ok(quote_spanned!(name.span()=> #tracer.associated::<#ty>(#text, #first, &[#(#rest),*])))
    }
}
