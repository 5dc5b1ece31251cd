//! Values as JSON. A float that JSON has no number for is the string "NaN", "inf" or "-inf".

use std::fmt::Write;

use serde_json::Value;
use wgweave::__private::ir::{Literal, ScalarType};

use super::layout::Layout;

/// A list needs no brackets around it.
pub fn parse(text: &str) -> Result<Value, String> {
    let number = |word: &str| {
        serde_json::from_str::<Value>(word)
            .ok()
            .or_else(|| word.trim().parse::<f64>().ok().map(|_| word.trim().into()))
    };
    let listed = || {
        serde_json::from_str(&format!("[{text}]"))
            .ok()
            .or_else(|| text.split(',').map(number).collect())
    };
    serde_json::from_str(text).or_else(|error| {
        listed().ok_or_else(|| format!("this is neither JSON nor a list of numbers: {error}"))
    })
}

pub fn number(value: &Value, scalar: ScalarType) -> Result<Literal, String> {
    let integer = value.as_number().and_then(|it| {
        it.as_i128()
            .or(it.as_f64().filter(|it| it.fract() == 0.0 && it.abs() < 9e15).map(|it| it as i128))
    });
    let literal = match scalar {
        ScalarType::Bool => value
            .as_bool()
            .or(integer.filter(|it| (0..=1).contains(it)).map(|it| it == 1))
            .map(Literal::Bool),
        _ if scalar.is_integer() => {
            let (least, most) = scalar.limits();
            integer
                .filter(|it| (least..=most).contains(it))
                .map(|it| Literal::from_integer(it, scalar))
        }
        _ => value.as_f64().or_else(|| value.as_str()?.parse().ok()).and_then(|float| {
            Some(Literal::F64(float).cast(scalar))
                .filter(|it| it.float().is_some_and(|it| it.is_finite() == float.is_finite()))
        }),
    };
    literal.ok_or_else(|| format!("{value} is no `{scalar}`"))
}

/// The bytes of a value, whose length settles any open array of `layout`.
pub fn read(layout: &mut Layout, value: &Value) -> Result<Vec<u8>, String> {
    let mut numbers = Vec::new();
    flatten(layout, value, &mut numbers)?;
    layout.fit_numbers(numbers.len())?;
    let (mut bytes, mut numbers, mut outcome) =
        (vec![0; layout.size()], numbers.into_iter(), Ok(()));
    layout.for_each_number(0, &mut |offset, scalar| {
        if let Some(value) = numbers.next().filter(|_| outcome.is_ok()) {
            outcome = number(value, scalar).map(|it| it.write_to(&mut bytes[offset..]));
        }
    });
    outcome.map(|()| bytes)
}

/// Lists a value's numbers in the order of the layout's, and checks its shape on the way.
fn flatten<'v>(
    layout: &Layout,
    value: &'v Value,
    numbers: &mut Vec<&'v Value>,
) -> Result<(), String> {
    let is_number = |value: &Value| !value.is_array() && !value.is_object();
    let mut part = |layout: &Layout, value: &'v Value, place: String| {
        let start = numbers.len();
        let fits = flatten(layout, value, numbers).and_then(|()| match numbers.len() - start {
            count if count == layout.number_count() => Ok(()),
            count => layout.clone().fit_numbers(count),
        });
        fits.map_err(|error| format!("in {place}, {error}"))
    };
    match (layout, value) {
        (_, Value::Array(items)) if items.iter().all(is_number) => numbers.extend(items),
        (Layout::Run { element, .. }, Value::Array(items)) => {
            items
                .iter()
                .enumerate()
                .try_for_each(|(index, item)| part(element, item, format!("element {index}")))?;
        }
        (Layout::Struct(members, _), Value::Array(_)) if members.len() == 1 => {
            flatten(&members[0].2, value, numbers)?
        }
        (Layout::Struct(members, _), Value::Object(fields)) => {
            let known = || Vec::from_iter(members.iter().map(|it| &it.0[..])).join("`, `");
            if let Some(name) = fields.keys().find(|&name| members.iter().all(|it| it.0 != *name)) {
                return Err(format!("there is no member `{name}`; it has `{}`", known()));
            }
            for (name, _, member) in members {
                let field = fields
                    .get(name)
                    .ok_or_else(|| format!("the member `{name}` is missing; give `{}`", known()))?;
                part(member, field, format!("`{name}`"))?;
            }
        }
        _ if is_number(value) => numbers.push(value),
        (Layout::Struct(..), _) => {
            return Err("it is a struct; give an object, or a flat list of numbers".to_owned());
        }
        (Layout::Run { .. }, _) => return Err("it has elements; give a list".to_owned()),
        (Layout::Number(scalar), _) => return Err(format!("it is one `{scalar}`; give a number")),
    }
    Ok(())
}

pub fn write(layout: &Layout, bytes: &[u8]) -> String {
    let mut text = String::new();
    append(layout, bytes, &mut text);
    text
}

fn append(layout: &Layout, bytes: &[u8], text: &mut String) {
    let separator = |position: usize| if position == 0 { "" } else { ", " };
    match layout {
        Layout::Number(scalar) => {
            let mut bits = [0; 8];
            bits[..scalar.bytes()].copy_from_slice(&bytes[..scalar.bytes()]);
            let Ok(number) = Literal::from_bits(*scalar, u64::from_le_bytes(bits)) else { return };
            _ = match (number, number.float()) {
                (_, Some(float)) if !float.is_finite() => write!(text, "\"{float}\""),
                (Literal::F64(float), _) => write!(text, "{float:?}"),
                (_, Some(float)) => write!(text, "{:?}", float as f32),
                (_, None) => write!(text, "{}", number.widened()),
            };
        }
        Layout::Struct(members, _) => {
            text.push('{');
            for (position, (name, offset, member)) in members.iter().enumerate() {
                _ = write!(text, "{}{}: ", separator(position), Value::from(&name[..]));
                append(member, &bytes[*offset..], text);
            }
            text.push('}');
        }
        Layout::Run { element, count, stride } => {
            text.push('[');
            for index in 0..count.unwrap_or(0) {
                text.push_str(separator(index));
                append(element, &bytes[index * stride..], text);
            }
            text.push(']');
        }
    }
}
