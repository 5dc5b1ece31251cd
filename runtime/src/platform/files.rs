//! Files, where there are any.

#[cfg(feature = "safetensors")]
pub use std::fs::File;
pub use std::fs::write;
#[cfg(feature = "safetensors")]
use std::{io, path::Path};

/// Replaces a file, or the one that a link leads to, whole or not at all.
#[cfg(all(feature = "safetensors", not(target_family = "wasm")))]
pub fn replace(
    path: &Path,
    write: impl FnOnce(&mut dyn io::Write) -> io::Result<()>,
) -> io::Result<()> {
    /// As many as Linux follows.
    const MAX_LINKS: usize = 40;
    // Renaming would fail too, but only after all the writing, and would leave the draft.
    if path.is_dir() {
        return Err(io::ErrorKind::IsADirectory.into());
    }
    let links = std::iter::successors(Some(path.to_owned()), |link| {
        Some(link.parent()?.join(link.read_link().ok()?))
    });
    let target = links.take(MAX_LINKS).last().unwrap_or_default();
    let mut file = atomic_write_file::AtomicWriteFile::open(target)?;
    write(&mut file)?;
    file.commit()
}

#[cfg(all(feature = "safetensors", target_family = "wasm"))]
pub fn replace(_: &Path, _: impl FnOnce(&mut dyn io::Write) -> io::Result<()>) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
