//! Downloads a model into the cache that Hugging Face's own clients use.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use atomic_write_file::AtomicWriteFile;
use indicatif::{ProgressBar, ProgressStyle};
use ring::digest::{SHA256, digest};
use ureq::tls::{RootCerts, TlsConfig};

use crate::{Error, Result};

/// A model of the hub.
#[derive(Clone, Copy, Debug)]
pub struct Model {
    /// Its owner and its name, with a `/` between them.
    pub name: &'static str,
    /// With one revision, a cached file needs no request, and has a known checksum.
    pub revision: &'static str,
    /// The files that are needed.
    pub files: &'static [Published],
}

/// A file of a [`Model`].
#[derive(Clone, Copy, Debug)]
pub struct Published {
    /// Its name in the model's folder.
    pub name: &'static str,
    /// Its size.
    pub bytes: u64,
    /// Its checksum, in hexadecimal.
    pub sha256: &'static str,
}

impl Published {
    fn is(&self, contents: &[u8]) -> bool {
        let sum = digest(&SHA256, contents);
        String::from_iter(sum.as_ref().iter().map(|byte| format!("{byte:02x}"))) == self.sha256
    }
}

impl Model {
    /// Whether a file has the name and size of a published one, and other contents. It is then
    /// damaged, or from a model that was trained further, and nothing in its format tells which.
    pub fn is_altered_copy(&self, path: &Path) -> bool {
        let size = fs::metadata(path).map(|metadata| metadata.len()).ok();
        let namesake =
            self.files.iter().find(|it| path.ends_with(it.name) && size == Some(it.bytes));
        namesake.is_some_and(|it| fs::read(path).is_ok_and(|contents| !it.is(&contents)))
    }
}

/// Where models come from, and where they are kept.
#[derive(Clone, Debug)]
pub struct Hub {
    /// The folder of all cached models.
    pub cache: PathBuf,
    /// The server's address.
    pub endpoint: String,
    /// Whether a file that is not cached is an error.
    pub is_offline: bool,
    /// How long the server may be silent.
    pub timeout: Duration,
}

/// Replaces `~` and `$NAME`, which a shell leaves alone in quotes and in `.env` files.
fn expand(path: OsString) -> PathBuf {
    let home = || std::env::home_dir()?.into_os_string().into_string().ok();
    let expanded = path.to_str().map(|text| {
        shellexpand::full_with_context_no_errors(text, home, |name| std::env::var(name).ok())
            .into_owned()
    });
    expanded.map_or_else(|| path.into(), PathBuf::from)
}

impl Hub {
    /// As the variables of Python's `huggingface_hub` say.
    pub fn from_env() -> Self {
        let path = |name| std::env::var_os(name).filter(|it| !it.is_empty()).map(expand);
        let text = |name| std::env::var(name).ok().filter(|it| !it.is_empty());
        let caches = path("XDG_CACHE_HOME")
            .unwrap_or_else(|| std::env::home_dir().unwrap_or_default().join(".cache"));
        let home = path("HF_HOME").unwrap_or_else(|| caches.join("huggingface"));
        let offline = text("HF_HUB_OFFLINE").unwrap_or_default().to_lowercase();
        let seconds = text("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|it| it.parse::<u32>().ok());
        Self {
            cache: path("HF_HUB_CACHE")
                .or_else(|| path("HUGGINGFACE_HUB_CACHE"))
                .unwrap_or_else(|| home.join("hub")),
            endpoint: text("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".to_owned()),
            is_offline: ["1", "on", "true", "yes"].contains(&offline.as_str()),
            timeout: Duration::from_secs(seconds.unwrap_or(30).into()),
        }
    }

    /// The model's folder in the cache.
    pub fn folder(&self, model: &Model) -> PathBuf {
        let name = format!("models--{}", model.name.replace('/', "--"));
        self.cache.join(name).join("snapshots").join(model.revision)
    }

    /// Downloads what that folder lacks, checks every file in it, and gives it.
    pub fn fetch(&self, model: &Model) -> Result<PathBuf> {
        let folder = self.folder(model);
        for file in model.files {
            let path = folder.join(file.name);
            if !path.exists() {
                self.add_to_cache(model, file, &path)?;
            }
            if !file.is(&fs::read(&path).map_err(|error| Error::unreadable(&path, error))?) {
                let detail = "is damaged (its checksum is wrong); delete it to download it again";
                return Err(Error::file(&path, detail));
            }
        }
        Ok(folder)
    }

    /// The file appears whole or not at all.
    fn add_to_cache(&self, model: &Model, file: &Published, path: &Path) -> Result<()> {
        if self.is_offline {
            let detail = "is missing, and HF_HUB_OFFLINE forbids downloading it; unset that, or \
                          give --model a folder that has the model's files";
            return Err(Error::file(path, detail));
        }
        let unwritable = |error| Error::unwritable(path, error);
        let locks = self.cache.join(".locks");
        [&self.folder(model), &locks]
            .into_iter()
            .try_for_each(fs::create_dir_all)
            .map_err(unwritable)?;
        // Of several programs that start together, one downloads and the others wait.
        let lock = File::create(locks.join(format!("{}.lock", file.sha256))).map_err(unwritable)?;
        lock.lock().map_err(unwritable)?;
        if path.exists() {
            return Ok(());
        }

        let endpoint = self.endpoint.trim_end_matches('/');
        let url = format!("{endpoint}/{}/resolve/{}/{}", model.name, model.revision, file.name);
        let contents = (self.download(model, file, &url))
            .map_err(|cause| Error::Download { url, cause: cause.to_string() })?;
        let mut saved = AtomicWriteFile::open(path).map_err(unwritable)?;
        saved.write_all(&contents).and_then(|()| saved.commit()).map_err(unwritable)
    }

    fn download(&self, model: &Model, file: &Published, url: &str) -> io::Result<Vec<u8>> {
        #[allow(deprecated, reason = "its successor is a C library that takes far longer to build")]
        let ciphers = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(ciphers);
        let config = (ureq::Agent::config_builder().tls_config(tls.build()))
            .timeout_connect(Some(self.timeout))
            .timeout_per_read(Some(self.timeout));
        let response = config.build().new_agent().get(url).call().map_err(ureq::Error::into_io)?;

        let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes} {eta}");
        let bar = ProgressBar::new(file.bytes).with_message(file.name);
        bar.set_style(style.expect("the template is a valid constant"));
        if bar.is_hidden() {
            eprintln!("Downloading {} of {} ({} bytes)", file.name, model.name, file.bytes);
        }
        let mut contents = Vec::with_capacity(file.bytes as usize);
        let body = response.into_body().into_reader().take(file.bytes + 1);
        bar.wrap_read(body).read_to_end(&mut contents)?;
        bar.finish_and_clear();
        match file.is(&contents) {
            true => Ok(contents),
            false => Err(io::Error::other("what arrived has the wrong checksum")),
        }
    }
}
