//! A regular expression that matches within one line.

use std::ops::Range;

use regex_automata::meta::{Cache, Regex};
use regex_automata::{Anchored, Input};
use regex_syntax::hir::Hir;
use spill_proto::{Code, Grep, Refusal};

use super::syntax;
use super::view::Lens;

const MAX_COMPILED: usize = 64 << 20;
const MAX_AUTOMATON: usize = 16 << 20;
/// After a false candidate of this length, the exact regex takes the rest of the line: trying each of the
/// candidate's positions in turn would be quadratic.
const LONG_CANDIDATE: usize = 256;

pub struct Pattern {
    pub grep: Grep,
    /// The pattern as it is searched for, without a final line break.
    pub source: String,
    pub hir: Hir,
    pub regex: Regex,
    /// Finds where `regex` may match. The fast engines give up on `\b` at the first byte that is not ASCII.
    candidates: Option<Regex>,
    /// Why the text is searched for as it stands, if it is.
    pub literal_because: Option<String>,
    pub lens: Lens,
    pub depends_on_escapes: bool,
    /// The whole text is JSON or like it, so that any backslash begins an escape.
    pub has_strings: bool,
}

/// One thread's use of a pattern.
pub struct Finder<'a> {
    pub pattern: &'a Pattern,
    cache: Cache,
    candidates: Option<(&'a Regex, Cache)>,
    /// The text at hand is all ASCII.
    pub ascii: bool,
}

impl Pattern {
    pub fn new(grep: &Grep, has_strings: bool) -> Result<Self, Refusal> {
        let source = grep.pattern.trim_end_matches(['\r', '\n']);
        if source.contains('\n') {
            return Err(Code::BadArgument.because(
                "the pattern has a line break, but grep matches one line at a time; search for one of the lines, \
                 with context",
            ));
        }
        let (hir, literal_because) = match syntax::parse(source, grep.group) {
            Ok(hir) => (hir, None),
            Err(cause) => (Hir::literal(source.as_bytes()), Some(cause)),
        };
        let has_boundaries = hir.properties().look_set().contains_word_unicode();
        let candidates =
            has_boundaries.then(|| compile(&syntax::without_word_boundaries(&hir))).transpose()?;

        // A pattern that spells out an escape is looking for the escape itself.
        let spells = |escape: &str| {
            source.contains(&if literal_because.is_some() {
                escape.to_owned()
            } else {
                regex_syntax::escape(escape)
            })
        };
        let lower = source.to_ascii_lowercase();
        let lens = Lens {
            colours: !["\x1b", r"\x1b", r"\x{1b}", r"\u001b", r"\033"]
                .iter()
                .any(|escape| lower.contains(escape)),
            unicode: !spells(r"\u"),
            strings: false,
            slashes: has_strings && !spells(r"\/"),
        };
        Ok(Self {
            grep: grep.clone(),
            source: source.into(),
            regex: compile(&hir)?,
            candidates,
            literal_because,
            lens,
            depends_on_escapes: syntax::depends_on_escapes(&hir),
            has_strings,
            hir,
        })
    }

    pub fn finder(&self) -> Finder<'_> {
        let candidates = self.candidates.as_ref().map(|regex| (regex, regex.create_cache()));
        Finder { pattern: self, cache: self.regex.create_cache(), candidates, ascii: false }
    }
}

pub fn compile(hir: &Hir) -> Result<Regex, Refusal> {
    let config = Regex::config()
        .utf8_empty(false)
        .nfa_size_limit(Some(MAX_COMPILED))
        .hybrid_cache_capacity(MAX_AUTOMATON);
    let regex = Regex::builder().configure(config).build_from_hir(hir);
    regex.map_err(|_| Code::Limit.because("the pattern is too large; use smaller repetition counts"))
}

impl Finder<'_> {
    /// The first match at or after `from`.
    pub fn find(&mut self, text: &[u8], mut from: usize) -> Option<Range<usize>> {
        let regex = &self.pattern.regex;
        let within = |span: Range<usize>| Input::new(text).span(span);
        let Some((candidates, cache)) = self.candidates.as_mut().filter(|_| !self.ascii) else {
            let input = (from <= text.len()).then(|| within(from..text.len()))?;
            return regex.search_with(&mut self.cache, &input).map(|found| found.range());
        };
        while from <= text.len() {
            let candidate = candidates.search_with(cache, &within(from..text.len()))?.range();
            let mut input = within(candidate.start..text.len()).anchored(Anchored::Yes);
            from = candidate.start + 1;
            if candidate.len() >= LONG_CANDIDATE && regex.search_with(&mut self.cache, &input).is_none() {
                let end = line_end(text, candidate.end);
                input = within(candidate.start..end);
                from = end + 1;
            }
            if let Some(found) = regex.search_with(&mut self.cache, &input) {
                return Some(found.range());
            }
        }
        None
    }

    /// The first line at or after `from` that matches, without its line break. `from` starts a line.
    pub fn next_line(&mut self, text: &[u8], from: usize) -> Option<Range<usize>> {
        let at = if self.candidates.is_some() && !self.ascii {
            self.find(text, from)?.end
        } else {
            let input = Input::new(text).span(from.min(text.len())..text.len()).earliest(true);
            self.pattern.regex.search_half_with(&mut self.cache, &input)?.offset()
        };
        let start = memchr::memrchr(b'\n', text.get(from..at)?).map_or(from, |found| from + found + 1);
        // What follows the last line break is not a line.
        (start < text.len()).then(|| start..line_end(text, at))
    }

    /// Of a match, the first capture group that took part in it, or else all of it.
    pub fn value(&mut self, text: &[u8], found: Range<usize>) -> Range<usize> {
        let regex = &self.pattern.regex;
        if regex.captures_len() == 1 {
            return found;
        }
        let mut captures = regex.create_captures();
        let input = Input::new(text).span(found.clone()).anchored(Anchored::Yes);
        regex.search_captures_with(&mut self.cache, &input, &mut captures);
        captures.iter().skip(1).flatten().next().map_or(found, |group| group.range())
    }
}

pub fn line_end(text: &[u8], at: usize) -> usize {
    memchr::memchr(b'\n', &text[at..]).map_or(text.len(), |length| at + length)
}
