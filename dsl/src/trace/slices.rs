//! The methods of slices and arrays.

use wgweave_ir::{BinaryOp, Method, NodeId, Op, Precondition, Root, ScalarType, Type, UnaryOp};

use super::bundles::Kind;
use super::item::{Item, View, Window};
use super::iterators::Late;
use super::places::USIZE;
use super::recorder::{Recorded, Recorder};
use super::{RangeShape, Tracer, Value};

use BinaryOp::*;

/// A longer array is made by a loop.
const MAX_SPELLED_OUT: usize = 16;

impl Tracer {
    pub(super) fn usize(&self, value: usize) -> Value {
        self.step(|r| Ok(Item::Node(r.position(value))))
    }

    /// A method of two `usize`s. The second may be a literal.
    pub(super) fn sized(&self, method: Method, a: Value, b: Value) -> Value {
        self.step(|r| {
            let operands = [r.operand_of(a, &USIZE)?, r.operand_of(b, &USIZE)?];
            r.check_divisor(method.divides(), operands[1])?;
            r.apply(method, &operands).map(Item::Node)
        })
    }

    /// A shared or an exclusive reference to what is behind any references.
    pub(super) fn borrow_as(&self, of: Value, is_shared: bool) -> Value {
        self.step(|r| r.borrow_as(r.item(of)?, is_shared))
    }

    /// `for i in start..end { body }`
    fn count(&self, name: &str, [start, end]: [Value; 2], body: &dyn Fn(Value)) -> Value {
        let (_, counter) =
            self.open_for("", name, [start, end, self.integer(1)], RangeShape::default());
        body(counter);
        self.close_target(self.unit())
    }

    /// An element that is known to be in range, or a reference to it if `of` is one.
    pub(super) fn element_within(&self, of: Value, index: Value) -> Value {
        self.step(|r| {
            let index = r.operand_of(index, &USIZE)?;
            r.matched_part(of, |r, whole| r.element_within(whole, index))
        })
    }

    /// As `element_within`, for `len` elements.
    pub(super) fn window_within(&self, of: Value, start: Value, len: Value) -> Value {
        self.step(|r| {
            let (start, len) = (r.operand_of(start, &USIZE)?, r.operand_of(len, &USIZE)?);
            r.matched_part(of, |r, whole| r.window(whole, start, len))
        })
    }

