use std::fs::File;
use std::io::Write;
use std::time::{Duration, UNIX_EPOCH};

use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;
use spill_explore::{Document, overview};
use spill_json as json;
use spill_proto::{Id, Info, Label, Op, Page, Query, Question, Refusal, State};

/// A file, and what the daemon would say about it.
pub struct Stored {
    pub file: File,
    pub info: Info,
    pub document: Document,
}

impl Stored {
    pub fn new(bytes: impl AsRef<[u8]>) -> Self {
        let file = tempfile::tempfile().unwrap();
        let info = Info {
            id: Id::new(7, "").unwrap(),
            label: Label::named("sample"),
            size: 0,
            state: State::Complete,
            modified: UNIX_EPOCH + Duration::from_secs(1_700_000_000),
            expires: UNIX_EPOCH + Duration::from_secs(1_700_001_800),
            url: None,
        };
        let mut stored = Self { document: Document::new(file.try_clone().unwrap()), file, info };
        stored.append(bytes);
        stored
    }

    pub fn running(bytes: impl AsRef<[u8]>) -> Self {
        let mut stored = Self::new(bytes);
        stored.info.state = State::Running;
        stored
    }

    pub fn append(&mut self, bytes: impl AsRef<[u8]>) {
        self.file.write_all(bytes.as_ref()).unwrap();
        self.info.size += bytes.as_ref().len() as u64;
    }

    /// Every page that any test gets is checked against its budgets here.
    pub fn try_page(&mut self, query: &(impl Clone + Into<Question>)) -> Result<Page, Refusal> {
        let query: Question = query.clone().into();
        let page = self.document.answer(&self.info, &query, None)?;
        let text = format!("{}\n{}", page.status, page.body);
        assert!(text.len() as u64 <= query.max_bytes, "{} bytes: {}", text.len(), page.status);
        assert!(json::escaped_len(text.as_bytes()) as u64 <= query.max_escaped_bytes);
        assert_eq!(status(&page)["cursor"].as_str(), page.cursor.as_deref());
        Ok(page)
    }

    pub fn page(&mut self, query: &(impl Clone + Into<Question>)) -> (Value, String) {
        let page = self.try_page(query).unwrap();
        (status(&page), page.body)
    }

    pub fn ask(&mut self, op: Op) -> (Value, String) {
        self.page(&Query::new(op))
    }

    pub fn refusal(&mut self, op: Op) -> String {
        self.try_page(&Query::new(op)).unwrap_err().to_string()
    }

    pub fn pages(&mut self, query: &(impl Clone + Into<Question>)) -> Vec<Page> {
        let query: Question = query.clone().into();
        let mut pages = vec![self.try_page(&query).unwrap()];
        while let Some(cursor) = pages.last().unwrap().cursor.clone() {
            assert!(!pages.last().unwrap().body.is_empty(), "a page did not advance");
            let page = self.try_page(&Question { cursor: Some(cursor), ..query.clone() }).unwrap();
            assert!(!page.body.is_empty(), "a cursor led nowhere");
            pages.push(page);
        }
        pages
    }

    pub fn joined(&mut self, query: &(impl Clone + Into<Question>)) -> String {
        self.pages(query).into_iter().map(|page| page.body).collect()
    }
}

pub fn status(page: &Page) -> Value {
    serde_json::from_str(&page.status).unwrap()
}

pub fn read(line_offset: i64) -> Op {
    Op::Read { line_offset, jq: None }
}

pub fn grep(pattern: &str) -> Op {
    grep_around(pattern, 0)
}

pub fn grep_around(pattern: &str, context: u32) -> Op {
    Op::Grep { pattern: pattern.into(), context, jq: None }
}

pub fn jq(program: &str) -> Op {
    Op::Jq { program: program.into() }
}

pub fn limited(op: Op, limit: u64) -> Query {
    Query { limit: Some(limit), ..Query::new(op) }
}

pub fn small(op: Op) -> Query {
    Query { max_bytes: Query::MIN_BYTES, ..Query::new(op) }
}

pub fn preview(bytes: impl AsRef<[u8]>) -> String {
    overview(bytes.as_ref(), None, 2048).preview
}

pub fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

pub fn log_line(index: usize) -> String {
    let (minute, second) = (index / 60 % 60, index % 60);
    format!(
        "2024-05-02T10:{minute:02}:{second:02}Z INFO worker-{} GET /items/{index} 200 {}ms",
        index % 8,
        index % 97
    )
}

/// A word that no other index gives.
pub fn name(index: usize) -> String {
    let mixed = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (0..8).map(|place| char::from(b"bdghjmpqvwxzaiou"[(mixed >> (60 - 4 * place)) as usize % 16])).collect()
}

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}
