//! Everything outside function bodies: parameters, buffers, workgroup memory and signatures.

use std::collections::BTreeSet;

use super::expression::type_name;
use super::plan::Form;
use super::{Globals, Helpers, Lengths, Names, Plan, Printed, Printer, Word};
use crate::ir::{Block, Builtin, Module, NodeId, Op, Place, Root, ScalarType, Type};

const MAX_LINE: usize = 100;

impl Builtin {
    /// The name that kernels call it by, WGSL's name for it, and its type.
    fn spelling(self) -> [&'static str; 3] {
        match self {
            Self::GlobalId => ["global_id", "global_invocation_id", "vec3<u32>"],
            Self::LocalId => ["local_id", "local_invocation_id", "vec3<u32>"],
            Self::LocalIndex => ["local_index", "local_invocation_index", "u32"],
            Self::WorkgroupId => ["workgroup_id", "workgroup_id", "vec3<u32>"],
            Self::NumWorkgroups => ["num_workgroups", "num_workgroups", "vec3<u32>"],
        }
    }
}

/// The builtins that a body reads, itself or through its callees.
pub(super) fn builtins_in(module: &Module, plan: &Plan, body: &Block) -> BTreeSet<Builtin> {
    let mut builtins = BTreeSet::new();
    let (mut blocks, mut called) = (vec![body], BTreeSet::new());
    let mut visit = |id: NodeId| {
        if let Op::Builtin(builtin) = module[id].op {
            builtins.insert(builtin);
        }
    };
    while let Some(block) = blocks.pop() {
        block.result.into_iter().for_each(&mut visit);
        for &id in block.nodes.iter().filter(|&&id| plan.form(id) != Form::Unused) {
            module[id].op.for_each_operand(&mut visit);
            blocks.extend(module[id].op.blocks());
            if let Op::Call { function, .. } = module[id].op
                && called.insert(function)
            {
                blocks.push(&module.functions[function].body);
            }
        }
    }
    builtins
}

/// Every parameter, then the lengths that the kernel needs and does not measure.
fn words(module: &Module, plan: &Plan, lengths: Lengths) -> BTreeSet<Word> {
    let is_passed = |word: &Word| match (word, lengths) {
        (Word::Length(buffer), Lengths::Measured) => {
            module.arguments[*buffer].ty.innermost() == Some(ScalarType::F16)
        }
        _ => true,
    };
    let ids = (0..module.nodes.len() as u32).map(NodeId);
    ids.filter_map(|id| match (&module[id].op, module[id].op.place()) {
        (Op::Parameter(index), _) => Some(Word::Parameter(*index)),
        (Op::Length(buffer), _) if plan.is_used(id) => Some(Word::Length(*buffer)),
        (_, Some(Place { root: Root::Buffer(buffer), .. })) if plan.is_guarded(id) => {
            Some(Word::Length(*buffer))
        }
        _ => None,
    })
    .filter(is_passed)
    .collect()
}

impl Globals {
    /// The user's names are claimed first, so that the printer's own give way.
    fn new(module: &Module, plan: &Plan, lengths: Lengths, names: &mut Names) -> Self {
        let buffers = module.arguments.iter().map(|argument| match argument.ty {
            Type::Slice(_) => names.claim(&argument.name),
            _ => String::new(),
        });
        let buffers = buffers.collect();
        let bodies = module.functions.iter().map(|function| &function.body).chain([&module.body]);
        let builtins: BTreeSet<_> =
            bodies.flat_map(|body| builtins_in(module, plan, body)).collect();
        let mut members = Names::default();
        let member = |word| {
            let name = match word {
                Word::Parameter(index) => members.claim(&module.arguments[index].name),
                Word::Length(index) => {
                    members.claim(&format!("{}_len", module.arguments[index].name))
                }
            };
            (word, name)
        };
        Self {
            buffers,
            entry_point: names.claim(&module.name),
            shared: module.shared.iter().map(|shared| names.claim(&shared.name)).collect(),
            functions: module
                .functions
                .iter()
                .map(|function| names.claim(&function.name))
                .collect(),
            builtins: builtins.into_iter().map(|id| (id, names.claim(id.spelling()[0]))).collect(),
            params: names.claim("params"),
            params_type: names.claim("Params"),
            words: words(module, plan, lengths).into_iter().map(member).collect(),
        }
    }
}

impl<'m> Printer<'m> {
    pub(super) fn new(module: &'m Module, lengths: Lengths) -> Self {
        let (plan, mut names) = (Plan::new(module), Names::default());
        Self {
            module,
            globals: Globals::new(module, &plan, lengths, &mut names),
            plan,
            names,
            locals: vec![String::new(); module.nodes.len()],
            helpers: Helpers::default(),
            text: String::new(),
            indent: 0,
            location: module.location,
            locations: Vec::new(),
        }
    }

