//! The headers and assignments of TOML, found without parsing their values.

use std::ops::Range;

use toml_parser::lexer::TokenKind;

use crate::kinds::convert::line_counter;
use crate::outline::{Outline, Section, label};

pub struct Statement {
    /// Without a comment or a line break.
    pub span: Range<usize>,
    /// The header, or the key.
    pub name: Range<usize>,
    pub is_header: bool,
    pub is_assignment: bool,
    /// A line break follows it.
    pub is_finished: bool,
}

pub fn statements(text: &str) -> impl Iterator<Item = Statement> {
    let is_blank = |kind| matches!(kind, TokenKind::Whitespace | TokenKind::Comment | TokenKind::Eof);
    let mut tokens = toml_parser::Source::new(text).lex().filter(move |token| !is_blank(token.kind()));
    std::iter::from_fn(move || {
        let first = tokens.find(|token| token.kind() != TokenKind::Newline)?;
        let span = first.span().start()..first.span().end();
        let is_header = first.kind() == TokenKind::LeftSquareBracket;
        let mut statement =
            Statement { name: span.clone(), span, is_header, is_assignment: false, is_finished: false };
        let mut open_brackets = 0;
        for token in tokens.by_ref() {
            match token.kind() {
                TokenKind::Newline if open_brackets <= 0 || !statement.is_assignment => {
                    statement.is_finished = true;
                    break;
                }
                TokenKind::LeftSquareBracket | TokenKind::LeftCurlyBracket => open_brackets += 1,
                TokenKind::RightSquareBracket | TokenKind::RightCurlyBracket => open_brackets -= 1,
                TokenKind::Equals => statement.is_assignment = !is_header,
                _ => {}
            }
            statement.span.end = token.span().end();
            if !statement.is_assignment {
                statement.name.end = statement.span.end;
            }
        }
        Some(statement)
    })
}

/// Tables, each within those that its name extends, and their keys. A `name` is added to the label of its table.
pub fn outline(text: &str) -> Outline {
    let mut sections: Vec<Section> = Vec::new();
    let mut open_tables: Vec<(&str, usize)> = Vec::new();
    let mut line_at = line_counter(text.as_bytes());
    for Statement { span, name, is_header, .. } in statements(text) {
        let name = &text[name];
        let path = name.trim_matches(['[', ']', ' ']);
        let first = line_at(span.start);
        let last = line_at(span.end - 1);
        if is_header {
            open_tables
                .retain(|(outer, _)| path.strip_prefix(outer).is_some_and(|rest| rest.starts_with('.')));
        } else if let ("name", Some(&(_, table))) = (name, open_tables.last()) {
            sections[table].label = label(format!("{} {}", sections[table].label, &text[span]).as_bytes());
        }
        open_tables.iter().for_each(|&(_, table)| sections[table].last = last);
        sections.push(Section { first, last, depth: open_tables.len(), label: label(name.as_bytes()) });
        open_tables.extend(is_header.then_some((path, sections.len() - 1)));
    }
    sections.into()
}