    /// `None` if `name` is no such method.
    pub(super) fn slice_method(&self, name: &str, of: Value, rest: &[Value]) -> Option<Value> {
        let len = self.len(of);
        match (name, rest) {
            ("len", []) => return Some(len),
            ("is_empty", []) => return Some(self.binary(Eq, len, self.integer(0))),
            ("into_iter", []) => return Some(self.keep_iterator(self.iterate(of))),
            ("map", &[function]) => return Some(self.map_array(of, function)),
            _ => {}
        }
        let stem = name.strip_suffix("_mut");
        let changes = matches!(name, "swap" | "fill" | "reverse" | "as_mut_slice")
            || ["sort", "copy_", "rotate_"].iter().any(|it| name.starts_with(it));
        let of = self.borrow_as(of, stem.is_none() && !changes);
        let (zero, one) = (self.usize(0), self.usize(1));
        let (has_any, last) = (|| self.binary(Ne, len, zero), || self.binary(Sub, len, one));
        Some(match (stem.unwrap_or(name), rest) {
            ("as_slice" | "as_mut_slice", []) => of,
            ("iter", []) => self.keep_iterator(self.iterate(of)),
            (form @ ("chunks" | "chunks_exact" | "windows"), &[size]) => {
                self.parts_of(form, of, size)
            }
            ("get", &[index]) => self.get(of, index, len),
            ("first", []) => self.optional(has_any(), self.element_if_there(of, zero)),
            ("last", []) => self.optional(has_any(), self.element_if_there(of, last())),
            ("split_first", []) => {
                let others = self.window_within(of, one, last());
                self.optional(has_any(), self.pair(self.element_if_there(of, zero), others))
            }
            ("split_last", []) => {
                let others = self.window_within(of, zero, last());
                self.optional(has_any(), self.pair(self.element_if_there(of, last()), others))
            }
            ("split_at", &[middle]) => {
                let halves =
                    [self.slice(of, None, Some(middle)), self.slice(of, Some(middle), None)];
                let [first, second] = halves.map(|half| self.borrow_as(half, stem.is_none()));
                self.pair(first, second)
            }
            ("swap", &[first, second]) => {
                self.swap_places(self.index(of, first), self.index(of, second))
            }
            ("fill", &[value]) => {
                self.count("i", [zero, len], &|i| _ = self.assign(None, value, self.index(of, i)))
            }
            ("reverse", []) => {
                self.count("i", [zero, self.binary(Div, len, self.usize(2))], &|i| {
                    let ends = [i, self.binary(Sub, last(), i)];
                    let [first, second] =
                        ends.map(|at| self.dereference(self.element_within(of, at)));
                    self.swap_places(first, second);
                })
            }
            ("copy_from_slice", &[source]) => self.copy_from_slice(of, source),
            ("copy_within", &[range, to]) => self.copy_within(of, range, to),
            ("rotate_left" | "rotate_right", &[by]) => {
                let middle = if name == "rotate_left" { by } else { self.binary(Sub, len, by) };
                for [start, end] in [[None, Some(middle)], [Some(middle), None], [None, None]] {
                    self.slice_method("reverse", self.slice(of, start, end), &[]);
                }
                self.unit()
            }
            ("starts_with" | "ends_with", &[part]) => {
                let wanted = self.len(part);
                let start =
                    if name == "starts_with" { zero } else { self.binary(Sub, len, wanted) };
                let equal = &|a, b| self.compare(Eq, a, b);
                let is_there = || self.pairwise(self.window_within(of, start, wanted), part, equal);
                self.choose(self.binary(Le, wanted, len), &is_there, &|| self.truth(false))
            }
            ("is_sorted", []) => {
                let later = self.slice(of, Some(self.sized(Method::min, len, one)), None);
                self.pairwise(of, later, &|a, b| self.compare(Le, a, b))
            }
            ("contains", &[wanted]) => {
                self.any(self.iterate(of), true, &|it| self.compare(Eq, it, wanted))
            }
            ("partition_point" | "binary_search" | "binary_search_by", &[by]) => {
                self.search(name, of, by)
            }
            ("sort" | "sort_unstable", []) => self.sort(of, &|a, b| self.compare(Lt, a, b)),
            ("sort_by" | "sort_unstable_by", &[by]) => {
                let by = self.callable(by);
                self.sort(of, &|a, b| self.is_ordered(Lt, self.call_value(by, &[a, b])))
            }
            ("sort_by_key" | "sort_unstable_by_key", &[key]) => {
                let key = self.callable(key);
                self.sort(of, &|a, b| {
                    self.compare(Lt, self.call_value(key, &[a]), self.call_value(key, &[b]))
                })
            }
            _ => return None,
        })
    }

    /// As `element_within`, for an element that is used only if it turns out to be in range.
    pub(super) fn element_if_there(&self, of: Value, index: Value) -> Value {
        // An array that is a value is read at once, and so must be read in range.
        let count = self.ask(|r| {
            let of = r.item(of)?;
            Ok(r.field_count(of)?.filter(|_| matches!(r.view_behind(of), Ok(None))))
        });
        let last = count.flatten().map(|count| self.usize(count - 1));
        self.element_within(of, last.map_or(index, |last| self.sized(Method::min, index, last)))
    }

    fn get(&self, of: Value, index: Value, len: Value) -> Value {
        let Some([start, end]) = self.bounds_of(index) else {
            return self.optional(self.binary(Lt, index, len), self.element_if_there(of, index));
        };
        let (start, end) = (start.unwrap_or_else(|| self.usize(0)), end.unwrap_or(len));
        let fits =
            self.combine_tests(self.binary(Le, start, end), self.binary(Le, end, len), false);
        self.optional(fits, self.window_within(of, start, self.binary(Sub, end, start)))
    }

    /// The start and the exclusive end of an index that is a range.
    pub(super) fn bounds_of(&self, index: Value) -> Option<[Option<Value>; 2]> {
        let Kind::Range { is_inclusive } = self.ask(|r| r.kind_behind(r.item(index)?))?? else {
            return None;
        };
        let [start, end] = self.ends_of(index);
        // Past the largest index, the end would wrap to the start.
        let past = |last| self.sized(Method::saturating_add, last, self.integer(1));
        Some([start, end.map(|end| if is_inclusive { past(end) } else { end })])
    }

    pub(super) fn swap_places(&self, first: Value, second: Value) -> Value {
        let (a, b) = (self.load(first), self.load(second));
        self.assign(None, b, first);
        self.assign(None, a, second)
    }

