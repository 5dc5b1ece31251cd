//! The tuner's file. It only ever saves time, so what cannot be read is as good as missing.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Question, Times, Trials};

const VERSION: u64 = 1;

/// Another release may compile a candidate differently.
const RELEASE: &str = env!("CARGO_PKG_VERSION");

#[derive(Serialize, Deserialize)]
struct Contents {
    version: u64,
    wgweave: String,
    trials: Vec<Trial>,
}

#[derive(Serialize, Deserialize)]
struct Trial {
    #[serde(flatten)]
    question: Question,
    times: Times,
}

pub fn load(path: &Path) -> Trials {
    let Ok(bytes) = fs::read(path) else { return Trials::new() };
    // Some editors save a byte order mark.
    match serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes)) {
        Ok(Contents { version: VERSION, wgweave, trials }) if wgweave == RELEASE => {
            trials.into_iter().map(|Trial { question, times }| (question, times)).collect()
        }
        _ => {
            tracing::info!(path = %path.display(), "ignored a damaged or stale tuning file");
            Trials::new()
        }
    }
}

/// Keeps what other tuners and programs have added since.
pub fn add(path: &Path, question: &Question, times: &Times) -> io::Result<()> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    // Renaming would fail too, but would leave the draft.
    if path.is_dir() {
        return Err(io::ErrorKind::IsADirectory.into());
    }
    let folder = path.parent().unwrap_or(&path);
    fs::create_dir_all(folder)?;
    // The file itself is replaced, so it cannot carry the lock. Only Unix can lock a folder.
    let lock = if cfg!(unix) {
        File::open(folder)
    } else {
        File::create(path.with_added_extension("lock"))
    }?;
    if let Err(error) = lock.lock() {
        tracing::debug!(%error, "saving a tuning with no lock, which may lose another program's");
    }
    let mut trials = load(&path);
    trials.insert(question.clone(), times.clone());
    let trials = trials.into_iter().map(|(question, times)| Trial { question, times }).collect();
    let contents = Contents { version: VERSION, wgweave: RELEASE.to_owned(), trials };
    replace(&path, &(serde_json::to_string_pretty(&contents)? + "\n"))
}

#[cfg(not(target_family = "wasm"))]
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let mut file = atomic_write_file::AtomicWriteFile::open(path)?;
    io::Write::write_all(&mut file, text.as_bytes())?;
    file.commit()
}

#[cfg(target_family = "wasm")]
fn replace(_: &Path, _: &str) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
