//! A regular expression that matches within one line.

use std::ops::Range;

use regex_automata::Input;
use regex_automata::meta::{Cache, Regex};
use regex_syntax::hir::{self, Class, Hir, HirKind, Look};
use spill_proto::{Code, Refusal};

use super::view::Lens;

const MAX_COMPILED: usize = 64 << 20;
const MAX_AUTOMATON: usize = 16 << 20;

pub struct Pattern {
    pub text: String,
    pub regex: Regex,
    /// Why the text is searched for as it stands, if it is.
    pub literal_because: Option<String>,
    pub lens: Lens,
}

impl Pattern {
    pub fn new(text: &str, is_json: bool) -> Result<Self, Refusal> {
        if text.trim_end_matches(['\r', '\n']).contains('\n') {
            return Err(Code::BadArgument.because("the pattern has a line break, but grep matches one line at a time; search for one of the lines, with context"));
        }
        let source = text.trim_end_matches(['\r', '\n']);
        let (hir, literal_because) = match parse(source) {
            Ok(hir) => (hir, None),
            Err(cause) => (Hir::literal(source.as_bytes()), Some(cause)),
        };
        let config = Regex::config()
            .utf8_empty(false)
            .nfa_size_limit(Some(MAX_COMPILED))
            .hybrid_cache_capacity(MAX_AUTOMATON);
        let regex = Regex::builder().configure(config).build_from_hir(&hir);
        let regex = regex
            .map_err(|_| Code::Limit.because("the pattern is too large; use smaller repetition counts"))?;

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
            slashes: is_json && !spells(r"\/"),
        };
        Ok(Self { text: text.to_owned(), regex, literal_because, lens })
    }

    /// The first line at or after `from` that matches, without its line break. `from` starts a line.
    pub fn next_line(&self, cache: &mut Cache, text: &[u8], from: usize) -> Option<Range<usize>> {
        let input = Input::new(text).span(from.min(text.len())..text.len()).earliest(true);
        let at = self.regex.search_half_with(cache, &input)?.offset();
        let start = memchr::memrchr(b'\n', text.get(from..at)?).map_or(from, |found| from + found + 1);
        let end = memchr::memchr(b'\n', &text[at..]).map_or(text.len(), |found| at + found);
        // What follows the last line break is not a line.
        (start < text.len()).then_some(start..end)
    }
}

fn parse(source: &str) -> Result<Hir, String> {
    let mut parser = regex_syntax::ParserBuilder::new().utf8(false).multi_line(true).crlf(true).build();
    let hir = parser.parse(source).map_err(|error| match error {
        regex_syntax::Error::Parse(error) => error.kind().to_string(),
        regex_syntax::Error::Translate(error) => error.kind().to_string(),
        _ => "not a regular expression".into(),
    })?;
    within_line(hir).ok_or_else(|| r"\n cannot match within a line".into())
}

/// Takes line breaks out of every class, so that a whole chunk of lines can be searched at once.
///
/// The parser limits the nesting, and so this recursion.
fn within_line(hir: Hir) -> Option<Hir> {
    let all = |parts: Vec<Hir>| parts.into_iter().map(within_line);
    Some(match hir.into_kind() {
        HirKind::Empty => Hir::empty(),
        HirKind::Literal(hir::Literal(bytes)) if bytes.contains(&b'\n') => return None,
        HirKind::Literal(hir::Literal(bytes)) => Hir::literal(bytes),
        HirKind::Class(Class::Unicode(mut class)) => {
            class.difference(&hir::ClassUnicode::new(
                ['\n', '\r'].map(|end| hir::ClassUnicodeRange::new(end, end)),
            ));
            Hir::class(Class::Unicode(class))
        }
        HirKind::Class(Class::Bytes(mut class)) => {
            class.difference(&hir::ClassBytes::new(b"\n\r".map(|end| hir::ClassBytesRange::new(end, end))));
            Hir::class(Class::Bytes(class))
        }
        HirKind::Look(Look::Start) => Hir::look(Look::StartCRLF),
        HirKind::Look(Look::End) => Hir::look(Look::EndCRLF),
        HirKind::Look(look) => Hir::look(look),
        HirKind::Repetition(repetition) => match within_line(*repetition.sub) {
            Some(sub) => Hir::repetition(hir::Repetition { sub: Box::new(sub), ..repetition }),
            None => return (repetition.min == 0).then(Hir::empty),
        },
        HirKind::Capture(capture) => within_line(*capture.sub)?,
        HirKind::Concat(parts) => Hir::concat(all(parts).collect::<Option<_>>()?),
        HirKind::Alternation(parts) => Hir::alternation(
            Some(all(parts).flatten().collect::<Vec<_>>()).filter(|parts| !parts.is_empty())?,
        ),
    })
}
