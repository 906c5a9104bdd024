//! Which lines of source define something, by the words and shapes that languages have in common.

use crate::kinds::sample::has;
use crate::outline::indentation::Role;

/// A longer line is data, or minified.
const MAX_LINE: usize = 500;

/// What the first word of a line says about it.
#[derive(PartialEq)]
pub enum Word {
    /// It defines the name that follows.
    Definer,
    /// It may do so, or begin the type of a variable.
    Aggregate,
    /// It stands before a definition.
    Modifier,
    /// It begins a statement.
    Statement,
    /// It ends or goes on with a block.
    Closer,
    Other,
}

#[rustfmt::skip]
pub fn meaning(word: &[u8]) -> Word {
    match word {
        b"def" | b"defp" | b"defn" | b"defun" | b"defmacro" | b"defmodule" | b"defmethod" | b"define" | b"cdef"
        | b"fn" | b"fun" | b"func" | b"function" | b"sub" | b"proc" | b"procedure" | b"subroutine" | b"macro_rules"
        | b"class" | b"interface" | b"trait" | b"impl" | b"protocol" | b"extension" | b"object" | b"record"
        | b"module" | b"mod" | b"namespace" | b"type" | b"newtype" | b"instance" | b"contract" | b"message"
        | b"service" | b"resource" | b"CREATE" => Word::Definer,
        b"struct" | b"enum" | b"union" => Word::Aggregate,
        b"pub" | b"public" | b"private" | b"protected" | b"internal" | b"export" | b"default" | b"declare"
        | b"static" | b"final" | b"abstract" | b"sealed" | b"open" | b"partial" | b"data" | b"override" | b"virtual"
        | b"async" | b"suspend" | b"unsafe" | b"extern" | b"inline" | b"const" | b"local" | b"typedef" => Word::Modifier,
        b"if" | b"elif" | b"elsif" | b"elseif" | b"else" | b"unless" | b"for" | b"foreach" | b"while" | b"until"
        | b"do" | b"loop" | b"switch" | b"match" | b"case" | b"when" | b"try" | b"catch" | b"except" | b"finally"
        | b"with" | b"using" | b"synchronized" | b"lock" | b"return" | b"yield" | b"await" | b"throw" | b"raise"
        | b"assert" | b"new" | b"delete" | b"defer" | b"go" | b"goto" | b"break" | b"continue" | b"pass"
        | b"import" | b"from" | b"use" | b"package" | b"require" | b"echo" | b"print" | b"not" | b"and" | b"or"
        | b"in" | b"lambda" => Word::Statement,
        b"end" | b"endfunction" | b"where" | b"rescue" | b"ensure" | b"begin" | b"BEGIN" | b"END" => Word::Closer,
        _ => Word::Other,
    }
}

