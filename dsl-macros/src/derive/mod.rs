//! What `#[derive(KernelValue)]` generates.
//!
//! - `variants`: for an enum with fields.
//! - `siblings`: the other traits that the type derives.

mod siblings;
mod variants;

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DataEnum, DeriveInput, Fields, GenericParam, Result};

use crate::item::{self, reject};
use crate::screen::screen_type;
use crate::tokens::{allow_all_lints, local, member_name, name_of, private, wgweave};

/// The bodies of the traits' items.
struct Bodies {
    kernel_type: TokenStream,
    zero_value: TokenStream,
    placed: TokenStream,
    flatten: TokenStream,
    unflatten: TokenStream,
}

pub fn expand(input: &DeriveInput) -> Result<TokenStream> {
    item::reject_lifetimes(
        &input.generics,
        "a tensor cannot hold a reference; a struct that only kernels make can, and needs no `KernelValue`",
    )?;
    let (name, text, wgweave, private) =
        (&input.ident, name_of(&input.ident), wgweave(), private());
    let Bodies { kernel_type, zero_value, placed, flatten, unflatten } = match &input.data {
        Data::Struct(data) => of_struct(&text, &data.fields)?,
        Data::Enum(data) if has_fields(data) => variants::of_enum(&text, data)?,
        Data::Enum(data) => of_enum(&text, data)?,
        Data::Union(data) => {
            return reject(
                data.union_token,
                "kernels have no unions; use a struct, or `to_bits` and `from_bits`",
            );
        }
    };
    let ((generics, arguments, _), allow) = (input.generics.split_for_impl(), allow_all_lints());
    let (types, bounds) =
        (input.generics.type_params().map(|it| &it.ident), item::static_bounds(&input.generics));
    let target = quote!(#name #arguments where #bounds #(#types: #wgweave::lang::KernelValue,)*);
    let (operators, lent) = (operators(input, &target), local("__lent"));
    let parameters = input.generics.params.iter().map(|parameter| match parameter {
        GenericParam::Type(it) => {
            GenericParam::Type(syn::TypeParam { default: None, ..it.clone() })
        }
        GenericParam::Const(it) => {
            GenericParam::Const(syn::ConstParam { default: None, ..it.clone() })
        }
        other => other.clone(),
    });
    let (visit, next) = (local("visit"), local("next"));
    Ok(quote! {
        #allow
        #[diagnostic::do_not_recommend]
        impl #generics #wgweave::lang::KernelType for #target {
            fn kernel_type() -> #private::Type { #kernel_type }
            fn zero_value() -> Self { #zero_value }
        }

        #allow
        #[diagnostic::do_not_recommend]
        impl #generics #wgweave::lang::KernelValue for #target {
            const PLACED: #private::Placed<Self> = { #placed };
            #[inline]
            fn flatten(&self, #visit: &mut impl #private::Sink) { #flatten }
            #[inline]
            fn unflatten(#next: &mut impl #private::Source) -> ::core::option::Option<Self> { #unflatten }
        }

        #allow
        #[doc(hidden)]
        #[diagnostic::do_not_recommend]
        impl<'__lent, #(#parameters),*> #private::HostData<'__lent> for &'__lent #target {
            fn pass<__A>(self, #lent: fn(#private::Type, &#private::Flatten<'_>) -> __A, _: #private::OfSlice<'__lent, __A>) -> __A {
                #private::Field::pass(*self, #lent)
            }
        }

        #operators
    })
}

fn has_fields(data: &DataEnum) -> bool {
    data.variants.iter().any(|variant| !matches!(variant.fields, Fields::Unit))
}

/// Lets kernels compare a type whose comparisons are derived, if they can compare all its fields.
fn operators(input: &DeriveInput, target: &TokenStream) -> TokenStream {
    let (private, allow, (generics, ..)) =
        (private(), allow_all_lints(), input.generics.split_for_impl());
    let derived = siblings::derived(input);
    let derives = |name: &str| derived.iter().any(|it| it == name);
    let (fields, equates, orders): (Vec<_>, _, _) = match &input.data {
        Data::Struct(data) => {
            (data.fields.iter().collect(), derives("PartialEq"), derives("PartialOrd"))
        }
        Data::Enum(data) if has_fields(data) => {
            // Kernels order variants as they are declared, and Rust by their discriminants.
            let is_in_order = data.variants.iter().all(|it| it.discriminant.is_none());
            (
                data.variants.iter().flat_map(|it| &it.fields).collect(),
                derives("PartialEq"),
                derives("PartialOrd") && is_in_order,
            )
        }
        // `kernel_type` tries the `==` of such an enum on all its variants.
        _ => (Vec::new(), true, derives("PartialOrd")),
    };
    let traits = [(equates, quote!(Equatable)), (orders, quote!(Comparable))]
        .into_iter()
        .filter(|(has, _)| *has);
    let impls = traits.map(|(_, name)| {
        // With `for`, a bound that does not hold is no error.
        let bounds = fields.iter().map(|syn::Field { ty, .. }| quote!(for<'__any> #ty: #private::#name,));
        quote!(#allow #[doc(hidden)] #[diagnostic::do_not_recommend] impl #generics #private::#name for #target #(#bounds)* {})
    });
    impls.collect()
}

fn of_struct(name: &str, fields: &Fields) -> Result<Bodies> {
    let (private, visit, next) = (private(), local("visit"), local("next"));
    let extents = local("extents");
    let members: Vec<_> = fields.members().collect();
    let names = members.iter().map(member_name);
    // Each use names the bound in the same way, so rustc reports a wrong type once.
    let mut helpers = Vec::new();
    for syn::Field { ty, .. } in fields {
        screen_type(ty)?;
        helpers.push(quote_spanned!(ty.span()=> <#ty as #private::Field>));
    }
    let values: Vec<_> =
        (0..members.len()).map(|position| format_ident!("__field_{position}")).collect();
    Ok(Bodies {
        kernel_type: quote!(#private::Type::of_struct::<Self>(#name, ::std::vec![#((#names, #helpers::field_type())),*])),
        zero_value: quote!(Self { #(#members: #helpers::zero()),* }),
        // The block is sound because these are all the struct's fields.
        placed: quote! {
            let #extents = &[#(#helpers::EXTENT),*];
            unsafe { #private::Placed::of_struct(#extents, &[#(::core::mem::offset_of!(Self, #members)),*]) }
        },
        flatten: quote!(#(#helpers::write(self.#members, #visit);)*),
        unflatten: quote! {
            #(let #values = #helpers::read(#next);)*
            ::core::option::Option::Some(Self { #(#members: #values?),* })
        },
    })
}

fn of_enum(name: &str, data: &DataEnum) -> Result<Bodies> {
    let variants: Vec<_> = data.variants.iter().map(|variant| &variant.ident).collect();
    let Some(first) = variants.first() else {
        return reject(data.enum_token, "a kernel's enum needs at least one variant");
    };
    let (private, visit, next, value) = (private(), local("visit"), local("next"), local("value"));
    let names = variants.iter().map(|variant| name_of(variant));
    let checks = variants.iter().map(|variant| {
        quote_spanned! {variant.span()=>
            const { assert!(Self::#variant as i128 == Self::#variant as i32 as i128, "a kernel holds an enum as an `i32`; choose a smaller discriminant") };
        }
    });
    Ok(Bodies {
        kernel_type: quote! {
            use #private::NoEquality as _;
            #(#checks)*
            #private::Type::of_enum::<Self>(
                #name,
                ::std::vec![#((#names, Self::#variants as i32)),*],
                #private::EqualityOf::<Self>(::core::marker::PhantomData).is_plain(&[#(Self::#variants),*]),
            )
        },
        zero_value: quote!(Self::#first),
        placed: quote!(#private::Placed::word()),
        flatten: quote!(#private::Sink::put(#visit, *self as i32 as u32 as u64, 4);),
        unflatten: quote! {
            let #value = #private::Source::take(#next, 4) as i32;
            ::core::iter::Iterator::find(&mut [#(Self::#variants),*].into_iter(), |it| *it as i32 == #value)
        },
    })
}
