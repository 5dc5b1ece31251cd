//! What each place is known to hold, so that a load can be the value that was stored or loaded.
//!
//! Every root has a version, which each write to any part of it moves on. What is known of a place
//! holds for one version.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Simplify;
use crate::analysis::Writes;
use crate::{BinaryOp, Literal, Module, NodeId, Op, Place, Root, ScalarType, Type};

/// A load of a larger part of a table stays a load, even at constant indices.
const MAX_SPELLED_SCALARS: usize = 16;

type Key = (Root, u32, SmallVec<[NodeId; 4]>);

pub(super) struct Memory {
    /// What the whole module writes.
    all_writes: Writes,
    clock: u32,
    versions: FxHashMap<Root, u32>,
    /// When the writes of other invocations could last have shown.
    synchronised: u32,
    contents: FxHashMap<Key, NodeId>,
    /// The keys of `contents`, oldest first.
    added: Vec<Key>,
    /// The version that each load of an array or a record read.
    read_at: FxHashMap<NodeId, u32>,
}

impl Memory {
    pub fn new(module: &Module) -> Self {
        let (versions, contents, added, read_at) = Default::default();
        let all_writes = Writes::of(module, module.bodies());
        Self { all_writes, clock: 0, versions, synchronised: 0, contents, added, read_at }
    }

    pub fn mark(&self) -> usize {
        self.added.len()
    }

    pub fn restore(&mut self, mark: usize) {
        self.added.drain(mark..).for_each(|key| _ = self.contents.remove(&key));
    }

    pub fn forget(&mut self, writes: &Writes) {
        self.clock += 1;
        self.versions.extend(writes.roots().map(|root| (root, self.clock)));
        if writes.synchronises {
            self.synchronised = self.clock;
        }
    }

    fn version(&self, module: &Module, root: Root) -> u32 {
        let own = self.versions.get(&root).copied().unwrap_or(0);
        let is_private = matches!(root, Root::Variable(_)) || module.is_read_only(root);
        if is_private { own } else { own.max(self.synchronised) }
    }

    fn get(&self, module: &Module, root: Root, indices: &[NodeId]) -> Option<NodeId> {
        self.contents.get(&(root, self.version(module, root), indices.into())).copied()
    }

    fn set(&mut self, module: &Module, place: &Place, value: NodeId) {
        let key = (place.root, self.version(module, place.root), place.indices.clone());
        self.added.push(key.clone());
        self.contents.insert(key, value);
    }
}

