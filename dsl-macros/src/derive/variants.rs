//! An enum with fields, as a record: the number of its variant, and then *slots*. Variants share the
//! slots of one type, which keeps the record small with no reinterpreting of bits.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{DataEnum, Member, Result, Type};

use super::Bodies;
use crate::screen::screen_type;
use crate::tokens::{local, member_name, name_of, private};

struct Slot<'e> {
    ty: &'e Type,
    /// What each variant that uses it calls it.
    names: Vec<String>,
}

impl Slot<'_> {
    /// Its name in the WGSL.
    fn name(&self) -> String {
        let mut names = self.names.clone();
        names.dedup();
        if names.len() > 3 { "field".to_owned() } else { names.join("_or_") }
    }
}

/// The slots, and for each variant, each field with the position of its slot.
type Layout<'e> = (Vec<Slot<'e>>, Vec<Vec<(Member, usize)>>);

fn lay_out(data: &DataEnum) -> Result<Layout<'_>> {
    let (mut slots, mut variants) = (Vec::<Slot<'_>>::new(), Vec::new());
    let spelling = |ty: &Type| ty.to_token_stream().to_string();
    for variant in &data.variants {
        let mut fields: Vec<(Member, usize)> = Vec::new();
        for (member, syn::Field { ty, .. }) in variant.fields.members().zip(&variant.fields) {
            screen_type(ty)?;
            let is_free = |at: &usize| {
                spelling(slots[*at].ty) == spelling(ty) && fields.iter().all(|it| it.1 != *at)
            };
            let at = (0..slots.len()).find(is_free).unwrap_or(slots.len());
            if at == slots.len() {
                slots.push(Slot { ty, names: Vec::new() });
            }
            slots[at].names.push(match &member {
                Member::Named(name) => name_of(name),
                Member::Unnamed(_) => name_of(&variant.ident).to_lowercase(),
            });
            fields.push((member, at));
        }
        variants.push(fields);
    }
    Ok((slots, variants))
}

pub(super) fn of_enum(name: &str, data: &DataEnum) -> Result<Bodies> {
    let (private, visit, next, tag) = (private(), local("visit"), local("next"), local("tag"));
    let (slots, variants) = lay_out(data)?;
    // Each use names the bound in the same way, so rustc reports a wrong type once.
    let helpers: Vec<_> = slots
        .iter()
        .map(|Slot { ty, .. }| quote_spanned!(ty.span()=> <#ty as #private::Field>))
        .collect();
    let values: Vec<_> = (0..slots.len()).map(|at| format_ident!("__slot_{at}")).collect();
    let (mut described, mut taken_apart, mut put_together) = (Vec::new(), Vec::new(), Vec::new());
    let made = |index: usize, value: &dyn Fn(usize) -> TokenStream| {
        let (variant, fields) = (&data.variants[index].ident, variants[index].iter());
        let fields = fields
            .map(|(member, at)| (member, value(*at)))
            .map(|(member, value)| quote!(#member: #value));
        quote!(Self::#variant { #(#fields),* })
    };
    for ((index, number), fields) in (0usize..).zip(0u32..).zip(&variants) {
        let positions = fields
            .iter()
            .map(|(member, at)| (member_name(member), at + 1))
            .map(|(name, at)| quote!((#name, #at)));
        let name = name_of(&data.variants[index].ident);
        described.push(quote!((#name, &[#(#positions),*])));
        let held =
            values.iter().zip(&helpers).enumerate().map(|(at, (value, helper))| {
                match fields.iter().any(|it| it.1 == at) {
                    true => value.to_token_stream(),
                    false => quote!(#helper::zero()),
                }
            });
        let (pattern, value) = (
            made(index, &|at| values[at].to_token_stream()),
            made(index, &|at| values.get(at).map(|it| quote!(#it?)).unwrap_or_default()),
        );
        taken_apart.push(quote!(#pattern => (#number, #(#held,)*),));
        put_together.push(quote!(#number => ::core::option::Option::Some(#value),));
    }
    let (names, word) = (slots.iter().map(Slot::name), quote!(<u32 as #private::Field>));
    Ok(Bodies {
        kernel_type: quote! {
            #private::Type::of_enum_with_fields::<Self>(#name, &[#(#described),*], ::std::vec![#((#names, #helpers::field_type())),*])
        },
        zero_value: made(0, &|at| {
            helpers.get(at).map(|it| quote!(#it::zero())).unwrap_or_default()
        }),
        placed: quote!(#private::Placed::tuple(&[#word::EXTENT, #(#helpers::EXTENT),*])),
        flatten: quote! {
            let (#tag, #(#values,)*) = match *self { #(#taken_apart)* };
            #word::write(#tag, #visit);
            #(#helpers::write(#values, #visit);)*
        },
        unflatten: quote! {
            let #tag = #word::read(#next);
            #(let #values = #helpers::read(#next);)*
            match #tag? { #(#put_together)* _ => ::core::option::Option::None }
        },
    })
}
