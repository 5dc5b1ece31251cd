//! A module as text, for tests and for bug reports. Values are numbered in the order in which they
//! are written, and constants and inputs stand where they are used.

use std::fmt::{self, Write};

use rustc_hash::FxHashMap;

use crate::{Block, Label, Literal, Module, NodeId, Op, Place, Root, Type, UnaryOp};

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Bool(value) => value.fmt(f),
            Self::F32(value) => write!(f, "{value:?}"),
            _ if let Some(value) = self.float() => write!(f, "{value:?}"),
            _ => self.widened().fmt(f),
        }
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Text {
            module: self,
            out: String::new(),
            numbers: FxHashMap::default(),
            labels: Vec::new(),
        };
        for shared in &self.shared {
            writeln!(text.out, "workgroup {}: {}", shared.name, shared.ty)?;
        }
        for table in &self.tables {
            writeln!(text.out, "table {}: {}", table.name, table.ty)?;
        }
        for function in &self.functions {
            let parameters: Vec<_> =
                function.parameters.iter().map(|&id| text.declared(id)).collect();
            write!(
                text.out,
                "fn {}({}) -> {} ",
                function.name,
                parameters.join(", "),
                function.result
            )?;
            text.block(&function.body, 0)?;
            text.out.push('\n');
        }
        let arguments = self.arguments.iter().map(|it| match (it.is_parameter(), it.writable) {
            (true, _) => format!("{}: {}", it.name, it.ty),
            (_, writable) => {
                format!("{}: &{}{}", it.name, if writable { "mut " } else { "" }, it.ty)
            }
        });
        write!(text.out, "kernel {}({}) ", self.name, Vec::from_iter(arguments).join(", "))?;
        text.block(&self.body, 0)?;
        writeln!(f, "{}", text.out)
    }
}

struct Text<'m> {
    module: &'m Module,
    out: String,
    numbers: FxHashMap<NodeId, usize>,
    labels: Vec<Label>,
}

