//! Finds which parts of a text are JSON, and whether they are its content.

use std::ops::Range;

use bytes::Bytes;
use spill_json as json;
use spill_proto::Format;

/// Even short JSON may have a title and a footer: this many lines, and this many bytes.
const MAX_TITLE_LINES: usize = 4;
const MAX_TITLE_BYTES: usize = 4 << 10;
/// Otherwise the JSON must be this many times as long as the other text.
const JSON_PER_OTHER_BYTE: usize = 2;
/// With more stray lines between the records than one in this many, it is a log that has some JSON in it.
const LINES_PER_STRAY: usize = 5;
/// A record that was cut short can take in the next one before the fault shows.
const MAX_LINES_OF_CUT_RECORD: usize = 3;

/// Where the JSON in a text is.
pub struct Extent {
    /// Each is a sequence of values. There is other text between them.
    pub runs: Vec<Range<usize>>,
    /// The end of the text, or else the start of a last value that is not whole.
    pub end: usize,
}

/// An array or object, or several on one line.
struct Piece {
    span: Range<usize>,
    has_lines_to_itself: bool,
}

/// What one pass over a text finds.
pub struct Survey {
    pieces: Vec<Piece>,
    /// The start of a value that the text ends in.
    pub unfinished: Option<usize>,
    /// From its start to its fault, the longest stretch that began as JSON and did not stay so.
    pub longest_attempt: Range<usize>,
}

impl Extent {
    /// The usual case: all of the text, but for a last line that may still be growing.
    pub fn all_of(text: &[u8], growing: bool) -> Self {
        let may_be_cut = growing && !matches!(text.trim_ascii_end().last(), Some(b'}' | b']'));
        let end = if may_be_cut { line_start(text, text.len()) } else { text.len() };
        Self { runs: std::iter::once(0..end).collect(), end }
    }

    pub fn start(&self) -> usize {
        self.runs.first().map_or(self.end, |run| run.start)
    }

    /// The values, each as far from [`Self::start`] as it is in the text. Stray lines become blank.
    pub fn json(&self, text: &Bytes) -> Bytes {
        let start = self.start();
        let json = text.slice(start..self.runs.last().map_or(start, |run| run.end));
        if self.runs.len() <= 1 {
            return json;
        }
        let mut json = json.to_vec();
        for gap in self.gaps() {
            let strays = json[gap.start - start..gap.end - start].iter_mut();
            strays.filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
        }
        json.into()
    }

    pub fn format(&self, text: &[u8], values: usize) -> Format {
        if values + usize::from(!self.withheld(text).is_empty()) > 1 { Format::Jsonl } else { Format::Json }
    }

    pub fn withheld<'a>(&self, text: &'a [u8]) -> &'a [u8] {
        text[self.end..].trim_ascii()
    }

    /// The text before, between and after the runs.
    pub fn others(&self) -> impl Iterator<Item = Range<usize>> {
        let after = self.runs.last().map(|run| run.end..self.end);
        std::iter::once(0..self.start()).chain(self.gaps()).chain(after)
    }

    fn gaps(&self) -> impl Iterator<Item = Range<usize>> {
        self.runs.windows(2).map(|pair| pair[0].end..pair[1].start)
    }

    /// Whether the other text is a title, a footer or a few stray lines, rather than the content.
    fn is_content(&self, text: &[u8], growing: bool) -> bool {
        let whole: usize = self.runs.iter().map(Range::len).sum();
        let withheld = text.len() - self.end;
        let json = whole + if growing { withheld } else { 0 };
        if json == 0 || withheld > json + MAX_TITLE_BYTES {
            return false;
        }
        let strays: usize = self.gaps().map(|gap| prose(&text[gap]).count()).sum();
        let lines_of = |run: &Range<usize>| memchr::memchr_iter(b'\n', &text[run.clone()]).count() + 1;
        if strays > MAX_TITLE_LINES && strays * LINES_PER_STRAY > self.runs.iter().map(lines_of).sum() {
            return false;
        }
        let other: usize = self.others().map(|range| text[range].trim_ascii().len()).sum();
        if other * JSON_PER_OTHER_BYTE <= json {
            return true;
        }
        // `key: [1, 2]` among other lines is YAML.
        let shares_a_line = !starts_line(text, self.start());
        let most = if shares_a_line { 1 } else { MAX_TITLE_LINES };
        let lines = || self.others().flat_map(|range| prose(&text[range]));
        other <= MAX_TITLE_BYTES
            && lines().count() <= most
            && lines().all(|line| memchr::memchr2(b'{', b'[', line).is_none())
    }
}

