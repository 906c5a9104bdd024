//! Asks about a file in this process, with no daemon: `look preview FILE...`, `look kind FILE...`,
//! `look outline FILE...`, or `look jq|slurp|grep|search|diff ARGUMENT FILE...`.

use std::fs::File;
use std::time::UNIX_EPOCH;

use spill_explore::Document;
use spill_proto::{Grep, Id, Info, Label, Operation, Question, State};

type Failure = Box<dyn std::error::Error>;

fn open(path: &str) -> Result<(Document, Info), Failure> {
    let file = File::open(path)?;
    let info = Info {
        id: Id::new(1, "")?,
        label: Label::named(path),
        size: file.metadata()?.len(),
        state: State::Complete,
        modified: UNIX_EPOCH,
        expires: UNIX_EPOCH,
        url: None,
    };
    Ok((Document::new(file), info))
}

fn main() -> Result<(), Failure> {
    let mut arguments = std::env::args().skip(1);
    let mut next = || arguments.next().ok_or("an argument is missing");
    let mut other = None;
    let question = match next()?.as_str() {
        "preview" => Question::new(Operation::Preview { budget: 2048 }),
        "kind" => Question::new(Operation::Stat),
        "outline" => Question::new(Operation::Outline { depth: u32::MAX }),
        "jq" => Question::jq(next()?),
        "slurp" => Question { slurp: true, ..Question::jq(next()?) },
        "grep" => Question {
            places: true,
            ..Question::new(Operation::Grep(Grep { pattern: next()?, ..Grep::default() }))
        },
        "search" => {
            Question { places: true, max_bytes: 2500, ..Question::new(Operation::Search { query: next()? }) }
        }
        "diff" => {
            other = Some(open(&next()?)?);
            Question { other: Some(Id::new(2, "")?), ..Question::new(Operation::Diff { exact: false }) }
        }
        unknown => return Err(format!("no such operation: {unknown}").into()),
    };
    for path in arguments {
        let (mut document, info) = open(&path)?;
        let other = other.as_mut().map(|(document, info)| (document, &*info));
        match document.answer(&info, &question, other) {
            Ok(page) => print!("{}\n{}", page.status, page.body),
            Err(refusal) => println!("{refusal}"),
        }
    }
    Ok(())
}