/// For each byte, whether it may be part of a name or is one of these `signs`.
const fn name_bytes(signs: &[u8]) -> [bool; 256] {
    let mut table = [false; 256];
    let mut at = 0;
    while at < table.len() {
        table[at] = matches!(at as u8, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' | 128..);
        at += 1;
    }
    at = 0;
    while at < signs.len() {
        table[signs[at] as usize] = true;
        at += 1;
    }
    table
}

static IN_NAME: [bool; 256] = name_bytes(b"");
static IN_DECLARATOR: [bool; 256] = name_bytes(b" \t*&<>,[]:~?.");

fn is_in_name(byte: u8) -> bool {
    IN_NAME[usize::from(byte)]
}

pub fn first_word(line: &[u8]) -> (&[u8], &[u8]) {
    line.split_at(line.iter().position(|&byte| !is_in_name(byte)).unwrap_or(line.len()))
}

/// `line` is code, with no white space around it.
pub fn role(line: &[u8], indent: usize) -> Role {
    let (word, rest) = first_word(line);
    match (meaning(word), line) {
        (_, [b'}' | b')' | b']' | b'{' | b'>' | b':' | b'|', ..]) | (Word::Closer, _) => Role::Continues,
        // A label, or `public:`.
        (Word::Other | Word::Modifier, _) if rest == b":" && indent <= 4 => Role::Aside,
        (Word::Statement, _) if !rest.starts_with(b"(") || is_keyword_before_bracket(word) => Role::Plain,
        _ if line.len() > MAX_LINE => Role::Plain,
        (_, [b'(', inner @ ..]) if inner.starts_with(b"def") => Role::Names,
        (_, [b'(' | b'!' | b'+' | b'@' | b'[' | b'"' | b'\'' | b'<', ..]) if !line.starts_with(b"@media") => {
            Role::Plain
        }
        (Word::Definer | Word::Aggregate | Word::Modifier, _) if has_definer(line) => {
            // Pascal ends a head with a semicolon.
            if line.ends_with(b";") && !matches!(word, b"procedure" | b"function") {
                Role::Alone
            } else {
                Role::Names
            }
        }
        _ if line.ends_with(b";") && indent == 0 && is_prototype(line) => Role::Alone,
        _ if line.ends_with(b";") => Role::Plain,
        // A pattern of a shell's `case`.
        _ if indent == 0 && line.ends_with(b")") && !line.contains(&b'(') => Role::Plain,
        _ if indent == 0 || opens_function(line, word, rest) => Role::Opens,
        _ => Role::Plain,
    }
}

/// The other words of statements, such as `delete` and `match`, also name methods.
fn is_keyword_before_bracket(word: &[u8]) -> bool {
    !matches!(word, b"delete" | b"match" | b"from" | b"use" | b"lock" | b"print" | b"go" | b"new")
}

/// Whether, after any modifiers, a word such as `def` and a name follow.
fn has_definer(line: &[u8]) -> bool {
    let mut rest = line;
    loop {
        let (word, after) = first_word(rest);
        rest = match (meaning(word), after) {
            (Word::Modifier, [b'(', ..]) if word == b"pub" => past(b')', after),
            (Word::Modifier, [b' ', b'"', abi @ ..]) => past(b'"', abi),
            (Word::Modifier, [b' ' | b'\t', ..]) => after.trim_ascii_start(),
            (Word::Definer, _) => return names_something(word, after),
            (Word::Aggregate, _) => {
                let (name, following) = first_word(after.trim_ascii_start());
                let declares_variable =
                    matches!(following, [b' ' | b'\t' | b'*', b'a'..=b'z' | b'*' | b'_' | b' ' | b'\t', ..]);
                return after.starts_with(b" ")
                    && !declares_variable
                    && (!name.is_empty() || word.len() + after.len() < line.len());
            }
            _ => return false,
        };
    }
}

fn past(end: u8, line: &[u8]) -> &[u8] {
    memchr::memchr(end, line).map_or(&[], |at| line[at + 1..].trim_ascii_start())
}

fn names_something(definer: &[u8], after: &[u8]) -> bool {
    match (definer, after) {
        (b"impl", [b'<', ..]) | (b"macro_rules", [b'!', ..]) | (b"function", [b'*', ..]) => true,
        (b"func", [b' ', b'(', ..]) | (b"def" | b"fun" | b"class", [b' ', b'<' | b'[' | b'`', ..]) => true,
        (b"resource" | b"module", [b' ', b'"' | b'\'', ..]) => true,
        (_, [b' ' | b'\t', name @ ..]) => {
            let (name, following) = first_word(name.trim_ascii_start());
            // Some of these words also name fields and types: `message string`, `object value = null;`.
            let is_common = matches!(
                definer,
                b"message"
                    | b"object"
                    | b"record"
                    | b"instance"
                    | b"service"
                    | b"resource"
                    | b"protocol"
                    | b"extension"
                    | b"contract"
            );
            let is_import = definer == b"type" && matches!(following, [] | [b',', ..]);
            let is_variable =
                is_common && (following.is_empty() || !name.first().is_some_and(u8::is_ascii_uppercase));
            !name.is_empty() && meaning(name) != Word::Statement && !is_import && !is_variable
                || matches!(definer, b"def" | b"fn" | b"func" | b"function" | b"sub") && !name.is_empty()
        }
        _ => false,
    }
}

/// What stands before the first `(`, if that could be a function's type and name.
fn declarator(line: &[u8]) -> Option<&[u8]> {
    let end = line.iter().position(|&byte| !IN_DECLARATOR[usize::from(byte)])?;
    (end > 0 && line[end] == b'(').then(|| line[..end].trim_ascii_end())
}

/// Whether a type stands before the name.
fn is_typed(declarator: &[u8]) -> bool {
    let Some(space) = declarator.iter().rposition(|byte| b" \t".contains(byte)) else { return false };
    let (kind, name) = declarator.split_at(space);
    let ends_type = |&last: &u8| is_in_name(last) || b"*&>]?".contains(&last);
    kind.trim_ascii_end().last().is_some_and(ends_type)
        && !name.contains(&b'.')
        && !has(kind, " >")
        && !has(kind, ": ")
}

fn is_prototype(line: &[u8]) -> bool {
    declarator(line).is_some_and(is_typed)
}

/// Whether a line within a block begins a method, a function that is given a name, or a named test.
fn opens_function(line: &[u8], word: &[u8], rest: &[u8]) -> bool {
    let opens_block = line.ends_with(b"{") || line.ends_with(b" do");
    // Most lines assign or call, and are told at once.
    if !opens_block && matches!(rest, [] | [b'(' | b'.' | b',', ..] | [b' ', b'=' | b':', ..]) {
        return false;
    }
    if opens_block && matches!(rest, [b'(' | b' ', b'"' | b'\'' | b'`', ..]) {
        return true;
    }
    match declarator(line) {
        Some(name) if name.ends_with(b"function") => true,
        Some(name) if is_typed(name) => !matches!(word, b"let" | b"var"),
        Some(name) => {
            let is_closed =
                memchr::memchr_iter(b'(', line).count() == memchr::memchr_iter(b')', line).count();
            opens_block && is_closed && !name.contains(&b'.') && !line.ends_with(b"=> {")
        }
        None => opens_block && is_assigned_function(line),
    }
}

fn is_assigned_function(line: &[u8]) -> bool {
    let Some(at) = memchr::memchr(b'=', line) else { return false };
    let value = line[at + 1..].trim_ascii_start();
    let value = value.strip_prefix(b"async ").unwrap_or(value);
    matches!(first_word(value).0, b"function" | b"func")
        || (value.starts_with(b"(") && line.ends_with(b"=> {"))
}

/// A signature up to its list of parameters.
pub fn without_parameters(signature: &[u8]) -> &[u8] {
    let opens_list = |&at: &usize| {
        let before = signature[..at].trim_ascii_end();
        let is_named_next = matches!(before, b"" | b"pub" | b"func") || before.ends_with(b"=");
        !is_named_next && !matches!(signature.get(at + 1), Some(b'"' | b'\'' | b'`'))
    };
    memchr::memchr_iter(b'(', signature).find(opens_list).map_or(signature, |at| &signature[..at])
}
