//! Sizes, times, names and tables as people like to read them.

use std::path::Path;
use std::time::{Duration, SystemTime};

use console::{Alignment, measure_text_width, pad_str, style};

/// Users' text with nothing in it that a terminal would obey, or that would reorder a line.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for letter in text.chars() {
        if letter.is_control() || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            shown.extend(letter.escape_default());
        } else {
            shown.push(letter);
        }
    }
    shown
}

/// Users' text for a table, cut to `width` columns.
pub fn cell(text: &str, width: usize) -> String {
    console::truncate_str(&printable(text), width, "…").into_owned()
}

pub fn path(path: &Path) -> String {
    let home = std::env::var_os("HOME").filter(|home| home.len() > 1);
    match home.and_then(|home| path.strip_prefix(home).ok()) {
        Some(inside) => printable(&format!("~/{}", inside.display())),
        None => printable(&path.to_string_lossy()),
    }
}

pub fn command_line(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    shell_words::join(words)
}

pub fn size(bytes: u64) -> String {
    bytesize::ByteSize(bytes).to_string()
}

pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// To the nearest whole unit: `45s`, `30m`, `2h`, `3d`.
pub fn span(span: Duration) -> String {
    let seconds = span.as_secs_f64();
    let (unit, length) = match seconds {
        ..60.0 => ('s', 1.0),
        ..7_200.0 => ('m', 60.0),
        ..172_800.0 => ('h', 3_600.0),
        _ => ('d', 86_400.0),
    };
    format!("{:.0}{unit}", seconds / length)
}

pub fn timestamp(time: SystemTime) -> String {
    humantime::format_rfc3339_seconds(time).to_string()
}

/// A bar that is `part / whole` full. Anything above zero shows.
pub fn bar(part: u64, whole: u64) -> String {
    const WIDTH: u128 = 24;
    let filled = (u128::from(part) * WIDTH).div_ceil(whole.max(1).into()).min(WIDTH);
    let cells = |cell: &str, count: u128| cell.repeat(count as usize);
    format!("{}{}", style(cells("█", filled)).cyan(), style(cells("░", WIDTH - filled)).dim())
}

/// Lines up rows, with the columns in `right` flush right. Cells must be [`printable`] but for their styles.
pub fn table<const N: usize>(rows: &[[String; N]], right: &[usize]) -> String {
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0)
    });
    let mut text = String::new();
    for row in rows {
        let pad = |column: usize| {
            let side = if right.contains(&column) { Alignment::Right } else { Alignment::Left };
            pad_str(&row[column], widths[column], side, None)
        };
        text += (0..N).map(pad).collect::<Vec<_>>().join("  ").trim_end();
        text.push('\n');
    }
    text
}

pub fn headings<const N: usize>(titles: [&str; N]) -> [String; N] {
    titles.map(|title| style(title).bold().to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_that_steers_a_terminal_is_printable() {
        assert_eq!(printable("a\x1b[2J\r\n\u{9b}\u{202e}é多\\"), r"a\u{1b}[2J\r\n\u{9b}\u{202e}é多\");
    }

    #[test]
    fn wide_letters_line_up() {
        let rows = [["多语言".into(), "1".into()], ["ab".into(), "100".into()]];
        assert_eq!(table(&rows, &[1]), "多语言    1\nab      100\n");
    }

    #[test]
    fn a_bar_shows_a_sliver_and_never_overflows() {
        let filled = |part, whole| bar(part, whole).matches('█').count();
        assert_eq!([filled(0, 0), filled(1, u64::MAX), filled(1, 2), filled(u64::MAX, 1)], [0, 1, 12, 24]);
    }
}
