//! Writes Markdown as tags and text come. Emphasis and links leave no marks, so a phrase can be found as it reads.

/// Lists and quotes that nest deeper are not indented further.
const MAX_INDENT: usize = 8;
/// A cell with more text than this holds a part of the page, not a value.
const MAX_CELL: usize = 1000;
const MAX_SPAN: usize = 20;

#[derive(Default)]
pub struct Markdown {
    text: String,
    /// What parts the next word from the last.
    gap: Gap,
    /// What opens the next line, such as `## ` or `- `.
    marker: String,
    /// What stands directly before the next word.
    opener: String,
    is_in_heading: bool,
    /// For each open list, the number of its next item, if it has numbers.
    lists: Vec<Option<usize>>,
    quotes: usize,
    /// The text of an open `pre`.
    preformatted: Option<String>,
    row: Option<Row>,
    /// The next row is the first of its table.
    awaits_header: bool,
}

#[derive(Default, Clone, Copy, PartialEq, PartialOrd)]
enum Gap {
    #[default]
    None,
    Space,
    Line,
    Paragraph,
}

#[derive(Default)]
struct Row {
    cells: Vec<String>,
    /// The empty cells that follow the last, for the columns that it spans.
    spanned: usize,
}

impl Markdown {
    pub fn text(&mut self, text: &str) {
        if let Some(preformatted) = &mut self.preformatted {
            return preformatted.push_str(text);
        }
        for (index, word) in
            text.split(|character: char| character.is_ascii_whitespace() || character == '\u{a0}').enumerate()
        {
            if index > 0 {
                self.part(Gap::Space);
            }
            if !word.is_empty() {
                self.word(word);
            }
        }
    }

    /// `number` is where a list starts, or how many columns a cell spans.
    pub fn start(&mut self, name: &str, number: Option<usize>) {
        match name {
            "br" if self.preformatted.is_some() => self.text("\n"),
            _ if self.preformatted.is_some() => {}
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => {
                self.leave_table();
                self.marker = "#".repeat(usize::from(name.as_bytes()[1] - b'0')) + " ";
                self.is_in_heading = true;
            }
            "pre" => {
                self.leave_table();
                self.preformatted = Some(String::new());
            }
            "table" => {
                self.leave_table();
                self.awaits_header = true;
            }
            "tr" => {
                self.end_row();
                self.row = Some(Row::default());
            }
            "td" | "th" => self.start_cell(number.unwrap_or(1).clamp(1, MAX_SPAN)),
            "ul" | "ol" => {
                self.part(if self.lists.is_empty() { Gap::Paragraph } else { Gap::Line });
                self.lists.push((name == "ol").then(|| number.unwrap_or(1)));
            }
            "li" => self.start_item(),
            "blockquote" => {
                self.part(Gap::Paragraph);
                self.quotes += 1;
            }
            _ => {
                self.opener += marks(name).0;
                self.part(gap_around(name));
            }
        }
    }

