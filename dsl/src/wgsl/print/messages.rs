//! Writes messages into the buffer that [`wgweave_ir::messages`] describes.

use super::Printer;
use super::code::Code;
use wgweave_ir::ScalarType::*;
use wgweave_ir::messages::{DROPPED, FAILURES, FIRST_FAILURE, PRINTED_WORDS, USED};
use wgweave_ir::{Literal, NodeId};

impl Printer<'_> {
    /// `operands` are the global id and the scalars.
    pub(super) fn report(&mut self, site: usize, operands: &[NodeId]) -> Code {
        let id = self.value(operands[0]).to_string();
        let mut words = vec![self.literal(Literal::U32(site as u32 + 1))];
        words.extend(["x", "y", "z"].map(|axis| Code::atom(format!("{id}.{axis}"))));
        for &scalar in &operands[1..] {
            let (ty, value) = (self.scalar_of(scalar), self.value(scalar));
            match ty {
                U8 | U16 | U32 | Usize => words.push(value),
                Bool => words.push(Code::call("u32", [value])),
                F16 => words.push(Code::call("bitcast<u32>", [Code::call("f32", [value])])),
                I8 | I16 | I32 | Isize | BF16 | F32 => {
                    words.push(Code::call("bitcast<u32>", [value]))
                }
                I64 | U64 | F64 => {
                    let pair =
                        self.helper("halves".to_owned(), [Code::call("bitcast<u64>", [value])]);
                    words.extend(["x", "y"].map(|half| Code::atom(format!("{pair}.{half}"))));
                }
            }
        }
        let writer = (self.module.messages[site].is_failure, words.len());
        Code::call(&self.globals.writers[&writer], [Code::call("array", words)])
    }

    /// The function for each kind and length of message.
    pub(super) fn writers(&self) -> impl Iterator<Item = String> {
        let (buffer, start) = (&self.globals.messages, self.module.first_print());
        self.globals.writers.iter().map(move |(&(is_failure, len), name)| {
            let find_room = match is_failure {
                true => format!(
                    "    if atomicAdd(&{buffer}[{FAILURES}], 1u) != 0u {{
        return;
    }}
    let at = {FIRST_FAILURE}u;"
                ),
                false => format!(
                    "    var used = atomicLoad(&{buffer}[{USED}]);
    if used < {PRINTED_WORDS}u {{
        used = atomicAdd(&{buffer}[{USED}], {len}u);
    }}
    if used + {len}u > {PRINTED_WORDS}u {{
        atomicAdd(&{buffer}[{DROPPED}], 1u);
        return;
    }}
    let at = {start}u + used;"
                ),
            };
            format!(
                "fn {name}(words: array<u32, {len}>) {{
{find_room}
    for (var k = 0u; k < {len}u; k++) {{
        atomicStore(&{buffer}[at + k], words[k]);
    }}
}}
"
            )
        })
    }
}
