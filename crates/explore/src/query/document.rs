//! One stored result: which text a question is about, and which operation answers it.

use std::fs::File;

use spill_proto::{Code, Format, Id, Info, Operation, Page, Question, Refusal, State};

use super::page::PageBuilder;
use super::subject::Subject;
use super::values::{self, Run};
use super::{image, stat, stored};
use crate::binary;
use crate::views::{Misfit, Note, Text, Views};

/// Answers questions about one stored file, and keeps what later ones can use.
pub struct Document {
    file: File,
    /// The size and state that `content` is of.
    seen: Option<(u64, State)>,
    content: Content,
}

enum Content {
    Binary { mime: String, bytes: bytes::Bytes },
    Text(Box<Textual>),
}

struct Textual {
    stored: Subject,
    yielded: Option<Yielded>,
    outputs: values::Kept,
}

/// The text of the last `jq_expr` that another operation was given.
struct Yielded {
    /// The program, `slurp`, and the id and size of `$other`.
    program: (String, bool, Option<(Id, usize)>),
    subject: Subject,
    hint: Option<String>,
}

impl Document {
    /// `file` is mapped. If it is truncated during a question, the process gets `SIGBUS`.
    pub fn new(file: File) -> Self {
        Self {
            file,
            seen: None,
            content: Content::Binary { mime: String::new(), bytes: bytes::Bytes::new() },
        }
    }

    /// Roughly, the bytes kept for later questions. The mapped file does not count.
    pub fn memory(&self) -> usize {
        let Content::Text(text) = &self.content else { return 0 };
        let of_yielded = |yielded: &Yielded| yielded.subject.memory() + yielded.subject.views.text.len();
        text.stored.memory() + text.outputs.memory() + text.yielded.as_ref().map_or(0, of_yielded)
    }

    /// One page of the answer. `other` is the result that [`Question::other`] names.
    ///
    /// If no format is declared, a plain `read` or `grep` reports the one that the start suggests, until another
    /// question has looked at all of the content.
    pub fn answer(
        &mut self,
        info: &Info,
        question: &Question,
        other: Option<(&mut Self, &Info)>,
    ) -> Result<Page, Refusal> {
        super::fit::check(question)?;
        self.refresh(info)?;
        let other =
            other.map(|(document, info)| Ok::<_, Refusal>((document.textual(info)?, info))).transpose()?;
        match (&mut self.content, &question.operation) {
            (Content::Text(text), _) => text.answer(info, question, other),
            (Content::Binary { mime, .. }, Operation::Stat) => {
                Ok(stat::stat(info, question, Format::Binary { mime: mime.clone() }, None))
            }
            (Content::Binary { mime, bytes }, &Operation::Preview { budget }) => {
                Ok(stat::preview(binary::preview(mime, bytes, budget as usize), None))
            }
            (Content::Binary { mime, bytes }, Operation::Read { .. })
                if image::is_shown(mime) && question.max_image_bytes > 0 && question.jq.is_none() =>
            {
                image::read(PageBuilder::new(info, question, Format::Binary { mime: mime.clone() }), bytes)
            }
            (Content::Binary { mime, .. }, _) => Err(binary::refusal(info, mime)),
        }
    }

    fn textual(&mut self, info: &Info) -> Result<&mut Textual, Refusal> {
        self.refresh(info)?;
        match &mut self.content {
            Content::Text(text) => Ok(text),
            Content::Binary { mime, .. } => Err(binary::refusal(info, mime)),
        }
    }

    /// Drops what a change has outdated, and notices a file that was emptied.
    fn refresh(&mut self, info: &Info) -> Result<(), Refusal> {
        stored::check_length(&self.file, info.size)?;
        let now = Some((info.size, info.state.clone()));
        if self.seen == now {
            return Ok(());
        }
        let bytes = stored::map(&self.file, info.size)?;
        self.content = match binary::mime(&bytes, info.label.format.as_ref()) {
            Some(mime) => Content::Binary { mime, bytes },
            None => {
                let stored = Subject::new(Text::new(bytes, info.state != State::Complete));
                Content::Text(Box::new(Textual { stored, yielded: None, outputs: values::Kept::default() }))
            }
        };
        self.seen = now;
        Ok(())
    }
}

