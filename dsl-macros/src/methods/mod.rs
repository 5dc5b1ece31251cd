//! What `#[function]` generates for an `impl` block or a trait.
//!
//! A method can have no sibling struct, so it gets up to three hidden associated functions: one
//! that describes it, and one for each way of calling it, which rustc finds as it finds the method.
//!
//! - `operators`: for an `impl` of one of Rust's own traits.

mod operators;

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{
    Attribute, Error, GenericParam, Generics, Ident, ImplItem, Item, ItemImpl, ItemTrait, Result,
    Signature, TraitItem, Type, Visibility,
};

use crate::body::Role;
use crate::callee::{Body, Function};
use crate::item::{self, bare_type, reject};
use crate::screen::{self, is_rusts_trait};
use crate::signature::{
    argument_for, inferring_generics, result_type, stand_in, turbofish, with_named_generics,
};
use crate::standard::Fallback;
use crate::tokens::{allow_all_lints, local, mentions, method_twin, name_of, path_twin, private};

pub fn describer(name: &Ident) -> Ident {
    format_ident!("__describe_{}", name, span = name.span())
}

/// The function of a twin, up to its body.
struct Header<'h> {
    attributes: &'h [Attribute],
    visibility: &'h Visibility,
    /// With its generics named.
    signature: Signature,
}

impl<'h> Header<'h> {
    fn new(attributes: &'h [Attribute], visibility: &'h Visibility, signature: &Signature) -> Self {
        Self { attributes, visibility, signature: with_named_generics(signature) }
    }

    fn of(
        &self,
        name: Ident,
        generics: &Generics,
        more_generics: TokenStream,
        rest: TokenStream,
    ) -> TokenStream {
        let (allow, visibility) = (allow_all_lints(), self.visibility);
        let conditions =
            self.attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
        let (parameters, bounds) = (generics.params.iter(), item::twin_bounds(generics));
        quote! {
            #(#conditions)*
            #[doc(hidden)]
            #allow
            #visibility fn #name<#(#parameters,)* #more_generics> #rest where Self: Sized + 'static, #bounds
        }
    }

