//! A profile as a table.

use std::fmt;

use super::Profile;

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.rows.iter().map(|row| row.name.chars().count()).fold(6, usize::max);
        write!(f, "{:width$}     calls   time, ms   µs each   share      GB/s", "kernel")?;
        let total = self.device_time().as_secs_f64().max(f64::MIN_POSITIVE);
        for row in &self.rows {
            let (name, calls, seconds) = (&row.name, row.calls, row.time.as_secs_f64());
            let (time, each, share) =
                (seconds * 1e3, seconds * 1e6 / calls.max(1) as f64, 100.0 * seconds / total);
            let speed = row.gigabytes_per_second().map_or("-".to_owned(), |it| format!("{it:.1}"));
            write!(
                f,
                "\n{name:width$} {calls:>9} {time:>10.3} {each:>9.1} {share:>6.1}% {speed:>9}"
            )?;
        }
        Ok(())
    }
}
