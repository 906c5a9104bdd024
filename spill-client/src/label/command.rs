//! Names for command lines, where a word is a secret because of the words before it.

use super::joined;
use super::words::{HIDDEN, names_a_secret, parts_of_name, shown};

const OPERATORS: [&str; 9] = ["|", "||", "&&", "&", ";", ">", ">>", "<", "2>&1"];
const SHELLS: [&str; 5] = ["sh", "bash", "dash", "zsh", "fish"];
/// These pass their arguments on as input, which is how a password reaches `--password-stdin`.
const PRINTERS: [&str; 3] = ["echo", "printf", "yes"];
/// Short options that take a password, a user, a header or a body in some common program.
const RISKY_LETTERS: &str = "pPuUaAHdbkKwWetsSFxm";
/// Long options that do the same, though their names do not say so.
const RISKY_OPTIONS: [&str; 9] =
    ["user", "header", "data", "json", "form", "body", "env", "literal", "value"];
/// A script that starts a shell with a script, and so on, is followed this far.
const MAX_NESTING: usize = 3;

/// What may be shown of the next word.
#[derive(Clone, Copy, PartialEq)]
enum Next {
    Any,
    /// It follows a risky short option, so it shows only if it is plainly harmless, or another option.
    Doubtful,
    Secret,
    /// It and the rest of this command.
    SecretsToTheEnd,
    Script,
}

/// A name for a shell command line.
pub fn of_command(line: &str) -> String {
    of_script(line, 0)
}

/// A name for a program and its arguments.
pub fn of_words(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    of_nested_words(words, 0)
}

/// Only the first line counts, since later ones may be a here-document.
fn of_script(script: &str, nesting: usize) -> String {
    let mut lines = script.trim().lines();
    let line = lines.next().unwrap_or_default();
    let program_alone = || line.split_whitespace().take(1).chain([HIDDEN]).map(Into::into).collect();
    let mut words = shell_words::split(line).unwrap_or_else(|_| program_alone());
    words.extend(lines.next().map(|_| HIDDEN.into()));
    of_nested_words(words, nesting)
}

fn of_nested_words(words: impl IntoIterator<Item = impl AsRef<str>>, nesting: usize) -> String {
    let mut next = Next::Any;
    let mut in_shell = false;
    joined(words.into_iter().map(|word| {
        let word = word.as_ref();
        let program = word.rsplit(['/', ';', '|', '&', '(', '`']).next().unwrap_or(word);
        let (name, after) = match next {
            Next::Secret => (HIDDEN.into(), Next::Any),
            _ if OPERATORS.contains(&word) => (word.into(), Next::Any),
            Next::SecretsToTheEnd => (HIDDEN.into(), next),
            Next::Script if nesting < MAX_NESTING => (of_script(word, nesting + 1), Next::SecretsToTheEnd),
            _ if in_shell && word.starts_with('-') && word.ends_with('c') => (shown(word), Next::Script),
            _ if word.starts_with('-') => option(word),
            Next::Doubtful if !is_plainly_harmless(word) => (HIDDEN.into(), Next::Any),
            _ if word.contains('=') => (shown(word), Next::Any),
            _ if PRINTERS.contains(&program) || word.contains("<<") || names_a_secret(word) => {
                (shown(word), Next::SecretsToTheEnd)
            }
            _ => (shown(word), Next::Any),
        };
        in_shell = SHELLS.contains(&program) || in_shell && word.starts_with('-');
        next = after;
        name
    }))
}

fn option(word: &str) -> (String, Next) {
    let (name, value) = word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
    let is_long = name.starts_with("--");
    let is_risky =
        names_a_secret(name) || parts_of_name(name).iter().any(|part| RISKY_OPTIONS.contains(&part.as_str()));
    // `-phunter2` cannot be told from `-print`. Only a few letters are surely all options, and not even those after `p`.
    let has_attached_value = name.len() > 5 || name.len() > 2 && name[1..].starts_with(['p', 'P']);
    if !is_long && has_attached_value {
        let letter: String = name.chars().take(2).collect();
        return (letter + HIDDEN, if is_risky { Next::Secret } else { Next::Any });
    }
    match value {
        Some(value) if is_long && !is_risky => (format!("{}={}", shown(name), shown(value)), Next::Any),
        Some(_) => (shown(word), Next::Any),
        None if is_risky => (shown(word), Next::Secret),
        None if !is_long && name.ends_with(|letter| RISKY_LETTERS.contains(letter)) => {
            (shown(word), Next::Doubtful)
        }
        None => (shown(word), Next::Any),
    }
}

/// A small number, a URL, or a path that says where it starts.
fn is_plainly_harmless(word: &str) -> bool {
    let is_small_number = word.len() <= 3 && word.bytes().all(|byte| byte.is_ascii_digit());
    is_small_number
        || word.contains("://")
        || ["/", "./", "../", "~/"].iter().any(|start| word.starts_with(start))
}
