//! Textures, which are buffers of pixels, row after row.

use wgweave_ir::{
    BinaryOp, Edge, Intrinsic, Literal, Method, NodeId, Packing, Root, ScalarType, TextureFormat,
    TextureOp, Type,
};

use super::places::Address;
use super::{Lowering, Scalar, Value};
use crate::code::Input;

use BinaryOp::*;
use ScalarType::*;

/// How a buffer would declare a pixel.
pub fn pixel_type(format: TextureFormat) -> Type {
    match format {
        TextureFormat::Rgba8Unorm | TextureFormat::R32Uint => U32.into(),
        TextureFormat::Rgba16Float => Type::Vector(F16, 4),
        TextureFormat::Rgba32Float => Type::Vector(F32, 4),
        TextureFormat::R32Float => F32.into(),
    }
}

impl Lowering<'_> {
    pub(super) fn texture(
        &mut self,
        op: TextureOp,
        argument: usize,
        operands: &[NodeId],
    ) -> Option<Value> {
        let operands: Vec<_> = operands.iter().map(|&it| self.value(it)).collect();
        let size = self.texture_size(argument);
        if matches!(op, TextureOp::Load | TextureOp::Store) {
            for (at, side) in operands[0].iter().zip(size.iter()) {
                self.check_below(&self.module.arguments[argument].name, at.low, side.low);
            }
        }
        match op {
            TextureOp::Size => Some(size),
            TextureOp::Load => Some(self.texel(argument, &operands[0])),
            TextureOp::Sample(edge) => Some(self.sample(argument, &operands[0], edge)),
            TextureOp::Store => {
                let (address, format) = self.pixel(argument, &operands[0]);
                let pixel = match format {
                    TextureFormat::Rgba8Unorm => {
                        self.intrinsic(Intrinsic::Pack(Packing::Unorm8), &operands[1..], U32)
                    }
                    _ => operands[1].clone(),
                };
                self.deposit(&address, &pixel);
                None
            }
        }
    }

    fn texture_size(&mut self, argument: usize) -> Value {
        let buffer = self.positions[argument];
        [0, 1].map(|axis| Scalar::new(U32, self.input(Input::TextureSize { buffer, axis }))).into()
    }

    /// One outside the texture is beyond its buffer.
    fn pixel(&mut self, argument: usize, at: &[Scalar]) -> (Address, TextureFormat) {
        let Type::Texture(texture) = self.module.arguments[argument].ty else {
            unreachable!("argument {argument} is a texture");
        };
        let size = self.texture_size(argument);
        let within = self.combine(Lt, at, &size);
        let (is_inside, beyond) = (self.emit.fold(BitAnd, &within), self.emit.constant(u32::MAX));
        let row = self.emit.arithmetic(Mul, at[1].low, size[0].low);
        let index = self.emit.arithmetic(Add, row, at[0].low);
        let index = self.emit.select(is_inside.low, index, beyond);
        let mut address = Address::new(self.buffer(argument), 0, pixel_type(texture.format));
        address.terms.push((index, address.ty.stride() as u32, u32::MAX));
        address.root = Some(Root::Buffer(argument));
        (address, texture.format)
    }

    fn texel(&mut self, argument: usize, at: &[Scalar]) -> Value {
        let (address, format) = self.pixel(argument, at);
        let pixel = self.fetch(&address);
        match format {
            TextureFormat::Rgba8Unorm => {
                self.intrinsic(Intrinsic::Unpack(Packing::Unorm8), &[pixel], F32)
            }
            TextureFormat::Rgba16Float => self.converted(&pixel, F32),
            _ => pixel,
        }
    }

    fn converted(&mut self, value: &[Scalar], to: ScalarType) -> Value {
        value.iter().map(|&scalar| self.emit.cast(scalar, to)).collect()
    }

    fn sample(&mut self, argument: usize, uv: &[Scalar], edge: Edge) -> Value {
        let size = self.texture_size(argument);
        let (extent, half) = (self.converted(&size, F32), self.emit.literal(Literal::F32(0.5)));
        let scaled = self.combine(Mul, uv, &extent);
        let at = self.combine(Sub, &scaled, &[half]);
        let floor = self.apply(Method::floor, std::slice::from_ref(&at), F32);
        let fraction = self.combine(Sub, &at, &floor);
        let (corner, size) = (self.converted(&floor, I32), self.converted(&size, I32));
        let [zero, one] = [0, 1].map(|value| Value::from([self.emit.integer(value, I32)]));
        let last = self.combine(Sub, &size, &one);
        let next = self.apply(Method::saturating_add, &[corner.clone(), one], I32);
        let [low, high] = [corner, next].map(|at| match edge {
            Edge::Clamp => self.apply(Method::clamp, &[at, zero.clone(), last.clone()], I32),
            Edge::Repeat => self.apply(Method::rem_euclid, &[at, size.clone()], I32),
        });
        let rows = [low[1], high[1]].map(|y| {
            let texels = [low[0], high[0]].map(|x| {
                let at = self.converted(&[x, y], U32);
                self.texel(argument, &at)
            });
            self.blend(&texels, fraction[0])
        });
        self.blend(&rows, fraction[1])
    }

    fn blend(&mut self, [from, to]: &[Value; 2], fraction: Scalar) -> Value {
        let one = self.emit.literal(Literal::F32(1.0));
        let rest = self.emit.binary(Sub, one, fraction);
        let parts = [self.combine(Mul, from, &[rest]), self.combine(Mul, to, &[fraction])];
        self.combine(Add, &parts[0], &parts[1])
    }
}
