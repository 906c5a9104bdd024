//! Tells binary content from text, and says what can be done with it.

use spill_proto::{Code, Format, Info, Refusal};

use crate::views::{Call, Preview};

/// Whether content is binary is decided on this much of its start.
const HEAD: usize = 64 << 10;

/// The MIME type of `bytes`, if they are not text.
pub fn mime(bytes: &[u8], declared: Option<&Format>) -> Option<String> {
    match declared {
        Some(Format::Binary { mime }) => return Some(mime.clone()),
        Some(_) => return None,
        None => {}
    }
    let head = &bytes[..bytes.len().min(HEAD)];
    let invalid = invalid_bytes(head);
    if invalid == 0 {
        return None;
    }
    let is_control = |byte: &&u8| matches!(byte, 0..=6 | 0x0e..=0x1a | 0x1c..=0x1f);
    let controls = head.iter().filter(is_control).count();
    let known = infer::get(head).filter(|kind| kind.matcher_type() != infer::MatcherType::Text);
    let mime = match (head, known) {
        ([0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..], _) => "text/plain; charset=utf-32",
        ([0xff, 0xfe, ..] | [0xfe, 0xff, ..], _) => return None,
        // Some signatures are two letters, which a text can start with too.
        (_, Some(kind)) if controls > 0 || kind.extension() == "pdf" => kind.mime_type(),
        // A log that was cut by a crash has a run of NULs, but few other bad bytes.
        _ if controls * 50 > head.len() && invalid * 100 > head.len() => "application/octet-stream",
        _ => return None,
    };
    Some(mime.into())
}

/// Counts neither surrogates nor a character that the end of `text` cuts short.
fn invalid_bytes(mut text: &[u8]) -> usize {
    let mut invalid = 0;
    while let Err(error) = str::from_utf8(text) {
        text = &text[error.valid_up_to()..];
        text = match (text, error.error_len()) {
            ([0xed, 0xa0..=0xbf, 0x80..=0xbf, rest @ ..], _) => rest,
            ([0xed, 0xa0..=0xbf], _) | (_, None) => break,
            (_, Some(length)) => {
                invalid += length;
                &text[length..]
            }
        };
    }
    invalid
}

pub fn preview(mime: &str, bytes: &[u8], budget: usize) -> Preview {
    let size = bytes.len();
    let sort = match mime.split_once('/') {
        Some((sort @ ("image" | "audio" | "video" | "font"), _)) => sort,
        _ => "binary data",
    };
    Preview {
        text: format!("{sort}, {mime}, {size} bytes\n"),
        first_call: Call::new(if sort == "image" && crate::query::is_readable_image(bytes) {
            "read"
        } else {
            "stat"
        }),
        format: Format::Binary { mime: mime.into() },
    }
    .cut_to(budget)
}

pub fn refusal(info: &Info, mime: &str) -> Refusal {
    let Info { id, size, .. } = info;
    let advice = match mime.split_once("charset=") {
        Some((_, charset @ ("utf-16" | "utf-32"))) => {
            format!("store it again as UTF-8: `spill cat {id} | iconv -f {charset} | spill put`")
        }
        _ => format!("get its bytes with `spill cat {id}`"),
    };
    Code::BadArgument
        .because(format!("this result is binary ({mime}, {size} bytes), not UTF-8 text; {advice}"))
}
