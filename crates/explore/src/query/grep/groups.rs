//! Counts matches by their value.

use std::cmp::Reverse;
use std::io::Write;

use foldhash::HashMap;
use spill_json::parallel;

use super::matcher::Matcher;
use super::pattern::Pattern;
use super::survey::Chunk;
use super::windows;
use crate::budget::clip;
use crate::query::listing::Listing;
use crate::views::Note;

type Counts = HashMap<Vec<u8>, usize>;

/// A row `COUNT<tab>VALUE` for each value, commonest first.
pub fn count(text: &[u8], chunks: &[Chunk], pattern: &Pattern) -> Listing {
    let matching: Vec<_> = chunks.iter().filter(|chunk| chunk.hits > 0).collect();
    let bytes = matching.iter().map(|chunk| chunk.bytes.len()).sum();
    let parts = parallel::map(matching.len(), bytes, |matcher: &mut Option<Matcher>, index| {
        count_chunk(text, matching[index], matcher.get_or_insert_with(|| Matcher::new(pattern)))
    });
    let mut counts = Counts::default();
    for (value, count) in parts.into_iter().flatten() {
        *counts.entry(value).or_default() += count;
    }
    let mut groups: Vec<_> = counts.into_iter().map(|(value, count)| (Reverse(count), value)).collect();
    groups.sort_unstable();
    let mut rows = Vec::new();
    for (Reverse(count), value) in &groups {
        let _ = writeln!(rows, "{count}\t{}", clip(value, windows::max_line(&pattern.grep)));
    }
    let notes = vec![
        Note::Count("total", matching.iter().map(|chunk| chunk.hits).sum()),
        Note::Count("matches", groups.iter().map(|(Reverse(count), _)| count).sum()),
        Note::Count("groups", groups.len()),
    ];
    Listing { rows, notes }
}

fn count_chunk(text: &[u8], chunk: &Chunk, matcher: &mut Matcher) -> Counts {
    let mut scratch = Vec::new();
    let view = chunk.view(&text[chunk.hot.clone()], matcher.finder.pattern, &mut scratch);
    matcher.finder.ascii = chunk.is_ascii_view();
    let mut counts = HashMap::<&[u8], usize>::default();
    for line in matcher.lines(view) {
        let line = windows::content(&view[line]);
        for found in matcher.matches(line, usize::MAX) {
            *counts.entry(&line[found.value]).or_default() += 1;
        }
    }
    counts.into_iter().map(|(value, count)| (value.to_vec(), count)).collect()
}
