//! The examples in README.md, docs/ and `--help` are true.
//!
//! A `toml` or `json` block must parse, and each `spill` line of an `sh` block must be a valid call. A block that
//! follows the line `<!-- tested -->` is also run, together with the others of its page. A `console` block is run
//! too, and must print what it shows.

use std::path::{Path, PathBuf};

use spill_config::{Config, Unknown};

use crate::shell;
use crate::support::Home;

struct Block {
    /// `file:line`
    place: String,
    language: String,
    text: String,
    tested: bool,
}

fn pages() -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = root.join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    docs.chain([root.join("README.md")])
        .filter(|page| page.is_file() && page.extension() == Some("md".as_ref()))
        .collect()
}

fn blocks(page: &Path) -> Vec<Block> {
    let text = std::fs::read_to_string(page).unwrap();
    let (mut lines, mut blocks, mut previous) = (text.lines().enumerate(), Vec::new(), "");
    while let Some((index, line)) = lines.next() {
        if let Some(language) = line.trim().strip_prefix("```") {
            let body = lines.by_ref().map(|(_, line)| line).take_while(|line| line.trim() != "```");
            blocks.push(Block {
                place: format!("{}:{}", page.display(), index + 1),
                language: language.into(),
                text: body.map(|line| format!("{line}\n")).collect(),
                tested: previous == "<!-- tested -->",
            });
        }
        previous = line.trim();
    }
    blocks
}

fn blocks_in(language: &str) -> Vec<Block> {
    let found: Vec<_> =
        pages().iter().flat_map(|page| blocks(page)).filter(|block| block.language == language).collect();
    assert!(!found.is_empty(), "no {language} blocks");
    found
}

/// The parser's complaints about the calls of `spill` in a script.
fn wrong_calls(script: &str) -> Vec<String> {
    let script = script.replace("\\\n", " ").replace("$(", " | ").replace(")\n", "\n");
    let mut complaints = Vec::new();
    for words in script.lines().filter_map(|line| shell_words::split(line).ok()) {
        for command in words.split(|word| ["|", "&&", "||", "&", ">", "<", ">>"].contains(&word.as_str())) {
            let call = command.iter().skip_while(|word| *word == "sudo" || word.contains('='));
            if call.clone().next().is_some_and(|program| program == "spill")
                && let Err(error) = spill_cli::command().try_get_matches_from(call)
                && error.use_stderr()
            {
                complaints.push(format!("{command:?}: {error}"));
            }
        }
    }
    complaints
}

#[test]
fn config_examples_are_valid() {
    for block in blocks_in("toml") {
        if !["[dependencies", "[mcp_servers"].iter().any(|heading| block.text.contains(heading)) {
            Config::parse(&block.text, block.place.as_ref(), Unknown::Refuse).unwrap();
        }
    }
    for block in blocks_in("json") {
        let mut values = serde_json::Deserializer::from_str(&block.text).into_iter::<serde_json::Value>();
        assert!(values.all(|value| value.is_ok()), "{} is not JSON", block.place);
    }
}

#[test]
fn every_call_in_the_docs_and_the_help_is_a_valid_one() {
    assert_eq!(wrong_calls("id=$(yes | spill put --nmae x)\nspill ls --json | jq . # fine\n").len(), 1);
    for block in blocks_in("sh") {
        assert_eq!(wrong_calls(&block.text), [""; 0], "{}", block.place);
    }
    for command in spill_cli::command().get_subcommands() {
        assert_eq!(wrong_calls(&command.get_after_help().unwrap().to_string()), [""; 0]);
    }
}

#[test]
fn the_blocks_marked_as_tested_run() {
    let mut pages_run = 0;
    for page in pages() {
        let script: String =
            blocks(&page).into_iter().filter(|block| block.tested).map(|block| block.text).collect();
        if !script.is_empty() {
            let ran = shell(&Home::new(), &format!("set -x\n{script}"));
            assert_eq!(ran.code, Some(0), "{}:\n{}", page.display(), ran.err);
            pages_run += 1;
        }
    }
    assert!(pages_run > 0);
}

/// `text` with each id replaced.
fn replace_ids(text: &str, by: &str) -> String {
    let is_id =
        |word: &str| word.len() == 20 && word.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'z'));
    let words = text.split(|character: char| !character.is_ascii_alphanumeric());
    words.filter(|word| is_id(word)).fold(text.to_owned(), |text, id| text.replace(id, by))
}

#[test]
fn the_sessions_print_what_they_show() {
    let home = Home::new();
    for block in blocks_in("console") {
        let (commands, shown): (Vec<_>, Vec<_>) = block.text.lines().partition(|line| line.starts_with("$ "));
        let script: String = commands.iter().map(|command| format!("{} || true\n", &command[2..])).collect();
        let script = replace_ids(&script, "$(spill ls -q | tail -n 1)");
        let ran = shell(&home, &format!("exec 2>&1\ncd '{}'\n{script}", env!("CARGO_MANIFEST_DIR")));
        assert_eq!(
            replace_ids(ran.out.trim_end(), "ID"),
            replace_ids(&shown.join("\n"), "ID"),
            "{}",
            block.place
        );
    }
}

#[test]
fn links_between_pages_lead_somewhere() {
    for page in pages() {
        let text = std::fs::read_to_string(&page).unwrap();
        let prose: String = text.split('`').step_by(2).collect();
        for target in prose.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next()) {
            assert!(
                target.contains(':') || page.parent().unwrap().join(target).exists(),
                "{}: {target}",
                page.display()
            );
        }
    }
}
