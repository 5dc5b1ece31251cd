//! The types, the helpers and the kernel of a program.

use super::calls::Helper;
use super::closures::TWICE;
use super::places::ampersand;
use super::scope::{Access, Holder, Variable};
use super::text::mentions;
use super::types::{Int, Ty, U32};
use super::{Body, Generator, WIDTH, variants};

impl Generator {
    pub fn items(&mut self) -> String {
        let mut items = vec!["use wgweave::prelude::*;".to_owned()];
        if let Some(&Ty::Variants(fields)) = self.palette.scalars.last() {
            items.push(variants::declaration(fields));
        }
        if let Some(&Ty::Enum(count)) = self.palette.scalars.last() {
            let spacing = self.random.pick(&[None, Some(3)]);
            let discriminant =
                |k| spacing.map_or(String::new(), |it| format!(" = {}", 20 - k * it));
            let variants: Vec<_> = (0..count).map(|k| format!("V{k}{}", discriminant(k))).collect();
            let derive = "#[derive(Clone, Copy, PartialEq, KernelValue)]";
            items.push(format!("{derive}\nenum E {{ {} }}", variants.join(", ")));
        }
        let mut helpers = 1 + self.random.below(2);
        if let Some(ty) = self.palette.structure() {
            let fields: Vec<_> = ty.parts().iter().map(|(_, ty)| ty.to_string()).collect();
            items.push(format!(
                "#[derive(Clone, Copy, KernelValue)]\nstruct {}",
                ty.assemble(&fields)
            ));
            items.push(match self.random.below(2) {
                0 => self.operator(&ty),
                _ => format!("#[function]\nimpl S {{\n{}\n}}", self.function(Some(&ty))),
            });
            helpers -= 1;
        }
        items.extend((0..helpers).map(|_| format!("#[function]\n{}", self.function(None))));
        items.push(self.kernel());
        if items.iter().any(|item| mentions(item, "twice")) {
            items.push(TWICE.to_owned());
        }
        items.join("\n\n")
    }

    fn function(&mut self, receiver: Option<&Ty>) -> String {
        self.body =
            Body { statements: 1 + self.random.below(3), most_iterations: 1, ..Body::default() };
        if let Some(ty) = receiver {
            let holder = self.random.pick(&[Holder::Value, Holder::Reference, Holder::Reference]);
            let access = self.random.pick(&[Access::Read, Access::Write, Access::Write]);
            self.declare("self", ty, holder, access);
        }
        for _ in usize::from(receiver.is_some())..2 + self.random.below(2) {
            self.parameter();
        }
        let has_effect = self
            .body
            .variables
            .iter()
            .any(|it| it.holder != Holder::Value && it.access == Access::Write);
        let result = (!has_effect || !self.random.one_in(4)).then(|| self.any_type());
        let name = self.name("helper");
        self.define(name, result)
    }

    /// The `impl` of an operator for the struct.
    fn operator(&mut self, ty: &Ty) -> String {
        let (name, symbol) =
            self.random.pick(&[("Add", "+"), ("Mul", "*"), ("BitXor", "^"), ("Shl", "<<")]);
        let (assigns, other, method) =
            (self.random.one_in(2), self.any_type(), name.to_lowercase());
        self.body =
            Body { statements: 1 + self.random.below(3), most_iterations: 1, ..Body::default() };
        self.declare(
            "self",
            ty,
            if assigns { Holder::Reference } else { Holder::Value },
            Access::Write,
        );
        self.bind(&other, Access::Read);
        let (header, function) = if assigns {
            (format!("{name}Assign<{other}> for S {{"), self.define(method + "_assign", None))
        } else {
            let result = self.any_type();
            (
                format!("{name}<{other}> for S {{\ntype Output = {result};"),
                self.define(method, Some(result)),
            )
        };
        self.helpers.last_mut().expect("it was just defined").operator = Some(symbol);
        format!("#[function]\nimpl std::ops::{header}\n{function}\n}}")
    }

    /// A function whose parameters have been declared.
    fn define(&mut self, name: String, result: Option<Ty>) -> String {
        let parameters = self.body.variables.clone();
        self.body.result.clone_from(&result);

        let mut lines = Vec::new();
        while self.body.statements > 0 {
            lines.push(self.statement());
        }
        lines.extend(result.as_ref().map(|ty| self.tail(ty)));

        let list = parameters.iter().map(signature).collect::<Vec<_>>().join(", ");
        let arrow = result.as_ref().map_or(String::new(), |ty| format!(" -> {ty}"));
        let code = format!("fn {name}({list}){arrow} {{\n{}\n}}", lines.join("\n"));
        let most_iterations = self.body.most_iterations;
        self.helpers.push(Helper {
            name,
            parameters,
            result,
            most_iterations,
            operator: None,
            is_called: false,
        });
        code
    }

