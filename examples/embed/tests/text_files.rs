//! Text files as people save them.

use encoding_rs::{Encoding, UTF_16LE, WINDOWS_1252};
use wgweave_embed::read_lines;

use crate::support::message;

const TEXT: &str = "crème brûlée\n東京 🍮\nlast\n";

/// Each line as `number text`, or the error.
fn read(bytes: &[u8], encoding: Option<&'static Encoding>) -> Result<Vec<String>, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("notes.txt");
    std::fs::write(&path, bytes).unwrap();
    match read_lines(&path, encoding) {
        Ok(lines) => Ok(lines.iter().map(|it| format!("{} {}", it.number, it.text)).collect()),
        failed => Err(message(failed, folder.path())),
    }
}

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}

#[test]
fn marks_and_line_ends_change_nothing() {
    let expected = ["1 crème brûlée", "2 東京 🍮", "3 last"];
    for ending in ["\n", "\r\n", "\r", " \t\r\n"] {
        let text = TEXT.replace('\n', ending);
        let marked = format!("\u{feff}{text}");
        let wide = [u16::to_le_bytes, u16::to_be_bytes].map(|order| utf16(&marked, order));
        for bytes in [&text, text.trim_end(), &marked].map(str::as_bytes) {
            assert_eq!(read(bytes, None).unwrap(), expected);
        }
        for bytes in wide {
            assert_eq!(read(&bytes, None).unwrap(), expected);
            assert_eq!(read(&bytes, Some(WINDOWS_1252)).unwrap(), expected);
        }
        assert_eq!(read(&utf16(&text, u16::to_le_bytes), Some(UTF_16LE)).unwrap(), expected);
    }
}

#[test]
fn blank_lines_are_counted_and_left_out() {
    let text = "\r\n one\r\n\t\u{a0}\r\n\r\n\u{feff}two\r\n\u{1a}";
    assert_eq!(read(text.as_bytes(), None).unwrap(), ["2 one", "5 two"]);
    assert!(read(b"", None).unwrap().is_empty());
}

#[test]
fn colours_are_left_out() {
    assert_eq!(read(b"\x1b[32mok\x1b[0m then\nnext", None).unwrap(), ["1 ok then", "2 next"]);
}

#[test]
fn another_encoding_must_be_named() {
    let western = b"tea\r\ncaf\xe9\r\n";
    assert_eq!(
        read(western, None).unwrap_err(),
        "`notes.txt` is not UTF-8 in line 2; save it as UTF-8, or name its encoding, as in \
         --encoding windows-1252"
    );
    assert_eq!(read(western, Some(WINDOWS_1252)).unwrap(), ["1 tea", "2 café"]);
}

#[test]
fn wide_text_is_not_misread() {
    let refusal = |bytes: &[u8]| read(bytes, None).unwrap_err();
    let unmarked = utf16("plain\n", u16::to_le_bytes);
    assert!(refusal(&unmarked).starts_with("`notes.txt` has a zero byte in line 1,"));
    let utf32 = Vec::from_iter("\u{feff}plain".chars().flat_map(|it| (it as u32).to_le_bytes()));
    assert!(refusal(&utf32).starts_with("`notes.txt` has a zero byte in line 1,"));
    let cut_short = &utf16("\u{feff}a\nb", u16::to_be_bytes)[..7];
    assert!(refusal(cut_short).starts_with("`notes.txt` is not UTF-16BE in line 2;"));
}
