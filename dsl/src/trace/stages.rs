//! Vertex and fragment functions: what reaches them by location, and what each stage lacks.

use std::any::TypeId;

use wgweave_ir::{
    BinaryOp, Builtin, FragmentOp, Graphics, NodeId, Op, Outlet, RecordKind, ScalarType, Stage,
    Stream, Type,
};

use super::item::Item;
use super::recorder::{Recorded, Recorder, unsupported};
use super::{Callee, Tracer, Value};
use crate::lang::KernelType;
use crate::lang::graphics::FragDepth;

/// What every device has of vertex attributes, and of values between the stages.
const MAX_LOCATIONS: usize = 16;

/// How often an input changes.
#[derive(Clone, Copy, PartialEq)]
#[allow(missing_docs)]
pub enum Rate {
    PerVertex,
    PerInstance,
    Interpolated,
}

/// If a part of a value takes one location: the type of its numbers in a buffer, and their count.
fn attribute(ty: &Type, offset: usize) -> Option<(ScalarType, usize)> {
    let (scalar, count) = match ty {
        Type::Vector(scalar, count) => (*scalar, *count),
        Type::Array(element, count @ 2..=4) => (element.scalar()?, *count),
        _ => return Some((ty.scalar()?, 1)),
    };
    // Those of small numbers have 2 or 4 of them, and are aligned.
    let bytes = scalar.bytes() * count;
    (scalar.bytes() >= 4 || count != 3 && offset.is_multiple_of(bytes.min(4)))
        .then_some((scalar, count))
}

/// The type of a location that holds these numbers.
fn located(name: &str, (scalar, count): (ScalarType, usize)) -> Recorded<Type> {
    let scalar = match scalar {
        ScalarType::Bool => ScalarType::U32,
        ScalarType::F16 => ScalarType::F32,
        _ if scalar.words() == 2 || scalar == ScalarType::BF16 => {
            return unsupported(format!(
                "`{name}` holds `{scalar}`, which a render pipeline cannot pass; use a type of 32 bits"
            ));
        }
        _ => scalar.sized(),
    };
    Ok(if count == 1 { scalar.into() } else { Type::Vector(scalar, count) })
}

fn part_name(name: &str, ty: &Type, position: usize) -> String {
    let part = ty.field_name(position).map_or_else(|| position.to_string(), str::to_owned);
    format!("{name}_{part}").trim_start_matches('_').to_owned()
}

impl Tracer {
    /// Starts a vertex or a fragment function.
    #[track_caller]
    pub fn for_stage(name: &str, stage: Stage) -> Self {
        let (tracer, (inputs, streams, outputs)) = (Self::new(name, 1), Default::default());
        let graphics =
            Graphics { stage, inputs, streams, between: None, result: Type::Unit, outputs };
        tracer.recorder.borrow_mut().module.graphics = Some(graphics);
        tracer
    }

    /// Declares a vertex buffer, or what the vertex function passes on.
    #[track_caller]
    pub fn input(&self, name: &str, ty: Type, rate: Rate) -> Value {
        self.step(|r| {
            if rate != Rate::Interpolated && !ty.stride().is_multiple_of(4) {
                return unsupported(format!(
                    "each `{ty}` of `{name}` takes {} bytes, and a vertex buffer needs a multiple of 4; add a field",
                    ty.stride()
                ));
            }
            let mut attributes = Vec::new();
            let value = r.receive_input(name, &ty, 0, &mut attributes)?;
            match rate {
                Rate::Interpolated => r.graphics().between = Some(ty),
                _ => {
                    let (name, is_per_instance) = (name.to_owned(), rate == Rate::PerInstance);
                    r.graphics().streams.push(Stream { name, element: ty, is_per_instance, attributes });
                }
            }
            r.suggest_name(value, name);
            Ok(Item::Node(value))
        })
    }

    /// Records the user's function in place, and returns its result as the stage's outputs.
    #[track_caller]
    pub(crate) fn call_as_stage(&self, arguments: &[Value], callee: Callee) {
        let ty = callee.result.clone().unwrap_or(Type::Unit);
        let result = self.call_described(arguments, callee.inlined());
        self.step(|r| {
            let (mut outputs, is_vertex) = (Vec::new(), r.module.stage() == Stage::Vertex);
            if ty == Type::Unit {
                return Ok(Item::Unit);
            }
            let value = r.node_of(r.item(result)?, &ty)?;
            match &ty {
                Type::Record(_) if is_vertex => {
                    outputs.push(("position".to_owned(), r.part(value, 0)?, Outlet::Position));
                    let passed = r.part(value, 1)?;
                    r.graphics().between = Some(r.ty(passed));
                    r.send_output("", passed, 0, &mut outputs)?;
                }
                _ if is_vertex => outputs.push((String::new(), value, Outlet::Position)),
                _ => r.send_output("", value, 0, &mut outputs)?,
            }
            let result = match &outputs[..] {
                [] => return Ok(Item::Unit),
                [(_, only, _)] => *only,
                _ => {
                    let kind = RecordKind::Struct(
                        TypeId::of::<Outlet>(),
                        format!("{:?}Output", r.module.stage()).into(),
                    );
                    let ty = Type::record(
                        kind,
                        outputs.iter().map(|(name, id, _)| (name.clone(), r.ty(*id))),
                    );
                    r.push(Op::Compose(outputs.iter().map(|it| it.1).collect()), ty)?
                }
            };
            r.graphics().result = r.ty(result);
            r.graphics().outputs = outputs.into_iter().map(|it| it.2).collect();
            r.push_ending(Op::Return(Some(result)), Type::Unit, true)
        });
    }
}

impl Recorder {
    fn graphics(&mut self) -> &mut Graphics {
        self.module.graphics.as_mut().expect("only a stage's macro declares inputs and outputs")
    }

