//! Textures and samplers. A `Texture` has one level of detail, so every level stands for that one.

use naga::common::wgsl::TypeContext;
use naga::{Expression, Handle, ImageClass, ImageQuery, TypeInner};
use wgweave_ir::{
    Argument, BinaryOp, Edge, Method, NodeId, Op, Precondition, ScalarType, TextureFormat,
    TextureOp, TextureShape, TextureType, Type,
};

use super::types::{storage_format, texture_shape};
use super::{Import, Importer, Resources, Value};
use BinaryOp::*;
use ScalarType::*;

/// Coordinates, and any layer.
type Position = (Handle<Expression>, Option<Handle<Expression>>);

#[derive(Clone, Copy)]
struct Texture {
    argument: usize,
    ty: TextureType,
}

impl Importer<'_, '_> {
    /// Declares a texture or a sampler.
    pub(super) fn handle(
        &mut self,
        name: &str,
        ty: Handle<naga::Type>,
        resources: &dyn Resources,
    ) -> Import<Value> {
        let texture = match self.source.types[ty].inner {
            TypeInner::Sampler { comparison: false } => {
                let (edge, blends) = resources.sampling(name);
                return Ok(Value::Sampler(edge, blends));
            }
            TypeInner::Image { dim, arrayed, class } => {
                let format = match class {
                    ImageClass::Storage { format, .. } => {
                        TextureFormat::ALL.iter().copied().find(|&it| storage_format(it) == format)
                    }
                    ImageClass::Sampled { kind, multi: false } => {
                        resources.format(name).or(Some(match kind {
                            naga::ScalarKind::Uint => TextureFormat::Rgba32Uint,
                            naga::ScalarKind::Sint => TextureFormat::Rgba32Sint,
                            _ => TextureFormat::Rgba32Float,
                        }))
                    }
                    _ => None,
                };
                let storage = matches!(class, ImageClass::Storage { access, .. } if access != naga::StorageAccess::LOAD);
                format.zip(texture_shape(dim, arrayed)).map(|(format, shape)| TextureType {
                    format,
                    shape,
                    storage,
                })
            }
            _ => None,
        };
        let texture = texture
            .ok_or_else(|| format!("`{name}: {}`", self.source.to_ctx().type_to_string(ty)))?;
        let argument = Argument::new(name, Type::Texture(texture), texture.storage);
        Ok(Value::Texture(self.argument(argument, name, 0..usize::MAX)))
    }

    fn texture(&mut self, image: Handle<Expression>) -> Import<Texture> {
        match self.value(image)? {
            Value::Texture(argument) if let Type::Texture(ty) = self.ir.arguments[argument].ty => {
                Ok(Texture { argument, ty })
            }
            _ => Err("an array of textures".to_owned()),
        }
    }

    /// Each coordinate as this type, and the layer last.
    fn position(&mut self, (at, layer): Position, scalar: ScalarType) -> Import<Vec<NodeId>> {
        let mut parts = self.node(at).map(|at| self.components(at))?;
        parts.extend(layer.map(|layer| self.node(layer)).transpose()?);
        Ok(parts.into_iter().map(|part| self.ir.cast(part, scalar)).collect())
    }

    fn size(&mut self, Texture { argument, ty }: Texture) -> Vec<NodeId> {
        let op = Op::Texture { op: TextureOp::Size, argument, operands: Vec::new() };
        let size = self.ir.push(op, Type::Vector(U32, ty.shape.axes()));
        self.components(size)
    }

    /// Gives four channels, as WGSL does whatever the format has.
    fn fetch(
        &mut self,
        Texture { argument, ty }: Texture,
        op: TextureOp,
        at: Vec<NodeId>,
    ) -> Vec<NodeId> {
        let operands = vec![self.join(at)];
        let texel = self.ir.push(Op::Texture { op, argument, operands }, ty.format.texel());
        let mut channels = self.components(texel);
        let missing = [0, 0, 0, 1][channels.len()..].iter();
        channels.extend(missing.map(|&value| self.ir.integer(value, ty.format.read_as())));
        channels
    }

