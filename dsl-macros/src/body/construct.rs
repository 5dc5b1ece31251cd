//! `Name { field: value }` and `Name(value)`, of a struct or of a variant.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::{Expr, Member, Result};

use super::operator::Side;
use super::witness::TokenRange;
use super::{Body, bare, optional};
use crate::screen::lists;
use crate::tokens::{is_capitalised, local, member_name, name_of};

impl Body<'_> {
    /// A name such as `Shape::Circle`, where that may be a function as well as a value.
    pub(super) fn constructor(&mut self, expr: &mut Expr) -> Option<TokenStream> {
        let Expr::Path(path) = bare(expr).clone() else { return None };
        let last = &path.path.segments.last()?.ident;
        let (name, extent) = (name_of(last), TokenRange::of(expr));
        let is_variant = is_capitalised(last)
            && name.contains(char::is_lowercase)
            && self.local_at(&path.path).is_none();
        (is_variant && !lists("Some None Ok Err", &name)).then(|| {
            let slot = self.slot_of(expr, extent);
            self.trace(extent.first, "constructor", quote!(#name, #slot.typed(#path)))
        })
    }

    pub(super) fn construct(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        let (extent, is_call) = (TokenRange::of(expr), matches!(expr, Expr::Call(_)));
        let (path, members, rest): (_, Vec<(Member, &mut Expr)>, _) = match expr {
            Expr::Struct(it) => {
                let fields = it.fields.iter_mut().map(|field| {
                    field.colon_token.get_or_insert_default();
                    (field.member.clone(), &mut field.expr)
                });
                (it.path.clone(), fields.collect(), it.rest.as_deref_mut())
            }
            Expr::Call(it) if let Expr::Path(callee) = bare(&mut it.func.clone()).clone() => {
                (callee.path, (0usize..).map(Member::from).zip(&mut it.args).collect(), None)
            }
            _ => return self.value(expr),
        };
        // A literal stays as it is in the witness, and a pattern there finds the type of its field.
        let (mut fields, mut patterns, mut sightings) =
            (Vec::new(), Vec::new(), TokenStream::new());
        for (position, (member, field)) in members.into_iter().enumerate() {
            let (name, is_literal) =
                (member_name(&member), matches!(Side::of(field), Side::Literal(_)));
            let mut value = self.operand(field)?;
            if is_literal {
                let (slot, bound) = (self.slot(extent.first), format_ident!("__field_{position}"));
                value = self.trace(extent.first, "typed", quote!(#value, #slot.described()));
                sightings.extend(quote!(#slot.see(#bound);));
                patterns.push(if is_call { quote!(#bound) } else { quote!(#member: #bound) });
            } else if is_call {
                patterns.push(quote!(_));
            }
            fields.push(quote!((#name, #value)));
        }
        let rest = optional(rest.map(|rest| self.value(rest)).transpose()?);
        // A function with a capital is no constructor, and no pattern either.
        let made = local("__made");
        let check = match (is_call, sightings.is_empty()) {
            (true, true) => quote!(if let #path(..) = &#made {}),
            (true, false) => quote!(if let #path(#(#patterns,)* ..) = &#made { #sightings }),
            (false, true) => quote!(),
            (false, false) => quote!(if let #path { #(#patterns,)* .. } = &#made { #sightings }),
        };
        let slot = self.slot_of_result(expr, extent, check);
        let name = path.segments.last().map(|last| name_of(&last.ident)).unwrap_or_default();
        let made = quote_spanned!(extent.first=> #slot.made(#slot.described()));
        Ok(self.trace(extent.first, "construct", quote!(#made, #name, &[#(#fields),*], #rest)))
    }
}
