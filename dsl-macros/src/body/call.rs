//! Calls by path, of functions and of associated functions, and either as a value.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprPath, Ident, PathArguments, Result};

use super::witness::first_span;
use super::{Body, Role, SCALAR_TYPES, bare};
use crate::item::reject;
use crate::screen::{lists, substitute_for};
use crate::standard::is_number_function;
use crate::tokens::{DECLARES_MEMORY, is_capitalised, local, name_of, path_twin};

pub(super) const NO_RECURSION: &str = "GPUs have no recursion; write this as a loop";

/// Of `mem`, `cmp` and `iter`.
const STANDARD_FUNCTIONS: &str =
    "swap replace take min max zip once repeat repeat_n repeat_with successors";

/// The last two segments of a path.
fn name_and_owner(callee: &ExprPath) -> (&Ident, Option<&Ident>) {
    let mut segments = callee.path.segments.iter().rev().map(|segment| &segment.ident);
    (segments.next().expect("a path has a segment"), segments.next())
}

fn is_of_scalar(callee: &ExprPath) -> bool {
    name_and_owner(callee).1.is_some_and(|owner| lists(SCALAR_TYPES, &owner.to_string()))
}

fn is_associated(callee: &ExprPath) -> bool {
    callee.qself.is_some()
        || is_of_scalar(callee)
        || name_and_owner(callee).1.is_some_and(is_capitalised)
}

