//! Leaves a backward kernel with the arguments that it uses. A tape then keeps no other tensor.

use std::mem::take;
use std::sync::Arc;

use super::plan::Plan;
use crate::gradient::order::accessed;
use crate::passes::{Options, Output, remove_dead_code};
use crate::{Module, Op, Root, Type};

/// What an argument of a backward kernel takes, by the index of the forward kernel's argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A parameter, or a tensor as it was before the forward launch.
    Value(usize),
    /// A tensor of which only the size is used.
    Size(usize),
    Gradient(usize),
    Log,
}

/// The first `count` arguments are the forward kernel's.
pub(super) fn trim(module: &mut Module, count: usize, plan: &Plan) -> Vec<Role> {
    remove_dead_code(module, &Options::new(Output::Wgsl, false));
    let used = Vec::from_iter(module.nodes.iter().filter_map(|node| accessed(&node.op)));
    let mut roles = vec![None; module.arguments.len()];
    for (index, role) in roles.iter_mut().enumerate() {
        let own = Root::Buffer(index);
        let original = plan.twins.iter().find(|(_, twin)| twin.root == own);
        *role = (module.arguments[index].is_parameter() || used.contains(&own)).then_some(
            match original {
                Some((&Root::Buffer(original), _)) => Role::Gradient(original),
                _ if index < count => Role::Value(index),
                _ => Role::Log,
            },
        );
    }
    for node in &mut module.nodes {
        if let Some(index) = argument_of(&mut node.op).filter(|index| {
            !matches!(roles[**index], Some(Role::Value(_) | Role::Gradient(_) | Role::Log))
        }) {
            // A gradient has the size of its tensor.
            match roles.iter().position(|role| *role == Some(Role::Gradient(*index))) {
                Some(gradient) => *index = gradient,
                None => roles[*index] = Some(Role::Size(*index)),
            }
        }
    }

    let shared =
        Vec::from_iter((0..module.shared.len()).map(|it| used.contains(&Root::Shared(it))));
    for node in &mut module.nodes {
        argument_of(&mut node.op)
            .into_iter()
            .for_each(|it| *it = roles[..*it].iter().flatten().count());
        if let Some(Root::Shared(index)) = node.op.place_mut().map(|place| &mut place.root) {
            *index = shared[..*index].iter().filter(|&&it| it).count();
        }
    }
    module.shared =
        take(&mut module.shared).into_iter().zip(shared).filter(|it| it.1).map(|it| it.0).collect();
    for argument in &mut module.arguments[..count] {
        argument.writable = false;
        if let Type::Slice(element) = &mut argument.ty {
            *element = Arc::new(element.without_atomics());
        }
    }
    let arguments = take(&mut module.arguments).into_iter().zip(&roles);
    module.arguments = arguments.filter(|it| it.1.is_some()).map(|it| it.0).collect();
    roles.into_iter().flatten().collect()
}

fn argument_of(op: &mut Op) -> Option<&mut usize> {
    match op {
        Op::Parameter { argument, .. } | Op::Texture { argument, .. } | Op::Length(argument) => {
            Some(argument)
        }
        _ => match &mut op.place_mut()?.root {
            Root::Buffer(argument) => Some(argument),
            _ => None,
        },
    }
}
