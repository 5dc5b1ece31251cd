//! Draws three surfaces and the loss, side by side.

use wgweave::prelude::*;

const PANEL: usize = 256;
const GAP: usize = 8;
pub const SIZE: [u32; 2] = [(4 * PANEL + 5 * GAP) as u32, (PANEL + 2 * GAP) as u32];

const FRAME: Vec3 = Vec3::new(0.82, 0.83, 0.85);
const HIGH: Vec3 = Vec3::new(0.75, 0.2, 0.1);
const LOW: Vec3 = Vec3::new(0.1, 0.3, 0.7);

/// Each surface has `size` rows of `size` heights.
pub fn panels(size: usize, surfaces: [&[f32]; 3], losses: &[f32]) -> Vec<[u8; 3]> {
    let powers = Vec::from_iter(losses.iter().map(|loss| loss.max(f32::MIN_POSITIVE).log10()));
    let top = powers.iter().fold(f32::MIN, |most, it| it.max(most)) + 0.25;
    let bottom = powers.iter().fold(f32::MAX, |least, it| it.min(least)) - 0.25;
    let row_of = |power: f32| (top - power) / (top - bottom) * PANEL as f32;
    let curve = |x: usize| {
        let along = x as f32 / PANEL as f32 * (powers.len() - 1) as f32;
        let [before, after] = [along.floor(), along.ceil()].map(|it| powers[it as usize]);
        row_of(before + (after - before) * along.fract())
    };
    let colour = |panel: usize, x: usize, y: usize| {
        if let Some(heights) = surfaces.get(panel) {
            let height = heights[y * size / PANEL * size + x * size / PANEL];
            return Vec3::ONE
                .lerp(if height > 0.0 { HIGH } else { LOW }, height.abs().min(1.0).powf(0.7));
        }
        let (from, to) = (curve(x), curve(x + 1));
        let is_power_of_ten =
            (bottom.ceil() as i32..=top.floor() as i32).any(|it| row_of(it as f32) as usize == y);
        match (from.min(to) - 1.0..=from.max(to) + 1.0).contains(&(y as f32)) {
            true => LOW,
            false if is_power_of_ten => FRAME,
            false => Vec3::ONE,
        }
    };
    let pixel = |at: usize| {
        let (x, y) = (at % SIZE[0] as usize, at / SIZE[0] as usize);
        let (panel, x) = (x / (PANEL + GAP), x % (PANEL + GAP));
        let own = if x >= GAP && (GAP..GAP + PANEL).contains(&y) {
            colour(panel, x - GAP, y - GAP)
        } else {
            FRAME
        };
        own.to_array().map(|channel| (channel * 255.0).round() as u8)
    };
    (0..(SIZE[0] * SIZE[1]) as usize).map(pixel).collect()
}
