//! Atomic operations. An `Atomic<f32>` is its bits in an `atomic<u32>`, which every device has,
//! unless the device can add floats itself.

use super::Printer;
use super::code::Code;
use wgweave_ir::{AtomicOp, Module, NodeId, Op, Place, Root, ScalarType, Type};

/// For each argument: it is a buffer of `Atomic<f32>` that could be one of `atomic<f32>`.
pub(super) fn native_float_buffers(module: &Module) -> Vec<bool> {
    let is_candidate = |ty: &Type| ty.contains(&mut |part| *part == Type::Atomic(ScalarType::F32));
    let mut native: Vec<_> =
        module.arguments.iter().map(|argument| is_candidate(&argument.ty)).collect();
    for node in &module.nodes {
        if let Op::Atomic { op, place: Place { root: Root::Buffer(buffer), .. }, .. } = node.op {
            native[buffer] &=
                !matches!(op, AtomicOp::Min | AtomicOp::Max | AtomicOp::CompareAndSwap);
        }
    }
    native
}

impl Printer<'_> {
    fn holds_float_bits(&self, place: &Place) -> bool {
        self.module.place_type(place) == Some(Type::Atomic(ScalarType::F32))
            && !matches!(place.root, Root::Buffer(buffer) if self.native_floats[buffer])
    }

    /// An operation that is one call.
    pub(super) fn atomic_call(&mut self, op: AtomicOp, place: &Place, operands: &[NodeId]) -> Code {
        let as_bits = self.holds_float_bits(place);
        let mut arguments = vec![self.pointer(place)];
        arguments
            .extend(self.values(operands).into_iter().map(|it| bitcast_if(as_bits, "u32", it)));
        bitcast_if(as_bits && op != AtomicOp::Store, "f32", Code::call(&atomic_name(op), arguments))
    }

    /// Any operation. `assign` starts a line that keeps the old value, or is empty.
    pub(super) fn atomic_statement(&mut self, id: NodeId, assign: &str) {
        let Op::Atomic { op, place, operands } = &self.module[id].op else { return };
        let as_bits = self.holds_float_bits(place);
        let is_one_call =
            matches!(op, AtomicOp::Load | AtomicOp::UniformLoad | AtomicOp::Store | AtomicOp::Swap);
        if is_one_call || (!as_bits && *op != AtomicOp::CompareAndSwap) {
            let call = self.compute(id);
            let discard = as_bits && assign.is_empty() && *op != AtomicOp::Store;
            return self.line(format!("{}{call};", if discard { "_ = " } else { assign }));
        }
        let (scope, mut header) = (self.names.mark(), "loop".to_owned());
        if self.style.bounds_retries {
            let (tries, most) = (self.names.claim("tries"), u32::MAX);
            header = format!(
                "for (var {tries} = vec2(0u); {tries}.y != {most}u; {tries} += vec2(1u, u32({tries}.x == {most}u)))"
            );
        }
        self.braced(header, |printer| {
            let (expected, new) = match op {
                AtomicOp::CompareAndSwap => {
                    let expected = bitcast_if(as_bits, "u32", printer.value(operands[0]));
                    (expected.to_string(), printer.value(operands[1]))
                }
                _ => printer.read_and_combine(*op, place, operands[0]),
            };
            let arguments =
                [printer.pointer(place), Code::atom(&expected), bitcast_if(as_bits, "u32", new)];
            let exchange = Code::call("atomicCompareExchangeWeak", arguments);
            let attempt = printer.names.claim("attempt");
            printer.line(format!("let {attempt} = {exchange};"));
            let old = format!("{attempt}.old_value");
            // WGSL's exchange may fail although the value matched.
            let differed =
                (*op == AtomicOp::CompareAndSwap).then(|| format!(" || {old} != ({expected})"));
            printer.braced(
                format!("if {attempt}.exchanged{}", differed.unwrap_or_default()),
                |printer| {
                    if !assign.is_empty() {
                        printer.line(format!(
                            "{assign}{};",
                            bitcast_if(as_bits, "f32", Code::atom(old))
                        ));
                    }
                    printer.line("break;");
                },
            );
        });
        self.names.release(scope);
    }

    /// Reads a float's bits, and gives their name and the float that should replace them.
    fn read_and_combine(&mut self, op: AtomicOp, place: &Place, operand: NodeId) -> (String, Code) {
        let (pointer, seen) = (self.pointer(place), self.names.claim("seen"));
        self.line(format!("let {seen} = atomicLoad({pointer});"));
        let (old, operand) = (bitcast_if(true, "f32", Code::atom(&seen)), self.value(operand));
        let new = match op {
            AtomicOp::Min => self.helper("min_f32".to_owned(), [old, operand]),
            AtomicOp::Max => self.helper("max_f32".to_owned(), [old, operand]),
            AtomicOp::Sub => Code::infix(old, "-", operand),
            _ => Code::infix(old, "+", operand),
        };
        (seen, new)
    }
}

fn bitcast_if(is_needed: bool, ty: &str, value: Code) -> Code {
    if is_needed { Code::call(&format!("bitcast<{ty}>"), [value]) } else { value }
}

fn atomic_name(op: AtomicOp) -> String {
    match op {
        AtomicOp::Swap => "atomicExchange".to_owned(),
        AtomicOp::UniformLoad => "workgroupUniformLoad".to_owned(),
        other => format!("atomic{other:?}"),
    }
}
