//! Makes a table of each constant array that is indexed at run time. As a value, every invocation
//! would build its own copy of it.

use rustc_hash::FxHashMap;

use super::Options;
use crate::{Literal, Module, NodeId, Op, Place, Root, Table, Type};

pub fn tabulate(module: &mut Module, _: &Options) -> bool {
    let mut lookups = Vec::new();
    module.bodies().for_each(|body| {
        module.walk(body, &mut |id, op| {
            if let Op::Element { base, index } = *op
                && module[index].known.is_none()
                && matches!((&module[base].op, &module[base].ty), (Op::Compose(_), Type::Array(..)))
            {
                lookups.push((id, base, index));
            }
        });
    });
    let (mut by_node, mut by_contents) = (FxHashMap::default(), FxHashMap::default());
    for (id, base, index) in lookups {
        let table = *by_node.entry(base).or_insert_with(|| {
            let mut scalars = Vec::new();
            module.is_constant(base).then(|| add_scalars(module, base, &mut scalars))?;
            let name = module[base].name.as_deref().unwrap_or("table").to_owned();
            let table = Table { name, ty: module[base].ty.clone(), scalars: scalars.into() };
            Some(*by_contents.entry((table.ty.clone(), table.scalars.clone())).or_insert_with(
                || {
                    module.tables.push(table);
                    module.tables.len() - 1
                },
            ))
        });
        if let Some(table) = table {
            module[id].op =
                Op::Load(Place { indices: [index][..].into(), ..Root::Table(table).into() });
        }
    }
    !by_contents.is_empty()
}

fn add_scalars(module: &Module, id: NodeId, scalars: &mut Vec<Literal>) {
    let node = &module[id];
    match &node.op {
        &Op::Constant(literal) => scalars.push(literal),
        Op::Compose(parts) => parts.iter().for_each(|&part| add_scalars(module, part, scalars)),
        &Op::Repeat(part) => {
            (0..node.ty.part_count().unwrap_or(0)).for_each(|_| add_scalars(module, part, scalars))
        }
        _ => node.ty.for_each_scalar(&mut |ty| scalars.push(Literal::from_integer(0, ty))),
    }
}
