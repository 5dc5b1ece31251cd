//! What a kernel declares outside its function bodies, and the WGSL name of each thing.

use std::collections::{BTreeMap, BTreeSet};

use super::plan::Form;
use super::{Names, Plan, Style, Types, Word};
use wgweave_ir::{
    Argument, Block, Builtin, Edge, Module, NodeId, Op, Place, Root, ScalarType, TextureOp, Type,
};

pub(super) struct Globals {
    pub entry_point: String,
    /// Buffers and textures, by argument index; empty for a parameter.
    pub buffers: Vec<String>,
    pub shared: Vec<String>,
    /// The name of each table that is read, and whether it is a field of `table_buffer`.
    pub tables: BTreeMap<usize, (String, bool)>,
    pub table_buffer: String,
    pub table_struct: String,
    pub functions: Vec<String>,
    /// For each function, then for the entry point.
    pub needs: Vec<Needs>,
    pub builtins: BTreeMap<Builtin, String>,
    pub params: String,
    pub params_type: String,
    /// The name and type of each member of the parameter struct.
    pub words: BTreeMap<Word, (String, String)>,
    pub samplers: BTreeMap<Edge, String>,
    pub messages: String,
    /// The function that writes a failure, or else a print, of this many words.
    pub writers: BTreeMap<(bool, usize), String>,
}

/// What a body takes from outside itself.
#[derive(Default)]
pub(super) struct Needs {
    /// Also those of its callees, since they are passed down as arguments.
    pub builtins: BTreeSet<Builtin>,
    pub roots: Vec<Root>,
    reads_parameters: bool,
}

/// WGSL's name for it, and its type.
pub(super) fn builtin_spelling(builtin: Builtin) -> [&'static str; 2] {
    match builtin {
        Builtin::GlobalId => ["global_invocation_id", "vec3<u32>"],
        Builtin::LocalId => ["local_invocation_id", "vec3<u32>"],
        Builtin::LocalIndex => ["local_invocation_index", "u32"],
        Builtin::WorkgroupId => ["workgroup_id", "vec3<u32>"],
        Builtin::NumWorkgroups => ["num_workgroups", "vec3<u32>"],
        Builtin::SubgroupSize => ["subgroup_size", "u32"],
        Builtin::SubgroupLane => ["subgroup_invocation_id", "u32"],
        Builtin::SubgroupId => ["subgroup_id", "u32"],
        Builtin::NumSubgroups => ["num_subgroups", "u32"],
        Builtin::VertexIndex => ["vertex_index", "u32"],
        Builtin::InstanceIndex => ["instance_index", "u32"],
        Builtin::FragCoord => ["position", "vec4<f32>"],
        Builtin::FrontFacing => ["front_facing", "bool"],
    }
}

impl Needs {
    fn add_block(&mut self, module: &Module, plan: &Plan, callees: &[Self], block: &Block) {
        block.result.into_iter().for_each(|id| self.add_leaf(&module[id].op));
        for &id in block.nodes.iter().filter(|&&id| plan.form(id) != Form::Unused) {
            let op = &module[id].op;
            op.for_each_operand(|operand| self.add_leaf(&module[operand].op));
            op.blocks().for_each(|inner| self.add_block(module, plan, callees, inner));
            match *op {
                Op::Call { function, .. } => self.builtins.extend(&callees[function].builtins),
                Op::Texture { argument, .. } => self.roots.push(Root::Buffer(argument)),
                _ => self.roots.extend(op.place().map(|place| place.root)),
            }
        }
    }

    fn add_leaf(&mut self, op: &Op) {
        match *op {
            Op::Builtin(builtin) => drop(self.builtins.insert(builtin)),
            Op::Length(buffer) => self.roots.push(Root::Buffer(buffer)),
            Op::Parameter { .. } => self.reads_parameters = true,
            _ => {}
        }
    }
}

/// The buffers whose length the kernel needs, and does not measure.
fn passed_lengths(module: &Module, plan: &Plan, style: Style) -> BTreeSet<usize> {
    let ids = (0..module.nodes.len() as u32).map(NodeId);
    let needed = ids.filter_map(|id| match (&module[id].op, module[id].op.place()) {
        (Op::Length(buffer), _) if plan.is_used(id) => Some(*buffer),
        (_, Some(Place { root: Root::Buffer(buffer), .. })) if plan.is_guarded(id) => Some(*buffer),
        _ => None,
    });
    // A binding is whole words, so `arrayLength` could count its padding.
    let is_inexact = |buffer: &Argument| {
        buffer.is_packed || buffer.ty.part(0).is_some_and(|element| element.stride() % 4 != 0)
    };
    needed.filter(|&at| style.passes_lengths || is_inexact(&module.arguments[at])).collect()
}

