//! One stored result, and what is kept warm about it.

use std::fs::File;
use std::sync::{Arc, Mutex, PoisonError};

use spill_proto::{Code, Format, Info, Op, Page, Query, Refusal, State};

use super::grep::Search;
use super::lines::LineIndex;
use super::page::{PageBuilder, Status, Stop};
use super::parsed::{self, Parsed, Skipped};
use super::source::{self, CHUNK, Source};
use super::{image, read, stat, values};
use crate::{shape, sniff};
use spill_jq::Tree;
use spill_json::parallel;
use spill_json::{self as json, SyntaxError};

const MAX_HINT: usize = 400;

/// Answers queries about one stored file.
pub struct Document {
    file: File,
    lines: LineIndex,
    /// The start of the file, once a query has needed all of it.
    bytes: Arc<Vec<u8>>,
    known: Known,
}

/// What holds only as long as the result stays as it is.
#[derive(Default)]
struct Known {
    size: usize,
    /// More may come, or should have.
    partial: bool,
    /// The format that the start of the content suggests.
    apparent: Option<Format>,
    parsed: Option<Result<Parsed, SyntaxError>>,
    schema: Option<Schema>,
    search: Option<Search>,
    yielded: Option<Yielded>,
}

struct Schema {
    depth: u32,
    text: String,
    format: Format,
    skipped: Skipped,
}

/// The text of the last `jq_expr` given to `read` or `grep`.
struct Yielded {
    program: (String, bool),
    text: Vec<u8>,
    hint: Option<String>,
    lines: LineIndex,
    search: Option<Search>,
}

impl Document {
    /// `file` need only be readable with `pread`.
    pub fn new(file: File) -> Self {
        Self { file, lines: LineIndex::default(), bytes: Arc::default(), known: Known::default() }
    }

    /// Roughly, the bytes kept for later queries.
    pub fn memory(&self) -> usize {
        let Known { schema, search, yielded, .. } = &self.known;
        let of_search = |search: &Option<Search>| search.as_ref().map_or(0, Search::memory);
        self.bytes.capacity()
            + self.lines.memory()
            + self.known.tree().map_or(0, Tree::memory)
            + schema.as_ref().map_or(0, |schema| schema.text.capacity())
            + of_search(search)
            + yielded.as_ref().map_or(0, |yielded| {
                yielded.text.capacity() + yielded.lines.memory() + of_search(&yielded.search)
            })
    }

    /// One page of the answer.
    ///
    /// If no format is declared, a plain `read` or `grep` reports the one that the first 64 KiB suggest,
    /// until another query has looked at all of the content.
    pub fn query(&mut self, info: &Info, query: &Query) -> Result<Page, Refusal> {
        self.refresh(info)?;
        let format = self.format(info)?;
        match (&query.op, &format) {
            (Op::Stat, Format::Binary { .. }) => Ok(stat::stat(info, query, format, None)),
            (Op::Stat, _) => {
                if info.label.format.is_none() && format != Format::Text {
                    self.parse()?;
                }
                let lines = self.lines.count(Source::File(&self.file, self.known.size))?;
                Ok(stat::stat(info, query, self.format(info)?, Some(lines)))
            }
            (Op::Read { jq: None, .. }, Format::Binary { mime })
                if image::is_shown(mime) && query.max_image_bytes > 0 =>
            {
                image::read(PageBuilder::new(info, query, format), &self.source().owned(0..self.known.size)?)
            }
            (_, Format::Binary { mime }) => Err(refuse_binary(info, mime)),
            (Op::Read { line_offset, jq: None }, _) => {
                let by_record = format == Format::Jsonl;
                let mut page = PageBuilder::new(info, query, format);
                let source = finished_part(Source::File(&self.file, self.known.size), by_record, &mut page)?;
                read::read(page, source, &mut self.lines, *line_offset)
            }
            (Op::Grep { pattern, context, jq: None }, _) => {
                self.grep(PageBuilder::new(info, query, format), pattern, *context)
            }
            (Op::Read { line_offset, jq: Some(program) }, _) => {
                let (page, yielded) = self.yielded(info, query, program)?;
                read::read(page, Source::Memory(&yielded.text), &mut yielded.lines, *line_offset)
            }
            (Op::Grep { pattern, context, jq: Some(program) }, _) => {
                let (page, yielded) = self.yielded(info, query, program)?;
                let source = Source::Memory(&yielded.text);
                Search::reuse(&mut yielded.search, source, pattern, false)?.page(page, source, *context, None)
            }
            (Op::Schema { depth }, _) => self.schema(info, query, *depth),
            (Op::Jq { program }, _) => {
                let (page, tree) = self.json_page(info, query)?;
                values::page(page, tree, program)
            }
        }
    }

