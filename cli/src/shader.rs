//! A WGSL file, and its entry points as kernels.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use wgweave::{BuildError, Kernel, Stage};

use crate::Outcome;

const MAX_BYTES: u64 = 16 << 20;

pub struct ShaderFile {
    name: String,
    text: String,
    pub entry_points: Vec<(String, Stage)>,
}

impl ShaderFile {
    /// It is UTF-8, unless a byte order mark says otherwise.
    pub fn open(path: &Path) -> Outcome<Self> {
        let (name, mut bytes) = (path.display().to_string(), Vec::new());
        let read =
            File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
        if read.map_err(|error| format!("`{name}` cannot be read: {error}"))? as u64 > MAX_BYTES {
            return Err(format!("`{name}` has more than 16 MiB, which is the limit for a shader; put its data in a buffer").into());
        }
        // Outside a comment, what does not decode is reported as an error at its line.
        let text = encoding_rs::UTF_8.decode(&bytes).0.into_owned();
        if text.contains('\0') {
            return Err(format!(
                "`{name}` has a zero byte, which no WGSL has; save it as UTF-8 text"
            )
            .into());
        }
        let mut file = Self { name, text, entry_points: Vec::new() };
        file.entry_points =
            Kernel::wgsl_entry_points(&file.text).map_err(|error| file.explain(&error))?;
        Ok(file)
    }

    /// With no name, the one compute entry point.
    pub fn kernel(&self, entry_point: Option<&str>) -> Result<Kernel, String> {
        let kernel = match entry_point {
            Some(name) => Kernel::from_wgsl_entry(&self.text, name),
            None => Kernel::from_wgsl(&self.text),
        };
        kernel.map_err(|error| self.explain(&error))
    }

    /// In the command's terms, and with the file's name before each line's number.
    fn explain(&self, error: &BuildError) -> String {
        let message = error.to_string().replace("`Kernel::from_wgsl_entry`", "`--entry`");
        format!(
            "`{}`: {}",
            self.name,
            message.replace("┌─ wgsl:", &format!("┌─ {}:", self.name)).trim_end()
        )
    }
}