/// The name and type of the member that starts at each word of a parameter. Immediates cannot hold
/// arrays, and only some devices allow other widths there.
fn parameter_words(
    module: &Module,
    name: String,
    ty: &Type,
    words: &mut Vec<Option<(String, String)>>,
) {
    let mut push = |name: String, ty: &str| words.push(Some((name, ty.to_owned())));
    match ty.scalar().map(ScalarType::sized) {
        Some(ScalarType::I32) => push(name, "i32"),
        Some(ScalarType::F16 | ScalarType::F32) => push(name, "f32"),
        Some(wide) if wide.words() == 2 => {
            ["low", "high"].into_iter().for_each(|half| push(format!("{name}_{half}"), "u32"))
        }
        Some(_) => push(name, "u32"),
        None if module.passes_whole(ty) => {
            push(name, &Types::default().name(ty));
            words.resize(words.len() + ty.scalar_count() - 1, None);
        }
        None => {
            for (position, part) in ty.parts().enumerate() {
                let field =
                    ty.field_name(position).map_or_else(|| position.to_string(), str::to_owned);
                parameter_words(module, format!("{name}_{field}"), &part, words);
            }
        }
    }
}

impl Globals {
    /// The user's names are claimed first, so that the printer's own give way.
    pub fn new(module: &Module, plan: &Plan, style: Style, names: &mut Names) -> Self {
        let (mut buffers, mut words, mut members) = (Vec::new(), BTreeMap::new(), Names::default());
        for (index, argument) in module.arguments.iter().enumerate() {
            let axes = 0..argument.rank.unwrap_or(0);
            let mut own: Vec<_> = axes
                .map(|axis| Some((format!("{}_shape_{axis}", argument.name), "u32".to_owned())))
                .collect();
            if argument.is_parameter() {
                buffers.push(String::new());
                parameter_words(module, argument.name.clone(), &argument.ty, &mut own);
            } else {
                buffers.push(names.claim(&argument.name));
            }
            for (word, (name, ty)) in
                own.into_iter().enumerate().filter_map(|(word, it)| Some((word, it?)))
            {
                words.insert(Word::Parameter(index, word), (members.claim(&name), ty));
            }
        }
        for buffer in passed_lengths(module, plan, style) {
            let name = members.claim(&format!("{}_len", module.arguments[buffer].name));
            words.insert(Word::Length(buffer), (name, "u32".to_owned()));
        }

        let mut needs = Vec::new();
        for body in module.bodies() {
            let mut own = Needs::default();
            own.add_block(module, plan, &needs, body);
            needs.push(own);
        }
        let builtins: BTreeSet<_> =
            needs.iter().flat_map(|it| it.builtins.iter().copied()).collect();
        let edges = module.nodes.iter().filter_map(|node| match node.op {
            Op::Texture { op: TextureOp::Sample(edge), .. } => Some(edge),
            _ => None,
        });
        let edges: BTreeSet<_> = edges.collect();
        let writers = module.messages.iter().map(|site| (site.is_failure, site.words()));
        let writers: BTreeSet<_> = writers.collect();
        let roots = needs.iter().flat_map(|it| &it.roots);
        let tables: BTreeSet<_> = roots
            .filter_map(|root| if let Root::Table(at) = root { Some(*at) } else { None })
            .collect();
        let has_tables = !tables.is_empty();

        Self {
            buffers,
            entry_point: names.claim(&module.name),
            shared: module.shared.iter().map(|shared| names.claim(&shared.name)).collect(),
            functions: module
                .functions
                .iter()
                .map(|function| names.claim(&function.name))
                .collect(),
            tables: (tables.into_iter())
                .map(|at| {
                    (at, (names.claim(&module.tables[at].name), style.binds(&module.tables[at])))
                })
                .collect(),
            table_buffer: if has_tables { names.claim("tables") } else { String::new() },
            table_struct: if has_tables { names.claim("Tables") } else { String::new() },
            needs,
            builtins: builtins.into_iter().map(|id| (id, names.claim(id.name()))).collect(),
            params: names.claim("params"),
            params_type: names.claim("Params"),
            words,
            samplers: (edges.into_iter())
                .map(|edge| (edge, names.claim(&format!("{edge:?}_sampler").to_lowercase())))
                .collect(),
            messages: if writers.is_empty() { String::new() } else { names.claim("messages") },
            writers: (writers.into_iter())
                .map(|key @ (is_failure, len)| {
                    (
                        key,
                        names.claim(&format!(
                            "{}_{len}_words",
                            if is_failure { "fail" } else { "print" }
                        )),
                    )
                })
                .collect(),
        }
    }

    /// The names that no function's locals may hide.
    pub fn visible_everywhere(&self) -> impl Iterator<Item = &String> {
        let callees = self.functions.iter().chain(self.writers.values());
        let tables = self.tables.values().map(|(name, _)| name).chain([&self.table_buffer]);
        callees.chain(self.builtins.values()).chain(self.samplers.values()).chain(tables)
    }

    /// The further ones for one function, whose locals may reuse the names of other buffers.
    pub fn visible_in(&self, function: usize) -> impl Iterator<Item = &String> {
        let needs = &self.needs[function];
        let roots = needs.roots.iter().filter_map(|root| match *root {
            Root::Buffer(index) => Some(&self.buffers[index]),
            Root::Shared(index) => Some(&self.shared[index]),
            Root::Variable(_) | Root::Table(_) => None,
        });
        roots.chain((needs.reads_parameters || !needs.roots.is_empty()).then_some(&self.params))
    }
}