    /// Often depends on a whole variable, so that the statements before it are not dead.
    fn tail(&mut self, ty: &Ty) -> String {
        self.begin_statement();
        let mut locals = self.visible(Access::Write);
        locals.retain(|it| it.holder == Holder::Value);
        match (ty, locals.last()) {
            (Ty::Int(_), Some(local)) => {
                format!("{} ^ ({}) as {ty}", self.operand(ty), digest(local))
            }
            _ => self.expression(ty),
        }
    }

    fn parameter(&mut self) {
        let (holder, ty) = match (self.random.below(6), self.compound_type()) {
            (0, Ty::Array(element, _)) => (Holder::Slice, *element),
            (0, _) => (Holder::Slice, U32),
            (1 | 2, _) => (Holder::Reference, self.any_type()),
            _ => (Holder::Value, self.any_type()),
        };
        let (name, access) =
            (self.name("p"), self.random.pick(&[Access::Read, Access::Write, Access::Write]));
        self.declare(&name, &ty, holder, access);
    }

    fn kernel(&mut self) -> String {
        self.body =
            Body { is_kernel: true, statements: 5 + self.random.below(3), ..Body::default() };
        self.declare("ints", &U32, Holder::Buffer, Access::Read);
        self.declare("out", &U32, Holder::Buffer, Access::Write);
        let mut lines = vec![format!("let at = global_id().x as usize * {WIDTH};")];
        let mut inputs = 0;
        for ty in [self.compound_type(), self.palette.scalars[1].clone(), self.any_type()] {
            let value = self.input(&ty, &mut inputs);
            lines.push(format!("let mut {} = {value};", self.bind(&ty, Access::Write)));
        }
        while self.body.statements > 0 {
            lines.push(self.statement());
        }
        while let Some(helper) = self.helper(|it| !it.is_called) {
            self.begin_statement();
            lines.push(self.call_statement(&helper));
        }
        // Every variable that is left goes into `out`, so that a fault in any of them shows.
        let variables =
            self.visible(Access::Read).into_iter().filter(|it| it.holder == Holder::Value);
        lines.extend(
            variables
                .enumerate()
                .map(|(k, it)| format!("out[at + {}] += {};", k % WIDTH, digest(&it))),
        );
        format!(
            "#[kernel(workgroup_size = {})]\n\
             pub fn subject(ints: &[u32], longs: &[{}], floats: &[f32], out: &mut [u32]) \
             {{\n{}\n}}",
            self.word("1 16 64 64"),
            if self.palette.is_wide { "u64" } else { "u32" },
            lines.join("\n")
        )
    }

    fn input(&mut self, ty: &Ty, used: &mut usize) -> String {
        if !ty.is_scalar() {
            return self.construct(ty, |this, part| this.input(part, used));
        }
        let (buffer, from) = match ty {
            Ty::Int(int) if int.bits() == 64 => ("longs", Ty::Int(Int::U64)),
            Ty::F32 | Ty::F64 => ("ints", Ty::Int(Int::I32)),
            _ => ("ints", U32),
        };
        let element = format!("{buffer}[at + {}]", *used % WIDTH);
        *used += 1;
        let source = if ty.is_float() { format!("{element} as i32") } else { element };
        self.convert_integer(&source, &from, ty)
    }
}

fn signature(Variable { name, ty, holder, access }: &Variable) -> String {
    let (sign, mutability) =
        (ampersand(*access), if *access == Access::Write { "mut " } else { "" });
    match holder {
        Holder::Value if name == "self" => format!("{mutability}self"),
        Holder::Value => format!("{mutability}{name}: {ty}"),
        Holder::Reference if name == "self" => format!("{sign}self"),
        Holder::Reference => format!("{name}: {sign}{ty}"),
        Holder::Slice | Holder::Buffer => format!("{name}: {sign}[{ty}]"),
    }
}

/// A `u32` that changes when any one word of the variable does, since the weights are odd.
fn digest(variable: &Variable) -> String {
    let words = variable.ty.scalars(&variable.name).into_iter().flat_map(|(scalar, ty)| match ty {
        U32 => vec![scalar],
        Ty::Variants(_) => vec![variants::digest(&scalar)],
        Ty::F32 | Ty::F64 => vec![format!("({scalar} * 4.0) as i32 as u32")],
        Ty::Int(int) if int.bits() == 64 => {
            vec![format!("{scalar} as u32"), format!("({scalar} >> 32) as u32")]
        }
        _ => vec![format!("{scalar} as u32")],
    });
    let terms = words
        .enumerate()
        .map(|(k, word)| if k == 0 { word } else { format!("{word} * {}", 30 * k + 1) });
    terms.collect::<Vec<_>>().join(" + ")
}