impl Survey {
    pub fn of(text: &[u8]) -> Self {
        let mut survey = Self { pieces: Vec::new(), unfinished: None, longest_attempt: 0..0 };
        let mut at = 0;
        while let Some(start) = next_opening(text, at) {
            at = match json::scan_first(&text[start..], &mut ()) {
                Ok(length) => survey.add(text, start..start + length),
                Err(length) => survey.pass_over(text, start..start + length),
            };
        }
        survey
    }

    /// Notes a value, with those that follow on its line. Returns where to go on.
    fn add(&mut self, text: &[u8], mut span: Range<usize>) -> usize {
        while let [b'{' | b'[', ..] = after_spaces(text, span.end)
            && let Ok(length) = json::scan_first(&text[span.end..], &mut ())
        {
            span.end += length;
        }
        let end = span.end;
        // What is left of a larger value that broke earlier.
        let is_fragment = matches!(text[end..].trim_ascii_start(), [b',' | b']' | b'}', ..]);
        if !is_fragment {
            let ends_line = matches!(after_spaces(text, end), [] | [b'\n', ..]);
            self.pieces.push(Piece { has_lines_to_itself: ends_line && starts_line(text, span.start), span });
        }
        end
    }

    /// Notes what was JSON only up to a fault. Returns where to go on.
    fn pass_over(&mut self, text: &[u8], attempt: Range<usize>) -> usize {
        if attempt.len() > self.longest_attempt.len() {
            self.longest_attempt = attempt.clone();
        }
        if text[attempt.end..].trim_ascii_start().is_empty() {
            self.unfinished = Some(attempt.start);
            return text.len();
        }
        let breaks = || memchr::memchr_iter(b'\n', &text[attempt.clone()]);
        let is_cut_record = !self.pieces.is_empty() && breaks().nth(MAX_LINES_OF_CUT_RECORD).is_none();
        let second_line = breaks().next().filter(|_| is_cut_record).map(|length| attempt.start + length);
        second_line.unwrap_or(attempt.end)
    }

    /// The largest piece and the records that go with it, if they are the content of the text.
    pub fn extent(&self, text: &[u8], growing: bool) -> Option<Extent> {
        let largest = self.pieces.iter().map(|piece| &piece.span).max_by_key(|span| span.len());
        let goes_with = |largest: &Range<usize>, piece: &Piece| {
            piece.span == *largest
                || piece.has_lines_to_itself && text[piece.span.start] == text[largest.start]
        };
        let mut runs: Vec<Range<usize>> = Vec::new();
        for piece in self.pieces.iter().filter(|piece| largest.is_some_and(|span| goes_with(span, piece))) {
            match runs.last_mut() {
                Some(run) if text[run.end..piece.span.start].trim_ascii_start().is_empty() => {
                    run.end = piece.span.end;
                }
                _ => runs.push(piece.span.clone()),
            }
        }
        let extent = Extent { runs, end: self.unfinished.unwrap_or(text.len()) };
        extent.is_content(text, growing).then_some(extent)
    }

    /// Where the text stops being JSON: at the end of the longest attempt, or after the first values if those are longer.
    pub fn fault(&self, text: &[u8]) -> usize {
        let from_start = json::scan(text, &mut ()).err().map_or(text.len(), |fault| fault.at);
        if from_start >= self.longest_attempt.len() { from_start } else { self.longest_attempt.end }
    }
}

/// The lines of `text` that are neither blank nor a Markdown fence.
pub fn prose(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    lines.filter(|line| !line.is_empty() && !line.starts_with(b"```") && !line.starts_with(b"~~~"))
}

/// The next bracket that begins a line, or follows a title's colon or a tag.
fn next_opening(text: &[u8], from: usize) -> Option<usize> {
    let mut brackets = memchr::memchr2_iter(b'{', b'[', &text[from..]).map(|at| from + at);
    brackets.find(|&at| matches!(byte_before(text, at), None | Some(b'\n' | b':' | b'>')))
}

fn is_space(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r')
}

fn byte_before(text: &[u8], at: usize) -> Option<u8> {
    text[..at].iter().copied().rfind(|byte| !is_space(byte))
}

fn starts_line(text: &[u8], at: usize) -> bool {
    matches!(byte_before(text, at), None | Some(b'\n'))
}

/// The text from the first byte at or after `at` that is not a space.
fn after_spaces(text: &[u8], at: usize) -> &[u8] {
    &text[at + text[at..].iter().take_while(|byte| is_space(byte)).count()..]
}

fn line_start(text: &[u8], at: usize) -> usize {
    memchr::memrchr(b'\n', &text[..at]).map_or(0, |newline| newline + 1)
}
