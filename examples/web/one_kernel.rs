//! The least that a page can load: one kernel, on WebGPU or else the CPU. `bench/wasm-size` weighs it.

#[cfg(target_family = "wasm")]
mod page {
    use wasm_bindgen::prelude::*;
    use wgweave::prelude::*;

    #[kernel]
    fn scale(by: f32, x: &mut [f32]) {
        let i = global_id().x as usize;
        if i < x.len() {
            x[i] *= by;
        }
    }

    #[wasm_bindgen]
    pub async fn scaled(values: Vec<f32>, by: f32) -> Result<Vec<f32>, JsError> {
        let device = Device::auto_async().await?;
        let mut x = device.tensor(&values)?;
        scale::launch(&device, Grid::threads(x.len()), by, &mut x)?;
        Ok(x.read().await?)
    }
}

fn main() {}
