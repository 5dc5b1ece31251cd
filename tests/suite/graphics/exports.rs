//! WGSL for programs that do not use wgweave's runtime.

use wgweave::prelude::*;
use wgweave::{Target, export_wgsl, wgpu};

use crate::support::{App, device, message, read, saxpy, zeros};

#[derive(Clone, Copy, KernelValue)]
struct Circle {
    centre: Vec2,
    radius: f32,
}

#[function]
fn square<T: Numeric>(x: T) -> T {
    x * x
}

#[function]
fn gap(circle: &Circle, at: Vec2) -> f32 {
    (square(at.x - circle.centre.x) + square(at.y - circle.centre.y)).sqrt() - circle.radius
}

#[function]
fn grow(circle: &mut Circle, by: f32) {
    circle.radius += by.round();
}

pub fn library() -> String {
    export_wgsl!(gap, grow, square::<f32>).unwrap()
}

#[test]
fn exported_functions_serve_a_shader_that_is_written_by_hand() {
    let by_hand = "@group(0) @binding(0) var<storage, read_write> out: vec2f;
        @compute @workgroup_size(1) fn main() {
            var circle = Circle(vec2(1, 1), 0.5);
            grow(&circle, 2.5);
            out = vec2(gap(circle, vec2(4, 5)), square(3));
        }";
    let (kernel, mut out) = (Kernel::from_wgsl(&(library() + by_hand)).unwrap(), zeros::<f32>(2));
    device().execute_named(&kernel, Grid::groups(1), named! { "out" => &mut out }).unwrap();
    assert_eq!(read(&out), [1.5, 9.0]);
}

#[test]
fn what_wgsl_has_no_function_for_is_refused() {
    #[function]
    fn first(values: &[f32]) -> f32 {
        values[0]
    }
    #[function]
    fn positive(x: f32) -> f32 {
        assert!(x > 0.0);
        x
    }
    assert!(
        message(export_wgsl!(first))
            .contains("`first` cannot be a function of WGSL, since its parameter `values`")
    );
    assert!(
        message(export_wgsl!(square::<u32>, positive))
            .contains("`assert!` or `unwrap`, which plain WGSL cannot carry")
    );
}

/// Runs one workgroup of `text` with plain wgpu, on a default device. The last binding is a uniform.
fn run_plainly(text: &str, contents: &[&[f32]]) -> Vec<f32> {
    use wgpu::BufferUsages as Usages;
    use wgpu::util::DeviceExt;
    let app = App::open(Default::default());
    let module = app.device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: None,
        source: wgpu::ShaderSource::Wgsl(text.into()),
    });
    let descriptor = wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &module,
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    };
    let (pipeline, usage) = (
        app.device.create_compute_pipeline(&descriptor),
        Usages::STORAGE | Usages::UNIFORM | Usages::COPY_SRC,
    );
    let buffer = |it: &&[f32]| {
        app.device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: None,
            contents: bytemuck::cast_slice(it),
            usage,
        })
    };
    let buffers = Vec::from_iter(contents.iter().map(buffer));
    let entries =
        Vec::from_iter((0..).zip(&buffers).map(|(binding, it)| wgpu::BindGroupEntry {
            binding,
            resource: it.as_entire_binding(),
        }));
    let group = app.device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &pipeline.get_bind_group_layout(0),
        entries: &entries,
    });
    let mut encoder = app.device.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_compute_pass(&Default::default());
    pass.set_pipeline(&pipeline);
    pass.set_bind_group(0, &group, &[]);
    pass.dispatch_workgroups(1, 1, 1);
    drop(pass);
    app.queue.submit([encoder.finish()]);
    app.read(buffers[buffers.len() - 2].slice(..)).into_iter().map(f32::from_bits).collect()
}

#[test]
fn wgsl_for_webgpu_runs_on_a_default_device() {
    let text = saxpy::kernel().wgsl_for(&Target::webgpu()).unwrap();
    assert_eq!(run_plainly(&text, &[&[1.0, 2.0], &[10.0, 20.0], &[3.0]]), [13.0, 26.0]);

    let source = "var<immediate> gain: f32; @group(0) @binding(0) var<storage, read_write> x: f32;
        @compute @workgroup_size(1) fn immediate_gain() { x *= gain; }";
    let text = Kernel::from_wgsl(source).unwrap().wgsl_for(&Target::webgpu()).unwrap();
    assert_eq!(run_plainly(&text, &[&[2.0], &[4.0]]), [8.0]);
}

#[test]
fn what_a_default_device_lacks_is_named() {
    #[kernel(workgroup_size = WIDTH)]
    fn fill<T: KernelValue, const WIDTH: usize, const KEPT: usize>(out: &mut [T]) {
        let kept = workgroup_array::<T>(KEPT);
        out[0] = kept[0];
    }
    let refusal = |kernel: Kernel| message(kernel.wgsl_for(&Target::webgpu()));
    assert!(
        refusal(fill::<f16, 64, 1>::kernel())
            .contains("it needs `f16`, which a default WebGPU device lacks")
    );
    assert!(
        refusal(fill::<f32, 512, 1>::kernel())
            .contains("512 invocations in a workgroup, and a default WebGPU device allows 256")
    );
    assert!(refusal(fill::<f32, 256, 4100>::kernel()).contains("16400 bytes of workgroup memory"));
    assert!(fill::<f32, 256, 4096>::kernel().wgsl_for(&Target::webgpu()).is_ok());
}