    pub fn end(&mut self, name: &str) {
        match name {
            "pre" => self.end_preformatted(),
            _ if self.preformatted.is_some() => {}
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" | "table" => {
                self.end_row();
                self.marker.clear();
                self.is_in_heading = false;
                self.part(Gap::Paragraph);
            }
            "tr" => self.end_row(),
            "ul" | "ol" => {
                self.lists.pop();
                self.marker.clear();
                self.part(if self.lists.is_empty() { Gap::Paragraph } else { Gap::Line });
            }
            "blockquote" => {
                self.quotes = self.quotes.saturating_sub(1);
                self.part(Gap::Paragraph);
            }
            _ => {
                let (opener, closer) = marks(name);
                match self.opener.strip_suffix(opener) {
                    Some(unused) => self.opener.truncate(unused.len()),
                    None => self.target().push_str(closer),
                }
                self.part(gap_around(name));
            }
        }
    }

    pub fn finish(mut self) -> String {
        self.end_preformatted();
        self.end_row();
        self.text.extend((!self.text.is_empty()).then_some('\n'));
        self.text
    }

    fn part(&mut self, gap: Gap) {
        if gap > Gap::Space
            && self.row.as_ref().and_then(|row| row.cells.last()).is_some_and(|cell| cell.len() > MAX_CELL)
        {
            self.leave_table();
        }
        // A heading stays on its line, and an item's first paragraph follows the item before.
        let most = if self.is_in_heading || !self.marker.is_empty() { Gap::Space } else { Gap::Paragraph };
        let gap = if gap > most { most } else { gap };
        if gap > self.gap {
            self.gap = gap;
        }
    }

    fn target(&mut self) -> &mut String {
        self.row.as_mut().and_then(|row| row.cells.last_mut()).unwrap_or(&mut self.text)
    }

    fn word(&mut self, word: &str) {
        let gap = std::mem::take(&mut self.gap);
        if let Some(cell) = self.row.as_mut().and_then(|row| row.cells.last_mut()) {
            cell.extend((gap > Gap::None && !cell.is_empty()).then_some(' '));
            self.marker.clear();
        } else if gap > Gap::Space || self.text.is_empty() {
            let looks_like_markup =
                self.marker.is_empty() && (word.starts_with("```") || word.bytes().all(|byte| byte == b'#'));
            self.start_line(gap);
            self.text.extend(looks_like_markup.then_some('\\'));
        } else if gap == Gap::Space {
            self.text.push(' ');
        }
        let opener = std::mem::take(&mut self.opener);
        self.target().extend([&opener, word]);
    }

    fn start_line(&mut self, gap: Gap) {
        if !self.text.is_empty() {
            self.text += if gap == Gap::Paragraph { "\n\n" } else { "\n" };
        }
        if !self.is_in_heading {
            let indent = self.lists.len().saturating_sub(usize::from(!self.marker.is_empty()));
            self.text += &"> ".repeat(self.quotes.min(MAX_INDENT));
            self.text += &"  ".repeat(indent.min(MAX_INDENT));
        }
        self.text.extend(self.marker.drain(..));
    }

    fn start_item(&mut self) {
        self.marker.clear();
        self.part(Gap::Line);
        self.marker = match self.lists.last_mut() {
            Some(Some(next)) => format!("{}. ", std::mem::replace(next, next.saturating_add(1))),
            _ => "- ".into(),
        };
    }

    fn start_cell(&mut self, span: usize) {
        let Some(row) = &mut self.row else { return self.part(Gap::Line) };
        row.cells.resize(row.cells.len() + row.spanned + 1, String::new());
        row.spanned = span - 1;
    }

    fn end_row(&mut self) {
        let Some(Row { mut cells, spanned }) = self.row.take() else { return };
        if cells.iter().any(|cell| !cell.is_empty()) {
            cells.resize(cells.len() + spanned, String::new());
            let is_header = std::mem::take(&mut self.awaits_header);
            self.start_line(if is_header { Gap::Paragraph } else { Gap::Line });
            self.text.extend(cells.iter().map(|cell| format!("| {} ", cell.replace('|', "\\|"))));
            self.text += "|";
            if is_header {
                self.text += &format!("\n{}|", "| --- ".repeat(cells.len()));
            }
        }
        self.gap = Gap::Line;
    }

    /// A table with headings, code or long text in it lays out the page, so its cells become paragraphs.
    fn leave_table(&mut self) {
        for cell in self.row.take().into_iter().flat_map(|row| row.cells).filter(|cell| !cell.is_empty()) {
            self.start_line(Gap::Paragraph);
            self.text += &cell;
        }
        self.is_in_heading = false;
        self.gap = Gap::Paragraph;
    }

    fn end_preformatted(&mut self) {
        let Some(code) = self.preformatted.take().filter(|code| !code.trim().is_empty()) else { return };
        let longest_run = code.split(|character| character != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest_run.max(2) + 1);
        self.text += if self.text.is_empty() { "" } else { "\n\n" };
        self.text.extend([&fence, "\n", code.trim_start_matches('\n').trim_end(), "\n", &fence]);
        self.marker.clear();
    }
}

/// For the elements without which the text would mean something else.
fn marks(name: &str) -> (&'static str, &'static str) {
    match name {
        "code" => ("`", "`"),
        "del" | "s" => ("~~", "~~"),
        "sup" => ("^", ""),
        _ => ("", ""),
    }
}

fn gap_around(name: &str) -> Gap {
    match name {
        "p" | "hr" | "dl" | "article" | "section" | "aside" | "header" | "footer" | "main" | "nav"
        | "figure" | "form" => Gap::Paragraph,
        "div" | "br" | "dt" | "dd" | "caption" | "figcaption" | "details" | "summary" | "address"
        | "fieldset" | "legend" | "center" | "option" | "noscript" | "template" | "dialog" => Gap::Line,
        "button" | "label" | "input" | "select" | "textarea" | "text" => Gap::Space,
        _ => Gap::None,
    }
}
