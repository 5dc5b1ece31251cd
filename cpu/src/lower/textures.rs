//! Textures, which are buffers of pixels: row after row, and then layer after layer.

use wgweave_ir::{
    BinaryOp, Edge, Literal, Method, NodeId, Root, ScalarType, TextureFormat, TextureOp,
    TextureShape, TextureType, Type,
};

use super::places::Address;
use super::{Lowering, Scalar, Value};
use crate::code::Input;
use BinaryOp::*;
use ScalarType::*;

impl Lowering<'_> {
    pub(super) fn texture(
        &mut self,
        op: TextureOp,
        argument: usize,
        operands: &[NodeId],
    ) -> Option<Value> {
        let operands: Vec<_> = operands.iter().map(|&it| self.value(it)).collect();
        let size = self.texture_size(argument);
        if matches!(op, TextureOp::Load | TextureOp::Read | TextureOp::Store) {
            for (at, side) in operands[0].iter().zip(size.iter()) {
                self.check_below(&self.module.arguments[argument].name, at.low, side.low);
            }
        }
        match op {
            TextureOp::Size => Some(size),
            TextureOp::Load | TextureOp::Read => Some(self.texel(argument, &operands[0])),
            TextureOp::Sample(edge) => Some(self.sample(argument, &operands[0], edge, true)),
            TextureOp::Nearest(edge) => Some(self.sample(argument, &operands[0], edge, false)),
            TextureOp::Store => {
                let (address, format) =
                    (self.pixel(argument, &operands[0]), self.texture_type(argument).format);
                let pixel: Vec<_> = operands[1].iter().map(|&it| self.encode(it, format)).collect();
                self.deposit(&address, &pixel);
                None
            }
        }
    }

    fn texture_type(&self, argument: usize) -> TextureType {
        let Type::Texture(texture) = self.module.arguments[argument].ty else {
            unreachable!("argument {argument} is a texture");
        };
        texture
    }

    fn texture_size(&mut self, argument: usize) -> Value {
        let (buffer, axes) = (self.positions[argument], self.texture_type(argument).shape.axes());
        (0..axes)
            .map(|axis| Scalar::new(U32, self.input(Input::TextureSize { buffer, axis })))
            .collect()
    }

    /// One outside the texture is beyond its buffer.
    fn pixel(&mut self, argument: usize, at: &[Scalar]) -> Address {
        let size = self.texture_size(argument);
        let within = self.combine(Lt, at, &size);
        let (is_inside, beyond) = (self.emit.fold(BitAnd, &within), self.emit.constant(u32::MAX));
        let mut index = self.emit.constant(0);
        for (at, side) in at.iter().zip(size.iter()).rev() {
            let start = self.emit.arithmetic(Mul, index, side.low);
            index = self.emit.arithmetic(Add, start, at.low);
        }
        let index = self.emit.select(is_inside.low, index, beyond);
        let mut address =
            Address::new(self.buffer(argument), 0, self.texture_type(argument).format.pixel());
        address.terms.push((index, address.ty.stride() as u32, u32::MAX));
        address.root = Some(Root::Buffer(argument));
        address
    }

    fn texel(&mut self, argument: usize, at: &[Scalar]) -> Value {
        let (address, format) = (self.pixel(argument, at), self.texture_type(argument).format);
        self.fetch(&address).iter().map(|&channel| self.decode(channel, format)).collect()
    }

    fn decode(&mut self, channel: Scalar, format: TextureFormat) -> Scalar {
        let value = self.emit.cast(channel, format.read_as());
        let Some([least, most]) = normalised(format) else { return value };
        let [least, most] = [least, most].map(|it| self.emit.literal(Literal::F32(it)));
        let scaled = self.emit.binary(Div, value, most);
        self.emit.method(Method::max, &[scaled, least], F32)
    }

    fn encode(&mut self, value: Scalar, format: TextureFormat) -> Scalar {
        let (stored, ty) = (format.stored(), format.read_as());
        if let Some([least, most]) = normalised(format) {
            let [least, one, most, half] =
                [least, 1.0, most, 0.5].map(|it| self.emit.literal(Literal::F32(it)));
            let clamped = self.emit.method(Method::clamp, &[value, least, one], F32);
            let scaled = self.emit.binary(Mul, clamped, most);
            let raised = self.emit.binary(Add, scaled, half);
            let rounded = self.emit.method(Method::floor, &[raised], F32);
            return self.emit.cast(rounded, I32);
        }
        if !stored.is_small() {
            return value;
        }
        let [least, most] = <[_; 2]>::from(stored.limits()).map(|it| self.emit.integer(it, ty));
        self.emit.method(Method::clamp, &[value, least, most], ty)
    }

    /// The third coordinate of an array of textures is the number of a layer.
    fn sample(&mut self, argument: usize, uv: &[Scalar], edge: Edge, blends: bool) -> Value {
        let (size, shape) = (self.texture_size(argument), self.texture_type(argument).shape);
        let (one, half) = (self.emit.integer(1, I32), self.emit.literal(Literal::F32(0.5)));
        let mut axes = Vec::new();
        for (axis, (&at, &side)) in uv.iter().zip(size.iter()).enumerate() {
            if shape == TextureShape::D2Array && axis == 2 {
                let layer = self.emit.cast(at, I32);
                axes.push((self.wrap(layer, side, Edge::Clamp), None));
                continue;
            }
            let extent = self.emit.cast(side, F32);
            let scaled = self.emit.binary(Mul, at, extent);
            let at = if blends { self.emit.binary(Sub, scaled, half) } else { scaled };
            let floor = self.emit.method(Method::floor, &[at], F32);
            let low = self.emit.cast(floor, I32);
            let next = blends.then(|| {
                let high = self.emit.method(Method::saturating_add, &[low, one], I32);
                (self.wrap(high, side, edge), self.emit.binary(Sub, at, floor))
            });
            axes.push((self.wrap(low, side, edge), next));
        }
        self.blend(argument, &axes, &[])
    }

    /// Brings a coordinate within a side of the texture.
    fn wrap(&mut self, at: Scalar, side: Scalar, edge: Edge) -> Scalar {
        let [zero, one] = [0, 1].map(|value| self.emit.integer(value, I32));
        let side = self.emit.cast(side, I32);
        let period = if edge == Edge::Mirror { self.emit.binary(Add, side, side) } else { side };
        let last = self.emit.binary(Sub, period, one);
        let mut within = match edge {
            Edge::Clamp => self.emit.method(Method::clamp, &[at, zero, last], I32),
            Edge::Repeat | Edge::Mirror => self.emit.method(Method::rem_euclid, &[at, period], I32),
        };
        if edge == Edge::Mirror {
            let back = self.emit.binary(Sub, last, within);
            within = self.emit.method(Method::min, &[within, back], I32);
        }
        self.emit.cast(within, U32)
    }

    /// Each of `axes` is a coordinate, and perhaps the next one with its weight. `later` are the
    /// coordinates that follow those.
    fn blend(
        &mut self,
        argument: usize,
        axes: &[(Scalar, Option<(Scalar, Scalar)>)],
        later: &[Scalar],
    ) -> Value {
        let Some((&(low, next), earlier)) = axes.split_last() else {
            return self.texel(argument, later);
        };
        let from = self.blend(argument, earlier, &[&[low], later].concat());
        let Some((high, fraction)) = next else { return from };
        let to = self.blend(argument, earlier, &[&[high], later].concat());
        let one = self.emit.literal(Literal::F32(1.0));
        let rest = self.emit.binary(Sub, one, fraction);
        let parts = [self.combine(Mul, &from, &[rest]), self.combine(Mul, &to, &[fraction])];
        self.combine(Add, &parts[0], &parts[1])
    }
}

/// For a format that stores floats as integers: the least float, and the integer that stands for 1.
fn normalised(format: TextureFormat) -> Option<[f32; 2]> {
    let (least, most) = format.stored().limits();
    (format.stored().is_integer() && format.read_as() == F32)
        .then_some([least.signum() as f32, most as f32])
}
