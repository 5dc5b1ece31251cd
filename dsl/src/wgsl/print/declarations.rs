//! Everything outside function bodies: parameters, resources, workgroup memory and signatures.

use super::atomics::native_float_buffers;
use super::globals::builtin_spelling;
use super::jumps::far_jumps;
use super::types::texture_name;
use super::{Globals, Helpers, Names, Plan, Printed, Printer, Style, Types, Word};
use wgweave_ir::{Block, Module, Op, Root, Span, Stage, Type};

const MAX_LINE: usize = 100;

impl<'m> Printer<'m> {
    pub(super) fn new(module: &'m Module, style: Style) -> Self {
        let (plan, mut names) = (Plan::new(module, style), Names::default());
        Self {
            module,
            globals: Globals::new(module, &plan, style, &mut names),
            types: Types::new(module, &mut names),
            style,
            is_cooperative: module.is_cooperative(),
            plan,
            names,
            native_floats: match style.adds_floats {
                true => native_float_buffers(module),
                false => vec![false; module.arguments.len()],
            },
            far_jumps: far_jumps(module),
            loops: Vec::new(),
            result: &Type::Unit,
            locals: vec![String::new(); module.nodes.len()],
            helpers: Helpers::new(style, module.fast_math),
            text: String::new(),
            indent: 0,
            span: Span::Rust(module.location),
            spans: Vec::new(),
            too_deep: None,
        }
    }

    pub(super) fn module(mut self) -> Printed {
        let kernel_names = std::mem::take(&mut self.names);
        for name in self.globals.visible_everywhere().chain(self.types.names()) {
            self.names.reserve(name);
        }
        (0..self.module.functions.len()).for_each(|index| self.function(index));
        (self.names, self.result) = (kernel_names, &Type::Unit);
        match &self.module.graphics {
            _ if self.style.omits_entry_point => drop((self.text.pop(), self.spans.pop())),
            Some(graphics) => self.stage(graphics),
            None => self.entry_point(),
        }

        let (resources, shared, tables) =
            (self.resources(), self.workgroup_memory(), self.table_declarations());
        let bound_tables = self.bound_tables();
        let mut sections = vec![self.enables()];
        sections.extend(self.types.declarations());
        sections.extend(tables);
        sections.extend([self.parameter_struct(), resources, shared]);
        sections.extend(self.writers());
        sections.extend(self.helpers.into_sources());
        sections.push(self.text);
        sections.retain(|section| !section.is_empty());
        Printed {
            source: sections.join("\n"),
            words: self.globals.words.len(),
            measured: (self.globals.words.into_keys())
                .filter_map(
                    |word| if let Word::Length(buffer) = word { Some(buffer) } else { None },
                )
                .collect(),
            bound_tables,
            samplers: self.globals.samplers.into_keys().collect(),
            too_deep: self.too_deep,
            spans: self.spans,
        }
    }

    fn enables(&self) -> String {
        let Types { has_f16, has_f64, has_cooperative, .. } = self.types;
        let all =
            [(has_f16, "f16"), (has_f64, "wgpu_f64"), (has_cooperative, "wgpu_cooperative_matrix")];
        let enables =
            all.iter().filter(|(is_used, _)| *is_used).map(|(_, name)| format!("enable {name};\n"));
        // naga holds cooperative matrices to this rule, and finds no loop or function uniform.
        // Sampling in a branch can only choose another level of detail.
        let samples = self.module.stage() == Stage::Fragment && !self.globals.samplers.is_empty();
        let lenience = (has_cooperative || samples)
            .then(|| "diagnostic(off, derivative_uniformity);\n".to_owned());
        // Subgroup operations take in whichever invocations reach them.
        let has_subgroups =
            self.module.nodes.iter().any(|node| matches!(node.op, Op::Subgroup(..)));
        let divergence =
            has_subgroups.then(|| "diagnostic(off, subgroup_uniformity);\n".to_owned());
        enables.chain(lenience).chain(divergence).collect()
    }

    fn parameter_struct(&self) -> String {
        let members = self.globals.words.values().map(|(name, ty)| format!("    {name}: {ty},\n"));
        match members.collect::<String>() {
            members if members.is_empty() => members,
            members => format!("struct {} {{\n{members}}}\n", self.globals.params_type),
        }
    }

