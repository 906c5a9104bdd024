//! Tells a header of names from a row of data, and from a line of a log, of prose or of code.

use std::collections::{HashMap, HashSet};

use super::number;

/// The questions of a survey get this long.
const MAX_NAME: usize = 300;
const MAX_PLAIN_NAME: usize = 64;
const MAX_PLAIN_WORDS: usize = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    None,
    /// The cells could be names, and nothing speaks against it.
    Weak,
    /// A name stands above numbers or dates.
    Strong,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Year,
    Number,
    /// Other text that opens with a digit, such as a date, a size or an address.
    Figures,
    Words,
}

/// How sure it is that `names` head `rows`.
pub fn judge(names: &[&[u8]], rows: &[&[&[u8]]]) -> Evidence {
    // A header may come again on each page. A line that comes all the time is no header.
    let others: Vec<_> = rows.iter().filter(|row| **row != names).collect();
    if 2 * others.len() <= rows.len() {
        return Evidence::None;
    }
    let mut has_typed_column = false;
    let mut has_words = false;
    for (index, &name) in names.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
        let name = without_remark(name);
        if !may_be_name(name) {
            return Evidence::None;
        }
        let cells = others.iter().filter_map(|row| row.get(index).copied());
        let cells: Vec<_> = cells.filter(|cell| !cell.is_empty() && !number::is_gap_word(cell)).collect();
        let share = |test: &dyn Fn(&[u8]) -> bool| {
            100 * cells.iter().filter(|cell| test(cell)).count() / cells.len().max(1)
        };
        let is_typed = share(&|cell| class(cell) != Class::Words) >= 80;
        let is_data = match class(name) {
            Class::Number => true,
            own @ (Class::Year | Class::Figures) => share(&|cell| class(cell) == own) >= 50,
            Class::Words => {
                has_words = true;
                has_typed_column |= is_typed && !number::is_gap_word(name);
                let is_shared = |mark| name.contains(mark) && share(&|cell| cell.contains(mark)) >= 80;
                share(&|cell| is_alike(name, cell)) >= 20 || !is_typed && b"/@:".iter().any(is_shared)
            }
        };
        if is_data {
            return Evidence::None;
        }
    }
    if has_typed_column {
        Evidence::Strong
    } else if has_words && rows.len() > 1 && names.iter().all(|name| is_plain(name)) {
        Evidence::Weak
    } else {
        Evidence::None
    }
}

/// Whether a cell is a short name, with nothing of a sentence or an expression about it.
pub fn is_plain(name: &[u8]) -> bool {
    let name = without_remark(name);
    name.len() <= MAX_PLAIN_NAME
        && words(name) <= MAX_PLAIN_WORDS
        && name.iter().all(|byte| !byte.is_ascii_punctuation() || b"_-./()[]#%$&?+:".contains(byte))
        && !name.ends_with(b":")
        && !name.ends_with(b"..")
        && !name.starts_with(b"-")
}

pub fn words(cell: &[u8]) -> usize {
    cell.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).count()
}

/// Makes the names fit to be keys, and returns those that were repeated.
pub fn make_distinct(names: &mut [String]) -> Vec<String> {
    let mut taken: HashSet<String> = names.iter().cloned().collect();
    let mut last_suffixes = HashMap::new();
    let mut repeated = Vec::new();
    for (index, name) in names.iter_mut().enumerate() {
        if name.is_empty() {
            *name = format!("column_{}", index + 1);
            if taken.insert(name.clone()) {
                continue;
            }
        } else if !last_suffixes.contains_key(name) {
            last_suffixes.insert(name.clone(), 1);
            continue;
        }
        let suffix = last_suffixes.entry(name.clone()).or_insert(1);
        let distinct = loop {
            *suffix += 1;
            let candidate = format!("{name}_{suffix}");
            if taken.insert(candidate.clone()) {
                break candidate;
            }
        };
        *name = distinct;
        repeated.push(name.clone());
    }
    repeated
}

/// A name can be followed by a unit or an explanation, in brackets.
fn without_remark(name: &[u8]) -> &[u8] {
    let remark = name.windows(2).position(|pair| pair == b" (").filter(|_| name.ends_with(b")"));
    &name[..remark.unwrap_or(name.len())]
}

fn may_be_name(name: &[u8]) -> bool {
    let is_clock = |bytes: &[u8]| matches!(bytes, [b'0'..=b'9', b':', b'0'..=b'9', b'0'..=b'9', b':']);
    let count = |bracket: u8| name.iter().filter(|&&byte| byte == bracket).count();
    name.len() <= MAX_NAME
        && !matches!(name, [b'{' | b'/' | b'\'' | b'*', ..] | [.., b'{' | b';' | b'=' | b'\\'])
        && !name.contains(&0x1b)
        && !name.windows(5).any(is_clock)
        && !name.windows(3).any(|bytes| matches!(bytes, b"://" | b" = "))
        && count(b'(') == count(b')')
        && count(b'[') == count(b']')
}

fn class(cell: &[u8]) -> Class {
    match number::read(cell) {
        Some((number::Form::Whole, 1800.0..=2100.0)) => Class::Year,
        Some(_) => Class::Number,
        None if cell.first().is_some_and(u8::is_ascii_digit) => Class::Figures,
        None => Class::Words,
    }
}

/// The same text, or the same but for the digits that both have.
fn is_alike(name: &[u8], cell: &[u8]) -> bool {
    let is_no_digit = |byte: &&u8| !byte.is_ascii_digit();
    name == cell
        || name.iter().any(u8::is_ascii_digit)
            && name.iter().filter(is_no_digit).eq(cell.iter().filter(is_no_digit))
}