    fn receive_input(
        &mut self,
        name: &str,
        ty: &Type,
        offset: usize,
        attributes: &mut Vec<(usize, ScalarType, usize)>,
    ) -> Recorded<NodeId> {
        let Some(numbers) = attribute(ty, offset) else {
            let parts = ty.parts().enumerate().map(|(position, part)| {
                self.receive_input(
                    &part_name(name, ty, position),
                    &part,
                    offset + ty.part_offset(position),
                    attributes,
                )
            });
            let parts = parts.collect::<Recorded<_>>()?;
            return self.push(Op::Compose(parts), ty.clone());
        };
        if self.graphics().inputs.len() == MAX_LOCATIONS {
            return too_many(name);
        }
        let input = self.leaf(Op::Bound, located(name, numbers)?);
        self.name(input, name);
        self.graphics().inputs.push(input);
        attributes.push((offset, numbers.0, numbers.1));
        self.convert_numbers(input, ty)
    }

    /// `name` is empty for the whole value.
    fn send_output(
        &mut self,
        name: &str,
        value: NodeId,
        offset: usize,
        outputs: &mut Vec<(String, NodeId, Outlet)>,
    ) -> Recorded<()> {
        let (ty, is_fragment) = (self.ty(value), self.module.stage() == Stage::Fragment);
        if is_fragment && ty == FragDepth::kernel_type() {
            if outputs.iter().any(|it| it.2 == Outlet::Depth) {
                return unsupported("a pixel has one depth; return one `FragDepth`");
            }
            outputs.push(("depth".to_owned(), self.part(value, 0)?, Outlet::Depth));
            return Ok(());
        }
        let Some(numbers) = attribute(&ty, offset) else {
            let mut parts = self.parts(value)?.into_iter().enumerate();
            return parts.try_for_each(|(at, part)| {
                self.send_output(
                    &part_name(name, &ty, at),
                    part,
                    offset + ty.part_offset(at),
                    outputs,
                )
            });
        };
        let stem = if is_fragment { "colour" } else { "value" };
        let name = if name.starts_with(char::is_alphabetic) {
            name.to_owned()
        } else {
            format!("{stem}_{name}")
        };
        let (name, location) = (
            name.trim_end_matches('_'),
            outputs.iter().filter(|it| matches!(it.2, Outlet::Location(_))).count(),
        );
        if location == MAX_LOCATIONS {
            return too_many(name);
        }
        let sent = self.convert_numbers(value, &located(name, numbers)?)?;
        outputs.push((name.to_owned(), sent, Outlet::Location(location)));
        Ok(())
    }

    /// The same numbers, in a scalar, a vector or an array of another type.
    fn convert_numbers(&mut self, value: NodeId, to: &Type) -> Recorded<NodeId> {
        match to.part(0) {
            _ if self.module[value].ty == *to => Ok(value),
            Some(part) => {
                let parts =
                    self.parts(value)?.into_iter().map(|it| self.convert_numbers(it, &part));
                let parts = parts.collect::<Recorded<_>>()?;
                self.push(Op::Compose(parts), to.clone())
            }
            None if to.scalar() == Some(ScalarType::Bool) => {
                let zero = self.integer(0, ScalarType::U32);
                self.compute(Op::Binary(BinaryOp::Ne, value, zero), to.clone())
            }
            None => self.compute(Op::Cast(value), to.clone()),
        }
    }

    /// The builtin of this name, if it is one that only vertex or fragment functions have.
    pub(super) fn graphics_builtin(
        &mut self,
        name: &str,
        arguments: &[Item],
        result: &Type,
    ) -> Recorded<Option<Item>> {
        let op = match name {
            _ if let Some(builtin) = Builtin::GRAPHICS.into_iter().find(|it| it.name() == name) => {
                Op::Builtin(builtin)
            }
            "dpdx" => Op::Fragment(FragmentOp::Dpdx, self.nodes(arguments)?),
            "dpdy" => Op::Fragment(FragmentOp::Dpdy, self.nodes(arguments)?),
            "fwidth" => Op::Fragment(FragmentOp::Fwidth, self.nodes(arguments)?),
            "discard" => Op::Fragment(FragmentOp::Discard, Vec::new()),
            _ => return Ok(None),
        };
        let stage = if name.ends_with("_index") { Stage::Vertex } else { Stage::Fragment };
        if self.module.stage() != stage && !self.is_export {
            let attribute = format!("{stage:?}").to_lowercase();
            return self.refuse_here(format!("only a `#[{attribute}]` function has `{name}`; pass this one what it needs as an argument"));
        }
        if op.is_leaf() {
            Ok(Some(Item::Node(self.leaf(op, result.clone()))))
        } else {
            self.push_item(op, result.clone()).map(Some)
        }
    }

    /// Refuses what needs a launch, unless this is a kernel.
    pub(super) fn require_kernel(&mut self, what: &str) -> Recorded<()> {
        match self.module.stage() {
            _ if self.is_export => self.refuse_here(format!("this uses {what}, which plain WGSL cannot carry; leave that to the caller")),
            Stage::Compute => Ok(()),
            _ => self.refuse_here(format!("this uses {what}, which only a `#[kernel]` has; do that in a kernel, and pass on its result")),
        }
    }

    /// The mistake is at the user's line, even if a function of the library makes it.
    fn refuse_here<T>(&mut self, message: String) -> Recorded<T> {
        self.location = self.users_location;
        unsupported(message)
    }
}

fn too_many<T>(name: &str) -> Recorded<T> {
    unsupported(format!(
        "`{name}` is past the {MAX_LOCATIONS} locations that every GPU has, where a number or a vector takes one; \
         gather numbers into vectors, or read them from a buffer"
    ))
}
