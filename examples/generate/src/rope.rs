//! The frequencies of a rotary embedding.

use std::f64::consts::TAU;

use serde_json::json;

use crate::Result;
use crate::config::Fields;

/// A rotary embedding.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rope {
    /// The frequencies fall from 1 towards its inverse.
    pub theta: f64,
    /// How they are then lowered.
    pub scaling: Scaling,
}

/// How a model reaches past the context that it was first trained on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scaling {
    /// It does not.
    None,
    /// Every frequency is divided by this.
    Linear(f64),
    /// Only slow pairs are slowed further, as in Llama 3.1.
    Llama3 {
        /// What their frequencies are divided by.
        factor: f64,
        /// The first context.
        positions: usize,
        /// A pair with fewer turns in that context than the first of these is slow, and one with
        /// more than the second is not. Those between are blended.
        turns: [f64; 2],
    },
}

impl Rope {
    /// `transformers` 5 writes one object, `rope_parameters`. Earlier releases write `rope_theta`
    /// beside `rope_scaling`.
    pub(crate) fn read(config: Fields) -> Result<Self> {
        let is_older = !config.json["rope_scaling"].is_null();
        let key = if is_older { "rope_scaling" } else { "rope_parameters" };
        let rope = Fields { json: &config.json[key], ..config };
        if !rope.json.is_null() && !rope.json.is_object() {
            return Err(config.is_no(key, "object"));
        }
        let newer = Fields { json: &config.json["rope_parameters"], ..config };
        let mut theta = None;
        for fields in [rope, newer, config] {
            fields.allow("partial_rotary_factor", &[json!(1), json!(1.0)])?;
            theta = theta.or(fields.optional("rope_theta", Fields::number)?);
        }

        let kind = if rope.json["rope_type"].is_null() { "type" } else { "rope_type" };
        rope.allow(kind, &[json!("default"), json!("linear"), json!("llama3")])?;
        let scaling = match rope.json[kind].as_str() {
            Some("linear") => Scaling::Linear(rope.number("factor")?),
            Some("llama3") => {
                let turns = [rope.number("low_freq_factor")?, rope.number("high_freq_factor")?];
                if turns[1] < turns[0] {
                    return Err(rope.is_no("high_freq_factor", "higher than `low_freq_factor`"));
                }
                let positions = rope.size("original_max_position_embeddings")?;
                Scaling::Llama3 { factor: rope.number("factor")?, positions, turns }
            }
            None if !rope.json["factor"].is_null() => return Err(rope.is_no("rope_type", "name")),
            _ => Scaling::None,
        };
        Ok(Self { theta: theta.unwrap_or(1e4), scaling })
    }

    pub(crate) fn frequencies(self, head_size: usize) -> Vec<f64> {
        let plain = |pair: usize| self.theta.powf(-2.0 * pair as f64 / head_size as f64);
        let scaled = |frequency: f64| match self.scaling {
            Scaling::None => frequency,
            Scaling::Linear(factor) => frequency / factor,
            Scaling::Llama3 { factor, positions, turns: [slow, fast] } => {
                let turns = positions as f64 * frequency / TAU;
                let kept = ((turns - slow) / (fast - slow)).clamp(0.0, 1.0);
                frequency * (kept + (1.0 - kept) / factor)
            }
        };
        (0..head_size / 2).map(plain).map(scaled).collect()
    }
}
