//! The tuner's file. It only ever saves time, so what cannot be read is as good as missing.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use serde_json::{Value, json};

use super::{Question, Times, Trials};

const VERSION: u64 = 1;

/// Another release may compile a candidate differently.
const RELEASE: &str = env!("CARGO_PKG_VERSION");

pub fn load(path: &Path) -> Trials {
    let Ok(bytes) = fs::read(path) else { return Trials::new() };
    // Some editors save a byte order mark.
    parse(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes)).unwrap_or_else(|| {
        tracing::info!(path = %path.display(), "ignored a damaged or stale tuning file");
        Trials::new()
    })
}

fn parse(bytes: &[u8]) -> Option<Trials> {
    let file: Value = serde_json::from_slice(bytes).ok()?;
    if file["version"] != VERSION || file["wgweave"] != RELEASE {
        return None;
    }
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let time = |entry: &Value| {
        let time = entry.get("nanoseconds")?;
        Some((text(&entry["candidate"])?, if time.is_null() { None } else { Some(time.as_u64()?) }))
    };
    let trial = |trial: &Value| {
        let class = trial["class"].as_array()?.iter().map(Value::as_u64).collect::<Option<_>>()?;
        let question =
            Question { device: text(&trial["device"])?, name: text(&trial["name"])?, class };
        Some((question, trial["times"].as_array()?.iter().map(time).collect::<Option<_>>()?))
    };
    file["trials"].as_array()?.iter().map(trial).collect()
}

/// Keeps what other programs have added since. Of two that add at once, one may have to time again.
pub fn add(path: &Path, question: &Question, times: &Times) -> io::Result<()> {
    let mut trials = load(path);
    trials.insert(question.clone(), times.clone());
    let trials = trials.iter().map(|(Question { device, name, class }, times)| {
        let times =
            times.iter().map(|(label, time)| json!({ "candidate": label, "nanoseconds": time }));
        json!({ "device": device, "name": name, "class": class, "times": Vec::from_iter(times) })
    });
    let file = json!({ "version": VERSION, "wgweave": RELEASE, "trials": Vec::from_iter(trials) });

    static WRITES: AtomicU64 = AtomicU64::new(0);
    let draft = path.with_added_extension(format!(
        "{}-{}",
        std::process::id(),
        WRITES.fetch_add(1, Relaxed)
    ));
    path.parent().map(fs::create_dir_all).transpose()?;
    let written = File::create_new(&draft).and_then(|mut draft| {
        draft.write_all(format!("{file:#}\n").as_bytes())?;
        draft.sync_all()
    });
    written.and_then(|()| fs::rename(&draft, path)).inspect_err(|_| _ = fs::remove_file(&draft))
}
