//! The galaxies of the example `particles`, a frame at a time.

use wasm_bindgen::prelude::*;
use wgweave::lang::Rgba16Float;
use wgweave::prelude::*;

use crate::galaxies::{Body, COLOURS, CORES, TIME_STEP, VIEW, advance, develop, scatter};
use crate::renderer::Renderer;

/// The CPU has no render pipeline, so there each star lights one pixel.
#[kernel]
fn count_stars(zoom: f32, size: UVec2, stars: &[Body], counts: &[Atomic<u32>]) {
    let i = global_id().x as usize;
    if i < stars.len() {
        let at = (stars[i].at * VIEW * Vec2::new(zoom, -zoom) + 1.0) * size.cast::<f32>() / 2.0;
        if at.cmpge(Vec2::ZERO).all() && at.cmplt(size.cast()).all() {
            counts[2 * (at.y as usize * size.x as usize + at.x as usize) + i % 2].fetch_add(1);
        }
    }
}

#[kernel(workgroup_size = [16, 16])]
fn light_up(brightness: f32, counts: &[[u32; 2]], light: &mut StorageTexture<Rgba16Float>) {
    let (at, size) = (global_id().truncate(), light.size());
    if at.cmplt(size).all() {
        let [warm, cold] = counts[(at.y * size.x + at.x) as usize].map(|it| it as f32 * brightness);
        light.store(at, (COLOURS[0] * warm + COLOURS[1] * cold).extend(1.0));
    }
}

#[wasm_bindgen]
pub struct Simulation {
    stars: Tensor<Body>,
    cores: [Body; 2],
    light: Texture<Rgba16Float>,
    renderer: Option<Renderer>,
}

#[wasm_bindgen]
impl Simulation {
    pub async fn open(width: u32, height: u32) -> Result<Simulation, JsError> {
        let device = Device::auto_async().await?;
        let renderer = device.as_wgpu().map(|_| Renderer::new(&device)).transpose()?;
        Ok(Self {
            stars: device.zeros(0)?,
            cores: CORES,
            light: device.blank_texture([width, height])?,
            renderer,
        })
    }

    pub fn device(&self) -> String {
        self.stars.device().info().to_string()
    }

    pub fn has_webgpu(&self) -> bool {
        self.renderer.is_some()
    }

    pub fn is_software(&self) -> bool {
        self.stars.device().info().is_software()
    }

    /// The source of the kernel that moves the stars, with what it calls.
    pub fn rust() -> String {
        let items = include_str!("../particles/galaxies.rs").split_inclusive("\n}\n");
        let is_shown =
            |item: &&str| ["impl Body", "fn advance("].iter().any(|it| item.contains(it));
        let shown = items.filter(is_shown).filter_map(|item| Some(&item[item.find("#[")?..]));
        Vec::from_iter(shown).join("\n")
    }

    pub fn wgsl() -> String {
        advance::kernel().wgsl().to_owned()
    }

    pub fn restart(&mut self, count: usize) -> Result<(), JsError> {
        let device = self.light.device();
        (self.stars, self.cores) = (device.zeros(count)?, CORES);
        Ok(scatter::launch(device, Grid::threads(count), &mut self.stars)?)
    }

    /// Moves the stars, and gives the picture as the bytes of an `ImageData`.
    pub async fn frame(&mut self, steps: u32, zoom: f32) -> Result<Vec<u8>, JsError> {
        let (device, grid) = (self.light.device().clone(), Grid::threads(self.stars.len()));
        for _ in 0..steps {
            advance::launch(&device, grid, self.cores, TIME_STEP, &mut self.stars)?;
            self.cores = self.cores.map(|core| core.advanced(self.cores, TIME_STEP));
        }
        let size @ [width, height] = self.light.size();
        let shape = [height as usize, width as usize];
        if let Some(renderer) = &self.renderer {
            renderer.draw(&self.stars, zoom, &mut self.light)?;
        } else {
            let (mut counts, brightness) = (
                device.zeros([shape[0], shape[1], 2])?,
                10000.0 * zoom * zoom / self.stars.len() as f32,
            );
            count_stars::launch(
                &device,
                grid,
                zoom,
                UVec2::from_array(size),
                &self.stars,
                &mut counts,
            )?;
            light_up::launch(
                &device,
                Grid::threads(size),
                brightness,
                &counts.reinterpret()?,
                &mut self.light,
            )?;
        }
        let mut pixels = device.zeros::<[u8; 3]>(shape)?;
        develop::launch(&device, Grid::threads(size), &self.light, &mut pixels)?;
        Ok(pixels.read().await?.into_iter().flat_map(|[r, g, b]| [r, g, b, u8::MAX]).collect())
    }

    /// The milliseconds of the pipeline demo: waiting, and then pipelined.
    pub async fn pipeline_demo(
        &self,
        elements: usize,
        additions: usize,
    ) -> Result<Vec<f64>, JsError> {
        Ok(crate::pipeline::measure(self.stars.device(), elements, additions).await?.to_vec())
    }
}
