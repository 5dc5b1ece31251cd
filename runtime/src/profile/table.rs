//! A profile as a table.

use std::fmt;

use super::Profile;
use crate::ProfileRow;

/// The table shows this many shapes of one kernel.
const MAX_SHAPES: usize = 8;

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.rows.iter().map(|row| row.name.chars().count()).fold(6, usize::max);
        write!(f, "{:width$}     calls   time, ms   µs each   share      GB/s", "kernel")?;
        let total = self.device_time().as_secs_f64().max(f64::MIN_POSITIVE);
        let line = |f: &mut fmt::Formatter<'_>, name: &str, row: &ProfileRow| {
            let (calls, seconds) = (row.calls, row.time.as_secs_f64());
            let (time, each, share) =
                (seconds * 1e3, seconds * 1e6 / calls.max(1) as f64, 100.0 * seconds / total);
            let speed = row.gigabytes_per_second().map_or("-".to_owned(), |it| format!("{it:.1}"));
            write!(
                f,
                "\n{name:width$} {calls:>9} {time:>10.3} {each:>9.1} {share:>6.1}% {speed:>9}"
            )
        };
        for row in &self.rows {
            line(f, &row.name, row)?;
            let shapes = Vec::from_iter(self.rows_by_shape.iter().filter(|it| it.name == row.name));
            if shapes.len() > 1 {
                for shape in shapes.iter().take(MAX_SHAPES) {
                    line(f, "", shape)?;
                    write!(f, "  {}", shape.shape)?;
                }
            }
            if let more @ 1.. = shapes.len().saturating_sub(MAX_SHAPES) {
                write!(f, "\n{:width$} ... and {more} more", "")?;
            }
        }
        Ok(())
    }
}