impl Simplify<'_> {
    pub(super) fn declare(&mut self, variable: NodeId, first: NodeId) {
        self.memory.set(&self.editor, &Root::Variable(variable).into(), first);
        self.suggest_name(first, variable);
        self.editor.keep(variable);
    }

    /// A value is called after the variable that it was stored in.
    fn suggest_name(&mut self, value: NodeId, variable: NodeId) {
        if self.editor[value].name.is_none() && !self.editor[value].op.is_leaf() {
            self.editor[value].name = self.editor[variable].name.clone();
        }
    }

    pub(super) fn load(&mut self, id: NodeId) {
        let Some(place) = self.settled_place(id) else { return };
        if let Some(value) = self.known_contents(id, &place) {
            return self.editor.replace(id, value);
        }
        if let Some(value) = self.component_of_whole(&place) {
            return self.editor.replace(id, value);
        }
        self.memory.set(&self.editor, &place, id);
        if matches!(self.editor[id].ty, Type::Array(..) | Type::Record(_)) {
            self.memory.read_at.insert(id, self.memory.version(&self.editor, place.root));
        }
        if let (Root::Variable(variable), []) = (place.root, &place.indices[..]) {
            self.suggest_name(id, variable);
        }
        self.ranges.define(&self.editor, id);
        self.editor.keep(id);
    }

    fn known_contents(&mut self, load: NodeId, place: &Place) -> Option<NodeId> {
        if let Some(scalars) = self.editor.table_scalars(&self.editor[load].op)
            && scalars.len() <= MAX_SPELLED_SCALARS
        {
            let (ty, scalars) = (self.editor[load].ty.clone(), scalars.to_vec());
            return Some(self.spell(ty, &mut scalars.into_iter()));
        }
        if let Some(value) = self.memory.get(&self.editor, place.root, &place.indices) {
            return Some(value);
        }
        // Indexing a value at run time copies it first, unless it is a constant or lies in memory.
        let whole = self.memory.get(&self.editor, place.root, &[])?;
        let source = self.source_of(whole).map(|source| source.root);
        let is_cheap = place.indices.iter().all(|&index| self.editor[index].known.is_some())
            || self.memory.all_writes.count(place.root) == 0
                && (source.is_some() || self.editor.is_constant(whole));
        (is_cheap && source != Some(place.root))
            .then(|| place.indices.iter().fold(whole, |base, &index| self.element(base, index)))
    }

    /// A vector in a read-only buffer is one load, which all its components then share.
    fn component_of_whole(&mut self, place: &Place) -> Option<NodeId> {
        let mut whole = place.clone();
        let index = whole.indices.pop().filter(|&index| self.editor[index].known.is_some())?;
        let is_input =
            matches!(place.root, Root::Buffer(_)) && self.editor.is_read_only(place.root);
        let ty = self
            .editor
            .place_type(&whole)
            .filter(|ty| is_input && matches!(ty, Type::Vector(..)))?;
        let vector = self.emit(Op::Load(whole), ty);
        Some(self.element(vector, index))
    }

    fn spell(&mut self, ty: Type, scalars: &mut impl Iterator<Item = Literal>) -> NodeId {
        match ty.scalar().and_then(|_| scalars.next()) {
            Some(literal) => self.constant_of(&ty, literal),
            None => {
                let parts = ty.parts().map(|part| self.spell(part, scalars)).collect();
                self.emit(Op::Compose(parts), ty)
            }
        }
    }

    fn element(&mut self, base: NodeId, index: NodeId) -> NodeId {
        let ty = self.editor.part_type(&self.editor[base].ty, index);
        self.emit(Op::Element { base, index }, ty.expect("the verifier has checked the place"))
    }

    /// The place that an array or a record was read from, if that still holds it.
    pub(super) fn source_of(&self, value: NodeId) -> Option<Place> {
        match &self.editor[value].op {
            Op::Load(place) => {
                let version = self.memory.version(&self.editor, place.root);
                (self.memory.read_at.get(&value) == Some(&version)).then(|| place.clone())
            }
            &Op::Element { base, index } => {
                let mut place = self.source_of(base)?;
                place.indices.push(index);
                Some(place)
            }
            _ => None,
        }
    }

    pub(super) fn store(&mut self, id: NodeId) {
        let (Some(place), Op::Store { op, mut value, .. }) =
            (self.settled_place(id), self.editor.take_op(id))
        else {
            return;
        };
        if let Some(op) = op {
            let ty = self.editor.place_type(&place).expect("the verifier has checked the place");
            let old = self.emit(Op::Load(place.clone()), ty.clone());
            value = self.emit(Op::Binary(op, old, value), ty);
        }
        if let Root::Variable(variable) = place.root {
            if self.memory.get(&self.editor, place.root, &place.indices) == Some(value) {
                return;
            }
            self.suggest_name(value, variable);
        }
        self.memory.clock += 1;
        self.memory.versions.insert(place.root, self.memory.clock);
        // A write past the end of a buffer does nothing, so a read there must not see it.
        if place.is_in_range || !matches!(place.root, Root::Buffer(_)) {
            self.memory.set(&self.editor, &place, value);
        }
        self.editor.keep_as(id, Op::Store { place, op: None, value });
    }

    /// Anything else that has an effect.
    pub(super) fn act(&mut self, id: NodeId) {
        if !matches!(self.editor[id].op, Op::CooperativeAccess(_)) {
            self.settled_place(id);
        }
        let mut writes = Writes::default();
        writes.add(&self.editor, &self.editor[id].op);
        self.memory.forget(&writes);
        self.editor.keep(id);
    }

    /// Brings the constant indices of a node's place into range, notes whether the others are in
    /// range, and gives the place.
    fn settled_place(&mut self, id: NodeId) -> Option<Place> {
        let mut place = self.editor[id].op.place()?.clone();
        if place.indices.is_empty() {
            return Some(place);
        }
        let (mut ty, mut are_all_in_range) = (self.editor.root_type(place.root), true);
        for index in &mut place.indices {
            *index = self.index_into(&ty, *index);
            let count = ty.part_count().unwrap_or(0) as i128;
            are_all_in_range &= self.ranges.interval(&self.editor, *index).max < count;
            ty = self.editor.part_type(&ty, *index)?;
        }
        place.is_in_range = match place.root {
            Root::Buffer(buffer) => {
                let length = || self.editor.leaf(Op::Length(buffer), ScalarType::Usize.into());
                let len = *self.inputs.entry(Op::Length(buffer)).or_insert_with(length);
                self.ranges.compare(&self.editor, BinaryOp::Lt, place.indices[0], len) == Some(true)
            }
            Root::Variable(_) | Root::Shared(_) | Root::Table(_) => are_all_in_range,
        };
        self.editor[id].op.place_mut()?.clone_from(&place);
        Some(place)
    }

    /// A constant past the end of an array means its last element, as such an index does at run time.
    pub(super) fn index_into(&mut self, ty: &Type, index: NodeId) -> NodeId {
        match self.editor.known_integer(index).zip(ty.part_count()) {
            Some((at, count)) if at >= count as i128 => {
                self.integer(count as i128 - 1, ScalarType::Usize)
            }
            _ => index,
        }
    }
}