impl Textual {
    fn answer(
        &mut self,
        info: &Info,
        question: &Question,
        other: Option<(&mut Self, &Info)>,
    ) -> Result<Page, Refusal> {
        let views = &self.stored.views;
        if question.jq.is_some() || matches!(question.operation, Operation::Stat | Operation::Schema { .. }) {
            views.kind();
        }
        let format = || info.label.format.clone().unwrap_or_else(|| views.likely_format());
        let mut page = match question.operation {
            Operation::Stat => {
                let lines = self.stored.lines.count(&views.text);
                return Ok(stat::stat(info, question, format(), Some((views.kind().name, lines))));
            }
            Operation::Preview { budget } => {
                let preview = views.preview(budget as usize).declared_as(info.label.format.as_ref());
                let lines = self.stored.lines.count(&views.text);
                return Ok(stat::preview(preview, Some((views.likely_kind().name, lines))));
            }
            _ => PageBuilder::new(info, question, format()),
        };
        let other = other.map(|(other, info)| {
            if info.state != State::Complete {
                page.note("other_status", format_args!("\"{}\"", info.state));
            }
            other
        });
        // `read` checks its page, and `grep` checks the text as it goes.
        if question.jq.is_some() || !matches!(question.operation, Operation::Read { .. } | Operation::Grep(_))
        {
            page.report(views.text.garbled().as_slice());
        }
        match &question.operation {
            Operation::Jq => {
                let run = run(views, other.map(|other| &other.stored.views), &mut page)?;
                values::page(page, &run, &mut self.outputs)
            }
            Operation::Diff { .. } => {
                let earlier = other.ok_or_else(|| Code::BadArgument.because("diff needs `other`"))?;
                let earlier = earlier.subject(None, &mut page)?;
                self.subject(None, &mut page)?.diff(page, &earlier.views)
            }
            operation => {
                let subject = self.subject(other.map(|other| &other.stored.views), &mut page)?;
                match operation {
                    Operation::Read { line_offset } => subject.read(page, *line_offset),
                    Operation::Grep(grep) => subject.grep(page, grep),
                    Operation::Search { query } => subject.search(page, query),
                    Operation::Outline { depth } => subject.outline(page, *depth),
                    Operation::Schema { depth } => subject.schema(page, *depth),
                    Operation::Stat | Operation::Preview { .. } | Operation::Jq | Operation::Diff { .. } => {
                        unreachable!("answered above")
                    }
                }
            }
        }
    }

    /// The stored text, or the one that the question's program yields.
    fn subject(&mut self, other: Option<&Views>, page: &mut PageBuilder) -> Result<&mut Subject, Refusal> {
        if page.question.jq.is_none() {
            return Ok(&mut self.stored);
        }
        let run = run(&self.stored.views, other, page)?;
        page.report(&run.notes()?);
        let other = page.question.other.zip(other.map(|other| other.text.len()));
        let program = (run.program.to_owned(), run.slurp, other);
        let reusable = self.yielded.take().filter(|kept| kept.program == program);
        let yielded = match reusable {
            Some(kept) => kept,
            None => {
                let (text, hint) = values::text(&run)?;
                Yielded { program, subject: Subject::new(Text::new(text, false)), hint }
            }
        };
        page.report(yielded.hint.clone().map(|hint| Note::Text("hint", hint)).as_slice());
        Ok(&mut self.yielded.insert(yielded).subject)
    }
}

/// The question's program with its inputs. The page reports how those differ from the text.
fn run<'a, 'page: 'a>(
    views: &'a Views,
    other: Option<&'a Views>,
    page: &mut PageBuilder<'page>,
) -> Result<Run<'a>, Refusal> {
    let input = views.input();
    page.report(&input.notes);
    let mut misfit = None;
    for views in [Some(views), other].into_iter().flatten().filter(|views| views.kind().data.is_none()) {
        match views.misfit() {
            Some((kind, Misfit::Limit(cause))) => {
                return Err(
                    Code::Limit.because(format!("this {kind} cannot be read: {cause}; use read or grep"))
                );
            }
            Some((kind, Misfit::Syntax(cause))) => misfit = misfit.or(Some(format!("not {kind}: {cause}"))),
            None => {}
        }
    }
    page.report(misfit.clone().map(|cause| Note::Text("not_data", cause)).as_slice());
    let question = page.question;
    Ok(Run {
        program: question.jq.as_deref().unwrap_or_default(),
        slurp: question.slurp,
        input,
        other: other.map(Views::input),
        is_lines: views.kind().data.is_none(),
        misfit,
    })
}