    /// Drops what a change has outdated, and notices a file that was emptied.
    fn refresh(&mut self, info: &Info) -> Result<(), Refusal> {
        let size = usize::try_from(info.size)
            .map_err(|_| Code::Limit.because("the result is too large to explore"))?;
        let partial = info.state != State::Complete;
        // A writer with a seekable file may have changed what was read while it ran.
        if size < self.known.size || partial != self.known.partial {
            (self.lines, self.bytes) = Default::default();
        }
        if (size, partial) != (self.known.size, self.known.partial) {
            self.known = Known { size, partial, ..Known::default() };
        }
        size.checked_sub(1).map_or(Ok(()), |last| source::fill(&self.file, last, &mut [0]))
    }

    /// The best that is known without reading more than the start.
    fn format(&mut self, info: &Info) -> Result<Format, Refusal> {
        match (&info.label.format, &self.known.parsed, &self.known.apparent) {
            (Some(format), ..) | (_, None, Some(format)) => return Ok(format.clone()),
            (_, Some(parsed), _) => {
                return Ok(parsed.as_ref().map_or(Format::Text, |found| found.format(None)));
            }
            _ => {}
        }
        let mut buffer = Vec::new();
        let head = Source::File(&self.file, self.known.size).read(0..sniff::HEAD, &mut buffer)?;
        let format = sniff::binary(head).unwrap_or_else(|| {
            let growing = self.known.partial || head.len() < self.known.size;
            let found = sniff::find_json(head, growing, |range| Ok(((), json::scan(&head[range], &mut ())?)));
            found.map_or(Format::Text, |found| found.format(None))
        });
        Ok(self.known.apparent.insert(format).clone())
    }

    fn load(&mut self) -> Result<(), Refusal> {
        let (loaded, size) = (self.bytes.len(), self.known.size);
        if loaded < size {
            let mut bytes = vec![0; size];
            bytes[..loaded].copy_from_slice(&self.bytes);
            let pieces: Vec<_> = bytes[loaded..].chunks_mut(16 * CHUNK).map(Mutex::new).collect();
            let fill = |(): &mut (), piece: usize| {
                let mut buffer = pieces[piece].lock().unwrap_or_else(PoisonError::into_inner);
                source::fill(&self.file, loaded + piece * 16 * CHUNK, &mut buffer)
            };
            parallel::map(pieces.len(), size - loaded, fill).into_iter().collect::<Result<(), _>>()?;
            self.bytes = Arc::new(bytes);
        }
        Ok(())
    }

    fn parse(&mut self) -> Result<(), Refusal> {
        self.load()?;
        self.known.parsed.get_or_insert_with(|| parsed::parse(&self.bytes, self.known.partial));
        Ok(())
    }