impl Text<'_> {
    fn declared(&mut self, id: NodeId) -> String {
        format!("{}: {}", self.value(id), self.module[id].ty)
    }

    fn value(&mut self, id: NodeId) -> String {
        let (module, count) = (self.module, self.numbers.len());
        match module[id].op {
            Op::Constant(literal) => literal.to_string(),
            Op::Zero => "zero".to_owned(),
            Op::Parameter { argument, .. } if module.arguments[argument].ty.scalar().is_some() => {
                module.arguments[argument].name.clone()
            }
            Op::Parameter { argument, word } => {
                format!("{}.{word}", module.arguments[argument].name)
            }
            Op::Length(buffer) => format!("len({})", module.arguments[buffer].name),
            Op::Builtin(builtin) => builtin.name().to_owned(),
            Op::Address(variable) => format!("&{}", self.value(variable)),
            _ => format!(
                "{}%{}",
                module[id].name.as_deref().unwrap_or(""),
                self.numbers.entry(id).or_insert(count)
            ),
        }
    }

    fn list(&mut self, ids: &[NodeId]) -> String {
        Vec::from_iter(ids.iter().map(|&id| self.value(id))).join(", ")
    }

    fn label(&mut self, label: Label) -> String {
        let known = self.labels.iter().position(|&it| it == label);
        self.labels.extend(known.is_none().then_some(label));
        format!("'{}", known.unwrap_or(self.labels.len() - 1))
    }

    /// A `!` marks a place whose index is proved to be in range.
    fn place(&mut self, place: &Place) -> String {
        let root = match place.root {
            Root::Variable(id) => self.value(id),
            root => self.module.root_name(root).to_owned(),
        };
        let path: String =
            place.indices.iter().map(|&index| format!("[{}]", self.value(index))).collect();
        format!("{root}{path}{}", if place.is_in_range { "!" } else { "" })
    }

    fn block(&mut self, block: &Block, depth: usize) -> fmt::Result {
        let indent = "    ".repeat(depth);
        self.out.push_str("{\n");
        for &id in &block.nodes {
            let node = &self.module[id];
            let result = (node.ty != Type::Unit).then(|| format!("{} = ", self.declared(id)));
            let head = self.head(&node.op);
            write!(self.out, "{indent}    {}{head}", result.unwrap_or_default())?;
            for (position, inner) in node.op.blocks().enumerate() {
                match (position, &node.op) {
                    (0, _) => self.out.push(' '),
                    (_, Op::If { .. }) if inner.is_empty() => continue,
                    (_, Op::If { .. }) => self.out.push_str(" else "),
                    _ => self.out.push_str(" do "),
                }
                self.block(inner, depth + 1)?;
            }
            self.out.push('\n');
        }
        if let Some(result) = block.result.map(|id| self.value(id)) {
            writeln!(self.out, "{indent}    yield {result}")?;
        }
        write!(self.out, "{indent}}}")
    }

    /// An operation, up to its first block.
    fn head(&mut self, op: &Op) -> String {
        let lower = |what: &dyn fmt::Debug| format!("{what:?}").to_lowercase();
        match op {
            Op::Constant(_) | Op::Zero | Op::Parameter { .. } | Op::Length(_) => lower(op),
            Op::Builtin(_) | Op::Bound | Op::Pointer | Op::Address(_) | Op::Abort => lower(op),
            Op::Copy(value) => self.value(*value),
            Op::Unary(op, value) => {
                format!("{}{}", if *op == UnaryOp::Neg { '-' } else { '!' }, self.value(*value))
            }
            Op::Binary(op, a, b) => {
                format!("{} {} {}", self.value(*a), op.symbol(), self.value(*b))
            }
            Op::Cast(value) => format!("cast({})", self.value(*value)),
            Op::Method(method, operands) => format!("{}({})", method.name(), self.list(operands)),
            Op::Intrinsic(intrinsic, operands) => {
                format!("{}({})", lower(intrinsic), self.list(operands))
            }
            Op::Compose(parts) => format!("[{}]", self.list(parts)),
            Op::Repeat(part) => format!("[{}; _]", self.value(*part)),
            Op::Element { base, index } => format!("{}[{}]", self.value(*base), self.value(*index)),
            Op::Call { function, arguments } => {
                format!("call {}({})", self.module.functions[*function].name, self.list(arguments))
            }
            Op::Variable(first) => format!("var {}", self.value(*first)),
            Op::Load(place) => format!("load {}", self.place(place)),
            Op::Store { place, op, value } => {
                format!(
                    "store {} {}= {}",
                    self.place(place),
                    op.map_or("", |op| op.symbol()),
                    self.value(*value)
                )
            }
            Op::Atomic { op, place, operands } => {
                format!("atomic_{} {}({})", lower(op), self.place(place), self.list(operands))
            }
            Op::Texture { op, argument, operands } => {
                format!(
                    "texture_{} {}({})",
                    lower(op),
                    self.module.arguments[*argument].name,
                    self.list(operands)
                )
            }
            Op::Barrier(barrier) => format!("{}_barrier", lower(barrier)),
            Op::Fragment(op, operands) => format!("{}({})", lower(op), self.list(operands)),
            Op::Subgroup(op, operands) => {
                format!("subgroup_{}({})", lower(op), self.list(operands))
            }
            Op::CooperativeAccess(access) => {
                let action = access
                    .value
                    .map_or("load".to_owned(), |value| format!("store {}", self.value(value)));
                let (order, place) =
                    (if access.row_major { "rows" } else { "columns" }, self.place(&access.place));
                format!(
                    "matrix_{action} at {place}, {order} {} apart, before {}",
                    self.value(access.stride),
                    self.value(access.end)
                )
            }
            Op::CooperativeMulAdd(operands) => format!("matrix_mul_add({})", self.list(operands)),
            Op::Report { site, operands } => format!("report {site}({})", self.list(operands)),
            Op::Check(precondition, operands) => {
                format!("check {precondition:?} of {}", self.list(operands))
            }
            Op::If { condition, .. } => format!("if {}", self.value(*condition)),
            Op::For { label, range, .. } => format!(
                "{}: for {} in {}..{}{} {}by {}",
                self.label(*label),
                self.declared(range.counter),
                self.value(range.start),
                if range.inclusive { "=" } else { "" },
                self.value(range.end),
                if range.reverse { "downwards " } else { "" },
                self.value(range.step),
            ),
            Op::While { label, .. } => format!("{}: while", self.label(*label)),
            Op::Loop { label, .. } => format!("{}: loop", self.label(*label)),
            Op::Block { label, .. } => {
                label.map_or("block".to_owned(), |label| format!("{}: block", self.label(label)))
            }
            Op::Break(label) => format!("break {}", self.label(*label)),
            Op::Continue(label) => format!("continue {}", self.label(*label)),
            Op::Return(value) => {
                format!("return {}", self.list(value.as_slice())).trim_end().to_owned()
            }
        }
    }
}
