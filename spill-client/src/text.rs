//! Fits text into a budget, which is a size in a JSON string.

pub fn cost(text: &str) -> usize {
    spill_json::escaped_len(text.as_bytes())
}

/// `text` on one line, cut to `budget`.
pub fn clip(text: &str, budget: usize) -> String {
    let start = &text[..text.floor_char_boundary(budget)];
    start_of(&start.replace(char::is_control, " "), budget).into()
}

/// The longest start of `text` that fits. It ends with a whole line, unless that would lose most of it.
pub fn start_of(text: &str, budget: usize) -> &str {
    let start = &text[..bytes_that_fit(text.chars(), budget)];
    match start.rfind('\n') {
        Some(last_break) if start.len() < text.len() && last_break >= start.len() / 2 => {
            &start[..=last_break]
        }
        _ => start,
    }
}

/// As [`start_of`], from the other end.
pub fn end_of(text: &str, budget: usize) -> &str {
    let end = &text[text.len() - bytes_that_fit(text.chars().rev(), budget)..];
    match end.find('\n') {
        Some(first_break) if end.len() < text.len() && first_break < end.len() / 2 => &end[first_break + 1..],
        _ => end,
    }
}

fn bytes_that_fit(characters: impl Iterator<Item = char>, budget: usize) -> usize {
    let mut spent = 0;
    let fits = |character: &char| {
        spent += cost(character.encode_utf8(&mut [0; 4]));
        spent <= budget
    };
    characters.take_while(fits).map(char::len_utf8).sum()
}

/// In decimal units.
pub fn size(bytes: u64) -> String {
    match bytes {
        ..10_000 => format!("{bytes} bytes"),
        10_000..1_000_000 => format!("{} KB", bytes / 1000),
        _ => format!("{:.1} MB", bytes as f64 / 1e6),
    }
}
