//! The bind groups and vertex buffers of a draw, from arguments by name.

use std::num::NonZeroU64;
use std::ops::Range;

use wgpu::BindingResource;
use wgpu::util::RenderEncoder;
use wgweave_dsl::__private::ir::Stream;

use super::RenderLayout;
use crate::backend::gpu::StageProgram;
use crate::command::{Bound, Launch};
use crate::launch::{Given, GridSource, refuse};
use crate::{Arg, Args, ArgumentError, Binding, Error, Grid, Kernel, Result};

/// The arguments of a draw, from [`RenderLayout::bind`]. It keeps their memory alive, and sees what
/// kernels write there later, once the device has been [flushed](crate::Device::flush).
#[derive(Clone, Debug)]
pub struct RenderBindings {
    bind_groups: Vec<wgpu::BindGroup>,
    /// By slot.
    vertex_buffers: Vec<Option<(wgpu::Buffer, Range<u64>)>>,
}

impl RenderBindings {
    /// Sets its bind groups and vertex buffers, on a render pass or a bundle's encoder.
    pub fn set<'a>(&self, pass: &mut impl RenderEncoder<'a>) {
        for (index, group) in (0..).zip(&self.bind_groups) {
            pass.set_bind_group(index, Some(group), &[]);
        }
        for (slot, buffer) in (0..).zip(&self.vertex_buffers) {
            buffer.as_ref().inspect(|(buffer, bytes)| {
                pass.set_vertex_buffer(slot, Some(buffer.slice(bytes.clone())))
            });
        }
    }

    /// That of the vertex function, and then any of the fragment function.
    pub fn bind_groups(&self) -> &[wgpu::BindGroup] {
        &self.bind_groups
    }
}

fn unbindable(name: &str, detail: impl Into<String>) -> ArgumentError {
    ArgumentError::Unbindable { name: name.to_owned(), detail: detail.into() }
}

impl RenderLayout {
    /// Binds tensors, textures and values by their names in the two functions, with no copy. A name
    /// that both have is given once. This [flushes](crate::Device::flush) the device.
    ///
    /// A `#[per_vertex]` or `#[per_instance]` parameter takes a tensor of its type. Leave it out to
    /// set a buffer of your own on the pass.
    pub fn bind(&self, args: Args<'_>) -> Result<RenderBindings> {
        let (vertex, streams) =
            (&self.stages[0].0, self.vertex_buffers.iter().map(|it| &it.stream));
        let bindings = self.stages.iter().flat_map(|(kernel, _)| kernel.bindings());
        let known = streams.clone().map(|it| &it.name[..]).chain(bindings.map(Binding::name));
        if let Some((name, _)) =
            args.entries().find(|(name, _)| known.clone().all(|it| it != *name))
        {
            return Err(refuse(vertex, args.unknown(name, known)));
        }
        let vertex_buffers = streams.map(|stream| {
            let mut given = args.entries().filter(|(name, _)| *name == stream.name);
            match (given.next(), given.next()) {
                (_, Some(_)) => {
                    Err(refuse(vertex, ArgumentError::Repeated { name: stream.name.clone() }))
                }
                (given, _) => given.map(|(_, arg)| self.vertex_buffer(stream, arg)).transpose(),
            }
        });
        let vertex_buffers = vertex_buffers.collect::<Result<_>>()?;
        let bind_groups =
            self.stages.iter().map(|(kernel, program)| self.bind_group(kernel, program, &args));
        let bind_groups = bind_groups.collect::<Result<_>>()?;
        self.device.flush().map(|()| RenderBindings { bind_groups, vertex_buffers })
    }

    fn vertex_buffer(
        &self,
        Stream { name, element, .. }: &Stream,
        arg: &Arg<'_>,
    ) -> Result<(wgpu::Buffer, Range<u64>)> {
        let fault = match arg.0 {
            Given::Resource { region, .. } if region.device() != &self.device => {
                ArgumentError::OtherDevice { name: name.clone() }
            }
            Given::Resource { region, .. } if region.element == *element => {
                let (buffer, span) = (region.share_buffer()?, region.span());
                if !buffer.usage().contains(wgpu::BufferUsages::VERTEX) {
                    unbindable(name, "its wgpu buffer lacks the usage VERTEX; create it with that")
                } else if !span.offset.is_multiple_of(wgpu::VERTEX_ALIGNMENT) {
                    unbindable(
                        name,
                        "it is a view that does not start at a multiple of 4 bytes; copy it",
                    )
                } else {
                    // wgpu binds no empty range, and one byte holds no element either.
                    return Ok((buffer.clone(), span.offset..span.offset + span.bytes.max(1)));
                }
            }
            _ => ArgumentError::WrongType {
                name: name.clone(),
                expected: format!("&Tensor<{element}>"),
                found: arg.to_string(),
            },
        };
        Err(refuse(&self.stages[0].0, fault))
    }

    fn bind_group(
        &self,
        kernel: &Kernel,
        program: &StageProgram,
        args: &Args<'_>,
    ) -> Result<wgpu::BindGroup> {
        let (gpu, alignment) = (
            self.device.backend().gpu().ok_or(Error::NotWgpu)?,
            self.device.info().limits.view_alignment,
        );
        let Launch { mut words, buffers, .. } = Launch::check(
            &self.device,
            kernel,
            GridSource::Known(Grid::groups(1)),
            &args.part_for(kernel)?,
        )?;
        words.extend(
            program
                .measured
                .iter()
                .map(|&(at, stride)| (buffers[at].region.bytes() / stride) as u32),
        );
        let views = buffers
            .iter()
            .map(|it| it.region.is_texture().then(|| it.region.share_texture()).transpose());
        let views = views.collect::<Result<Vec<_>>>()?;
        let resources = buffers.iter().zip(&views).map(|(&Bound { name, region, .. }, view)| {
            let span = region.span();
            let fault = match view {
                Some(view) => return Ok(BindingResource::TextureView(view)),
                None if span.bytes == 0 => unbindable(name, "it is empty, and a binding never is; give it an element"),
                None if !span.offset.is_multiple_of(alignment.into()) => {
                    unbindable(name, format!("it is a view that does not start at a multiple of {alignment} bytes; copy it"))
                }
                None => {
                    let (buffer, size) = (region.share_buffer()?, NonZeroU64::new(span.bytes.next_multiple_of(4)));
                    return Ok(BindingResource::Buffer(wgpu::BufferBinding { buffer, offset: span.offset, size }));
                }
            };
            Err(refuse(kernel, fault))
        });
        gpu.stage_bind_group(program, resources.collect::<Result<_>>()?, &words)
    }
}