impl Body<'_> {
    /// Values for a function, which knows the type of a literal unless it `is_generic`.
    pub(super) fn arguments<'e>(
        &mut self,
        list: impl IntoIterator<Item = &'e mut Expr>,
        is_generic: bool,
    ) -> Result<Vec<TokenStream>> {
        list.into_iter()
            .map(|it| if is_generic { self.value(it) } else { self.operand(it) })
            .collect()
    }

    /// `declares_memory` if this is the value of a `let` at a function's top level.
    pub(super) fn call(&mut self, expr: &mut Expr, declares_memory: bool) -> Result<TokenStream> {
        let Expr::Call(call) = expr else { return self.value(expr) };
        let callee = match bare(&mut call.func) {
            Expr::Path(path) if self.local_at(&path.path).is_none() => path.clone(),
            function => {
                let (span, function) = (first_span(function), self.place(function)?);
                let arguments = self.arguments(&mut call.args, true)?;
                return Ok(self.trace(span, "call_value", quote!(#function, &[#(#arguments),*])));
            }
        };
        let (name, owner) = name_and_owner(&callee);
        self.check_callee(&callee)?;
        if lists(DECLARES_MEMORY, &name.to_string()) && !declares_memory {
            return reject(
                &callee,
                "declare workgroup memory with a `let` at the top level of a kernel or a function, \
                 since the whole workgroup shares it",
            );
        }
        if is_capitalised(name) {
            return self.construct(expr);
        }
        if is_associated(&callee) && name == "default" && call.args.is_empty() {
            return Ok(self.on_host(expr));
        }
        let takes_number = call.args.first().is_some_and(|first| self.is_number(first));
        let is_rusts = name != "from" || takes_number && owner.is_some();
        let is_generic = match is_associated(&callee) {
            true => name == "try_from" || name == "from" && !(is_rusts && is_of_scalar(&callee)),
            false => lists(STANDARD_FUNCTIONS, &name.to_string()),
        };
        let arguments = self.arguments(&mut call.args, is_generic)?;
        let arguments = quote!(&[#(#arguments),*]);
        if is_associated(&callee) {
            return Ok(self.associated_call(&mut call.func, &callee, arguments, is_rusts));
        }
        let (_, found) = self.find_function(&mut call.func, &callee);
        Ok(self.trace(name.span(), "call", quote!(#arguments, #found)))
    }

    /// A path that names neither a local nor anything with a capital.
    pub(super) fn function_value(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        let Expr::Path(callee) = expr.clone() else { return self.value(expr) };
        self.check_callee(&callee)?;
        if is_associated(&callee) {
            let call =
                self.associated_call(expr, &callee, local("__values").into_token_stream(), false);
            return Ok(self.recorded_closure(callee.span(), &[], call));
        }
        let (slot, found) = self.find_function(expr, &callee);
        // Where a pointer is expected, rustc would otherwise make one before the slot has seen it.
        *expr = Expr::Verbatim(quote_spanned!(callee.span()=> (#expr,).0));
        // The witness has its own copy of a nested function, which is of another type.
        let is_nested =
            callee.path.segments.len() == 1 && self.nested.contains(name_and_owner(&callee).0);
        let item = if is_nested { quote!(()) } else { quote!(#slot.typed(#callee)) };
        Ok(self.trace(callee.span(), "item_value", quote!(&#item, #found)))
    }

    fn check_callee(&self, callee: &ExprPath) -> Result<()> {
        let (name, owner) = name_and_owner(callee);
        if let Some((owner, substitute)) =
            owner.and_then(|it| Some((it, substitute_for(&it.to_string())?)))
        {
            return reject(owner, &format!("kernels have no `{owner}`; use {substitute}"));
        }
        let is_itself = match self.role {
            Role::InherentMethod => owner.is_some_and(|owner| owner == "Self"),
            Role::Kernel | Role::Function => owner.is_none() && callee.qself.is_none(),
            Role::TraitMethod | Role::Snippet => false,
        };
        if is_itself && self.function == Some(name) { reject(callee, NO_RECURSION) } else { Ok(()) }
    }

    /// Rewrites the `witness` of a function's path. Gives the slot of its type, and what is found for it.
    fn find_function(&mut self, witness: &mut Expr, callee: &ExprPath) -> (Ident, TokenStream) {
        let (span, mut module_path) = (callee.span(), callee.path.clone());
        let last = module_path.segments.pop().expect("a path has a segment");
        let (slot, private, name) = (self.slot(span), self.private.clone(), &last.ident);
        let generics = match &last.arguments {
            PathArguments::AngleBracketed(generics) => Some(generics),
            _ => None,
        };
        let import = quote_spanned!(name.span()=> use #module_path #name as __Callee;);
        // Through the same import as below, so that a misspelt name is not reported once more.
        *witness = Expr::Verbatim(quote_spanned!(span=> #slot.pin({ #import __Callee #generics })));
        let owner = name_and_owner(callee).1.map(Ident::to_string).unwrap_or_default();
        let stand_in = match &name.to_string()[..] {
            "from_fn" if owner == "iter" => quote!(StandardFunction),
            "from_fn" => quote!(FromFn),
            name if lists(STANDARD_FUNCTIONS, name) => quote!(StandardFunction),
            _ => quote!(PlainFunction),
        };
        let generics = generics.filter(|_| !lists("mem cmp array iter", &owner));
        // The inner import hides the outer one only if the function has a struct of its name.
        let found = quote_spanned! {name.span()=> {
            use #private::#stand_in as __Callee;
            {
                #import
                __Callee #generics::__callee(#slot)
            }
        }};
        (slot, found)
    }

    /// `f32::max(a, b)`, `Vec3::splat(x)`, `Op::combine(a, b)`. A number's `from` needs no search if
    /// it `is_rusts`.
    fn associated_call(
        &mut self,
        witness: &mut Expr,
        callee: &ExprPath,
        arguments: TokenStream,
        is_rusts: bool,
    ) -> TokenStream {
        let mut twin = callee.clone();
        let last = twin.path.segments.last_mut().expect("a path has a segment");
        let (span, name) = (last.ident.span(), name_of(&last.ident));
        if is_of_scalar(callee) && is_number_function(&name) && (is_rusts || name != "from") {
            twin.path.segments.pop();
            twin.path.segments.pop_punct();
            let wgweave = crate::tokens::wgweave();
            let ty = quote!(<#twin as #wgweave::lang::Scalar>::TYPE);
            return self.trace(span, "associated", quote!(#ty, #name, #arguments));
        }
        last.ident = path_twin(&last.ident);
        if is_number_function(&name) && name != "from" {
            self.path_twins.insert(last.ident.clone());
        }
        if let PathArguments::AngleBracketed(generics) = &mut last.arguments {
            generics.args.extend([0; 2].map(|_| -> syn::GenericArgument { syn::parse_quote!(_) }));
        }
        let slot = self.slot(callee.span());
        *witness = Expr::Verbatim(quote_spanned!(callee.span()=> #slot.pin(#callee)));
        self.trace(span, "associated_call", quote!(#name, #arguments, #twin(#slot)))
    }
}