    /// Where Rust would panic, it copies as many elements as both have.
    fn copy_from_slice(&self, to: Value, from: Value) -> Value {
        let lens = [self.len(to), self.len(from)];
        self.step(|r| {
            let root = r.materialise(r.item(to)?)?.place.root;
            let demand = Precondition::SameLength(r.module.root_name(root).to_owned());
            let lens = [r.operand(lens[0])?, r.operand(lens[1])?];
            r.push_item(Op::Check(demand, lens), Type::Unit)
        });
        self.count("i", [self.usize(0), self.sized(Method::min, lens[0], lens[1])], &|i| {
            let value =
                self.load(self.dereference(self.element_within(self.borrow_as(from, true), i)));
            self.assign(None, value, self.dereference(self.element_within(to, i)));
        })
    }

    /// Whether `test` holds for all the elements that two slices have at one index.
    fn pairwise(&self, a: Value, b: Value, test: &dyn Fn(Value, Value) -> Value) -> Value {
        let [a, b] = [a, b].map(|it| self.borrow_as(it, true));
        let indices = self.range(
            Some(self.usize(0)),
            Some(self.sized(Method::min, self.len(a), self.len(b))),
            false,
        );
        self.any(self.iterate(indices), false, &|i| {
            test(self.element_within(a, i), self.element_within(b, i))
        })
    }

    /// `a == b` or `a != b`, if one of them is a slice.
    pub(super) fn compare_slices(&self, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
        let is_slice = |of| {
            let view = self.ask(|r| r.view_behind(r.item(of)?)).flatten();
            view.is_some_and(|view| view.window.is_some() || matches!(view.ty, Type::Slice(_)))
        };
        (matches!(op, Eq | Ne) && (is_slice(a) || is_slice(b))).then(|| {
            let all_equal = || self.pairwise(a, b, &|a, b| self.binary(Eq, a, b));
            let equal = self.choose(self.binary(Eq, self.len(a), self.len(b)), &all_equal, &|| {
                self.truth(false)
            });
            if op == Eq { equal } else { self.unary(UnaryOp::Not, equal) }
        })
    }

    /// It copies from the end if that is where the elements move to, so that none is overwritten first.
    fn copy_within(&self, of: Value, range: Value, to: Value) -> Value {
        let [start, end] = self.bounds_of(range).unwrap_or_default();
        let from = self.borrow_as(self.slice(of, start, end), true);
        let (len, is_backwards) =
            (self.len(from), self.binary(Lt, start.unwrap_or_else(|| self.usize(0)), to));
        self.count("i", [self.usize(0), len], &|i| {
            let back = self.binary(Sub, self.binary(Sub, len, self.usize(1)), i);
            let i = self.choose(is_backwards, &|| back, &|| i);
            let value = self.load(self.dereference(self.element_within(from, i)));
            self.assign(None, value, self.index(of, self.binary(Add, i, to)));
        })
    }

    /// An insertion sort, which is stable and suits the few elements that an invocation sorts.
    fn sort(&self, of: Value, is_less: &dyn Fn(Value, Value) -> Value) -> Value {
        let (one, at) = (self.usize(1), |index| self.dereference(self.element_within(of, index)));
        self.count("i", [one, self.len(of)], &|i| {
            let (moved, gap) = (self.bind("moved", at(i)), self.variable("gap", i));
            let target = self.open_loop("");
            self.loop_while(self.binary(Gt, self.load(gap), self.usize(0)));
            let before = self.bind("before", at(self.binary(Sub, self.load(gap), one)));
            let stays = self.unary(UnaryOp::Not, is_less(self.borrow(moved), self.borrow(before)));
            self.when(stays, &|| self.break_from(target, self.unit()));
            self.assign(None, before, at(self.load(gap)));
            self.close_target(self.assign(Some(Sub), one, gap));
            self.assign(None, moved, at(self.load(gap)));
        })
    }

