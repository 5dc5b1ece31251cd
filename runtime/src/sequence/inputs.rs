//! What an evaluation can be given by name, and the check of what it is given.

use wgweave_dsl::__private::{HostSlice, Misfit, Type};

use super::{Sequence, SequenceError};
use crate::command::Region;
use crate::launch::{Given, explain};
use crate::{Arg, Args, ArgumentError, Binding, Error, Result};

pub(super) struct Input {
    pub name: String,
    pub kind: InputKind,
}

pub(super) enum InputKind {
    /// Each evaluation must give it, for the step at this position.
    Upload { element: Type, len: usize, step: usize },
    /// Without it, each launch has the value that it was recorded with. A value must
    /// fit each of these: a uniform of existing WGSL takes types that a Rust parameter does not.
    Parameter(Vec<Binding>),
}

#[derive(Clone, Copy)]
pub(super) enum Value<'a> {
    Parameter(&'a Type, &'a [u32]),
    Bytes(&'a [u8]),
    Tensor(&'a Region),
}

impl Sequence {
    /// A value or none for each input.
    pub(super) fn check<'a>(&self, args: &'a Args<'_>) -> Result<Vec<Option<Value<'a>>>> {
        let mut values = vec![None; self.inputs.len()];
        for (name, arg) in args.entries() {
            let Some(&position) = self.input_positions.get(name) else {
                let known: Vec<_> = self.inputs.iter().map(|input| input.name.clone()).collect();
                let name = name.to_owned();
                return Err(SequenceError::UnknownInput { name, known }.of(&self.name));
            };
            if values[position].replace(self.value(&self.inputs[position], arg)?).is_some() {
                let fault = ArgumentError::Repeated { name: name.to_owned() };
                return Err(SequenceError::Argument(fault).of(&self.name));
            }
        }
        let missing = self.inputs.iter().zip(&values).find(|(input, value)| {
            value.is_none() && matches!(input.kind, InputKind::Upload { .. })
        });
        match missing {
            Some((Input { name, .. }, _)) => {
                Err(SequenceError::Missing { name: name.clone() }.of(&self.name))
            }
            None => Ok(values),
        }
    }

    fn value<'a>(&self, input: &Input, arg: &'a Arg<'_>) -> Result<Value<'a>> {
        let (name, too_large) = (|| input.name.clone(), |&value| Error::too_wide(value));
        let wrong_type =
            |expected| ArgumentError::WrongType { name: name(), expected, found: arg.to_string() };
        let (value, expected, found) = match (&input.kind, &arg.0) {
            (InputKind::Parameter(bindings), Given::Value { ty, words }) => {
                for binding in bindings {
                    let fault = match binding.check(ty) {
                        Ok(()) => continue,
                        Err(Misfit::Type) => wrong_type(binding.type_name()),
                        Err(misfit) => explain(binding, arg, misfit),
                    };
                    return Err(SequenceError::Argument(fault).of(&self.name));
                }
                return Ok(Value::Parameter(ty, words.as_ref().map_err(too_large)?));
            }
            (
                InputKind::Upload { element, len, .. },
                Given::Slice { element: given, len: found, values: HostSlice::Shared(bytes) },
            ) if element == given => {
                (Value::Bytes(bytes.as_ref().map_err(too_large)?), *len, *found)
            }
            (InputKind::Upload { element, len, .. }, Given::Resource { region, .. })
                if *element == region.element =>
            {
                (Value::Tensor(region), *len, region.len)
            }
            (kind, _) => {
                let expected = match kind {
                    InputKind::Upload { element, .. } => format!("&[{element}]"),
                    InputKind::Parameter(bindings) => bindings[0].type_name(),
                };
                return Err(SequenceError::Argument(wrong_type(expected)).of(&self.name));
            }
        };
        match expected == found {
            true => Ok(value),
            false => {
                Err(SequenceError::WrongLength { name: name(), expected, found }.of(&self.name))
            }
        }
    }
}