    fn describing(&self, callee: TokenStream) -> TokenStream {
        let (private, Signature { ident, generics, .. }) = (private(), &self.signature);
        let header = self.of(describer(ident), generics, quote!(), quote!(() -> #private::Callee));
        quote!(#header { #callee })
    }

    /// The twins that calls find. `owner` is `Self`, or `<Self as Trait>`.
    fn call_twins(&self, owner: &TokenStream, outer: &Generics) -> TokenStream {
        let (private, slot, Signature { ident, generics, .. }) =
            (private(), local("__slot"), &self.signature);
        let (describer, arguments) = (describer(ident), turbofish(&generics.params));
        let rest = quote!((#slot: #private::Slot<__F>) -> #private::Callee);
        let by_path = self.of(
            path_twin(ident),
            generics,
            inferring_generics(&self.signature, Some(outer)),
            rest,
        );
        let by_method = self.signature.receiver().map(|_| self.by_method(owner));
        quote!(#by_path { #owner::#describer #arguments().called_as(#slot.id()) } #by_method)
    }

    /// It sees no argument, so a stand-in takes the place of each closure and iterator.
    fn by_method(&self, owner: &TokenStream) -> TokenStream {
        let (private, Signature { ident, generics, .. }) = (private(), &self.signature);
        let stand_ins: Vec<_> =
            generics.params.iter().map(|it| (it, stand_in(generics, it))).collect();
        let is_erased = |name: &Ident| {
            stand_ins.iter().any(|(it, by)| by.is_some() && argument_for(it) == Some(name))
        };
        let mut kept = generics.clone();
        kept.params =
            stand_ins.iter().filter(|(_, by)| by.is_none()).map(|(it, _)| (*it).clone()).collect();
        if let Some(clause) = &mut kept.where_clause {
            let predicates = std::mem::take(&mut clause.predicates).into_iter();
            clause.predicates =
                predicates.filter(|it| !mentions(it.to_token_stream(), &is_erased)).collect();
        }
        let arguments = stand_ins
            .iter()
            .filter_map(|(it, by)| by.clone().or(argument_for(it).map(ToTokens::to_token_stream)));
        // Generic arguments are inferred from what the call gives.
        let result = result_type(&self.signature).filter(|ty| {
            turbofish(&kept.params).is_some()
                && !matches!(ty, Type::ImplTrait(_))
                && !mentions(ty.to_token_stream(), &is_erased)
        });
        let input = match (Fallback::of(&name_of(ident)), result) {
            (Fallback::Standard(_), _) => quote!(),
            (_, Some(ty)) => quote!(_: #private::Slot<#ty>),
            (_, None) => quote!(_: impl Sized),
        };
        let (describer, rest) =
            (describer(ident), quote!((&self, #input) -> #private::Slot<impl #private::Describe>));
        let header = self.of(method_twin(ident), &kept, quote!(), rest);
        let describe = local("__describe");
        // The block is sound because the closure captures nothing.
        quote!(#header {
            let #describe = || #owner::#describer::<#(#arguments),*>().unless_hidden();
            unsafe { #private::twin(#describe) }
        })
    }
}

/// `Particle` for `Particle<T>`, to start the names of its methods.
fn short_name(ty: &Type) -> String {
    match bare_type(ty) {
        Type::Path(path) => {
            path.path.segments.last().map(|last| name_of(&last.ident)).unwrap_or_default()
        }
        Type::Array(_) => "array".to_owned(),
        _ => "tuple".to_owned(),
    }
}

pub fn functions(block: &ItemImpl) -> Result<Vec<&syn::ImplItemFn>> {
    let functions = block.items.iter().filter_map(|item| match item {
        ImplItem::Fn(function) => Some(item::check_signature(&function.sig).map(|()| function)),
        ImplItem::Macro(it) => Some(reject(
            &it.mac.path,
            "`#[function]` cannot see what a macro makes; put the macro around the whole `impl`",
        )),
        _ => None,
    });
    functions.collect()
}

pub fn describe_in(
    block: &ItemImpl,
    function: &syn::ImplItemFn,
    owner: &TokenStream,
    role: Role,
    body: Body,
) -> TokenStream {
    let ident = &function.sig.ident;
    Function {
        signature: &with_named_generics(&function.sig),
        block: &function.block,
        outer_generics: Some(&block.generics),
        name: format!("{}::{}", short_name(&block.self_ty), name_of(ident)),
        path: quote!(#owner::#ident),
        role,
        body,
    }
    .describe()
}

pub fn expand_inherent(block: &ItemImpl, body: Body) -> Result<TokenStream> {
    let (mut twins, owner) = (TokenStream::new(), quote!(Self));
    for function in functions(block)? {
        let callee = describe_in(block, function, &owner, Role::InherentMethod, body);
        let header = Header::new(&function.attrs, &function.vis, &function.sig);
        twins.extend([header.describing(callee), header.call_twins(&owner, &block.generics)]);
    }
    let ((generics, ..), ty) = (block.generics.split_for_impl(), &block.self_ty);
    let bounds = item::twin_bounds(&block.generics);
    Ok(quote!(impl #generics #ty where #bounds { #twins }))
}

/// A trait, or an `impl` of one, with its twins inside it. `None` for any other item.
pub fn expand_trait_item(original: &TokenStream) -> Option<TokenStream> {
    let is_keyword =
        |tree| matches!(tree, proc_macro2::TokenTree::Ident(it) if it == "trait" || it == "for");
    if !original.clone().into_iter().any(is_keyword) {
        return None;
    }
    let (item, beside) = match syn::parse2(original.clone()).ok()? {
        Item::Trait(mut declared) => {
            let beside = add_to_trait(&mut declared);
            (declared.into_token_stream(), beside)
        }
        Item::Impl(block)
            if block.trait_.as_ref().is_some_and(|(path, _)| is_rusts_trait(path)) =>
        {
            (original.clone(), operators::expand(&block))
        }
        Item::Impl(mut block) if block.trait_.is_some() => {
            let added = add_to_impl(&mut block);
            (block.into_token_stream(), added.map(|()| quote!()))
        }
        _ => return None,
    };
    let (item, beside) = (item::as_written(item), beside.unwrap_or_else(Error::into_compile_error));
    Some(quote!(#item #beside))
}

/// Every `impl` must have this, or one that is not marked would leave kernels with the trait's
/// default methods. Where it is missing, rustc's error shows its name.
fn proof_of_marking() -> TokenStream {
    quote!(#[doc(hidden)] fn add_the_function_attribute_to_this_impl() where Self: Sized)
}

/// Gives what goes beside the trait.
fn add_to_trait(declared: &mut ItemTrait) -> Result<TokenStream> {
    let (private, name, proof) = (private(), &declared.ident, proof_of_marking());
    let (_, arguments, _) = declared.generics.split_for_impl();
    let (owner, mut twins) = (quote!(<Self as #name #arguments>), quote!(#proof;));
    let mut fault = item::reject_lifetimes(
        &declared.generics,
        "a kernel's traits have no lifetimes; put this one on the methods",
    );
    for function in declared
        .items
        .iter()
        .filter_map(|item| if let TraitItem::Fn(it) = item { Some(it) } else { None })
    {
        fault = fault.and(item::check_signature(&function.sig));
        let (signature, ident, text) = (
            &with_named_generics(&function.sig),
            &function.sig.ident,
            name_of(&function.sig.ident),
        );
        let callee = match &function.default {
            Some(block) => {
                let (path, outer_generics) = (quote!(#owner::#ident), Some(&declared.generics));
                Function {
                    signature,
                    block,
                    outer_generics,
                    name: text,
                    path,
                    role: Role::TraitMethod,
                    body: Body::Traced,
                }
                .describe()
            }
            None => quote!(#private::Callee::missing(#text)),
        };
        let mut signature = signature.clone();
        for param in &declared.generics.params {
            if let GenericParam::Type(syn::TypeParam { ident, .. }) = param {
                signature
                    .generics
                    .make_where_clause()
                    .predicates
                    .push(syn::parse_quote!(#ident: 'static));
            }
        }
        let header = Header::new(&function.attrs, &Visibility::Inherited, &signature);
        twins.extend([header.describing(callee), header.call_twins(&owner, &declared.generics)]);
    }
    let (visibility, allow) = (&declared.vis, allow_all_lints());
    let supertraits = screen::check_bounds(&declared.supertraits);
    // Among values the name is free, so one `use` imports the trait and this sign of it.
    let beside = quote! {
        #[doc(hidden)]
        #allow
        #visibility fn #name() -> #private::MarkedTrait {
            #supertraits
            #private::MarkedTrait
        }
    };
    declared.items.push(TraitItem::Verbatim(twins));
    fault.map(|()| beside)
}

fn add_to_impl(block: &mut ItemImpl) -> Result<()> {
    let Some((path, _)) = block.trait_.clone() else { return Ok(()) };
    let (private, proof, owner) = (private(), proof_of_marking(), quote!(<Self as #path>));
    block.items.push(ImplItem::Verbatim(quote!(#proof {})));
    let is_generic = path.segments.last().is_some_and(|last| !last.arguments.is_none());
    let mut twins = TokenStream::new();
    for function in functions(block)? {
        let (mut callee, name) = (
            describe_in(block, function, &owner, Role::TraitMethod, Body::Traced),
            &function.sig.ident,
        );
        if function.sig.receiver().is_some()
            && with_named_generics(&function.sig).generics.params.is_empty()
            && !is_generic
        {
            callee = quote!(#private::Callee::found_first_as({ #callee }, #private::function_id(Self::#name)));
        }
        twins.extend(
            Header::new(&function.attrs, &Visibility::Inherited, &function.sig).describing(callee),
        );
    }
    block.items.push(ImplItem::Verbatim(twins));
    // A twin needs a `TypeId`, and may ask no more than the trait's does.
    let types: Vec<_> = block.generics.type_params().map(|param| param.ident.clone()).collect();
    block
        .generics
        .make_where_clause()
        .predicates
        .extend(types.iter().map(|ty| -> syn::WherePredicate { syn::parse_quote!(#ty: 'static) }));
    Ok(())
}
