//! Parses a pattern, and derives others from it. The parser limits the nesting, and so the recursion here.

use regex_syntax::hir::{self, Class, Hir, HirKind, Look};

pub fn parse(source: &str, captures: bool) -> Result<Hir, String> {
    let mut parser = regex_syntax::ParserBuilder::new().utf8(false).multi_line(true).crlf(true).build();
    let hir = parser.parse(source).map_err(|error| match error {
        regex_syntax::Error::Parse(error) => error.kind().to_string(),
        regex_syntax::Error::Translate(error) => error.kind().to_string(),
        _ => "not a regular expression".into(),
    })?;
    within_line(hir, captures).ok_or_else(|| r"\n cannot match within a line".into())
}

/// Takes line breaks out of every class, so that a whole chunk of lines can be searched at once.
fn within_line(hir: Hir, captures: bool) -> Option<Hir> {
    let all = |parts: Vec<Hir>| parts.into_iter().map(|part| within_line(part, captures));
    Some(match hir.into_kind() {
        HirKind::Empty => Hir::empty(),
        HirKind::Literal(hir::Literal(bytes)) if bytes.contains(&b'\n') => return None,
        HirKind::Literal(hir::Literal(bytes)) => Hir::literal(bytes),
        HirKind::Class(Class::Unicode(mut class)) => {
            class.difference(&hir::ClassUnicode::new(
                ['\n', '\r'].map(|end| hir::ClassUnicodeRange::new(end, end)),
            ));
            Hir::class(Class::Unicode(class))
        }
        HirKind::Class(Class::Bytes(mut class)) => {
            class.difference(&hir::ClassBytes::new(b"\n\r".map(|end| hir::ClassBytesRange::new(end, end))));
            Hir::class(Class::Bytes(class))
        }
        HirKind::Look(Look::Start) => Hir::look(Look::StartCRLF),
        HirKind::Look(Look::End) => Hir::look(Look::EndCRLF),
        HirKind::Look(look) => Hir::look(look),
        HirKind::Repetition(repetition) => match within_line(*repetition.sub, captures) {
            Some(sub) => Hir::repetition(hir::Repetition { sub: Box::new(sub), ..repetition }),
            None => return (repetition.min == 0).then(Hir::empty),
        },
        HirKind::Capture(capture) => match within_line(*capture.sub, captures)? {
            sub if captures => Hir::capture(hir::Capture { sub: Box::new(sub), ..capture }),
            sub => sub,
        },
        HirKind::Concat(parts) => Hir::concat(all(parts).collect::<Option<_>>()?),
        HirKind::Alternation(parts) => Hir::alternation(
            Some(all(parts).flatten().collect::<Vec<_>>()).filter(|parts| !parts.is_empty())?,
        ),
    })
}

/// `hir`, with each literal, class and assertion replaced by what `change` makes of it.
pub fn map_leaves(hir: &Hir, change: &impl Fn(&Hir) -> Hir) -> Hir {
    let all = |parts: &[Hir]| parts.iter().map(|part| map_leaves(part, change)).collect();
    match hir.kind() {
        HirKind::Repetition(repetition) => {
            Hir::repetition(repetition.with(map_leaves(&repetition.sub, change)))
        }
        HirKind::Capture(capture) => map_leaves(&capture.sub, change),
        HirKind::Concat(parts) => Hir::concat(all(parts)),
        HirKind::Alternation(parts) => Hir::alternation(all(parts)),
        _ => change(hir),
    }
}

/// Matches all that `hir` does, and more.
pub fn without_word_boundaries(hir: &Hir) -> Hir {
    map_leaves(hir, &|leaf| {
        if leaf.properties().look_set().contains_word() { Hir::empty() } else { leaf.clone() }
    })
}

/// Whether a JSON string could match as it reads, and yet not as it is spelled.
pub fn depends_on_escapes(hir: &Hir) -> bool {
    const ESCAPED: &[u8] = b"\"'\\/\t\r";
    let any_between =
        |first: u32, last: u32| ESCAPED.iter().any(|&byte| (first..=last).contains(&byte.into()));
    match hir.kind() {
        HirKind::Look(_) => true,
        HirKind::Literal(hir::Literal(bytes)) => bytes.iter().any(|byte| ESCAPED.contains(byte)),
        HirKind::Class(Class::Unicode(class)) => {
            class.iter().any(|range| any_between(range.start().into(), range.end().into()))
        }
        HirKind::Class(Class::Bytes(class)) => {
            class.iter().any(|range| any_between(range.start().into(), range.end().into()))
        }
        kind => kind.subs().iter().any(depends_on_escapes),
    }
}
