//! What the arithmetic of an unsigned 32-bit value proves about it, whatever its inputs are.

use crate::ir::{BinaryOp, Module, NodeId, Op};

#[derive(Clone, Copy)]
pub(super) struct Extent {
    /// It is no greater.
    pub most: i128,
    /// So many of its lowest bits are zero.
    pub zeros: u32,
}

impl Extent {
    const ANY: Self = Self { most: u32::MAX as i128, zeros: 0 };

    pub fn of(module: &Module, id: NodeId) -> Self {
        // Nodes are shared, so the walk could otherwise take exponential time.
        Self::within(module, id, 8)
    }

    fn within(module: &Module, id: NodeId, depth: u32) -> Self {
        let id = module.origin(id);
        if let Some(value) = module.known_integer(id) {
            return Self { most: value, zeros: value.trailing_zeros().min(32) };
        }
        let (&Op::Binary(op, left, right), 1..) = (&module[id].op, depth) else { return Self::ANY };
        let [a, b] = [left, right].map(|operand| Self::within(module, operand, depth - 1));
        let divisor = module.known_integer(right).filter(|&divisor| divisor > 0);
        let (most, zeros) = match (op, divisor) {
            (BinaryOp::Add, _) => (a.most + b.most, a.zeros.min(b.zeros)),
            (BinaryOp::Mul, _) => (a.most * b.most, a.zeros + b.zeros),
            (BinaryOp::BitAnd, _) => (a.most.min(b.most), a.zeros.max(b.zeros)),
            (BinaryOp::Div, Some(divisor)) => (a.most / divisor, 0),
            (BinaryOp::Rem, Some(divisor)) => (a.most.min(divisor - 1), a.zeros.min(b.zeros)),
            _ => return Self::ANY,
        };
        // What may wrap may be anything, with the same low bits.
        Self { most: most.min(Self::ANY.most), zeros: zeros.min(32) }
    }
}

#[cfg(test)]
mod tests {
    use crate::builder::{Expr, KernelBuilder};
    use crate::f16;
    use crate::lang::CoopA;

    /// The WGSL of where a 16×16 matrix is loaded from, in 32 rows of 16.
    fn printed(offset: impl Fn(Expr<usize>) -> Expr<usize>) -> String {
        let b = KernelBuilder::new("load", 32);
        let (tile, out) = (b.workgroup_array::<f16>("tile", 512), b.output::<f16>("out"));
        let offset = offset(b.bind("x", b.param::<usize>("given")));
        Expr::<CoopA<f16, 16>>::load(&b, tile, offset, 16).store(out, 0, 16);
        let kernel = b.finish().unwrap();
        let (_, rest) = kernel.wgsl().split_once("&tile[").unwrap();
        rest.split_once(']').unwrap().0.to_owned()
    }

    #[test]
    fn only_an_offset_that_may_stray_is_clamped() {
        assert_eq!(printed(|x| x % 2 * 128 + 128), "x % 2u * 128u + 128u");
        assert_eq!(printed(|x| (x & 31) / 2 * 16), "(x & 31u) / 2u * 16u");
        assert_eq!(printed(|x| x % 2 * 128 + 136), "min(x % 2u * 128u + 136u, 256u) & 4294967288u");
        assert_eq!(printed(|x| x % 2 * 4), "min(x % 2u * 4u, 256u) & 4294967288u");
        assert_eq!(printed(|x| x * 8), "min(x * 8u, 256u) & 4294967288u");
        assert_eq!(printed(|x| x % 2 * 8 - 8), "min(x % 2u * 8u - 8u, 256u) & 4294967288u");
    }
}