    /// Buffers and textures in the order declared, then the messages, the tables and the samplers.
    fn resources(&mut self) -> String {
        let (module, globals) = (self.module, &self.globals);
        let mut bound = Vec::new();
        for (index, name) in globals.buffers.iter().enumerate().filter(|(_, name)| !name.is_empty())
        {
            let argument = &module.arguments[index];
            let space = match argument.ty {
                Type::Texture(_) => "",
                _ if argument.writable => "<storage, read_write>",
                _ => "<storage, read>",
            };
            let mut ty = match (module.root_type(Root::Buffer(index)), argument.writable) {
                (Type::Texture(texture), false) => texture_name(&texture, "read"),
                (Type::Texture(texture), true) if argument.is_read => {
                    texture_name(&texture, "read_write")
                }
                (ty, _) => self.types.name(&ty),
            };
            if self.native_floats[index] {
                ty = ty.replace("atomic<u32>", "atomic<f32>");
            }
            bound.push(format!("var{space} {name}: {ty}"));
        }
        if !module.messages.is_empty() {
            bound
                .push(format!("var<storage, read_write> {}: array<atomic<u32>>", globals.messages));
        }
        if !self.bound_tables().is_empty() {
            bound.push(format!(
                "var<storage, read> {}: {}",
                globals.table_buffer, globals.table_struct
            ));
        }
        bound.extend(globals.samplers.values().map(|name| format!("var {name}: sampler")));

        let mut params = (!globals.words.is_empty())
            .then(|| format!("{}: {}", globals.params, globals.params_type));
        let uniform = params.take_if(|_| self.style.avoids_immediates || module.graphics.is_some());
        bound.extend(uniform.map(|it| format!("var<uniform> {it}")));
        let immediates = params.map(|it| format!("var<immediate> {it};\n"));
        let bound = bound
            .iter()
            .enumerate()
            .map(|(slot, it)| format!("@group({}) @binding({slot}) {it};\n", module.group()));
        immediates.into_iter().chain(bound).collect()
    }

    fn workgroup_memory(&mut self) -> String {
        let shared = self.module.shared.iter().zip(&self.globals.shared);
        shared
            .map(|(it, name)| format!("var<workgroup> {name}: {};\n", self.types.name(&it.ty)))
            .collect()
    }

    fn function(&mut self, index: usize) {
        let function = &self.module.functions[index];
        let scope = self.names.mark();
        self.result = &function.result;
        for name in self.globals.visible_in(index) {
            self.names.reserve(name);
        }
        let mut parameters = Vec::new();
        for &id in &function.parameters {
            let (name, ty) = (self.declare(id), self.types.name(&self.module[id].ty));
            parameters.push(match self.module[id].op {
                Op::Pointer => format!("{name}: ptr<function, {ty}>"),
                _ => format!("{name}: {ty}"),
            });
        }
        for builtin in &self.globals.needs[index].builtins {
            parameters.push(format!(
                "{}: {}",
                self.globals.builtins[builtin],
                builtin_spelling(*builtin)[1]
            ));
        }
        let gives_value = function.result != Type::Unit;
        let arrow = gives_value.then(|| format!(" -> {}", self.types.name(&function.result)));
        self.signature(
            self.globals.functions[index].clone(),
            &parameters,
            &arrow.unwrap_or_default(),
        );
        self.body(&function.body);
        self.line("");
        self.names.release(scope);
    }

    /// All that follows a signature.
    pub(super) fn body(&mut self, body: &Block) {
        self.indented(|printer| {
            printer.block(body);
            // WGSL does not see that a loop with no `break` never ends.
            if *printer.result != Type::Unit && !ends_in_return(printer.module, body) {
                printer.return_zero();
            }
        });
        self.line("}");
    }

    pub(super) fn return_zero(&mut self) {
        let line = match self.result {
            Type::Unit => "return;".to_owned(),
            ty => format!("return {}();", self.types.name(ty)),
        };
        self.line(line);
    }

    fn entry_point(&mut self) {
        let size = self.module.workgroup_size;
        let axes = 1 + size.iter().rposition(|&axis| axis != 1).unwrap_or(0);
        let size: Vec<_> = size[..axes].iter().map(u32::to_string).collect();
        self.line(format!("@compute @workgroup_size({})", size.join(", ")));
        self.signature(self.globals.entry_point.clone(), &self.builtin_inputs(), "");
        self.body(&self.module.body);
    }

    pub(super) fn builtin_inputs(&self) -> Vec<String> {
        let builtins = &self.globals.needs[self.module.functions.len()].builtins;
        let parameters = builtins.iter().map(|builtin| {
            let [attribute, ty] = builtin_spelling(*builtin);
            format!("@builtin({attribute}) {}: {ty}", self.globals.builtins[builtin])
        });
        parameters.collect()
    }

    pub(super) fn signature(&mut self, name: String, parameters: &[String], result: &str) {
        let line = format!("fn {name}({}){result} {{", parameters.join(", "));
        if line.len() <= MAX_LINE {
            return self.line(line);
        }
        self.line(format!("fn {name}("));
        parameters.iter().for_each(|parameter| self.line(format!("    {parameter},")));
        self.line(format!("){result} {{"));
    }
}

fn ends_in_return(module: &Module, block: &Block) -> bool {
    block.nodes.last().is_some_and(|&id| match &module[id].op {
        op @ Op::If { .. } => op.blocks().all(|arm| ends_in_return(module, arm)),
        op => matches!(op, Op::Return(_)),
    })
}
