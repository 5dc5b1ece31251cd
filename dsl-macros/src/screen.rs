//! Finds the faults that need no context: types that kernels lack, attributes that would make the
//! kernel differ from the Rust, and bounds that could bring in methods that have no twin.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote_spanned};
use syn::visit::{self, Visit};
use syn::{
    Attribute, Block, Error, Generics, Path, Result, Signature, TraitBound, Type, TypeParamBound,
};

use crate::tokens::private;

/// Ours, and those of Rust that add no method which kernels would mistake for another.
const BOUNDS: &str = "Numeric Signed Float Integer AtomicValue AtomicElement CoopElement Format \
    FloatFormat Scalar KernelValue KernelType BufferElement Fn FnMut FnOnce";

/// Those of Rust for which `#[function]` lets kernels call an `impl`.
pub const OPERATORS: &str = "Add Sub Mul Div Rem BitAnd BitOr BitXor Shl Shr Neg Not AddAssign SubAssign \
    MulAssign DivAssign RemAssign BitAndAssign BitOrAssign BitXorAssign ShlAssign ShrAssign Index \
    IndexMut PartialEq PartialOrd From";

pub const ITERATORS: &str = "Iterator IntoIterator DoubleEndedIterator ExactSizeIterator";

/// The rest of Rust's that can be bounds.
const OTHERS: &str =
    "Copy Clone Sized Send Sync Debug Display Default Eq Ord Into Sum Product Deref DerefMut";

const HARMLESS_ATTRIBUTES: &str = "allow expect warn deny doc rustfmt";

pub fn lists(list: &str, name: &str) -> bool {
    list.split(' ').any(|listed| name == listed)
}

fn last_name(path: &Path) -> String {
    path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default()
}

pub fn is_rusts_trait(path: &Path) -> bool {
    [OPERATORS, ITERATORS, OTHERS].iter().any(|list| lists(list, &last_name(path)))
}

/// Gives the statements that check the function's bounds.
pub fn screen(
    signature: &Signature,
    outer: Option<&Generics>,
    block: &Block,
) -> Result<TokenStream> {
    Screen::run(|screen| {
        screen.visit_signature(signature);
        outer.into_iter().for_each(|generics| screen.visit_generics(generics));
        screen.visit_block(block);
    })
}

pub fn screen_block(block: &Block) -> Result<()> {
    Screen::run(|screen| screen.visit_block(block)).map(drop)
}

pub fn screen_type(ty: &Type) -> Result<()> {
    Screen::run(|screen| screen.visit_type(ty)).map(drop)
}

pub fn check_bounds<'b>(bounds: impl IntoIterator<Item = &'b TypeParamBound>) -> TokenStream {
    Screen::run(|screen| bounds.into_iter().for_each(|bound| screen.visit_type_param_bound(bound)))
        .unwrap_or_else(Error::into_compile_error)
}

/// What to use in place of a type that kernels lack.
pub fn substitute_for(ty: &str) -> Option<&'static str> {
    Some(match ty {
        "i128" => "`i64`",
        "u128" => "`u64`",
        "char" => "`u32`, or bytes such as `b'a'`",
        "String" | "str" => "numbers, and format them with `println!` or on the host",
        "Vec" | "Box" => "an array such as `[f32; 8]`, or a buffer such as `&[f32]`",
        _ => return None,
    })
}

fn is_closure(bound: &TypeParamBound) -> bool {
    matches!(bound, TypeParamBound::Trait(it) if lists("Fn FnMut FnOnce", &last_name(&it.path)))
}

#[derive(Default)]
struct Screen {
    fault: Option<Error>,
    checks: TokenStream,
}

impl Screen {
    fn run(visit: impl FnOnce(&mut Self)) -> Result<TokenStream> {
        let mut screen = Self::default();
        visit(&mut screen);
        screen.fault.map_or(Ok(screen.checks), Err)
    }

    fn reject(&mut self, tokens: impl ToTokens, message: impl std::fmt::Display) {
        self.fault.get_or_insert_with(|| Error::new_spanned(tokens, message));
    }
}

impl Visit<'_> for Screen {
    fn visit_type(&mut self, ty: &Type) {
        match ty {
            Type::Path(it) if let Some(substitute) = substitute_for(&last_name(&it.path)) => {
                self.reject(
                    ty,
                    format!("kernels have no `{}`; use {substitute}", last_name(&it.path)),
                );
            }
            Type::TraitObject(it) if !it.bounds.iter().any(is_closure) => {
                self.reject(
                    ty,
                    "kernels cannot use this type; declare a generic, as in `<T: Trait>`",
                );
            }
            Type::Ptr(_) => {
                self.reject(ty, "kernels have no pointers; use a reference or an index")
            }
            _ => visit::visit_type(self, ty),
        }
    }

    fn visit_expr_for_loop(&mut self, looped: &syn::ExprForLoop) {
        let others = looped
            .attrs
            .iter()
            .filter(|it| !matches!(&it.meta, syn::Meta::Path(path) if path.is_ident("unroll")));
        others.for_each(|attribute| self.visit_attribute(attribute));
        self.visit_expr(&looped.expr);
        self.visit_block(&looped.body);
    }

    fn visit_fn_arg(&mut self, argument: &syn::FnArg) {
        if let syn::FnArg::Typed(typed) = argument {
            let others =
                typed.attrs.iter().filter(|attribute| !attribute.path().is_ident("comptime"));
            others.for_each(|attribute| self.visit_attribute(attribute));
            self.visit_type(&typed.ty);
        }
    }

    fn visit_attribute(&mut self, attribute: &Attribute) {
        let message = match &attribute.path().segments[0].ident.to_string()[..] {
            name if lists(HARMLESS_ATTRIBUTES, name) => return,
            "unroll" => "`#[unroll]` goes on a `for` loop, and takes no options",
            "comptime" => "`#[comptime]` goes on a parameter; a `let` of constants is one already",
            _ => {
                "only lint attributes work inside a kernel; to choose code at compile time, use `if` on a `const`"
            }
        };
        self.reject(attribute, message);
    }

    fn visit_trait_bound(&mut self, bound: &TraitBound) {
        let name = last_name(&bound.path);
        if lists(BOUNDS, &name) || is_rusts_trait(&bound.path) {
            return visit::visit_trait_bound(self, bound);
        }
        let (private, mut path) = (private(), bound.path.clone());
        let Some(last) = path.segments.last_mut() else { return };
        last.arguments = syn::PathArguments::None;
        // The inner import hides the outer one only if the trait has a function of its name.
        self.checks.extend(quote_spanned! {last.ident.span()=> {
            use #private::plain_trait as __Bound;
            {
                use #path as __Bound;
                #private::check_bound(__Bound());
            }
        }});
    }

    // It is screened when it gets its own twins.
    fn visit_item_fn(&mut self, _: &syn::ItemFn) {}

    // The host evaluates these, so they may use all of Rust.
    fn visit_item_const(&mut self, _: &syn::ItemConst) {}
    fn visit_expr_const(&mut self, _: &syn::ExprConst) {}
}
