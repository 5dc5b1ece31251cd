//! A profile in Chrome's trace format.

use std::fmt::{self, Write as _};
use std::ops::Range;
use std::path::Path;

use super::Profile;
use crate::platform::files;
use crate::{Error, Result};

/// Of what wgweave puts in a trace: its tracks, names and arguments.
const VERSION: u32 = 1;

/// The format's processes.
const HOST: u32 = 1;
const GPU: u32 = 2;

impl Profile {
    /// The timeline as JSON, which Perfetto and `chrome://tracing` open. It has a track for the
    /// GPU, and one for each thread of the host.
    ///
    /// The GPU's clock is set so that its promptest batch starts as it is submitted. A trace holds
    /// the first 500,000 events, and says how many it leaves out.
    pub fn trace(&self) -> String {
        let (log, mut events) = (&self.log, Vec::new());
        let name = |what, process, track, name: &str| {
            let name = Quoted(name);
            format!(
                r#"{{"ph":"M","name":"{what}","pid":{process},"tid":{track},"args":{{"name":{name}}}}}"#
            )
        };
        events.extend([name("process_name", HOST, 0, "Host"), name("process_name", GPU, 0, "GPU")]);
        events.push(name("thread_name", GPU, 1, &log.adapter));
        events.extend(
            log.tracks.iter().zip(1..).map(|(it, track)| name("thread_name", HOST, track, it)),
        );

        let slice = |name: &str, process, track, during: &Range<f64>, offset: f64, args: &str| {
            let (name, start, time) =
                (Quoted(name), (during.start + offset) / 1e3, (during.end - during.start) / 1e3);
            format!(
                r#"{{"ph":"X","name":{name},"pid":{process},"tid":{track},"ts":{start:.3},"dur":{time:.3},"args":{{{args}}}}}"#
            )
        };
        events.extend(
            log.host.iter().map(|it| slice(&it.name, HOST, it.track + 1, &it.during, 0.0, "")),
        );
        events.extend(log.gpu.iter().map(|it| {
            let traffic = &it.activity.traffic;
            let mut args = format!(r#""batch":{},"bytes":{}"#, it.batch, traffic.bytes);
            args.extend(traffic.shape.iter().map(|shape| format!(r#","shape":{}"#, Quoted(shape))));
            slice(&it.activity.name, GPU, 1, &it.during, log.gpu_offset, &args)
        }));
        let about = format!(
            r#"{{"format":"wgweave-trace","version":{VERSION},"events_left_out":{}}}"#,
            log.left_out
        );
        format!("{{\"otherData\":{about},\"traceEvents\":[\n{}\n]}}\n", events.join(",\n"))
    }

    /// Writes [`trace`](Self::trace) to a file.
    pub fn save_trace(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        files::write(path, self.trace())
            .map_err(|error| Error::file(path, format!("cannot be written: {error}")))
    }
}

/// A JSON string.
struct Quoted<'a>(&'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        self.0.chars().try_for_each(|c| match c {
            '"' | '\\' | ..' ' => write!(f, "\\u{:04x}", c as u32),
            _ => f.write_char(c),
        })?;
        f.write_char('"')
    }
}
