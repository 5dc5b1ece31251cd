//! What the invocations of a subgroup compute together.

use naga::{
    BallotFindBitOrder, CollectiveOperation, GatherMode, Statement, SubgroupOperation as Operation,
};
use wgweave_ir::{BinaryOp, Builtin, NodeId, Op, ScalarType, SubgroupOp, Type};

use super::{Import, Importer};
use SubgroupOp::*;

impl Importer<'_, '_> {
    pub(super) fn subgroup_statement(&mut self, statement: &Statement) -> Import<()> {
        let (result, value) = match *statement {
            Statement::SubgroupBallot { result, predicate } => {
                let test = match predicate {
                    Some(test) => self.node(test)?,
                    None => self.ir.integer(1, ScalarType::Bool),
                };
                (
                    result,
                    self.ir
                        .push(Op::Subgroup(Ballot, vec![test]), Type::Vector(ScalarType::U32, 4)),
                )
            }
            Statement::SubgroupCollectiveOperation { op, collective_op, argument, result } => {
                let op = match (collective_op, op) {
                    (CollectiveOperation::InclusiveScan, Operation::Add) => InclusiveAdd,
                    (CollectiveOperation::InclusiveScan, _) => InclusiveMul,
                    (CollectiveOperation::ExclusiveScan, Operation::Add) => ExclusiveAdd,
                    (CollectiveOperation::ExclusiveScan, _) => ExclusiveMul,
                    (_, Operation::All) => All,
                    (_, Operation::Any) => Any,
                    (_, Operation::Add) => Add,
                    (_, Operation::Mul) => Mul,
                    (_, Operation::Min) => Min,
                    (_, Operation::Max) => Max,
                    (_, Operation::And) => And,
                    (_, Operation::Or) => Or,
                    (_, Operation::Xor) => Xor,
                };
                let value = self.node(argument)?;
                (result, self.collective(op, value, None))
            }
            Statement::SubgroupGather { mode, argument, result } => {
                let ((op, lane), value) = (self.gather(mode)?, self.node(argument)?);
                (result, self.collective(op, value, lane))
            }
            Statement::SubgroupBallotFindBit { order, argument, result } => {
                // The CPU's subgroups fit in the first word.
                let ballot = self.node(argument)?;
                let (lanes, one) = (self.ir.part(ballot, 0), self.ir.integer(1, ScalarType::U32));
                let size = self.ir.builtin(Builtin::SubgroupSize);
                let beyond = self.shift(BinaryOp::Shl, one, size);
                let lanes = self.ir.binary(BinaryOp::Rem, lanes, beyond);
                (
                    result,
                    if order == BallotFindBitOrder::Lsb {
                        self.lowest_bit(lanes)
                    } else {
                        self.highest_bit(lanes)
                    },
                )
            }
            _ => return Err("ray queries".to_owned()),
        };
        self.define(result, value);
        Ok(())
    }

    fn collective(&mut self, op: SubgroupOp, value: NodeId, lane: Option<NodeId>) -> NodeId {
        self.each([value], |this, [x]| {
            this.ir.push(
                Op::Subgroup(op, [x].into_iter().chain(lane).collect()),
                this.ir[x].ty.clone(),
            )
        })
    }

    fn gather(&mut self, mode: GatherMode) -> Import<(SubgroupOp, Option<NodeId>)> {
        let (op, operand) = match mode {
            GatherMode::BroadcastFirst => return Ok((BroadcastFirst, None)),
            GatherMode::QuadSwap(direction) => {
                return Ok((
                    ShuffleXor,
                    Some(self.ir.integer(direction as i128 + 1, ScalarType::U32)),
                ));
            }
            GatherMode::Broadcast(lane)
            | GatherMode::Shuffle(lane)
            | GatherMode::QuadBroadcast(lane) => (Shuffle, lane),
            GatherMode::ShuffleDown(distance) => (ShuffleDown, distance),
            GatherMode::ShuffleUp(distance) => (ShuffleUp, distance),
            GatherMode::ShuffleXor(mask) => (ShuffleXor, mask),
        };
        let operand = self.node(operand)?;
        let mut lane = self.ir.cast(operand, ScalarType::U32);
        if matches!(mode, GatherMode::QuadBroadcast(_)) {
            let own = self.ir.builtin(Builtin::SubgroupLane);
            let first = self.ir.binary_with(BinaryOp::BitAnd, own, !3);
            lane = self.ir.binary(BinaryOp::Add, first, lane);
        }
        Ok((op, Some(lane)))
    }
}
