//! The text of a tensor's elements, as NumPy 2.3 and later choose it.

use std::any::Any;
use std::fmt::Debug;

use crate::lang::Float;
use crate::lang::math::convert;
use crate::{bf16, f16};

/// The most decimals of a float in an array, unless the format gives a precision.
const DECIMALS: usize = 8;

/// Words of one width, in which floats have their points in one column.
pub fn aligned<T: Debug + 'static>(values: Vec<T>, precision: Option<usize>) -> Vec<String> {
    let words = match Floats::of(&values) {
        Some(floats) => floats.in_array(precision.unwrap_or(DECIMALS)),
        None => values.iter().map(|value| other(value, precision)).collect(),
    };
    let least = if (&values as &dyn Any).is::<Vec<bool>>() { "False".len() } else { 0 };
    let width = words.iter().map(String::len).fold(least, usize::max);
    words.iter().map(|word| format!("{word:>width$}")).collect()
}

/// The one element of a tensor with no axes.
pub fn alone<T: Debug + 'static>(value: T, precision: Option<usize>) -> String {
    let values = vec![value];
    match Floats::of(&values) {
        Some(floats) => floats.alone(precision),
        None => other(&values[0], precision),
    }
}

fn other<T: Debug + 'static>(value: &T, precision: Option<usize>) -> String {
    match ((value as &dyn Any).downcast_ref(), precision) {
        (Some(true), _) => "True".to_owned(),
        (Some(false), _) => "False".to_owned(),
        (None, Some(precision)) => format!("{value:.precision$?}"),
        (None, _) => format!("{value:?}"),
    }
}

/// Floats of any type, widened.
struct Floats {
    values: Vec<f64>,
    /// To the nearest value of their own type.
    round: fn(f64) -> f64,
    epsilon: f64,
    /// The magnitude from which an element of an array is scientific, and one that stands alone.
    large: [f64; 2],
}

impl Floats {
    fn of(values: &dyn Any) -> Option<Self> {
        fn typed<T: Float>(values: &dyn Any, large: [f64; 2]) -> Option<Floats> {
            let values = values.downcast_ref::<Vec<T>>()?.iter().map(|&it| convert(it)).collect();
            Some(Floats {
                values,
                epsilon: convert(T::EPSILON),
                round: |x| convert(convert::<f64, T>(x)),
                large,
            })
        }
        (typed::<f32>(values, [1e6; 2]))
            .or_else(|| typed::<f64>(values, [1e8, 1e16]))
            .or_else(|| typed::<f16>(values, [1e3; 2]))
            .or_else(|| typed::<bf16>(values, [1e3; 2]))
    }

    /// The number with the fewest digits that rounds to `x` in their type.
    fn shortest(&self, x: f64) -> f64 {
        // What rounds to a power of two reaches further above it than below, so a number that is
        // not the nearest of its length may be the only one that fits.
        let above = x * (1.0 + self.epsilon / 4.0);
        let texts = (0..16).flat_map(|decimals| [x, above].map(|it| format!("{it:.decimals$e}")));
        texts
            .filter_map(|text| text.parse().ok())
            .find(|&near| (self.round)(near) == x)
            .unwrap_or(x)
    }

    fn alone(&self, precision: Option<usize>) -> String {
        let x = self.values[0];
        let decimals = precision.unwrap_or(usize::MAX);
        if !x.is_finite() {
            non_finite(x)
        } else if x == 0.0 || (1e-4..self.large[1]).contains(&x.abs()) {
            let (whole, fraction) = self.positional(x, decimals);
            format!("{whole}.{fraction:0<1}")
        } else {
            let decimals = self.scientific_decimals(x, decimals);
            self.scientific(x, decimals, 2).replace(".e", "e")
        }
    }

    fn in_array(&self, decimals: usize) -> Vec<String> {
        let finite = || self.values.iter().copied().filter(|x| x.is_finite());
        let sizes = || finite().map(f64::abs).filter(|&size| size > 0.0);
        let (least, most) = (sizes().fold(f64::INFINITY, f64::min), sizes().fold(0.0, f64::max));
        let is_scientific =
            most >= self.large[0] || least < (self.round)(1e-4) || (self.round)(most / least) > 1e3;
        let words = |word: &dyn Fn(f64) -> String| {
            self.values
                .iter()
                .map(|&x| if x.is_finite() { word(x) } else { non_finite(x) })
                .collect()
        };
        if is_scientific {
            let decimals =
                finite().map(|x| self.scientific_decimals(x, decimals)).max().unwrap_or(0);
            let digits =
                |x| self.scientific(x, decimals, 2).rsplit(['+', '-']).next().map_or(2, str::len);
            let digits = finite().map(digits).max().unwrap_or(2);
            return words(&|x| self.scientific(x, decimals, digits));
        }
        let width = finite().map(|x| self.positional(x, decimals).1.len()).max().unwrap_or(0);
        words(&|x| {
            let (whole, fraction) = self.positional(x, decimals);
            format!("{whole}.{fraction:width$}")
        })
    }

    /// The digits before the point, and at most `decimals` after it.
    fn positional(&self, x: f64, decimals: usize) -> (String, String) {
        let shortest = around_point(&self.shortest(x).to_string());
        if shortest.1.len() <= decimals {
            shortest
        } else {
            around_point(&format!("{x:.decimals$}"))
        }
    }

    /// Always with a point, and with a signed exponent of at least so many `digits`.
    fn scientific(&self, x: f64, decimals: usize, digits: usize) -> String {
        let shortest = format!("{:e}", self.shortest(x));
        let text = if mantissa_decimals(&shortest) == decimals {
            shortest
        } else {
            format!("{x:.decimals$e}")
        };
        let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
        let (sign, exponent) =
            exponent.strip_prefix('-').map_or(('+', exponent), |size| ('-', size));
        let point = if decimals == 0 { "." } else { "" };
        format!("{mantissa}{point}e{sign}{exponent:0>digits$}")
    }

    /// How many decimals `x` needs in scientific notation, of at most `decimals`.
    fn scientific_decimals(&self, x: f64, decimals: usize) -> usize {
        let needed = mantissa_decimals(&format!("{:e}", self.shortest(x)));
        if needed <= decimals { needed } else { mantissa_decimals(&format!("{x:.decimals$e}")) }
    }
}

fn mantissa_decimals(scientific: &str) -> usize {
    around_point(scientific.split('e').next().unwrap_or_default()).1.len()
}

/// The two sides of a decimal point, without trailing zeros.
fn around_point(number: &str) -> (String, String) {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    (whole.to_owned(), fraction.trim_end_matches('0').to_owned())
}

fn non_finite(x: f64) -> String {
    x.to_string().to_lowercase()
}
