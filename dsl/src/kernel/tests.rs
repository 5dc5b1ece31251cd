//! Every row of the table of methods is spelled in WGSL that naga accepts.

use std::panic::Location;

use wgweave_ir::ScalarType::{F32, F64, I32, I64, U32, U64, Usize};
use wgweave_ir::{Argument, Method, Module, Op, ScalarType, Signature, Span};

use super::Kernel;
use super::shader::{Prepared, Variant};
use crate::wgsl::Driver;

/// A kernel that keeps the result of one call, whose operands are its parameters.
fn calling(method: Method, receiver: ScalarType, signature: Signature, fast_math: bool) -> Kernel {
    let mut module = Module { fast_math, ..Module::new("calling", Location::caller()) };
    let span = Span::Rust(module.location);
    let operands = [receiver].into_iter().chain(signature.parameters).map(|ty| {
        let argument = module.arguments.len();
        let name = format!("operand_{argument}");
        module.arguments.push(Argument::new(&name, ty.into(), false));
        module.add(Op::Parameter { argument, word: 0 }, ty.into(), span)
    });
    let call = Op::Method(method, operands.collect());
    let call = module.add(call, signature.result.into(), span);
    let kept = module.add(Op::Variable(call), signature.result.into(), span);
    module.body.nodes = vec![call, kept];
    Kernel::from_module(module).unwrap()
}

#[test]
fn every_method_of_every_type_is_valid_wgsl() {
    for &method in Method::ALL {
        for receiver in [I32, U32, Usize, I64, U64, F32, F64] {
            for fast_math in [false, true] {
                let Some(signature) = method.signature(receiver) else { continue };
                let kernel = calling(method, receiver, signature, fast_math);
                let written = Prepared::new(&kernel, false);
                let shader = written.shader(&Driver::default(), Variant::default());
                let shader =
                    shader.unwrap_or_else(|error| panic!("{method:?} of {receiver:?}: {error}"));
                assert!(shader.text.contains("var "), "{method:?} was dropped:\n{}", shader.text);
            }
        }
    }
}