    /// It halves a run whose first element is the last that can be the answer, so among equal
    /// elements it finds the last, as Rust's does.
    fn search(&self, name: &str, of: Value, by: Value) -> Value {
        let (by, zero, one) = (self.callable(by), self.usize(0), self.usize(1));
        // Whether an element is past the answer, and whether it is the answer.
        let judge = |index| {
            let element = self.element_if_there(of, index);
            match name {
                "binary_search" => [Gt, Eq].map(|op| self.compare(op, element, by)),
                "binary_search_by" => {
                    let ordering = self.call_value(by, &[element]);
                    [Gt, Eq].map(|op| self.is_ordered(op, ordering))
                }
                _ => [self.unary(UnaryOp::Not, self.call_value(by, &[element])), self.truth(false)],
            }
        };
        let (base, size) = (self.variable("base", zero), self.variable("size", self.len(of)));
        let is_found = self.variable("is_found", self.truth(false));
        self.open_loop("");
        self.loop_while(self.binary(Gt, self.load(size), one));
        let half = self.bind("half", self.binary(Div, self.load(size), self.usize(2)));
        let middle = self.bind("middle", self.binary(Add, self.load(base), half));
        self.assign(None, self.choose(judge(middle)[0], &|| self.load(base), &|| middle), base);
        self.close_target(self.assign(Some(Sub), half, size));
        self.when(self.binary(Ne, self.load(size), zero), &|| {
            let [is_past, is_it] = judge(self.load(base));
            let is_before = self.unary(UnaryOp::Not, self.combine_tests(is_past, is_it, true));
            self.assign(None, is_it, is_found);
            self.assign(Some(Add), self.cast_to(ScalarType::Usize, is_before), base)
        });
        let at = self.load(base);
        if name == "partition_point" {
            at
        } else {
            self.result_of(self.load(is_found), &|| at, &|| at)
        }
    }

    fn map_array(&self, of: Value, function: Value) -> Value {
        let array = self.step(|r| r.referent(r.item(of)?).and_then(|it| r.read(it)));
        let (count, function) =
            (self.ask(|r| r.field_count(r.item(array)?)), self.callable(function));
        self.array_of(count.flatten().unwrap_or(0), &|i| {
            self.call_value(function, &[self.load(self.index(array, i))])
        })
    }

    /// An array of what `element` gives for each index, in order.
    pub(super) fn array_of(&self, len: usize, element: &dyn Fn(Value) -> Value) -> Value {
        if len <= MAX_SPELLED_OUT {
            return self.array(&Vec::from_iter((0..len).map(|i| element(self.usize(i)))));
        }
        let elements = Late::new(self, "elements");
        self.count("i", [self.usize(0), self.usize(len)], &|i| {
            let value = element(i);
            self.assign(
                None,
                value,
                self.index(elements.place(value, &|ty| Type::array(ty, len)), i),
            );
        });
        elements.value()
    }
}

impl Recorder {
    pub(super) fn borrow_as(&mut self, of: Item, is_shared: bool) -> Recorded<Item> {
        let target = match self.referent(of)? {
            Item::Held(view, _) if is_shared => Item::Place(view),
            target if is_shared || matches!(target, Item::Iterator(_)) => target,
            target @ Item::Bundle(_) if self.is_stateless(target)? => target,
            target => self.materialise_mut(target).map(|view| self.add_view(view))?,
        };
        Ok(self.reference(target, is_shared))
    }

    fn element_within(&mut self, of: Item, index: NodeId) -> Recorded<Item> {
        let Some(view) = self.view_behind(of)? else { return self.select_part(of, index) };
        let (mut index, ty) =
            (self.offset_in(&view, index)?, view.ty.part(0).unwrap_or(Type::Unit));
        if let Some((at, count)) = self.module.known_integer(index).zip(view.ty.part_count()) {
            index = self.position((at as usize).min(count - 1));
        }
        let mut place = view.place;
        place.is_in_range |= place.indices.is_empty() && matches!(place.root, Root::Buffer(_));
        place.indices.push(index);
        let element = self.add_view(View { place, ty, window: None });
        self.opened(element)
    }

    /// The part of an array or a slice that is known to lie within it.
    pub(super) fn window(&mut self, of: Item, start: NodeId, len: NodeId) -> Recorded<Item> {
        let view = self.materialise(of)?;
        let window = Some(Window { start: self.offset_in(&view, start)?, len });
        Ok(self.add_view(View { window, ..view }))
    }

    /// Its first `count` elements, which it is known to have, as an array.
    pub(super) fn leading_elements(&mut self, of: Item, count: usize) -> Recorded<NodeId> {
        let elements = (0..count).map(|position| {
            let index = self.position(position);
            self.element_within(of, index).and_then(|it| self.store_as_own(it, false))
        });
        let elements = elements.collect::<Recorded<Vec<_>>>()?;
        let element = elements.first().map_or(Type::Unit, |&first| self.ty(first));
        self.push(Op::Compose(elements), super::values::declarable(Type::array(element, count))?)
    }
}
