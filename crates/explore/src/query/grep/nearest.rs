//! What to try when a pattern matches nothing.

use regex_automata::Input;
use regex_syntax::hir::{self, Class, Hir, HirKind};
use spill_json::parallel;

use super::pattern::{self, Pattern};
use super::syntax;
use crate::query::lines::Window;

const MAX_LINES: usize = 5;
/// In a larger text no gap is looked for inside a word, since whole words are found many times faster.
const MAX_THOROUGH_TEXT: usize = 1 << 20;
const MAX_PATTERN: usize = 400;
/// One thread takes this much at a time, and looks a little further for a match that starts in it.
const STRETCH: usize = 256 << 10;
const OVERLAP: usize = 2 << 10;
/// White space, also as JSON spells it.
const GAP: &str = r"(?:[ \t\r\n\u{a0}]|\\[nrt])*";

pub fn hint(pattern: &Pattern, text: &[u8], window: &Window) -> String {
    // In grep's own basic syntax, that means "or".
    if pattern.source.contains(r"\|") {
        return r"\| matches a bar; for either of two patterns, write a|b".into();
    }
    let lines = near_lines(pattern, &text[window.bytes.clone()]).unwrap_or_default();
    let numbers: Vec<_> = lines.iter().map(|line| (window.lines.start + line + 1).to_string()).collect();
    match &numbers[..] {
        [] => r#"no line matches; "op":"search" ranks passages by the words of a query"#.into(),
        _ => format!("with case, white space and regex syntax ignored, it is at line {}", numbers.join(", ")),
    }
}

/// The indexes of the first lines where a looser form of the pattern begins to match.
fn near_lines(pattern: &Pattern, text: &[u8]) -> Option<Vec<usize>> {
    let gap = regex_syntax::parse(GAP).ok().filter(|_| pattern.source.len() <= MAX_PATTERN)?;
    let thorough = text.len() <= MAX_THOROUGH_TEXT;
    let loose = |hir: &Hir| syntax::map_leaves(hir, &|leaf| loosen(leaf, &gap, thorough));
    let as_written = Hir::literal(pattern.source.as_bytes());
    let mut forms = vec![loose(&pattern.hir), loose(&as_written)];
    forms.dedup();
    forms.retain(|form| form.properties().minimum_len().is_some_and(|length| length > 0));
    let regex = pattern::compile(&Hir::alternation(forms)).ok()?;
    let starts = parallel::map(text.len().div_ceil(STRETCH), text.len(), |(), index| {
        let end = (index + 1) * STRETCH;
        let found = regex.find_iter(Input::new(text).span(index * STRETCH..text.len().min(end + OVERLAP)));
        found.map(|found| found.start()).take_while(|&start| start < end).take(MAX_LINES).collect::<Vec<_>>()
    });
    let line_of = |start: usize| memchr::memchr_iter(b'\n', &text[..start]).count();
    let mut lines: Vec<_> = starts.into_iter().flatten().take(MAX_LINES).map(line_of).collect();
    lines.dedup();
    Some(lines)
}

fn loosen(leaf: &Hir, gap: &Hir, thorough: bool) -> Hir {
    match leaf.kind() {
        HirKind::Literal(hir::Literal(bytes)) => {
            let text = String::from_utf8_lossy(bytes);
            let mut parts = Vec::new();
            let mut before = None;
            for character in text.chars() {
                let in_word =
                    |before: char| before.is_ascii_alphanumeric() && character.is_ascii_alphanumeric();
                if character.is_whitespace() || before.is_some_and(|before| thorough || !in_word(before)) {
                    parts.push(gap.clone());
                }
                if !character.is_whitespace() {
                    parts.push(any_case(hir::ClassUnicode::new([hir::ClassUnicodeRange::new(
                        character, character,
                    )])));
                }
                before = Some(character);
            }
            parts.dedup_by(|next, last| next == gap && last == gap);
            Hir::concat(parts)
        }
        HirKind::Class(Class::Unicode(class)) => any_case(class.clone()),
        HirKind::Look(_) => Hir::empty(),
        _ => leaf.clone(),
    }
}

fn any_case(mut class: hir::ClassUnicode) -> Hir {
    let ascii = class.is_ascii();
    class.case_fold_simple();
    // The Kelvin sign and the long s would only slow the search.
    if ascii {
        class.intersect(&hir::ClassUnicode::new([hir::ClassUnicodeRange::new('\0', '\x7f')]));
    }
    Hir::class(Class::Unicode(class))
}
