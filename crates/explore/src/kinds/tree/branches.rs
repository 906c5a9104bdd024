//! A tree of any nodes, whose depth is shown by spaces or by drawn branches.

use crate::kinds::sample::{self, has};
use crate::outline::indentation::{Role, Syntax, white_space};
use crate::outline::lines;

/// Fewer levels than this make a list with details, which logs have too.
const MIN_LEVELS: usize = 4;

#[derive(Default)]
pub struct Branches;

impl Syntax for Branches {
    fn role(&mut self, _: &[u8], _: usize) -> Role {
        Role::Opens
    }

    fn indentation(line: &[u8]) -> (usize, &[u8]) {
        let (mut width, mut rest) = white_space(line);
        loop {
            rest = match rest {
                // Unicode's box drawing, and the no-break space.
                [0xe2, 0x94 | 0x95, _, deeper @ ..] | [0xc2, 0xa0, deeper @ ..] => deeper,
                [b' ' | b'|', deeper @ ..] => deeper,
                [b'`' | b'+' | b'\\', b'-', ..] => &rest[1..],
                [b'-', deeper @ ..] if width > 0 => deeper,
                _ => return (width, rest),
            };
            width += 1;
        }
    }
}

pub fn is_indented(line: &[u8]) -> bool {
    Branches::indentation(line).0 > 0
}

pub fn is_tree(text: &[u8], lines: &[&[u8]]) -> bool {
    sample::percent(lines, has_branch) >= 75 || (looks_like_nodes(lines) && steps_evenly(text))
}

fn has_branch(line: &[u8]) -> bool {
    let (_, node) = Branches::indentation(line);
    let drawn = &line[..line.len() - node.len()];
    let is_cell = node.ends_with(b"|") || node.ends_with("│".as_bytes());
    !node.is_empty()
        && !is_cell
        && ["├", "└", "╰", "|-", "`-", "+-", "\\-"].iter().any(|branch| has(drawn, branch))
}

/// Whether the lines are indented, and have none of the punctuation of code, YAML or a test report.
fn looks_like_nodes(lines: &[&[u8]]) -> bool {
    let is_something_else = |line: &[u8]| {
        let line = line.trim_ascii();
        let first_word = line.strip_prefix(b"- ").unwrap_or(line).split(|&byte| byte == b' ').next();
        matches!(
            line,
            [.., b';' | b'{' | b'}' | b',' | b':' | b'.' | b'('] | [b'#' | b'<' | b'(' | b';', ..] | b"end"
        ) || first_word.is_some_and(|word| word.ends_with(b":"))
            || has(line, " = ")
            || sample::starts_with_any(line, &["✓", "✔", "√", "ok ", "at ", "//"])
    };
    sample::percent(lines, is_indented) >= 80 && sample::percent(lines, is_something_else) <= 15
}

/// Whether there are several levels, and each line is at most one deeper than the line before.
fn steps_evenly(text: &[u8]) -> bool {
    let mut steps = Vec::new();
    let mut levels = Vec::new();
    for window in sample::windows(text) {
        let nodes =
            lines(window).map(|(_, line)| Branches::indentation(line)).filter(|(_, node)| !node.is_empty());
        let widths: Vec<_> = nodes.map(|(width, _)| width).collect();
        steps.extend(widths.windows(2).filter(|pair| pair[1] > pair[0]).map(|pair| pair[1] - pair[0]));
        levels.extend(widths);
    }
    levels.sort_unstable();
    levels.dedup();
    steps.sort_unstable();
    let usual = steps.get(steps.len() / 2);
    let even = steps.iter().filter(|&step| Some(step) == usual).count();
    // Numbers that are aligned on the right step by one.
    let is_indentation = usual.is_some_and(|&step| step > 1);
    is_indentation && levels.len() >= MIN_LEVELS && even >= 10 && even * 100 >= steps.len() * 95
}
