//! Downloads all-MiniLM-L6-v2 into the cache that Hugging Face's own clients use.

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

use crate::{CONFIG, Error, Result, TOKENIZER, WEIGHTS};

const MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";

/// With one revision, a cached file needs no request, and has a known checksum.
const REVISION: &str = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41";

struct Published {
    name: &'static str,
    bytes: u64,
    sha256: &'static str,
}

const FILES: [Published; 3] = [
    Published {
        name: CONFIG,
        bytes: 612,
        sha256: "953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41",
    },
    Published {
        name: TOKENIZER,
        bytes: 466_247,
        sha256: "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037",
    },
    Published {
        name: WEIGHTS,
        bytes: 90_868_376,
        sha256: "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
    },
];

impl Published {
    fn is(&self, contents: &[u8]) -> bool {
        let sum = digest(&SHA256, contents);
        String::from_iter(sum.as_ref().iter().map(|byte| format!("{byte:02x}"))) == self.sha256
    }
}

/// Whether a file has the name and size of a published one, and other contents. It is then damaged,
/// or from a model that was trained further, and nothing in its format tells which.
pub fn is_altered_copy(path: &Path) -> bool {
    let size = fs::metadata(path).map(|metadata| metadata.len()).ok();
    let namesake = FILES.iter().find(|it| path.ends_with(it.name) && size == Some(it.bytes));
    namesake.is_some_and(|it| fs::read(path).is_ok_and(|contents| !it.is(&contents)))
}

/// Where the model comes from, and where it is kept.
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
    pub fn folder(&self) -> PathBuf {
        let model = format!("models--{}", MODEL.replace('/', "--"));
        self.cache.join(model).join("snapshots").join(REVISION)
    }

    /// Downloads what that folder lacks, checks every file in it, and gives it.
    pub fn fetch(&self) -> Result<PathBuf> {
        let folder = self.folder();
        for file in &FILES {
            let path = folder.join(file.name);
            if !path.exists() {
                self.add_to_cache(file, &path)?;
            }
            if !file.is(&fs::read(&path).map_err(|error| Error::unreadable(&path, error))?) {
                let detail = "is damaged (its checksum is wrong); delete it to download it again";
                return Err(Error::file(&path, detail));
            }
        }
        Ok(folder)
    }

    /// The file appears whole or not at all.
    fn add_to_cache(&self, file: &Published, path: &Path) -> Result<()> {
        if self.is_offline {
            let detail = "is missing, and HF_HUB_OFFLINE forbids downloading it; unset that, or \
                          give --model a folder that has the model's files";
            return Err(Error::file(path, detail));
        }
        let unwritable = |error| Error::unwritable(path, error);
        let locks = self.cache.join(".locks");
        [&self.folder(), &locks]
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
        let url = format!("{endpoint}/{MODEL}/resolve/{REVISION}/{}", file.name);
        let contents = (self.download(file, &url))
            .map_err(|cause| Error::Download { url, cause: cause.to_string() })?;
        let mut saved = AtomicWriteFile::open(path).map_err(unwritable)?;
        saved.write_all(&contents).and_then(|()| saved.commit()).map_err(unwritable)
    }

    fn download(&self, file: &Published, url: &str) -> io::Result<Vec<u8>> {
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
            eprintln!("Downloading {} of {MODEL} ({} bytes)", file.name, file.bytes);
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
