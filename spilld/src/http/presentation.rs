//! The type and the file name of a download. A tool chose both, so neither may make anything run.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use spill_proto::{Format, Info, State};

pub const ANY_BYTES: &str = "application/octet-stream";
const MAX_NAME_BYTES: usize = 100;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');
/// A name keeps its ending only if a desktop opens that as data.
const DATA_ENDINGS: &str = "avif bz2 csv diff docx flac gif gz jpeg jpg json jsonl log md mp3 mp4 ndjson ogg parquet \
                            patch pdf png pptx tar toml tsv txt wav webm webp xlsx xz yaml yml zip zst";

pub fn content_type(format: &Format) -> &str {
    match format {
        Format::Text => "text/plain; charset=utf-8",
        Format::Json => "application/json",
        Format::Jsonl => "application/x-ndjson",
        Format::Binary { mime } if is_inert(mime) => mime,
        Format::Binary { .. } => ANY_BYTES,
    }
}

/// Whether it is one well-formed type, which no browser takes for a page, a script or a style.
fn is_inert(mime: &str) -> bool {
    let mime = mime.to_ascii_lowercase();
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/+-.;= ".contains(&byte);
    let Some((kind, rest)) = mime.split_once('/').filter(|_| mime.bytes().all(plain)) else { return false };
    let subtype = rest.split(';').next().unwrap_or(rest).trim();
    let active = subtype.ends_with("xml") || subtype.ends_with("script") || subtype == "wasm";
    match kind {
        "application" | "audio" | "font" | "image" | "video" => !active && !subtype.is_empty(),
        "text" => ["plain", "csv", "markdown"].contains(&subtype),
        _ => false,
    }
}

/// The value of `Content-Disposition`.
pub fn attachment(info: &Info, format: &Format) -> String {
    let mut name = file_name(&info.label.name, info.id.as_str(), format);
    if matches!(info.state, State::Failed { .. }) {
        name += ".partial";
    }
    let ascii = name.replace(|letter: char| !letter.is_ascii(), "_");
    match name.is_ascii() {
        true => format!("attachment; filename=\"{name}\""),
        false => format!(
            "attachment; filename=\"{ascii}\"; filename*=UTF-8''{}",
            utf8_percent_encode(&name, ESCAPED)
        ),
    }
}

fn file_name(label: &str, fallback: &str, format: &Format) -> String {
    let last = label.rsplit(['/', '\\']).next().unwrap_or(label);
    let name = last.replace(|letter: char| !letter.is_alphanumeric() && !".-".contains(letter), "_");
    let name = name[..name.floor_char_boundary(MAX_NAME_BYTES)].trim_matches(['.', '-', '_']);
    let is_data = |ending: &str| DATA_ENDINGS.split(' ').any(|known| known.eq_ignore_ascii_case(ending));
    if name.rsplit_once('.').is_some_and(|(_, ending)| is_data(ending)) {
        return name.into();
    }
    let ending = match format {
        Format::Text => "txt",
        Format::Json => "json",
        Format::Jsonl => "jsonl",
        Format::Binary { mime } => {
            mime.rsplit('/').next().filter(|subtype| is_data(subtype)).unwrap_or("bin")
        }
    };
    format!("{}.{ending}", if name.is_empty() { fallback } else { name })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_one_harmless_file() {
        for (label, expected) in [
            ("/var/log/build.LOG", "build.LOG"),
            ("..\\..\\.bashrc", "bashrc.txt"),
            ("a\"\r\nSet-Cookie: b", "a___Set-Cookie__b.txt"),
            ("page.html", "page.html.txt"),
            ("résumé\u{202e}txt.exe", "résumé_txt.exe.txt"),
            ("--", "id.txt"),
        ] {
            assert_eq!(file_name(label, "id", &Format::Text), expected);
        }
    }

    #[test]
    fn only_inert_types_are_passed_on() {
        for mime in ["image/png", "application/pdf", "text/plain; charset=utf-16"] {
            assert!(is_inert(mime), "{mime}");
        }
        for mime in
            ["TEXT/HTML", "image/svg+xml", "application/javascript", "image/png,text/html", "a/b\r\nc", ""]
        {
            assert!(!is_inert(mime), "{mime}");
        }
    }
}
