//! The functions of `lang` whose Rust body is only for the host. Their signatures give the types.

use super::item::Item;
use super::recorder::{Recorded, Recorder, unsupported};
use wgweave_ir::{
    Barrier, BinaryOp, Builtin, Edge, Intrinsic, Method, NodeId, Op, Root, ScalarType, SubgroupOp,
    TextureOp, Type,
};

impl Recorder {
    /// Each of `arguments` is a node, or a reference where the function takes one.
    pub(super) fn builtin(
        &mut self,
        name: &str,
        arguments: &[Item],
        result: Type,
    ) -> Recorded<Item> {
        if let Some(item) = self.graphics_builtin(name, arguments, &result)? {
            return Ok(item);
        }
        let id = Builtin::COMPUTE.into_iter().find(|it| it.name() == name);
        let is_memory_or_size = name.starts_with("workgroup_")
            && !["workgroup_barrier", "workgroup_id"].contains(&name);
        let is_collective = name.starts_with("subgroup_")
            || name.ends_with("_barrier")
            || matches!(result, Type::Cooperative(_));
        // An exported function takes the ids as further parameters.
        if is_memory_or_size || !self.is_export && (id.is_some() || is_collective) {
            self.require_kernel(&format!("`{name}`"))?;
        }
        if let Some(builtin) = id {
            let is_flat = self.module.workgroup_size[1..] == [1, 1];
            if !is_flat && matches!(builtin, Builtin::SubgroupLane | Builtin::SubgroupId) {
                return unsupported(format!(
                    "wgpu has `{name}` only in one-dimensional workgroups; give `workgroup_size` one \
                     number, and work out x and y from `local_index`"
                ));
            }
            return Ok(Item::Node(self.leaf(Op::Builtin(builtin), result)));
        }
        let first = arguments.first().map(|&first| self.type_behind(first)).transpose()?.flatten();
        match (name, first, &result) {
            ("workgroup_memory", ..) => self.workgroup_memory(result, true),
            ("workgroup_array", ..) => self.workgroup_array(arguments[0], &result, true),
            ("workgroup_scratch", ..) => self.workgroup_array(arguments[0], &result, false),
            ("workgroup_barrier", ..) => self.push_item(Op::Barrier(Barrier::Workgroup), result),
            ("storage_barrier", ..) => self.push_item(Op::Barrier(Barrier::Storage), result),
            ("workgroup_size", ..) => {
                self.constant(&result, &self.module.workgroup_size.map(u64::from), None)
            }
            (_, Some(Type::Texture(_)), _) => self.texture(name, arguments, result),
            (_, Some(Type::Cooperative(_)), _) | (.., Type::Cooperative(_)) => {
                self.cooperative(name, arguments, result)
            }
            _ => {
                let operands = self.nodes(arguments)?;
                self.computation(name, operands, result).map(Item::Node)
            }
        }
    }

    pub(super) fn nodes(&mut self, items: &[Item]) -> Recorded<Vec<NodeId>> {
        items.iter().map(|&item| self.node(item)).collect()
    }

    fn computation(&mut self, name: &str, operands: Vec<NodeId>, result: Type) -> Recorded<NodeId> {
        if let Some(op) = name.strip_prefix("subgroup_").and_then(SubgroupOp::named) {
            return self
                .through_wide(&operands, result, |r, wide, ty| r.push(Op::Subgroup(op, wide), ty));
        }
        let (first, to) = (operands[0], result.innermost().unwrap_or(ScalarType::U32));
        match (name, comparison_named(name), Method::named(name)) {
            ("new" | "from_cols", ..) => self.push(Op::Compose(operands), result),
            ("splat", ..) => self.push(Op::Repeat(first), result),
            ("from_array" | "to_array" | "extend" | "truncate", ..) => {
                let mut parts = self.parts(first)?;
                parts.extend(&operands[1..]);
                parts.truncate(result.part_count().unwrap_or(0));
                self.push(Op::Compose(parts), result)
            }
            ("convert", ..) => self.cast(first, to),
            _ if name == "cast" || name.starts_with("as_") => {
                self.by_component(result, &operands, |r, parts| r.cast(parts[0], to))
            }
            ("select", ..) => self.push(
                Op::Intrinsic(Intrinsic::Select, vec![operands[2], operands[1], first]),
                result,
            ),
            _ if let Some(intrinsic) = Intrinsic::named(name) => {
                self.through_wide(&operands, result, |r, wide, ty| {
                    r.push(Op::Intrinsic(intrinsic, wide), ty)
                })
            }
            (_, Some(op), _) => self.combine(op, first, operands[1], result),
            (.., Some(method)) if !method.receivers().are_rusts() || method.takes_vectors(to) => {
                self.through_wide(&operands, result, |r, wide, ty| {
                    r.compute(Op::Method(method, wide), ty)
                })
            }
            (.., Some(method)) => {
                self.by_component(result, &operands, |r, parts| r.apply(method, parts))
            }
            _ => unsupported(format!("kernels have no builtin `{name}`")),
        }
    }

    fn texture(&mut self, name: &str, arguments: &[Item], result: Type) -> Recorded<Item> {
        let Root::Buffer(argument) = self.materialise(arguments[0])?.place.root else {
            return unsupported("a texture must be an argument of the kernel");
        };
        let texture = &mut self.module.arguments[argument];
        let op = match name {
            "size" => TextureOp::Size,
            "load" if matches!(texture.ty, Type::Texture(it) if it.storage) => TextureOp::Read,
            "load" => TextureOp::Load,
            "store" => TextureOp::Store,
            "sample" => TextureOp::Sample(Edge::Clamp),
            _ => TextureOp::Sample(Edge::Repeat),
        };
        texture.is_read |= op == TextureOp::Read;
        let operands = self.nodes(&arguments[1..])?;
        self.push_item(Op::Texture { op, argument, operands }, result)
    }
}

fn comparison_named(name: &str) -> Option<BinaryOp> {
    Some(match name {
        "cmpeq" => BinaryOp::Eq,
        "cmpne" => BinaryOp::Ne,
        "cmplt" => BinaryOp::Lt,
        "cmple" => BinaryOp::Le,
        "cmpgt" => BinaryOp::Gt,
        "cmpge" => BinaryOp::Ge,
        _ => return None,
    })
}
