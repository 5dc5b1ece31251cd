//! The entry points of a render pipeline.

use wgweave_ir::{Graphics, Outlet, ScalarType, Stage, Type};

use super::Printer;

/// Only a float is interpolated between the stages.
fn location(number: usize, ty: &Type, is_between: bool) -> String {
    let is_flat = is_between && ty.innermost() != Some(ScalarType::F32);
    format!("@location({number}) {}", if is_flat { "@interpolate(flat) " } else { "" })
}

impl<'m> Printer<'m> {
    pub(super) fn stage(&mut self, graphics: &'m Graphics) {
        let (is_vertex, mut parameters) = (graphics.stage == Stage::Vertex, Vec::new());
        self.line(if is_vertex { "@vertex" } else { "@fragment" });
        for (number, &id) in graphics.inputs.iter().enumerate() {
            let ty = &self.module[id].ty;
            parameters.push(format!(
                "{}{}: {}",
                location(number, ty, !is_vertex),
                self.declare(id),
                self.types.name(ty)
            ));
        }
        parameters.extend(self.builtin_inputs());
        let attribute = |outlet: &Outlet, ty: &Type| match *outlet {
            Outlet::Position => "@builtin(position) ".to_owned(),
            Outlet::Depth => "@builtin(frag_depth) ".to_owned(),
            Outlet::Location(number) => location(number, ty, is_vertex),
        };
        self.result = &graphics.result;
        let arrow = match (&graphics.outputs[..], self.result) {
            ([], _) => String::new(),
            (outputs, ty @ Type::Record(record)) => {
                let members = outputs
                    .iter()
                    .zip(&record.fields)
                    .map(|(outlet, field)| attribute(outlet, &field.ty));
                self.types.set_attributes(record, members.collect());
                format!(" -> {}", self.types.name(ty))
            }
            ([only, ..], ty) => format!(" -> {}{}", attribute(only, ty), self.types.name(ty)),
        };
        self.signature(self.globals.entry_point.clone(), &parameters, &arrow);
        self.body(&self.module.body);
    }
}
