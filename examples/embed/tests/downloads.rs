//! The cache, with a server of the test's own.

use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpListener;
use std::time::Duration;

use tempfile::TempDir;
use wgweave_embed::{CONFIG, Hub, PUBLISHED};

use crate::support::{message, published_model};

/// An empty cache, and a server that answers a request with each reply. After the last it is silent.
fn hub(replies: Vec<Vec<u8>>) -> (TempDir, Hub) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for reply in replies {
            let (mut stream, _) = listener.accept().unwrap();
            BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
            stream.write_all(&reply).unwrap();
        }
        io::copy(&mut listener.accept().unwrap().0, &mut io::sink())
    });
    let (cache, timeout) = (tempfile::tempdir().unwrap(), Duration::from_secs(60));
    let hub = Hub { cache: cache.path().to_owned(), endpoint, is_offline: false, timeout };
    (cache, hub)
}

fn reply(status: &str, promised: usize, body: &[u8]) -> Vec<u8> {
    [format!("HTTP/1.1 {status}\r\ncontent-length: {promised}\r\n\r\n").as_bytes(), body].concat()
}

#[test]
fn a_file_is_downloaded_once_and_checked_every_time() {
    let config = fs::read(published_model().join(CONFIG)).unwrap();
    let not_found = reply("404 Not Found", 0, b"");
    let (_cache, hub) =
        hub(vec![reply("200 OK", config.len(), &config), not_found.clone(), not_found]);
    let folder = hub.folder(&PUBLISHED);
    for _ in 0..2 {
        let error = message(hub.fetch(&PUBLISHED), &folder);
        assert!(
            error.contains("/tokenizer.json` cannot be downloaded: http status: 404"),
            "{error}"
        );
        assert_eq!(fs::read(folder.join(CONFIG)).unwrap(), config);
    }

    fs::write(folder.join(CONFIG), config.to_ascii_uppercase()).unwrap();
    assert_eq!(
        message(hub.fetch(&PUBLISHED), &folder),
        "`config.json` is damaged (its checksum is wrong); delete it to download it again"
    );
}

#[test]
fn a_bad_download_leaves_no_file() {
    let (_cache, mut hub) = hub(vec![reply("200 OK", 7, b"sign in"), reply("200 OK", 612, b"{")]);
    for cause in ["what arrived has the wrong checksum", "Peer disconnected", "timeout"] {
        if cause == "timeout" {
            hub.timeout = Duration::from_millis(100);
        }
        let error = message(hub.fetch(&PUBLISHED), &hub.folder(&PUBLISHED));
        assert!(error.contains(&format!("/config.json` cannot be downloaded: {cause}")), "{error}");
        assert_eq!(fs::read_dir(hub.folder(&PUBLISHED)).unwrap().count(), 0);
    }
}

#[test]
fn offline_only_the_cache_is_used() {
    let (_cache, hub) = hub(Vec::new());
    let empty = Hub { is_offline: true, ..hub };
    let error = message(empty.fetch(&PUBLISHED), &empty.folder(&PUBLISHED));
    assert!(error.starts_with("`config.json` is missing, and HF_HUB_OFFLINE forbids"), "{error}");

    let folder = published_model();
    assert_eq!(Hub { cache: Hub::from_env().cache, ..empty }.fetch(&PUBLISHED).unwrap(), folder);
}

#[test]
#[cfg(unix)]
fn the_cache_is_where_python_puts_it() {
    const EXPECTED: &str = "EXPECTED_CACHE";
    if let Some(expected) = std::env::var_os(EXPECTED) {
        return assert_eq!(Hub::from_env().cache, expected);
    }
    for (variables, expected) in [
        (&[("HF_HOME", "~/models")][..], "/people/me/models/hub"),
        (&[("XDG_CACHE_HOME", "$HOME/${UNSET}")], "/people/me/${UNSET}/huggingface/hub"),
        (&[("HF_HOME", "/a"), ("HUGGINGFACE_HUB_CACHE", "~/b")], "/people/me/b"),
        (&[("HUGGINGFACE_HUB_CACHE", "/b"), ("HF_HUB_CACHE", "/c")], "/c"),
    ] {
        let mut again = std::process::Command::new(std::env::current_exe().unwrap());
        again
            .env_clear()
            .envs([("HOME", "/people/me"), (EXPECTED, expected)])
            .envs(variables.iter().copied());
        let output =
            again.args(["--exact", std::thread::current().name().unwrap()]).output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(printed.contains("1 passed"), "{printed}");
    }
}