    pub(super) fn module(mut self) -> Printed {
        // Functions cannot see buffers, so their locals may reuse those names.
        let kernel_names = std::mem::take(&mut self.names);
        for name in self.globals.functions.iter().chain(self.globals.builtins.values()) {
            self.names.reserve(name);
        }
        (0..self.module.functions.len()).for_each(|index| self.function(index));
        self.names = kernel_names;
        self.entry_point();

        let mut sections = self.preamble();
        sections.extend(self.helpers.sources().map(|source| format!("{source}\n")));
        sections.push(self.text);
        sections.retain(|section| !section.is_empty());
        Printed {
            source: sections.join("\n"),
            words: self.globals.words.into_keys().collect(),
            locations: self.locations,
        }
    }

    fn preamble(&self) -> Vec<String> {
        let (module, globals) = (self.module, &self.globals);
        let mut types = (module.nodes.iter().map(|node| &node.ty))
            .chain(module.arguments.iter().map(|argument| &argument.ty))
            .chain(module.shared.iter().map(|shared| &shared.ty));
        let uses_f16 = types.any(|ty| ty.innermost() == Some(ScalarType::F16));
        let enables = if uses_f16 { "enable f16;\n" } else { "" };

        let (mut params, mut resources) = (String::new(), String::new());
        if !globals.words.is_empty() {
            params += &format!("struct {} {{\n", globals.params_type);
            for (word, name) in &globals.words {
                params += &format!("    {name}: {},\n", self.word_type(*word));
            }
            params += "}\n";
            resources += &format!("var<immediate> {}: {};\n", globals.params, globals.params_type);
        }
        let buffers = module.arguments.iter().zip(&globals.buffers);
        for (slot, (buffer, name)) in buffers.filter(|(_, name)| !name.is_empty()).enumerate() {
            let access = if buffer.writable { "read_write" } else { "read" };
            let ty = type_name(&buffer.ty);
            resources +=
                &format!("@group(0) @binding({slot}) var<storage, {access}> {name}: {ty};\n");
        }
        let shared = module.shared.iter().zip(&globals.shared);
        let shared = shared
            .map(|(shared, name)| format!("var<workgroup> {name}: {};\n", type_name(&shared.ty)));
        vec![enables.to_owned(), params, resources, shared.collect()]
    }

    fn word_type(&self, word: Word) -> &'static str {
        let Word::Parameter(index) = word else { return "u32" };
        match self.module.arguments[index].ty.scalar() {
            Some(ScalarType::I32) => "i32",
            Some(ScalarType::F16 | ScalarType::F32) => "f32",
            _ => "u32",
        }
    }

    fn function(&mut self, index: usize) {
        let function = &self.module.functions[index];
        let scope = self.names.mark();
        let mut parameters = Vec::new();
        for &id in &function.parameters {
            parameters.push(format!("{}: {}", self.declare(id), type_name(&self.module[id].ty)));
        }
        for builtin in builtins_in(self.module, &self.plan, &function.body) {
            parameters.push(format!(
                "{}: {}",
                self.globals.builtins[&builtin],
                builtin.spelling()[2]
            ));
        }
        let result = (function.result != Type::Unit).then(|| type_name(&function.result));
        let arrow = result.as_ref().map_or(String::new(), |ty| format!(" -> {ty}"));
        self.signature(self.globals.functions[index].clone(), &parameters, &arrow);
        self.indented(|printer| {
            printer.block(&function.body);
            // naga does not see that a loop with no `break` never ends.
            if let Some(ty) = result
                && ends_in_loop(printer.module, &function.body)
            {
                printer.line(format!("return {ty}();"));
            }
        });
        self.line("}");
        self.line("");
        self.names.release(scope);
    }

    fn entry_point(&mut self) {
        let size = self.module.workgroup_size;
        let axes = 1 + size.iter().rposition(|&axis| axis != 1).unwrap_or(0);
        let size: Vec<_> = size[..axes].iter().map(u32::to_string).collect();
        self.line(format!("@compute @workgroup_size({})", size.join(", ")));
        let builtins = builtins_in(self.module, &self.plan, &self.module.body);
        let parameters = builtins.into_iter().map(|builtin| {
            let [_, attribute, ty] = builtin.spelling();
            format!("@builtin({attribute}) {}: {ty}", self.globals.builtins[&builtin])
        });
        self.signature(self.globals.entry_point.clone(), &parameters.collect::<Vec<_>>(), "");
        self.indented(|printer| printer.block(&printer.module.body));
        self.line("}");
    }

    fn signature(&mut self, name: String, parameters: &[String], result: &str) {
        let line = format!("fn {name}({}){result} {{", parameters.join(", "));
        if line.len() <= MAX_LINE {
            return self.line(line);
        }
        self.line(format!("fn {name}("));
        parameters.iter().for_each(|parameter| self.line(format!("    {parameter},")));
        self.line(format!("){result} {{"));
    }
}

fn ends_in_loop(module: &Module, block: &Block) -> bool {
    block.nodes.last().is_some_and(|&id| match &module[id].op {
        op @ Op::If { .. } => op.blocks().any(|arm| ends_in_loop(module, arm)),
        op => matches!(op, Op::Loop(_)),
    })
}
