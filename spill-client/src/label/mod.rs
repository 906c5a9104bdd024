//! Names a stored result after what its tool was asked for, and leaves secrets out.
//!
//! A name is kept on disk and shown in lists, so only words that are plainly harmless go into it. Any other is `…`.
//!
//! ```
//! use spill_client::label;
//!
//! assert_eq!(label::of_arguments(br#"{"path":"/var/log/app.log","token":"hunter2"}"#), "/var/log/app.log");
//! assert_eq!(label::of_command("curl -u ann:hunter2 https://x.example/a?key=1"), "curl -u … https://x.example/a?…");
//! ```

mod command;
mod words;

pub use command::{of_command, of_words};
use spill_proto::Label;
use words::{HIDDEN, names_a_secret, parts_of_name};

use crate::raw::Node;

/// What the value of an argument is taken for.
#[derive(Clone, Copy)]
enum Sort {
    Command,
    /// A path, a URL or an id.
    Address,
    Phrase,
}

/// The arguments that say what was asked for, by the last word of their names, the most telling first.
const TELLING: [(Sort, &[&str]); 4] = [
    (Sort::Command, &["command", "cmd", "args", "argv"]),
    (
        Sort::Address,
        &[
            "url",
            "urls",
            "uri",
            "path",
            "paths",
            "file",
            "files",
            "filename",
            "filepath",
            "dir",
            "directory",
            "folder",
        ],
    ),
    (Sort::Phrase, &["query", "q", "sql", "pattern", "glob"]),
    (
        Sort::Address,
        &["owner", "repo", "repository", "table", "target", "revision", "branch", "ref", "number"],
    ),
];

/// A name from a tool's arguments, given as a JSON object. It is empty if none of them is known to be harmless.
pub fn of_arguments(arguments: &[u8]) -> String {
    let Some(arguments) = Node::parse(arguments) else { return String::new() };
    let rank_of = |argument: &Node| {
        let key = argument.key().filter(|key| !names_a_secret(key))?;
        let last_word = parts_of_name(&key).pop()?;
        TELLING.iter().position(|(_, names)| names.contains(&last_word.as_str()))
    };
    let members = arguments.members().unwrap_or_default().iter();
    let mut telling: Vec<_> = members.filter_map(|argument| Some((rank_of(argument)?, argument))).collect();
    telling.sort_by_key(|(rank, _)| *rank);
    joined(telling.into_iter().map(|(rank, argument)| of_value(TELLING[rank].0, argument)))
}

fn of_value(sort: Sort, value: &Node) -> String {
    if let Ok(texts) = serde_json::from_slice::<Vec<String>>(value.raw) {
        return match sort {
            Sort::Command => of_words(texts),
            _ => joined(texts.iter().map(|text| of_text(sort, text))),
        };
    }
    match value.text() {
        Some(text) => of_text(sort, &text),
        None => serde_json::from_slice::<u32>(value.raw).map(|number| number.to_string()).unwrap_or_default(),
    }
}

fn of_text(sort: Sort, text: &str) -> String {
    match sort {
        Sort::Command => of_command(text),
        Sort::Address => of_address(text),
        Sort::Phrase => of_phrase(text),
    }
}

/// A path may have spaces in it. So may a connection string, whose password comes after one.
pub(crate) fn of_address(text: &str) -> String {
    if text.contains(char::is_whitespace) { of_phrase(text) } else { words::shown(text) }
}

/// Up to the first word that is quoted, is not plain, or announces a secret.
fn of_phrase(text: &str) -> String {
    let mut kept = Vec::new();
    for word in text.split_whitespace().take(Label::MAX_TEXT) {
        let shown = words::shown(word);
        let is_last = shown != word || names_a_secret(word);
        kept.push(if names_a_secret(word) { HIDDEN.into() } else { shown });
        if is_last {
            break;
        }
    }
    joined(kept)
}

