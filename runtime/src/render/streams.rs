//! Vertex buffers, in wgpu's terms.

use wgpu::{VertexAttribute, VertexFormat, VertexStepMode};
use wgweave_dsl::__private::ir::{ScalarType, Stream};

pub(super) struct VertexBuffer {
    pub stream: Stream,
    attributes: Vec<VertexAttribute>,
}

/// The tracer gives small numbers no count of 3, and refuses those of 64 bits.
fn format(scalar: ScalarType, count: usize) -> VertexFormat {
    use VertexFormat::*;
    let by_count = match scalar {
        ScalarType::U8 => [Uint8, Uint8x2, Uint8x4, Uint8x4],
        ScalarType::I8 => [Sint8, Sint8x2, Sint8x4, Sint8x4],
        ScalarType::U16 => [Uint16, Uint16x2, Uint16x4, Uint16x4],
        ScalarType::I16 => [Sint16, Sint16x2, Sint16x4, Sint16x4],
        ScalarType::F16 => [Float16, Float16x2, Float16x4, Float16x4],
        ScalarType::F32 => [Float32, Float32x2, Float32x3, Float32x4],
        ScalarType::I32 | ScalarType::Isize => [Sint32, Sint32x2, Sint32x3, Sint32x4],
        _ => [Uint32, Uint32x2, Uint32x3, Uint32x4],
    };
    by_count[count - 1]
}

impl VertexBuffer {
    pub fn all_of(streams: &[Stream]) -> Vec<Self> {
        let mut locations = 0..;
        let buffers = streams.iter().map(|stream| {
            let attributes = stream.attributes.iter().zip(&mut locations).map(
                |(&(offset, scalar, count), shader_location)| VertexAttribute {
                    format: format(scalar, count),
                    offset: offset as u64,
                    shader_location,
                },
            );
            Self { stream: stream.clone(), attributes: attributes.collect() }
        });
        buffers.collect()
    }

    pub fn layout(&self) -> wgpu::VertexBufferLayout<'_> {
        let step_mode = if self.stream.is_per_instance {
            VertexStepMode::Instance
        } else {
            VertexStepMode::Vertex
        };
        wgpu::VertexBufferLayout {
            array_stride: self.stream.element.stride() as u64,
            step_mode,
            attributes: &self.attributes,
        }
    }
}
