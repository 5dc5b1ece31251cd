//! Parameters and ids.

use wgweave_ir::{BinaryOp, Builtin, ScalarType, Type};

use super::emitter::Word;
use super::{Grouping, Lowering, Scalar, Value};
use crate::code::{Input, LANES, Op, Uniformity};

use BinaryOp::*;

const WIDTH: u32 = LANES as u32;

impl Lowering<'_> {
    pub(super) fn input(&mut self, input: Input) -> Word {
        let varies = matches!(input, Input::GroupId(_) | Input::ChunkInGroup);
        self.emit.single(
            Op::Input(input),
            if varies { Uniformity::Subgroup } else { Uniformity::Uniform },
            &[],
        )
    }

    pub(super) fn parameter(&mut self, argument: usize, first: usize, ty: &Type) -> Scalar {
        let ty = ty.scalar().expect("a parameter is read one scalar at a time");
        Scalar::from_words(ty, |k| {
            match self.input(Input::Word(self.words[argument].start + first + k)) {
                word if ty == ScalarType::Bool => self.emit.is_not_zero(word),
                word => word,
            }
        })
    }

    pub(super) fn builtin(&mut self, builtin: Builtin) -> Value {
        let subgroups = self.module.workgroup_size.iter().product::<u32>().div_ceil(WIDTH);
        let words: Vec<_> = match builtin {
            Builtin::GlobalId => (0..3).map(|axis| self.global_id(axis)).collect(),
            Builtin::LocalId => (0..3).map(|axis| self.local_id(axis)).collect(),
            Builtin::WorkgroupId => (0..3).map(|axis| self.workgroup_id(axis)).collect(),
            Builtin::NumWorkgroups => (0..3).map(|axis| self.input(Input::Groups(axis))).collect(),
            Builtin::LocalIndex => vec![self.local_index()],
            Builtin::SubgroupSize => vec![self.emit.constant(WIDTH)],
            Builtin::SubgroupLane => vec![self.emit.lane()],
            Builtin::SubgroupId => {
                vec![Word { upper_bound: subgroups - 1, ..self.input(Input::ChunkInGroup) }]
            }
            Builtin::NumSubgroups => vec![self.emit.constant(subgroups)],
            Builtin::VertexIndex
            | Builtin::InstanceIndex
            | Builtin::FragCoord
            | Builtin::FrontFacing => {
                unreachable!("only kernels are launched")
            }
        };
        words.into_iter().map(|word| Scalar::new(ScalarType::U32, word)).collect()
    }

    /// `outer * size + inner`
    fn nest(&mut self, outer: Word, size: u32, inner: Word) -> Word {
        let start = self.emit.with(Mul, outer, size);
        self.emit.arithmetic(Add, start, inner)
    }

    fn global_id(&mut self, axis: usize) -> Word {
        if self.needs.grouping != Grouping::Grid {
            let (group, local) = (self.workgroup_id(axis), self.local_id(axis));
            return self.nest(group, self.module.workgroup_size[axis], local);
        }
        let (chunk, lane) = (self.input(Input::GroupId(axis)), self.emit.lane());
        if axis == 0 { self.nest(chunk, WIDTH, lane) } else { chunk }
    }

    fn workgroup_id(&mut self, axis: usize) -> Word {
        match (self.needs.grouping, axis) {
            (Grouping::Grid, _) => {
                let global = self.global_id(axis);
                self.emit.with(Div, global, self.module.workgroup_size[axis])
            }
            (Grouping::Packed(count), 0) => {
                let (group, within) = (self.input(Input::GroupId(0)), self.workgroup_in_chunk());
                self.nest(group, count, within)
            }
            _ => self.input(Input::GroupId(axis)),
        }
    }

    /// Which of the workgroups that are packed into a chunk each lane belongs to.
    pub(super) fn workgroup_in_chunk(&mut self) -> Word {
        let lane = self.emit.lane();
        self.emit.with(Div, lane, self.module.workgroup_size.iter().product())
    }

    fn local_id(&mut self, axis: usize) -> Word {
        let size = self.module.workgroup_size;
        let count = if self.needs.grouping != Grouping::Grid {
            let index = self.local_index();
            self.emit.with(Div, index, size[..axis].iter().product())
        } else {
            self.global_id(axis)
        };
        self.emit.with(Rem, count, size[axis])
    }

    fn local_index(&mut self) -> Word {
        let [x, y, z] = self.module.workgroup_size;
        let lane = self.emit.lane();
        let index = match self.needs.grouping {
            Grouping::Grid => {
                let id = [0, 1, 2].map(|axis| self.local_id(axis));
                let row = self.nest(id[2], y, id[1]);
                self.nest(row, x, id[0])
            }
            Grouping::Workgroup => {
                let chunk = self.input(Input::ChunkInGroup);
                self.nest(chunk, WIDTH, lane)
            }
            Grouping::Packed(_) => self.emit.with(Rem, lane, x * y * z),
        };
        Word { upper_bound: x * y * z - 1, ..index }
    }
}
