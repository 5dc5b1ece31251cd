//! Large constants. Each is kept once, however often it is named, and is read as memory is.

use rustc_hash::FxHashMap;
use wgweave_ir::{Literal, NodeId, Op, Root, Table, Type};

use super::item::Item;
use super::recorder::{Recorded, Recorder};
use crate::BuildErrorKind;

/// An array of up to this many scalars is written out where it is used.
const MAX_SPELLED_OUT: usize = 32;
/// WGSL cannot write out a longer array, which a struct might hold.
const MAX_SPELLED_OUT_STRUCT: usize = 2047;
/// What a table is called until a `const` or a `let` names it.
const UNNAMED: &str = "table";

/// The index of each table, by its type and the bits of its scalars.
pub(super) type Tables = FxHashMap<(Type, Vec<u64>), usize>;

pub(super) fn is_table(ty: &Type) -> bool {
    match ty {
        Type::Array(..) => ty.scalar_count() > MAX_SPELLED_OUT,
        Type::Record(_) => ty.scalar_count() > MAX_SPELLED_OUT_STRUCT,
        _ => false,
    }
}

impl Recorder {
    pub(super) fn table(&mut self, ty: &Type, bits: &[u64], name: Option<&str>) -> Recorded<Item> {
        let (tables, key) = (&mut self.module.tables, (ty.clone(), bits.to_vec()));
        let index = *self.tables.entry(key).or_insert(tables.len());
        if index == tables.len() {
            let (mut bits, mut scalars) = (bits.iter().copied(), Vec::new());
            ty.for_each_scalar(&mut |ty| {
                scalars.push(Literal::from_bits(ty, bits.next().unwrap_or(0)))
            });
            let scalars =
                scalars.into_iter().collect::<Result<_, _>>().map_err(BuildErrorKind::too_wide);
            let scalars = scalars.inspect_err(|_| self.tables.retain(|_, &mut it| it != index))?;
            tables.push(Table { name: UNNAMED.to_owned(), ty: ty.clone(), scalars });
        }
        let table = self.root(Root::Table(index));
        name.into_iter().for_each(|name| _ = self.name_table(table, name));
        Ok(table)
    }

    /// Gives a table its first name. False if `item` is no whole table.
    pub(super) fn name_table(&mut self, item: Item, name: &str) -> bool {
        let Item::Place(view) = item else { return false };
        let Ok(view) = self.view(view) else { return false };
        let (Root::Table(index), []) = (view.place.root, &view.place.indices[..]) else {
            return false;
        };
        if self.module.tables[index].name == UNNAMED {
            name.clone_into(&mut self.module.tables[index].name);
        }
        true
    }

    /// A small part of a table, at constant indices, as the constant that it is.
    pub(super) fn spelled_out(&mut self, load: &Op, ty: &Type) -> Option<Recorded<NodeId>> {
        let scalars = self.module.table_scalars(load).filter(|_| !is_table(ty))?;
        let bits: Vec<_> = scalars.iter().map(|scalar| scalar.to_bits()).collect();
        Some(self.constant(ty, &bits, None).and_then(|constant| self.node(constant)))
    }
}
