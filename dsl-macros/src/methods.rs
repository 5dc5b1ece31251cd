//! What `#[function]` generates for an `impl` block or a trait.
//!
//! A method can have no sibling struct, so it gets up to three hidden associated functions: one
//! that describes it, and one for each way of calling it, which rustc finds as it finds the method.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{
    Attribute, Error, GenericParam, Ident, ImplItem, Item, ItemImpl, ItemTrait, Result, Signature,
    TraitItem, Type, Visibility,
};

use crate::body::Role;
use crate::callee::{self, Body, Function};
use crate::item::{self, bare_type, reject};
use crate::screen::{self, is_operator_trait};
use crate::tokens::{allow_all_lints, local, method_twin, name_of, path_twin, private};

pub fn describer(name: &Ident) -> Ident {
    format_ident!("__describe_{}", name, span = name.span())
}

/// The start of a twin, up to its body.
fn header(
    attributes: &[Attribute],
    visibility: &Visibility,
    signature: &Signature,
    name: Ident,
    more_generics: TokenStream,
    inputs: TokenStream,
) -> TokenStream {
    let (private, allow) = (private(), allow_all_lints());
    let conditions = attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    let (generics, bounds) =
        (signature.generics.params.iter(), item::static_bounds(&signature.generics));
    quote! {
        #(#conditions)*
        #[doc(hidden)]
        #allow
        #visibility fn #name<#(#generics,)* #more_generics>(#inputs) -> #private::Callee
        where Self: Sized + 'static, #bounds
    }
}

fn describing(
    attributes: &[Attribute],
    visibility: &Visibility,
    signature: &Signature,
    callee: TokenStream,
) -> TokenStream {
    let header =
        header(attributes, visibility, signature, describer(&signature.ident), quote!(), quote!());
    quote!(#header { #callee })
}

/// The twins that calls find. `owner` is `Self`, or `<Self as Trait>`.
fn call_twins(
    attributes: &[Attribute],
    visibility: &Visibility,
    signature: &Signature,
    owner: &TokenStream,
) -> TokenStream {
    let (private, name, slot) = (private(), &signature.ident, local("__slot"));
    let (describer, (_, arguments, _)) = (describer(name), signature.generics.split_for_impl());
    let (turbofish, fn_bound) = (arguments.as_turbofish(), callee::fn_bound(signature));
    let (generic, input) = (quote!(__F: 'static + #fn_bound), quote!(#slot: #private::Slot<__F>));
    let by_path = header(attributes, visibility, signature, path_twin(name), generic, input);
    let by_method = signature.receiver().map(|_| {
        let header =
            header(attributes, visibility, signature, method_twin(name), quote!(), quote!(&self));
        quote!(#header { #owner::#describer #turbofish().unless_hidden() })
    });
    quote!(#by_path { #owner::#describer #turbofish().called_as(#slot.id()) } #by_method)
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

fn functions(block: &ItemImpl) -> Result<Vec<&syn::ImplItemFn>> {
    item::check_generics(&block.generics)?;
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

fn describe_in(
    block: &ItemImpl,
    function: &syn::ImplItemFn,
    owner: &TokenStream,
    role: Role,
    body: Body,
) -> TokenStream {
    let ident = &function.sig.ident;
    Function {
        signature: &function.sig,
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
        twins.extend(describing(&function.attrs, &function.vis, &function.sig, callee));
        twins.extend(call_twins(&function.attrs, &function.vis, &function.sig, &owner));
    }
    let ((generics, ..), ty) = (block.generics.split_for_impl(), &block.self_ty);
    let bounds = item::static_bounds(&block.generics);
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
    let mut fault = item::check_generics(&declared.generics);
    for function in declared
        .items
        .iter()
        .filter_map(|item| if let TraitItem::Fn(it) = item { Some(it) } else { None })
    {
        fault = fault.and(item::check_signature(&function.sig));
        let (signature, ident, text) =
            (&function.sig, &function.sig.ident, name_of(&function.sig.ident));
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
        twins.extend(describing(&function.attrs, &Visibility::Inherited, &signature, callee));
        twins.extend(call_twins(&function.attrs, &Visibility::Inherited, &signature, &owner));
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
    if is_operator_trait(&path) {
        return reject(
            path,
            "kernels cannot use Rust's own traits, or operators of your own; write a method in a plain `impl`",
        );
    }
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
            && function.sig.generics.params.is_empty()
            && !is_generic
        {
            callee = quote!(#private::Callee::found_first_as({ #callee }, #private::function_id(Self::#name)));
        }
        twins.extend(describing(&function.attrs, &Visibility::Inherited, &function.sig, callee));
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
