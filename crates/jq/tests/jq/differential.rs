//! The same programs and data through us and through jq 1.8, compared byte for byte.

use std::io::Write;
use std::process::Command;

use spill_jq::Tree;

use crate::data::{self, Dice};
use crate::{parse, run};

pub struct Rival {
    input: tempfile::NamedTempFile,
    tree: Tree,
}

impl Rival {
    /// `None` if jq 1.8 is not installed.
    pub fn on(mut value: impl FnMut() -> String, count: usize) -> Option<Self> {
        if !Command::new("jq").arg("--version").output().is_ok_and(|jq| jq.stdout.starts_with(b"jq-1.8")) {
            assert!(std::env::var_os("CI").is_none(), "jq 1.8 is not on PATH");
            let _ = writeln!(std::io::stderr(), "NOT RUN: this test needs jq 1.8 on PATH");
            return None;
        }
        let json = (0..count).map(|_| value() + "\n").collect::<String>();
        let mut input = tempfile::NamedTempFile::new().unwrap();
        input.write_all(json.as_bytes()).unwrap();
        Some(Self { input, tree: parse(json) })
    }

    /// Describes the first difference. `on_error` turns an error into an output that is compared too.
    pub fn differs(&self, program: &str, on_error: &str) -> Option<String> {
        let guarded = format!("(try ({program}\n) catch {on_error}), \"next input\"");
        let jq = Command::new("jq")
            .env("TZ", "UTC")
            .arg("-c")
            .arg(&guarded)
            .arg(self.input.path())
            .output()
            .unwrap();
        if !jq.status.success() {
            return Some(format!("{program}\n  jq: {}", String::from_utf8_lossy(&jq.stderr)));
        }
        let expected = String::from_utf8(jq.stdout).unwrap();
        let (ours, ending) = run(&self.tree, &guarded, false);
        let line = ours.lines().zip(expected.lines()).take_while(|(ours, theirs)| ours == theirs).count();
        let shown =
            |out: &str| out.lines().nth(line).unwrap_or("nothing").chars().take(300).collect::<String>();
        let input = ours.lines().take(line).filter(|line| *line == "\"next input\"").count();
        (ours != expected).then(|| {
            format!(
                "{guarded}\n  input {input}, {ending:?}\n  us: {}\n  jq: {}",
                shown(&ours),
                shown(&expected)
            )
        })
    }
}

fn assert_same(rival: &Rival, programs: &str) {
    let programs = programs.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let differences: Vec<_> = programs.filter_map(|program| rival.differs(program, "{error: .}")).collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn questions_about_an_api_response_get_jqs_answers() {
    let mut dice = Dice(1);
    if let Some(rival) = Rival::on(|| data::response(&mut dice), 8) {
        assert_same(&rival, include_str!("questions.txt"));
    }
}

#[test]
fn builtins_give_jqs_answers_and_errors_on_any_value() {
    let mut dice = Dice(2);
    if let Some(rival) = Rival::on(|| data::anything(&mut dice, 2), 300) {
        assert_same(&rival, include_str!("builtins.txt"));
    }
}
