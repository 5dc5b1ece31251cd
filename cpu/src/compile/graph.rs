//! A region's nodes, in order. Adding one finds an equal or a simpler one where it can.

use rustc_hash::FxHashMap;

use super::nodes::{Binary, Comparison, Immediate, Node, Strided, Unary, Value, WordLoad};
use crate::code::LANES;

#[derive(Default)]
pub struct Graph {
    /// These come before every node.
    pub word_loads: Vec<WordLoad>,
    pub nodes: Vec<Node>,
    pub constants: Vec<[u32; LANES]>,
    known: FxHashMap<Node, Value>,
    known_constants: FxHashMap<[u32; LANES], Value>,
}

impl Graph {
    pub fn clear(&mut self) {
        self.word_loads.clear();
        self.nodes.clear();
        self.constants.clear();
        self.known.clear();
        self.known_constants.clear();
    }

    /// A node whose result or effect depends on when it runs.
    pub fn push(&mut self, node: Node) -> Value {
        self.nodes.push(node);
        Value(self.nodes.len() - 1)
    }

    /// Joins the store of the field before, if nothing has reached memory since.
    pub fn store_field(&mut self, at: Strided, value: Value) {
        let last = self.nodes.iter_mut().rfind(|node| node.access().is_some());
        if let Some(last) = last
            && let Node::StoreFields(first, mut fields) = *last
            && let Some(free) = fields.iter().position(Option::is_none)
            && first.distance_to(at) == Some(free)
        {
            (fields[free], *last) = (Some(value), Node::Removed);
            self.push(Node::StoreFields(first, fields));
        } else {
            self.push(Node::StoreFields(at, [Some(value), None, None, None]));
        }
    }

    pub fn pure(&mut self, node: Node) -> Value {
        *self.known.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            Value(self.nodes.len() - 1)
        })
    }

    pub fn lanes(&mut self, word: impl Fn(u32) -> u32) -> Value {
        let words = std::array::from_fn(|lane| word(lane as u32));
        *self.known_constants.entry(words).or_insert_with(|| {
            self.constants.push(words);
            self.nodes.push(Node::Constant(self.constants.len() - 1));
            Value(self.nodes.len() - 1)
        })
    }

    pub fn splat(&mut self, word: u32) -> Value {
        self.lanes(|_| word)
    }

    /// The constant that every lane holds.
    pub fn value_of(&self, value: Value) -> Option<u32> {
        let Node::Constant(position) = self.nodes[value.0] else { return None };
        let words = &self.constants[position];
        words.iter().all(|&word| word == words[0]).then_some(words[0])
    }

    pub fn unary(&mut self, op: Unary, a: Value) -> Value {
        self.pure(Node::Unary(op, a))
    }

    pub fn immediate(&mut self, op: Immediate, a: Value, number: u32) -> Value {
        if op != Immediate::Round && (number == 0 || self.value_of(a) == Some(0)) {
            return a;
        }
        self.pure(Node::Immediate(op, a, number as u8))
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        use Binary::*;
        match (op, self.value_of(a), self.value_of(b)) {
            (_, Some(_), None) if op.commutes() => self.binary(op, b, a),
            (Add | Sub | Or | Xor, _, Some(0)) | (And | Mul | MulPairs, Some(0), _) => a,
            (Add | Or | Xor, Some(0), _) | (And | Mul | MulPairs, _, Some(0)) => b,
            (Mul, _, Some(n)) if n.is_power_of_two() => {
                self.immediate(Immediate::Shl, a, n.ilog2())
            }
            (And, ..) if let Some(a) = self.opposite(a) => self.binary(AndNot, a, b),
            (And, ..) if let Some(b) = self.opposite(b) => self.binary(AndNot, b, a),
            _ => self.pure(Node::Binary(op, a, b)),
        }
    }

    pub fn with(&mut self, op: Binary, a: Value, b: u32) -> Value {
        let b = self.splat(b);
        self.binary(op, a, b)
    }

    pub fn not(&mut self, a: Value) -> Value {
        self.with(Binary::Xor, a, u32::MAX)
    }

    /// The value of which this one is the `not`.
    fn opposite(&self, value: Value) -> Option<Value> {
        let Node::Binary(Binary::Xor, opposite, ones) = self.nodes[value.0] else { return None };
        (self.value_of(ones) == Some(u32::MAX)).then_some(opposite)
    }

    pub fn compare(&mut self, comparison: Comparison, a: Value, b: Value) -> Value {
        self.pure(Node::Compare(comparison, a, b))
    }

    pub fn select(&mut self, mask: Value, then: Value, otherwise: Value) -> Value {
        if let Some(opposite) = self.opposite(mask) {
            return self.select(opposite, otherwise, then);
        }
        match (self.value_of(then), self.value_of(otherwise)) {
            (_, Some(0)) => self.binary(Binary::And, mask, then),
            (Some(0), _) => self.binary(Binary::AndNot, mask, otherwise),
            _ => self.pure(Node::Select(mask, then, otherwise)),
        }
    }
}
