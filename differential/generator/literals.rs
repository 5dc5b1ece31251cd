//! Constants.

use super::Generator;
use super::types::{Int, Ty};

impl Generator {
    /// Mostly small, and otherwise mostly at an edge.
    pub fn number(&mut self, int: Int) -> i128 {
        let (least, most) = int.limits();
        let value = match self.random.below(10) {
            0 => self.random.pick(&[least, least + 1, most - 1, most]),
            1 => (1 << self.random.below(int.bits())) - self.random.below(2) as i128,
            2 => least + i128::from(self.random.bits() >> (64 - int.bits())),
            3 | 4 if int.is_signed() => -1 - self.random.below(8) as i128,
            _ => self.random.below(10) as i128,
        };
        value.min(most)
    }

    /// Without a suffix, it needs a context that gives it its type.
    pub fn literal(&mut self, ty: &Ty, has_suffix: bool) -> String {
        let suffix = if has_suffix { ty.to_string() } else { String::new() };
        match ty {
            Ty::Bool => self.word("true false").to_owned(),
            Ty::Enum(variants) => format!("E::V{}", self.random.below(*variants)),
            Ty::Variants(fields) => {
                self.any_variant(*fields, |this, ty| this.literal(ty, has_suffix))
            }
            Ty::F32 | Ty::F64 => format!("{:?}{suffix}", self.random.below(65) as f64 / 4.0 - 8.0),
            Ty::Int(int) => match (self.number(*int), int.limits()) {
                (value, (_, most)) if value == most && *int != Int::Usize => format!("{ty}::MAX"),
                (value, (least, _)) if value == least && value < 0 && self.random.one_in(2) => {
                    format!("{ty}::MIN")
                }
                (value, _) if value > 255 => format!("{value:#x}{suffix}"),
                (value, _) => format!("{value}{suffix}"),
            },
            _ => self.construct(ty, |this, part| this.literal(part, has_suffix)),
        }
    }
}