    /// A page that already reports what is not part of the JSON, and the JSON.
    fn json_page<'a>(
        &mut self,
        info: &'a Info,
        query: &'a Query,
    ) -> Result<(PageBuilder<'a>, &Tree), Refusal> {
        self.load()?;
        refuse_declared_text(info, &self.bytes)?;
        let parsed = self.known.parsed.get_or_insert_with(|| parsed::parse(&self.bytes, self.known.partial));
        let found = parsed.as_ref().map_err(|fault| parsed::not_json(&self.bytes, fault))?;
        refuse_valueless(info, found.values)?;
        let mut page = PageBuilder::new(info, query, found.format(info.label.format.as_ref()));
        Skipped::around(found, &self.bytes).report(&mut page);
        Ok((page, found.parsed.as_ref().map_err(Refusal::clone)?))
    }

    fn yielded<'a>(
        &mut self,
        info: &'a Info,
        query: &'a Query,
        program: &str,
    ) -> Result<(PageBuilder<'a>, &mut Yielded), Refusal> {
        let program = (program.to_owned(), query.slurp);
        let kept = self.known.yielded.take().filter(|kept| kept.program == program);
        let (mut page, tree) = self.json_page(info, query)?;
        let yielded = match kept {
            Some(kept) => kept,
            None => {
                let (text, hint) = values::text(tree, &program.0, query.slurp)?;
                Yielded { program, text, hint, lines: LineIndex::default(), search: None }
            }
        };
        if let Some(hint) = &yielded.hint {
            page.note_text("hint", hint.as_bytes(), MAX_HINT);
        }
        Ok((page, self.known.yielded.insert(yielded)))
    }

    fn grep(&mut self, mut page: PageBuilder, pattern: &str, context: u32) -> Result<Page, Refusal> {
        let (size, is_json) = (self.known.size, self.format(page.info)? != Format::Text);
        // A line is searched in one piece, so memory for a giant one is better kept than taken each time.
        if size > CHUNK && self.bytes.len() < size && self.known.search.is_none() {
            let middle = Source::File(&self.file, size).next_line(size / 2, &mut Vec::new())?;
            if middle - size / 2 > size / 8 {
                self.load()?;
            }
        }
        let mut kept = self.known.search.take();
        let length = finished_part(self.source(), true, &mut page)?.len();
        let search = Search::reuse(&mut kept, self.source().cut(length), pattern, is_json)?;
        if is_json && search.has_windows() {
            self.parse()?;
        }
        let page = search.page(
            page,
            self.source().cut(length),
            context,
            self.known.parsed.as_ref().and_then(|parsed| parsed.as_ref().ok()).filter(|_| is_json),
        );
        self.known.search = kept;
        page
    }

    fn source(&self) -> Source<'_> {
        if self.bytes.len() == self.known.size {
            Source::Memory(&self.bytes)
        } else {
            Source::File(&self.file, self.known.size)
        }
    }

    fn schema(&mut self, info: &Info, query: &Query, depth: u32) -> Result<Page, Refusal> {
        let depth = if depth == 0 { Op::DEFAULT_DEPTH } else { depth };
        let schema = match self.known.schema.take().filter(|kept| kept.depth == depth) {
            Some(kept) => kept,
            None => {
                self.load()?;
                refuse_declared_text(info, &self.bytes)?;
                let found = shape::find(&self.bytes, self.known.partial)
                    .map_err(|fault| parsed::not_json(&self.bytes, &fault))?;
                let (format, skipped) =
                    (found.format(info.label.format.as_ref()), Skipped::around(&found, &self.bytes));
                refuse_valueless(info, found.values)?;
                Schema { depth, text: shape::to_depth(&found.parsed, depth as usize), format, skipped }
            }
        };
        let schema = self.known.schema.insert(schema);
        let mut page = PageBuilder::new(info, query, schema.format.clone());
        schema.skipped.report(&mut page);
        let [first, mut sent] = page.cursor()?.unwrap_or_default();
        let mut rows = schema.text.split_inclusive('\n').enumerate().skip(first);
        let position =
            rows.find(|(_, row)| !page.push(row.as_bytes(), &mut sent)).map(|(row, _)| [row, sent]);
        Ok(page.finish(Status::default(), position.as_ref().map(|position| (Stop::Budget, &position[..]))))
    }
}

impl Known {
    fn tree(&self) -> Option<&Tree> {
        self.parsed.as_ref()?.as_ref().ok()?.parsed.as_ref().ok()
    }
}

/// With `by_line`, withholds a last line that is still being written, and says so.
fn finished_part<'a>(
    source: Source<'a>,
    by_line: bool,
    page: &mut PageBuilder,
) -> Result<Source<'a>, Refusal> {
    let finished = if by_line && page.is_growing() { source.whole_lines()? } else { source };
    if finished.len() < source.len() {
        page.note("withheld_bytes", source.len() - finished.len());
    }
    Ok(finished)
}

fn refuse_binary(info: &Info, mime: &str) -> Refusal {
    let advice = match mime.split_once("charset=") {
        Some((_, charset @ ("utf-16" | "utf-32"))) => {
            format!("store it again as UTF-8: `spill cat {} | iconv -f {charset} | spill put`", info.id)
        }
        _ => format!("get its bytes with `spill cat {}`", info.id),
    };
    Code::BadArgument
        .because(format!("this result is binary ({mime}, {} bytes), not UTF-8 text; {advice}", info.size))
}

/// If it is not JSON either, where it fails says more than its label does.
fn refuse_declared_text(info: &Info, bytes: &[u8]) -> Result<(), Refusal> {
    if info.label.format != Some(Format::Text) {
        return Ok(());
    }
    Err(match sniff::find_json(bytes, false, |range| Ok(((), json::scan(&bytes[range], &mut ())?))) {
        Ok(_) => Code::BadArgument
            .because("this result was stored as text, not JSON; use read or grep, without jq_expr"),
        Err(fault) => parsed::not_json(bytes, &fault),
    })
}

fn refuse_valueless(info: &Info, values: usize) -> Result<(), Refusal> {
    match &info.state {
        State::Failed { .. } if values == 0 => Err(Code::BadArgument.because(
            "writing this result failed before its first JSON value was whole; use read or grep, without jq_expr",
        )),
        _ => Ok(()),
    }
}
