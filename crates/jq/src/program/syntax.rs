//! Parsing, with jaq-core. The few forms that only jq knows are respelled for it first.

use std::sync::LazyLock;

use jaq_core::load::lex::{Lexer, Tok, Token};
use jaq_core::load::parse::{Def, Parser, Term};
use spill_proto::{Code, Refusal};

use crate::explain::position;
use spill_json as json;

const MAX_BYTES: usize = 64 << 10;

/// `as A ?// B` is parsed as an object pattern that has this key twice.
pub const ALTERNATIVE: &str = "\0?//";

type Tokens<'s> = Vec<Token<&'s str>>;

/// The builtins that are written in jq.
pub fn prelude() -> &'static [Def] {
    static PRELUDE: LazyLock<Vec<Def>> = LazyLock::new(|| {
        jaq_core::load::parse(include_str!("../builtins/prelude.jq"), |parser| parser.defs())
            .unwrap_or_default()
    });
    &PRELUDE
}

/// Checks the size, and replaces surrogate escapes, which jaq's lexer refuses, with their character.
pub fn prepare(mut source: &str) -> Result<String, Refusal> {
    if source.len() > MAX_BYTES {
        return Err(Code::Limit.because(format!("the jq program is longer than {MAX_BYTES} bytes")));
    }
    let starts_with_half = |text: &str, third: &[u8]| {
        matches!(text.as_bytes(), [b'\\', b'u', b'd' | b'D', digit, a, b, ..]
            if third.contains(&digit.to_ascii_lowercase()) && a.is_ascii_hexdigit() && b.is_ascii_hexdigit())
    };
    let mut prepared = String::new();
    while let Some(backslash) = source.find('\\') {
        let (before, rest) = source.split_at(backslash);
        prepared += before;
        if starts_with_half(rest, b"89abcdef") {
            let is_pair = starts_with_half(rest, b"89ab") && starts_with_half(&rest[6..], b"cdef");
            let (escapes, mut text) = (&rest[..if is_pair { 12 } else { 6 }], Vec::new());
            json::unescape(escapes.as_bytes(), &mut text);
            prepared += &json::lossy(&text);
            source = &rest[escapes.len()..];
        } else {
            let escape = &rest[..rest.floor_char_boundary(2)];
            prepared += escape;
            source = &rest[escape.len()..];
        }
    }
    Ok(prepared + source)
}

pub fn parse(source: &str) -> Result<Term<&str>, Refusal> {
    let tokens = Lexer::new(source).lex().map_err(|errors| {
        let (expected, rest) =
            errors.first().map_or(("token", source), |(expected, rest)| (expected.as_str(), rest));
        refuse(source, expected, rest)
    })?;
    match tokens.first() {
        None => return Ok(Term::Id),
        Some(Token("import" | "include" | "module", _)) => {
            return Err(Code::BadArgument.because("jq modules are not available"));
        }
        Some(_) => {}
    }
    Parser::new(&respell(source, tokens, false)).parse(Parser::term).map_err(|errors| {
        let (expected, found) =
            errors.first().map_or(("term", None), |(expected, found)| (expected.as_str(), *found));
        refuse(source, expected, Token::opt_as_str(found, source))
    })
}

/// Where `part` starts, if it is a slice of `source`.
pub fn offset(source: &str, part: &str) -> Option<usize> {
    part.as_ptr().addr().checked_sub(source.as_ptr().addr()).filter(|&at| at <= source.len())
}

fn refuse(source: &str, expected: &str, found: &str) -> Refusal {
    let at = offset(source, found).unwrap_or(source.len());
    let advice = match &source.as_bytes()[at..] {
        [b'\'', ..] if at == 0 => "give the program without shell quotes".into(),
        [b'\'', ..] => "strings take double quotes".into(),
        [b'&', ..] | [b'|', b'|', ..] | [b'!', ..] => {
            "the logical operators are `and`, `or` and `| not`".into()
        }
        _ if source[..at].ends_with('.') && !found.is_empty() => {
            "quote an unusual key, as in .[\"a b\"]".into()
        }
        _ if expected == "string escape sequence" => "a backslash in a string is written \\\\".into(),
        _ if matches!(expected, "nothing" | "token") => "this cannot come here".into(),
        _ => format!("expected {expected}"),
    };
    Code::BadArgument.because(format!("jq syntax error {}: {advice}", position(source, at)))
}

fn respell<'s>(source: &'s str, tokens: Tokens<'s>, in_pattern: bool) -> Tokens<'s> {
    let mut out: Tokens = Vec::with_capacity(tokens.len());
    for Token(text, kind) in tokens {
        let is_pattern = match out.as_slice() {
            _ if text.starts_with('(') => false,
            [.., Token("as", _)] | [.., Token("as", _), _, Token("?", _), Token("//", _)] => true,
            _ => in_pattern,
        };
        let kind = match kind {
            Tok::Block(inner) => Tok::Block(respell(source, inner, is_pattern)),
            Tok::Str(mut parts) => {
                for part in &mut parts {
                    if let jaq_core::load::lex::StrPart::Term(Token(_, Tok::Block(inner))) = part {
                        *inner = respell(source, std::mem::take(inner), false);
                    }
                }
                Tok::Str(parts)
            }
            other => other,
        };
        out.push(Token(text, kind));
        respell_last(source, &mut out, in_pattern);
    }
    out
}

fn respell_last<'s>(source: &'s str, tokens: &mut Tokens<'s>, in_pattern: bool) {
    let symbol = |text| Token(text, Tok::Sym);
    let len = tokens.len();
    match *tokens.as_slice() {
        // .5
        [.., Token(dot @ ".", _), Token(digits, Tok::Num)] => {
            if let Some(at) = offset(source, dot).filter(|at| offset(source, digits) == Some(at + 1)) {
                tokens.splice(len - 2.., [Token(&source[at..at + 1 + digits.len()], Tok::Num)]);
            }
        }
        // {$a: P} means {$a, a: P}
        [.., Token(variable, Tok::Var), Token(":", _)] if in_pattern => {
            tokens.splice(len - 1..len - 1, [symbol(","), Token(&variable[1..], Tok::Word)]);
        }
        // jaq wants parentheses around a loop's source that has operators in it.
        [.., _, Token("as", _)] => {
            let ends_source =
                |token: &Token<&str>| ["reduce", "foreach", "as", "|", ",", ":", "if"].contains(&token.0);
            let keyword = tokens[..len - 1].iter().rposition(ends_source);
            if let Some(keyword) =
                keyword.filter(|&at| matches!(tokens[at].0, "reduce" | "foreach") && len - at > 3)
            {
                let source = tokens.drain(keyword + 1..len - 1).chain([symbol(")")]).collect();
                tokens.insert(keyword + 1, Token("(", Tok::Block(source)));
            }
        }
        [.., Token("as", _), _, Token("?", _), Token("//", _), _] => {
            let mut both = Vec::new();
            for (pattern, after) in tokens.drain(len - 4..).step_by(3).zip([",", "}"]) {
                both.extend([Token(ALTERNATIVE, Tok::Word), symbol(":"), pattern, symbol(after)]);
            }
            tokens.push(Token("{", Tok::Block(both)));
        }
        _ => {}
    }
}
