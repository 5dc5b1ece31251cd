//! Numbers of bytes, as people type and read them.

/// The kernels move four words at a time.
const UNIT: u64 = 16;

/// `64M` is `64 MiB`, as it is for memory elsewhere, and `64 MB` is 64 million bytes.
pub fn parse(text: &str) -> Result<u64, String> {
    let text = text.trim();
    // The parser overflows on more digits than a `u64` has.
    if text.matches(char::is_numeric).count() > u64::MAX.ilog10() as usize {
        return Err("that has too many digits; use a larger unit, as in `64G`".to_owned());
    }
    let is_bare = text.to_lowercase().ends_with(['k', 'm', 'g', 't']);
    match parse_size::parse_size(if is_bare { format!("{text}iB") } else { text.to_owned() }) {
        Ok(bytes @ UNIT..) => Ok(bytes / UNIT * UNIT),
        Ok(_) => Err(format!("a size is at least {UNIT} bytes; add a unit, as in `64M`")),
        Err(_) => Err("write a number and a unit, such as `64M`, `64 MiB` or `1.5g`".to_owned()),
    }
}

/// Exact, in the largest unit that divides it.
pub fn exact(bytes: u64) -> String {
    let power = (bytes.trailing_zeros() / 10).min(4);
    format!("{} {}", bytes >> (10 * power), ["B", "KiB", "MiB", "GiB", "TiB"][power as usize])
}

pub fn rounded(bytes: u64) -> String {
    match bytes >> 30 {
        0 => format!("{:.0} MiB", bytes as f64 / (1 << 20) as f64),
        _ => format!("{:.1} GiB", bytes as f64 / (1 << 30) as f64),
    }
}
