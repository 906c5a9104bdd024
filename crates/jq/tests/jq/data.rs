//! Seeded JSON text, written the ways that tools write it.

use std::hash::{DefaultHasher, Hash, Hasher};

pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, limit: usize) -> usize {
        let mut hasher = DefaultHasher::new();
        self.0.hash(&mut hasher);
        self.0 = hasher.finish();
        (self.0 % limit as u64) as usize
    }

    pub fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.below(choices.len())]
    }

    fn list(&mut self, most: usize, mut item: impl FnMut(&mut Self) -> String) -> String {
        (0..self.below(most + 1)).map(|_| item(self)).collect::<Vec<_>>().join(", ")
    }
}

const NUMBERS: &[&str] = &[
    "0",
    "1",
    "2",
    "-1",
    "3",
    "10",
    "1.0",
    "1.50",
    "-2.5",
    "0.1",
    "1e2",
    "2.5E-7",
    "0.30000000000000004",
    "1234567",
];
const STRINGS: &[&str] = &[
    r#""""#,
    r#""a""#,
    r#""b""#,
    r#""a,b, c""#,
    r#""12""#,
    r#""Zoë""#,
    r#""caf\u00e9 \ud83d\ude00""#,
    r#""中文""#,
    r#""tab\tquote\" slash\/ \\ \u007f""#,
    r#"" padded text, longer than one lane\n""#,
];

/// Any value, with few distinct keys so that programs find them. Keys may repeat.
pub fn anything(dice: &mut Dice, depth: usize) -> String {
    match dice.below(if depth == 0 { 3 } else { 8 }) {
        0 => dice.pick(&["null", "true", "false"]).into(),
        1 => dice.pick(NUMBERS).into(),
        2 => dice.pick(STRINGS).into(),
        3 | 4 => format!("[{}]", dice.list(4, |dice| anything(dice, depth - 1))),
        _ => {
            let keys = ["a", "b", "c", r"\u0061", "é"];
            format!(
                "{{{}}}",
                dice.list(4, |dice| format!("\"{}\": {}", dice.pick(&keys), anything(dice, depth - 1)))
            )
        }
    }
}

/// A page of an issue tracker's API.
pub fn response(dice: &mut Dice) -> String {
    let items: Vec<_> = (0..dice.below(30)).map(|number| issue(dice, number)).collect();
    let packages = dice.list(6, |dice| {
        let (name, major, dev) = (
            dice.pick(&["left-pad", "@types/node", "react", "zod"]),
            dice.below(12),
            dice.pick(&["true", "false"]),
        );
        format!(r#""node_modules/{name}": {{"version": "{major}.{}.0", "dev": {dev}}}"#, dice.below(12))
    });
    let log = r"INFO start\nWARN disk at 91%\nERROR code=E42 took 130ms\nINFO took 7ms\n";
    format!(
        "{{\n  \"total_count\": {}, \"next\": null, \"items\": [{}],\n  \"packages\": {{{packages}}}, \"log\": \"{log}\", \"extra\": {}\n}}",
        items.len(),
        items.join(",\n    "),
        anything(dice, 3),
    )
}

fn issue(dice: &mut Dice, number: usize) -> String {
    let login = dice.pick(&["ada", "Bob", "chen", "dependabot[bot]", "émile"]);
    let title = dice.pick(&[
        "Fix crash in parser",
        "fix: Timeout after 30s (#12)",
        "Add 中文 docs",
        r#"Say \"hi\", twice"#,
        "",
    ]);
    let labels = dice.list(3, |dice| {
        format!(r#"{{"name": "{}"}}"#, dice.pick(&["bug", "docs", "p1", "good first issue"]))
    });
    let tags = dice.list(3, |dice| dice.pick(&[r#""x""#, r#""y""#, r#""z""#]).into());
    let created = format!(
        "202{}-{:02}-{:02}T{:02}:05:09Z",
        3 + dice.below(2),
        1 + dice.below(12),
        1 + dice.below(28),
        dice.below(24)
    );
    format!(
        r#"{{"id": {}, "title": "{title}", "state": "{}", "user": {{"login": "{login}", "admin": {}}}, "assignee": {},
        "labels": [{labels}], "tags": [{tags}], "comments": {}, "score": {}, "created_at": "{created}", "epoch": {},
        "url": "https://example.com/a/{number}?q=a%20b", "price": "{}", "body": {}, "payload": "{{\"n\": {number}}}"{}}}"#,
        1000 + number,
        dice.pick(&["open", "closed", "draft"]),
        dice.pick(&["true", "false"]),
        dice.pick(&["null", r#"{"login": "ada"}"#, r#"{"login": "chen"}"#]),
        dice.below(9),
        dice.pick(NUMBERS),
        1_700_000_000 + dice.below(40_000_000),
        dice.pick(&["19.99", "5", "0.50", "1200.00"]),
        if dice.below(4) == 0 { "null" } else { dice.pick(STRINGS) },
        dice.pick(&["", "", "", r#", "error": {"code": 503, "message": "upstream timed out"}"#]),
    )
}
