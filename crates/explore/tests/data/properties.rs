//! What holds for any bytes. The fuzzer in `fuzz/` checks the same.

use std::io::Write;
use std::time::UNIX_EPOCH;

use spill_explore::Document;
use spill_explore::outline::Section;
use spill_explore::views::{Call, Text, Views};
use spill_proto::{Grep, Id, Info, Label, Operation, Question, State};

/// Starts a piece that is repeated, as often as its first byte says, with a counter for each `#`. That is how a
/// short input reaches what only many lines, records or keys do.
pub const REPEAT: u8 = 0xf8;
const MAX_EXPANDED: usize = 24 << 10;
const BUDGETS: [usize; 7] = [2048, 0, 40, 300, 700, 1500, 4000];

/// With a `kind`, its reader gets the text whatever that looks like. The length picks the other settings.
pub fn check(input: &[u8], kind: Option<&str>) {
    let bytes = expand(input);
    let budget = BUDGETS[input.len() % BUDGETS.len()];
    let partial = input.len() % 4 == 3;
    let text = Text::new(bytes.clone(), partial);
    let views = kind.map_or_else(|| Views::new(text.clone()), |kind| Views::assuming(kind, text.clone()));

    let preview = views.preview(budget);
    assert!(spill_json::escaped_len(preview.text.as_bytes()) <= budget, "the preview is over its budget");
    assert!(!preview.text.contains('\x1b'), "a terminal escape is shown");
    let previewed_as = views.likely_kind().name;
    assert_eq!(views.kind().name, previewed_as, "the data is of another kind than the preview");
    let data = views.input().spelled_out().unwrap();
    assert!(spill_json::scan(&data.json, &mut ()).is_ok(), "the data is not JSON");
    if let Some(outline) = views.outline() {
        check_nesting(&outline.sections().collect::<Vec<_>>(), text.count_lines());
    }
    if kind.is_none() {
        // Several bare numbers or strings can be the cells of a table.
        let has_records = matches!(text.trim_ascii_start(), [b'{' | b'[', ..]);
        let is_json = spill_json::scan(&text, &mut ()).is_ok_and(|values| values == 1 || has_records);
        assert!(previewed_as == "json" || !is_json || partial, "valid JSON is not recognised");
        check_first_call(&bytes, partial, budget);
    }
}

fn check_nesting(sections: &[Section], lines: usize) {
    let mut open: Vec<&Section> = Vec::new();
    let mut latest_start = 1;
    for section in sections {
        assert!(latest_start <= section.first, "{section:?} is out of order");
        assert!(section.first <= section.last && section.last <= lines, "{section:?} is outside the text");
        assert!(!section.label.contains('\n'), "{section:?} has a label of several lines");
        open.retain(|outer| outer.depth < section.depth);
        assert!(
            open.last().is_none_or(|outer| section.last <= outer.last),
            "{section:?} is outside {open:?}"
        );
        open.push(section);
        latest_start = section.first;
    }
}

fn check_first_call(bytes: &[u8], partial: bool, budget: usize) {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes).unwrap();
    let info = Info {
        id: Id::new(1, "").unwrap(),
        label: Label::named("sample"),
        size: bytes.len() as u64,
        state: if partial { State::Running } else { State::Complete },
        modified: UNIX_EPOCH,
        expires: UNIX_EPOCH,
        url: None,
    };
    let mut document = Document::new(file);
    let stub =
        document.answer(&info, &Question::new(Operation::Preview { budget: budget as u64 }), None).unwrap();
    let call = &serde_json::from_str::<serde_json::Value>(&stub.status).unwrap()["call"];
    assert!(call.to_string().len() <= Call::MAX_BYTES);
    // Only decoding all of an image would show that its pixels are damaged, or too many.
    if let Err(refusal) = document.answer(&info, &question(call), None)
        && !["it is damaged", "too many pixels"].iter().any(|cause| refusal.message.contains(cause))
    {
        panic!("the first call, {call}, fails: {refusal}");
    }
}

fn question(call: &serde_json::Value) -> Question {
    let text = |name: &str| call[name].as_str().map(String::from);
    let number = |name: &str| call[name].as_i64().unwrap_or(0);
    let operation = match call["op"].as_str().unwrap() {
        "stat" => Operation::Stat,
        "read" => Operation::Read { line_offset: number("line_offset") },
        "grep" => Operation::Grep(Grep { pattern: text("pattern").unwrap(), ..Grep::default() }),
        "schema" => Operation::Schema { depth: number("depth") as u32 },
        "outline" => Operation::Outline { depth: number("depth") as u32 },
        "search" => Operation::Search { query: text("query").unwrap() },
        "jq" => Operation::Jq,
        unknown => panic!("no such operation: {unknown}"),
    };
    Question {
        jq: text("jq_expr"),
        slurp: call["slurp"] == true,
        lines: text("lines").map(|lines| lines.parse().unwrap()),
        places: true,
        max_image_bytes: 1 << 20,
        ..Question::new(operation)
    }
}

fn expand(input: &[u8]) -> Vec<u8> {
    let mut pieces = input.split(|&byte| byte == REPEAT);
    let mut bytes = pieces.next().unwrap_or_default().to_vec();
    for (&times, piece) in pieces.filter_map(<[u8]>::split_first) {
        let parts: Vec<_> = piece.split(|&byte| byte == b'#').collect();
        for count in 0..usize::from(times).pow(2) / 16 + 1 {
            if bytes.len() < MAX_EXPANDED {
                bytes.extend(parts.join(count.to_string().as_bytes()));
            }
        }
    }
    bytes
}
