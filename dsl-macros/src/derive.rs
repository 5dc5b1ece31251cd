//! What `#[derive(KernelValue)]` generates.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DataEnum, DeriveInput, Fields, Result};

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
    item::check_generics(&input.generics)?;
    let (name, text, wgweave, private) =
        (&input.ident, name_of(&input.ident), wgweave(), private());
    let Bodies { kernel_type, zero_value, placed, flatten, unflatten } = match &input.data {
        Data::Struct(data) => of_struct(&text, &data.fields)?,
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
    let equatable = matches!(input.data, Data::Enum(_))
        .then(|| quote!(impl #generics #private::Equatable for #target {}));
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

        #equatable
    })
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
    if let Some(variant) =
        data.variants.iter().find(|variant| !matches!(variant.fields, Fields::Unit))
    {
        return reject(
            &variant.fields,
            "a kernel's enums have no fields; use a struct that holds the enum and the data",
        );
    }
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
