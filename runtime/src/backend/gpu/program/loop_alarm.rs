//! Notices that a driver has cut a loop short.
//!
//! Such a driver ends every loop after one iteration, once an invocation has run too many in all.
//! So each invocation finishes with a loop of two, and raises an alarm if it gets only one.

use std::sync::Arc;

use wgpu::naga::{self, Expression, Span, Statement};
use wgpu::{BindingType, BufferBindingType};
use wgweave_dsl::__private::{
    BindingSlot, Placement, Shader, TextureFormat, TextureShape, TextureType,
};

use crate::backend::gpu::{Allocation, Gpu, Purpose};
use crate::{Kernel, Result};

/// No device has this many groups, so no shader's own binding is here.
pub(super) const SLOT: BindingSlot = BindingSlot { group: u16::MAX as u32, binding: 0 };

const NAME: &str = "wgweave_loop_alarm";

/// The memory in which the alarm is raised.
#[derive(Clone, Copy)]
pub(crate) enum LoopAlarm {
    Buffer,
    /// For a kernel that binds as many buffers as the device allows.
    Texture,
}

impl Gpu {
    pub fn loop_alarm(&self, kernel: &Kernel) -> Option<LoopAlarm> {
        let layout = self.cuts_loops.then(|| kernel.layout().ok())?.filter(|it| it.has_loops)?;
        let arguments =
            kernel.bindings().iter().filter(|it| matches!(it.placement(), Placement::Buffer(_)));
        let has_tables = kernel.module().is_some_and(|module| !module.tables.is_empty());
        let buffers = arguments.count()
            + usize::from(layout.message_words.is_some())
            + usize::from(has_tables);
        // The optimiser can make tables of its own, and binds them if there is room.
        let has_room = buffers + usize::from(!has_tables) < self.info.limits.buffers as usize;
        Some(if has_room { LoopAlarm::Buffer } else { LoopAlarm::Texture })
    }

    pub fn allocate_loop_alarm(self: &Arc<Self>, kernel: &Kernel) -> Result<Option<Allocation>> {
        let allocate = |alarm| match alarm {
            LoopAlarm::Buffer => self.allocate(4, 4, Purpose::Transfer),
            LoopAlarm::Texture => {
                let ty = TextureType {
                    format: TextureFormat::R32Uint,
                    shape: TextureShape::D2,
                    storage: true,
                };
                self.allocate_texture(ty, [1; 3])
            }
        };
        let mut allocation = self.loop_alarm(kernel).map(allocate).transpose()?;
        allocation.iter_mut().for_each(|it| it.is_alarm = true);
        Ok(allocation)
    }
}

impl LoopAlarm {
    pub(super) fn binding(self) -> BindingType {
        match self {
            Self::Buffer => BindingType::Buffer {
                ty: BufferBindingType::Storage { read_only: false },
                has_dynamic_offset: false,
                min_binding_size: std::num::NonZeroU64::new(4),
            },
            Self::Texture => BindingType::StorageTexture {
                access: wgpu::StorageTextureAccess::WriteOnly,
                format: wgpu::TextureFormat::R32Uint,
                view_dimension: wgpu::TextureViewDimension::D2,
            },
        }
    }

    /// Adds the function that tests the driver. The loop's length comes from the size of a binding,
    /// so that it cannot be unrolled.
    pub(super) fn declare(self, shader: &mut Shader) -> Result<(), String> {
        let (declaration, one, raise) = match self {
            Self::Buffer => (
                format!("var<storage, read_write> {NAME}_memory: array<u32>"),
                format!("arrayLength(&{NAME}_memory)"),
                format!("{NAME}_memory[0] = 1u"),
            ),
            Self::Texture => (
                format!("var {NAME}_memory: texture_storage_2d<r32uint, write>"),
                format!("textureDimensions({NAME}_memory).x"),
                format!("textureStore({NAME}_memory, vec2(0u), vec4(1u))"),
            ),
        };
        let BindingSlot { group, binding } = SLOT;
        shader.text += &format!(
            "
            @group({group}) @binding({binding}) {declaration};
            fn {NAME}() {{
                var state = 0u;
                for (var k = 0u; k <= {one}; k++) {{ state = state * state + 1u; }}
                if state != 2u {{ {raise}; }}
            }}"
        );
        let parsed = naga::front::wgsl::parse_str(&shader.text);
        shader.module = parsed.map_err(|error| error.emit_to_string(&shader.text))?;
        Ok(())
    }
}

/// Makes the entry point a function, which a new one calls before it calls the test.
pub(super) fn call_last(module: &mut naga::Module) {
    let test = module.functions.iter().find(|(_, it)| it.name.as_deref() == Some(NAME));
    let (Some((test, _)), [entry]) = (test, &mut module.entry_points[..]) else { return };
    let mut body = std::mem::take(&mut entry.function);
    let main = &mut entry.function;
    main.arguments = body.arguments.clone();
    body.arguments.iter_mut().for_each(|argument| argument.binding = None);
    let arguments = (0..body.arguments.len() as u32)
        .map(|position| {
            main.expressions.append(Expression::FunctionArgument(position), Span::UNDEFINED)
        })
        .collect();
    let body = module.functions.append(body, Span::UNDEFINED);
    for (function, arguments) in [(body, arguments), (test, Vec::new())] {
        main.body.push(Statement::Call { function, arguments, result: None }, Span::UNDEFINED);
    }
    main.body.push(Statement::Return { value: None }, Span::UNDEFINED);
}