    pub(super) fn store_texel(
        &mut self,
        image: Handle<Expression>,
        at: Position,
        value: Handle<Expression>,
    ) -> Import<()> {
        let (Texture { argument, ty }, at) = (self.texture(image)?, self.position(at, U32)?);
        let mut channels = self.node(value).map(|texel| self.components(texel))?;
        channels.truncate(ty.format.channels());
        let operands = vec![self.join(at), self.join(channels)];
        self.act(Op::Texture { op: TextureOp::Store, argument, operands });
        Ok(())
    }

    pub(super) fn texture_expression(&mut self, expression: &Expression) -> Import<NodeId> {
        let parts = match *expression {
            Expression::ImageQuery { image, query } => {
                let texture = self.texture(image)?;
                let size = self.size(texture);
                match query {
                    ImageQuery::Size { .. } if texture.ty.shape == TextureShape::D3 => size,
                    ImageQuery::Size { .. } => size[..2].to_vec(),
                    ImageQuery::NumLayers => size[2..].to_vec(),
                    ImageQuery::NumLevels | ImageQuery::NumSamples => vec![self.ir.integer(1, U32)],
                }
            }
            Expression::ImageLoad { image, coordinate, array_index, level, .. } => {
                let (texture, at) =
                    (self.texture(image)?, self.position((coordinate, array_index), U32)?);
                if let Some(level) = level {
                    let (level, levels) =
                        (self.position((level, None), U32)?[0], self.ir.integer(1, U32));
                    let name = format!("{}'s levels", self.ir.arguments[texture.argument].name);
                    self.act(Op::Check(Precondition::Index(name), [level, levels]));
                }
                self.fetch(
                    texture,
                    if texture.ty.storage { TextureOp::Read } else { TextureOp::Load },
                    at,
                )
            }
            Expression::ImageSample {
                image,
                sampler,
                gather,
                coordinate,
                array_index,
                offset,
                clamp_to_edge,
                ..
            } => {
                let (texture, mut at) =
                    (self.texture(image)?, self.position((coordinate, array_index), F32)?);
                let Value::Sampler(edge, blends) = self.value(sampler)? else {
                    return Err("an array of samplers".to_owned());
                };
                let edge = if clamp_to_edge { Edge::Clamp } else { edge };
                let size: Vec<_> =
                    self.size(texture).into_iter().map(|side| self.ir.cast(side, F32)).collect();
                let offset = offset.map(|offset| self.position((offset, None), F32)).transpose()?;
                for (axis, texels) in offset.into_iter().flatten().enumerate() {
                    let distance = self.ir.binary(Div, texels, size[axis]);
                    at[axis] = self.ir.binary(Add, at[axis], distance);
                }
                match gather {
                    Some(channel) => self
                        .corners(texture, edge, &at, &size)
                        .map(|it| it[channel as usize])
                        .into(),
                    None => self.fetch(
                        texture,
                        if blends { TextureOp::Sample(edge) } else { TextureOp::Nearest(edge) },
                        at,
                    ),
                }
            }
            _ => return Err("ray queries".to_owned()),
        };
        Ok(self.join(parts))
    }

    /// The four texels that sampling would blend, in the order of `textureGather`.
    fn corners(
        &mut self,
        texture: Texture,
        edge: Edge,
        at: &[NodeId],
        size: &[NodeId],
    ) -> [Vec<NodeId>; 4] {
        let [x, y] = [0, 1].map(|axis| {
            let (scaled, half) =
                (self.ir.binary(Mul, at[axis], size[axis]), self.number(0.5, at[axis]));
            let shifted = self.ir.binary(Sub, scaled, half);
            let low = self.ir.method(Method::floor, &[shifted]);
            [0.5, 1.5].map(|to_centre| {
                let distance = self.number(to_centre, low);
                let centre = self.ir.binary(Add, low, distance);
                self.ir.binary(Div, centre, size[axis])
            })
        });
        [(0, 1), (1, 1), (1, 0), (0, 0)].map(|(column, row)| {
            self.fetch(texture, TextureOp::Nearest(edge), [&[x[column], y[row]], &at[2..]].concat())
        })
    }
}
