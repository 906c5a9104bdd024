//! Words a stub: what the result is, where it went, and how to ask for more. Sizes are sizes in a JSON string.

use spill_proto::{Format, Id, Info, State};

use super::preview::Preview;
use crate::Error;
use crate::text::{clip, cost, size, start_of};
use crate::tool::Explorer;

/// What a stub may take beyond its preview.
pub const HEADER_BYTES: usize = 512;
const CAUSE_BYTES: usize = 400;
const READ: &str = r#""op":"read""#;
const JQ: &str = r#""op":"jq""#;
const STAT: &str = r#""op":"stat""#;

pub struct Notice<'n> {
    pub explorer: &'n Explorer,
    /// Whether the tool's call failed.
    pub failed: bool,
    pub preview_bytes: usize,
}

/// A stored payload, as a stub speaks of it.
pub struct Subject<'s> {
    pub info: &'s Info,
    /// Said after "The result", if it is not the result's content.
    pub aside: &'s str,
    /// Its size in a reply of the explore tool, where that is known.
    pub escaped_bytes: Option<usize>,
    /// Further ways to get at it, a line each. They take their room from the preview.
    pub ways: Vec<String>,
}

impl<'s> Subject<'s> {
    pub fn new(info: &'s Info) -> Self {
        let ways = info.url.iter().map(|url| format!("Download: {url}\n")).collect();
        Self { info, aside: "", escaped_bytes: None, ways }
    }
}

impl Notice<'_> {
    /// `preview` is given its budget.
    pub fn stored(&self, subject: &Subject, preview: impl FnOnce(usize) -> Preview) -> String {
        let id = subject.info.id;
        if subject.info.label.user_only {
            let opening = self.opening(subject, &Preview::default());
            return format!("{opening} It is for the user only, who can run: spill cat {id}\n");
        }
        let mut ways = String::new();
        for way in &subject.ways {
            ways.extend((cost(&ways) + cost(way) <= self.preview_bytes).then_some(way.as_str()));
        }
        let preview = preview(self.preview_bytes - cost(&ways));
        let opening = self.opening(subject, &preview) + "\n";
        let mut header = opening.clone() + &self.calls(subject, &preview) + &ways;
        if cost(&header) > self.limit() {
            header = opening + &self.offer(id, STAT) + ".\n";
        }
        self.fitted(header + &preview.text)
    }

    /// For a result of `bytes` that could not be stored whole. `kept` is what was stored of it.
    pub fn denied(
        &self,
        bytes: usize,
        cause: &Error,
        kept: Option<&Info>,
        preview: impl FnOnce(usize) -> Preview,
    ) -> String {
        let outcome = if self.failed { " and FAILED" } else { "" };
        let whole = if kept.is_some() { " whole" } else { "" };
        let way_on = match kept {
            Some(Info { id, label, .. }) => {
                let offer = self.offer(*id, plain_call(label.format.as_ref()));
                format!("Its start and last lines are kept as id {id}. {offer}")
            }
            None => "If you need more than this preview, ask for less".into(),
        };
        let header = format!(
            "[Partial view] The result ({}) is too large to show and could not be stored{whole}: {}\n\
             The tool has already run{outcome}, so do not simply retry it: any effects have happened. {way_on}.\n",
            size(bytes as u64),
            clip(&cause.to_string(), CAUSE_BYTES.min(self.limit() / 4)),
        );
        let budget = self.preview_bytes.min(self.limit().saturating_sub(cost(&header)));
        self.fitted(header + &preview(budget).text)
    }

    fn opening(&self, subject: &Subject, preview: &Preview) -> String {
        let Subject { info, aside, .. } = subject;
        let failure = if self.failed { "The call FAILED. " } else { "" };
        let content =
            preview.description().map(|description| format!(" of {description}")).unwrap_or_default();
        let lines = match preview.lines {
            None | Some(0) => String::new(),
            Some(1) => " in one line".into(),
            Some(lines) => format!(" in {lines} lines"),
        };
        let how = match info.state {
            State::Complete => "stored whole",
            State::Running => "still being written",
            State::Failed { .. } => "stored only in part",
        };
        format!(
            "[Partial view] {failure}The result{aside} is {}{content}{lines}, {how} as id {}.",
            size(info.size),
            info.id
        )
    }

    /// The call that suits the payload, and then the one that reads all of it, if it is short enough.
    fn calls(&self, subject: &Subject, preview: &Preview) -> String {
        let id = subject.info.id;
        let first = preview.first_call.as_deref().unwrap_or(plain_call(preview.format.as_ref()));
        let lines = preview.lines.unwrap_or(0) as usize;
        let escaped_bytes = subject.escaped_bytes.unwrap_or(subject.info.size as usize + lines);
        let is_short = !preview.is_binary() && self.explorer.fits_two_pages(escaped_bytes, lines);
        let read_all = format!(r#"{READ},"max_bytes":{}"#, self.explorer.page_bytes);
        let is_data = matches!(preview.format, Some(Format::Json | Format::Jsonl)) || first.starts_with(JQ);
        let other_ops = match preview.format {
            Some(Format::Binary { .. }) => "`spill cat` in a shell gives the bytes",
            _ if is_data => "ops: jq, schema, grep, search, read, diff",
            _ => "ops: grep, search, outline, read, jq, diff",
        };
        // In a log, the part that is offered is only a guess at where to begin. Other kinds offer a section.
        let is_log = preview.kind.as_deref().is_none_or(|kind| kind == "log");
        let reads_part = first == READ || is_log && first.starts_with(READ);
        match is_short {
            true if reads_part => format!("{} ({other_ops}).\n", self.offer(id, &read_all)),
            true => format!(
                "{} ({other_ops}).\nTo read it all: {}, then its cursor.\n",
                self.offer(id, first),
                call(id, &read_all)
            ),
            false => format!("{} ({other_ops}).\n", self.offer(id, first)),
        }
    }

    fn offer(&self, id: Id, arguments: &str) -> String {
        format!("For more, call {} {}", self.explorer.name, call(id, arguments))
    }

    fn limit(&self) -> usize {
        HEADER_BYTES + self.preview_bytes
    }

    /// A long first call takes its room from the end of the preview.
    fn fitted(&self, text: String) -> String {
        if cost(&text) <= self.limit() { text } else { start_of(&text, self.limit()).into() }
    }
}

/// A call that succeeds on any content of this format.
fn plain_call(format: Option<&Format>) -> &'static str {
    if matches!(format, Some(Format::Binary { .. })) { STAT } else { READ }
}

fn call(id: Id, arguments: &str) -> String {
    format!(r#"{{"id":"{id}",{arguments}}}"#)
}
