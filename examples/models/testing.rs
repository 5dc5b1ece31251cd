//! What the tests of `embed` and `generate` share. Each includes this file as a module.

use std::fs;
use std::path::{MAIN_SEPARATOR, Path};

use wgweave_models::{CONFIG, Result, TOKENIZER, WEIGHTS};

/// The error's text, with the paths in `folder` cut to their names.
#[track_caller]
pub fn message<T>(result: Result<T>, folder: &Path) -> String {
    let Err(error) = result else { panic!("it should have failed") };
    error.to_string().replace(&format!("{}{MAIN_SEPARATOR}", folder.display()), "")
}

/// Damages and then removes each file of the model in `folder`. `failure` runs the model and gives
/// its [`message`], which must name that file.
pub fn check_damaged_files(folder: &Path, failure: fn(&Path) -> String) {
    for name in [CONFIG, TOKENIZER, WEIGHTS] {
        let path = folder.join(name);
        let whole = fs::read(&path).unwrap();
        let pointer = b"version 1\noid 53aa";
        for damaged in [&whole[..whole.len() - 1], &whole[..9], b"", b"{}", b"\xff", pointer] {
            fs::write(&path, damaged).unwrap();
            let error = failure(folder);
            assert!(error.starts_with(&format!("`{name}` is damaged")), "{error}");
        }
        fs::remove_file(&path).unwrap();
        let error = failure(folder);
        assert!(error.starts_with(&format!("`{name}` cannot be read")), "{error}");
        fs::write(&path, whole).unwrap();
    }
}