/// With a space between words, and a run of hidden ones as one.
fn joined(words: impl IntoIterator<Item = String>) -> String {
    let mut name = String::new();
    for word in words {
        if name.len() >= Label::MAX_TEXT {
            break;
        }
        if word.is_empty() || word == HIDDEN && name.ends_with(HIDDEN) {
            continue;
        }
        name.extend((!name.is_empty()).then_some(' '));
        name += &word;
    }
    name
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_name_says_what_was_asked_for() {
        for (arguments, name) in [
            (json!({ "head": 5, "path": "/srv/My Files/a.csv" }), "/srv/My Files/a.csv"),
            (json!({ "paths": ["a.rs", "b.rs"] }), "a.rs b.rs"),
            (json!({ "target": "main", "repoPath": "/src/app" }), "/src/app main"),
            (json!({ "url": "https://docs.example:8443/a/b.html" }), "https://docs.example:8443/a/b.html"),
            (json!({ "query": "SELECT a, b FROM t WHERE c = 'x' AND d" }), "SELECT a, b FROM t WHERE c …"),
            (json!({ "pull_number": 12 }), "12"),
            (json!({ "command": ["git", "log", "-n", "500"], "description": "x" }), "git log -n 500"),
            (json!({ "text": "typed into a form" }), ""),
            (json!([1]), ""),
        ] {
            assert_eq!(of_arguments(arguments.to_string().as_bytes()), name);
        }
    }

    #[test]
    fn ordinary_commands_stay_readable() {
        for line in [
            "seq 100000",
            "./job 0",
            "cargo test --workspace --test cli -- --nocapture",
            "cd /srv/app && make check 2>&1 | tail -n 50",
            "grep -rn TODO src/",
            "kubectl logs -f deploy/api --since=1h",
            "git diff HEAD~3..HEAD",
            "curl -s https://registry.example/@scope/name",
            "pytest tests/test_api.py::test_list -x",
            "ssh ann@build.example uptime",
        ] {
            assert_eq!(of_command(line), line);
        }
        assert_eq!(of_words(["sh", "-c", "make && make check"]), "sh -c make && make check");
    }

    #[test]
    fn no_secret_is_named() {
        let lines = [
            "API_KEY=hunter2 make deploy",
            "cd x;export DB=hunter2",
            "deploy --token hunter2",
            "deploy --client-secret=hunter2",
            "deploy --apiKey /hunter2",
            "deploy -password hunter2",
            "mysql -uroot -phunter2 shop",
            "redis-cli -a hunter2 keys",
            "sshpass -p hunter2 ssh host",
            "curl -su ann:hunter2 x.example",
            "curl --user ann:hunter2 x.example",
            "curl -H 'Authorization: Bearer hunter2' x.example",
            "curl -HX-Key:hunter2 x.example",
            "curl -d '{\"pw\":\"hunter2\"}' x.example",
            "curl --data hunter2 x.example",
            "curl https://ann:hunter2@x.example/",
            "curl https://hunter2@x.example/",
            "curl 'https://ann:a/b?hunter2@x.example/'",
            "curl 'https://x.example/a?sig=hunter2'",
            "curl https://x.example/a#hunter2",
            "curl https://x.example/token/hunter2",
            "curl https://hooks.example/services/T01/B02/Xy7hunter2Qw9Zk3Lm5Np8Rs",
            "curl https://api.example/bot123:hunter2/getMe",
            "psql 'host=db password=hunter2'",
            "git clone --origin=https://ann:hunter2@x.example/r.git",
            "mysqlsh ann:hunter2@db",
            "sqlplus ann/hunter2@db",
            "echo hunter2 | docker login --password-stdin",
            "sudo -S ls <<< hunter2",
            "cat <<EOF\nhunter2\nEOF",
            "vault login hunter2",
            "aws configure set aws_secret_access_key hunter2",
            "htpasswd -b users ann hunter2",
            "bash -lc 'run --password hunter2'",
            "run ghp_hunter2",
            "sshpass -p hunter2.pw ssh host",
            "sign hunterXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY",
            "run 'unbalanced hunter2",
        ];
        for line in lines {
            assert!(!of_command(line).contains("hunter"), "{line} is named {}", of_command(line));
        }
        let arguments = json!({
            "password": "hunter2", "secret_url": "https://hunter2.example", "headers": { "url": "hunter2" },
            "url": "postgres://ann:hunter2@db/shop", "sql": "ALTER USER ann PASSWORD hunter2",
            "uri": "Server=db; Pwd=hunter2", "cmd": ["login", "-p", "hunter2"], "q": "IDENTIFIED BY 'hunter2'",
        });
        assert!(!of_arguments(arguments.to_string().as_bytes()).contains("hunter"));
    }
}
