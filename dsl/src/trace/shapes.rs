//! `NdSlice`: a buffer, and the sizes of its axes.

use wgweave_ir::{BinaryOp, NodeId, Op, Precondition, ScalarType, Type};

use super::bundles::Kind;
use super::item::Item;
use super::places::USIZE;
use super::recorder::{Recorded, Recorder};
use super::{Tracer, Value};

impl Tracer {
    /// Declares a buffer with `rank` axes, and gives a reference to it.
    #[track_caller]
    pub fn shaped_buffer(&self, name: &str, element: Type, writable: bool, rank: usize) -> Value {
        if rank == 0 {
            return self
                .refuse("an `NdSlice` has at least one axis; pass one value as a parameter");
        }
        let elements = self.buffer(name, element, writable);
        self.step(|r| {
            let (mut fields, argument) = (vec![r.item(elements)?], r.module.arguments.len() - 1);
            r.module.arguments[argument].rank = Some(rank);
            fields.extend(
                (0..rank).map(|word| Item::Node(r.leaf(Op::Parameter { argument, word }, USIZE))),
            );
            let shaped = r.positional(Kind::Shaped, fields)?;
            Ok(r.reference(shaped, !writable))
        })
    }

    /// `None` if `name` is no such method.
    pub(super) fn shaped_method(&self, name: &str, of: Value, rest: &[Value]) -> Option<Value> {
        let elements = self.borrow_as(self.part_at(of, 0), !name.contains("_mut"));
        Some(match (name, rest) {
            ("shape", []) => self.step(|r| {
                let axes = r.axes(r.item(of)?)?;
                let ty = super::values::declarable(Type::array(USIZE, axes.len()))?;
                r.push_item(Op::Compose(axes), ty)
            }),
            ("as_slice" | "as_mut_slice", []) => elements,
            ("len" | "is_empty" | "iter" | "iter_mut", []) => {
                return self.slice_method(name, elements, rest);
            }
            ("get" | "get_mut", &[indices]) => {
                let fits = self.step(|r| {
                    let mut fits = r.integer(1, ScalarType::Bool);
                    for (index, size) in r.along_axes(r.item(of)?, r.item(indices)?)? {
                        let is_below = r.binary(BinaryOp::Lt, index, size)?;
                        fits = r.combine_tests(fits, is_below, false)?;
                    }
                    Ok(Item::Node(fits))
                });
                let flat = self.step(|r| {
                    let pairs = r.along_axes(r.item(of)?, r.item(indices)?)?;
                    r.flat_index(&pairs).map(Item::Node)
                });
                self.optional(fits, self.element_within(elements, flat))
            }
            _ => return None,
        })
    }
}

impl Recorder {
    fn axes(&mut self, of: Item) -> Recorded<Vec<NodeId>> {
        let positions = 1..self.field_count(of)?.unwrap_or(0);
        positions.map(|position| self.part_at(of, position).and_then(|it| self.node(it))).collect()
    }

    /// Each index, with the size of its axis.
    fn along_axes(&mut self, of: Item, indices: Item) -> Recorded<Vec<(NodeId, NodeId)>> {
        let axes = self.axes(of)?;
        let indices = self.node_of(indices, &Type::array(USIZE, axes.len()))?;
        Ok(self.parts(indices)?.into_iter().zip(axes).collect())
    }

    fn flat_index(&mut self, pairs: &[(NodeId, NodeId)]) -> Recorded<NodeId> {
        pairs[1..].iter().try_fold(pairs[0].0, |outer, &(index, size)| {
            let start = self.binary(BinaryOp::Mul, outer, size)?;
            self.binary(BinaryOp::Add, start, index)
        })
    }

    /// `of[indices]`
    pub(super) fn shaped_element(&mut self, of: Item, indices: Item) -> Recorded<Item> {
        let (pairs, elements) = (self.along_axes(of, indices)?, self.part_at(of, 0)?);
        let root = self.materialise(elements)?.place.root;
        for (axis, &(index, size)) in pairs.iter().enumerate() {
            let demand = Precondition::Axis(self.module.root_name(root).to_owned(), axis);
            self.push(Op::Check(demand, [index, size]), Type::Unit)?;
        }
        let flat = self.flat_index(&pairs)?;
        self.select_part(elements, flat)
    }
}
