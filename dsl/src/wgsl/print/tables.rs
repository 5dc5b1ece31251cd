//! Large constants. Each is declared once, under its name.

use wgweave_ir::{Literal, Table, Type};

use super::code::Code;
use super::{Printer, Style};

/// WGSL cannot write out a longer array.
const MAX_WRITTEN_ELEMENTS: usize = 2047;
const MAX_LINE: usize = 100;

impl Style {
    /// The table is a field of a buffer, where nothing keeps an index from reaching its neighbours.
    pub(crate) fn binds(self, table: &Table) -> bool {
        let is_too_long =
            &mut |ty: &Type| matches!(ty, Type::Array(_, len) if *len > MAX_WRITTEN_ELEMENTS);
        // A WGSL constant can be neither an infinity nor a NaN.
        let is_not_finite = |scalar: &Literal| scalar.float().is_some_and(|it| !it.is_finite());
        // NVIDIA's compiler can get a chain of lookups wrong, if such a table is in a buffer.
        let is_misread = table.scalars.len() <= 32
            && matches!(&table.ty, Type::Array(row, _) if matches!(**row, Type::Array(..)))
            && table.scalars.iter().any(|it| it.ty().is_integer() && it.ty().bits() == 64);
        self.binds_tables && !is_misread
            || table.ty.contains(is_too_long)
            || table.scalars.iter().any(is_not_finite)
    }
}

impl Printer<'_> {
    pub(super) fn table(&self, index: usize) -> Code {
        match &self.globals.tables[&index] {
            (name, true) => Code::atom(format!("{}.{name}", self.globals.table_buffer)),
            (name, false) => Code::atom(name),
        }
    }

    pub(super) fn bound_tables(&self) -> Vec<usize> {
        self.globals
            .tables
            .iter()
            .filter(|(_, (_, is_bound))| *is_bound)
            .map(|(&index, _)| index)
            .collect()
    }

    /// The constants, and the struct of the buffer that holds the others.
    pub(super) fn table_declarations(&mut self) -> Vec<String> {
        let (module, mut sections, mut fields) = (self.module, Vec::new(), String::new());
        for (index, (name, is_bound)) in self.globals.tables.clone() {
            let Table { ty, scalars, .. } = &module.tables[index];
            if is_bound {
                fields += &format!("    {name}: {},\n", self.types.name(ty));
                continue;
            }
            let (mut scalars, mut text, mut line) =
                (scalars.iter().copied(), String::new(), String::new());
            for part in ty.parts() {
                let part = self.constant_part(&part, true, &mut scalars).to_string();
                if !line.is_empty() && line.len() + part.len() + 5 > MAX_LINE {
                    text += &format!("   {}\n", std::mem::take(&mut line));
                }
                line += &format!(" {part},");
            }
            sections
                .push(format!("const {name} = {}(\n{text}   {line}\n);\n", self.types.name(ty)));
        }
        sections.extend(
            (!fields.is_empty())
                .then(|| format!("struct {} {{\n{fields}}}\n", self.globals.table_struct)),
        );
        sections
    }

    /// `is_stored` tells that it is a field or an element, where a `bool` is a `u32`.
    fn constant_part(
        &mut self,
        ty: &Type,
        is_stored: bool,
        scalars: &mut impl Iterator<Item = Literal>,
    ) -> Code {
        let value = match ty.scalar().and_then(|_| scalars.next()) {
            Some(literal) => self.constant(ty, literal),
            None => {
                let is_stored = super::types::stores_its_parts(ty);
                let parts: Vec<_> =
                    ty.parts().map(|part| self.constant_part(&part, is_stored, scalars)).collect();
                Code::call(&self.types.name(ty), parts)
            }
        };
        if is_stored { self.types.store(ty, value) } else { value }
    }
}
