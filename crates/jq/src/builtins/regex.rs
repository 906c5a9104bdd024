//! Builtins that match regular expressions.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use fancy_regex::{Regex, RegexBuilder};
use memchr::memmem::Finder;
use spill_proto::Code;

use super::{Builtin, Filter, Run, Stream, builtin, dialect, with_args};
use crate::stop::{Cause, Result, Stop};
use crate::value::index::count_characters;
use crate::value::{Map, Value, View, arithmetic};

/// How many compiled patterns are kept.
const CACHED: usize = 32;

pub const ALL: &[Builtin] = &[
    with_args("test", 1, test),
    with_args("test", 2, test),
    builtin("match", 1, Run::Stream(|input, args| each_match(input, args, false, Search::describe))),
    builtin("match", 2, Run::Stream(|input, args| each_match(input, args, false, Search::describe))),
    builtin("capture", 1, Run::Stream(|input, args| each_match(input, args, false, Search::named))),
    builtin("capture", 2, Run::Stream(|input, args| each_match(input, args, false, Search::named))),
    builtin("_scan", 2, Run::Stream(|input, args| each_match(input, args, true, Search::scanned))),
    with_args("_split", 2, split),
    builtin("_sub", 3, Run::Higher(substitute)),
];

enum Engine {
    /// A pattern without special characters, which needs no compiling.
    Literal(Box<Finder<'static>>),
    Regex(Regex),
}

struct Pattern {
    source: Vec<u8>,
    flags: Vec<u8>,
    ends_in_newline: bool,
    engine: Engine,
    /// Of the groups, without the whole match.
    names: Vec<Value>,
}

impl Pattern {
    fn cached(source: &[u8], flags: &[u8], text: &[u8]) -> Result<Rc<Self>> {
        thread_local!(static CACHE: RefCell<Vec<Rc<Pattern>>> = RefCell::default());
        let ends_in_newline = text.ends_with(b"\n") && source.contains(&b'$');
        CACHE.with_borrow_mut(|cache| {
            let is_wanted = |known: &&Rc<Self>| {
                known.source == source && known.flags == flags && known.ends_in_newline == ends_in_newline
            };
            if let Some(known) = cache.iter().find(is_wanted) {
                return Ok(known.clone());
            }
            let engine =
                compile(&String::from_utf8_lossy(source), &String::from_utf8_lossy(flags), ends_in_newline)?;
            let names = match &engine {
                Engine::Literal(_) => Vec::new(),
                Engine::Regex(regex) => {
                    regex.capture_names().skip(1).map(|name| name.map_or(Value::Null, Value::from)).collect()
                }
            };
            cache.truncate(CACHED - 1);
            cache.insert(
                0,
                Rc::new(Self { source: source.into(), flags: flags.into(), ends_in_newline, engine, names }),
            );
            Ok(cache[0].clone())
        })
    }
}

fn compile(source: &str, flags: &str, ends_in_newline: bool) -> Result<Engine> {
    if flags.contains(|flag| !"gixmspnl".contains(flag)) {
        return Err(Stop::error(format!("{flags} is not a valid modifier string")));
    }
    if flags.contains('l') {
        return Err(Stop::unsupported("the regex flag l is not supported"));
    }
    if !flags.contains(['i', 'x', 'n'])
        && !source.is_empty()
        && !source.contains(|sign| r"\^$.|?*+()[{".contains(sign))
    {
        return Ok(Engine::Literal(Box::new(Finder::new(source).into_owned())));
    }
    let built = RegexBuilder::new(&dialect::respell(source, ends_in_newline, flags.contains('x'))?)
        .oniguruma_mode(true)
        .case_insensitive(flags.contains('i'))
        .ignore_whitespace(flags.contains('x'))
        .dot_matches_new_line(flags.contains(['m', 'p']))
        .find_not_empty(flags.contains('n'))
        .backtrack_limit(usize::MAX)
        .build();
    // jq may know what we fail to compile, so `try` must not hide it.
    built.map(Engine::Regex).map_err(|error| match error {
        fancy_regex::Error::ParseError(_, reason) => Stop::unsupported(format!("Regex failure: {reason}")),
        other => Stop::unsupported(format!("Regex failure: {other}")),
    })
}

fn too_hard(error: fancy_regex::Error) -> Stop {
    Stop::new(Cause::Refused(Code::Limit), format!("Regex failure: {error}"))
}

/// The bytes of a match, and of each group that took part.
struct Found {
    whole: Range<usize>,
    groups: Vec<Option<Range<usize>>>,
}

struct Search<'a> {
    input: &'a Value,
    text: &'a str,
    pattern: Rc<Pattern>,
    /// A byte offset and the characters before it, so that counting them for many matches stays linear.
    counted: (usize, usize),
}

impl<'a> Search<'a> {
    /// `args` is the pattern and the flags. A single argument may hold both.
    fn new(input: &'a Value, args: &[Value]) -> Result<Self> {
        let (source, flags) = match (args, args[0].view()) {
            ([source, flags], _) => (source, flags),
            (_, View::Text(_)) => (&args[0], &Value::Null),
            (_, View::Array(both)) if both.len() > 0 => {
                return Self::new(input, &[0, 1].map(|at| both.get(at).unwrap_or_default()));
            }
            _ => return Err(Stop::error(format!("{} not a string or array", args[0].type_name()))),
        };
        let text =
            input.as_str().ok_or_else(|| Stop::about(input, "cannot be matched, as it is not a string"))?;
        let not_text = |value| Stop::about(value, "is not a string");
        let source = source.as_text().ok_or_else(|| not_text(source))?;
        let flags = if flags.is_null() { b"" } else { flags.as_text().ok_or_else(|| not_text(flags))? };
        Ok(Self { input, text, pattern: Pattern::cached(source, flags, text.as_bytes())?, counted: (0, 0) })
    }

    fn find(&self, from: usize) -> Result<Option<Found>> {
        let without_groups = |whole| Found { whole, groups: Vec::new() };
        Ok(match &self.pattern.engine {
            Engine::Literal(finder) => {
                let start = finder.find(&self.text.as_bytes()[from..]).map(|skip| from + skip);
                start.map(|start| without_groups(start..start + finder.needle().len()))
            }
            Engine::Regex(regex) if self.pattern.names.is_empty() => regex
                .find_from_pos(self.text, from)
                .map_err(too_hard)?
                .map(|found| without_groups(found.range())),
            Engine::Regex(regex) => {
                regex.captures_from_pos(self.text, from).map_err(too_hard)?.and_then(|captures| {
                    let mut groups = captures.iter().map(|group| group.map(|group| group.range()));
                    Some(Found { whole: groups.next()??, groups: groups.collect() })
                })
            }
        })
    }

    /// Visits the first match, or every one if the flags or `always_global` say so.
    fn visit(
        &mut self,
        always_global: bool,
        mut visit: impl FnMut(&mut Self, Found) -> Result<()>,
    ) -> Result<()> {
        let mut from = 0;
        while let Some(found) = self.find(from)? {
            from = found.whole.end + usize::from(found.whole.is_empty());
            visit(self, found)?;
            if from > self.text.len() || !(always_global || self.pattern.flags.contains(&b'g')) {
                break;
            }
            from = self.text.ceil_char_boundary(from);
        }
        Ok(())
    }

    fn text_of(&self, bytes: &Option<Range<usize>>) -> Value {
        bytes.clone().map(|bytes| self.input.substring(bytes)).unwrap_or_default()
    }

    fn offset_and_length(&mut self, bytes: &Range<usize>) -> [Value; 2] {
        let count = |range| count_characters(&self.text.as_bytes()[range]);
        let (known, before) = self.counted;
        let offset = if bytes.start < known {
            before - count(bytes.start..known)
        } else {
            before + count(known..bytes.start)
        };
        self.counted = (bytes.start, offset);
        [offset.into(), count(bytes.clone()).into()]
    }

    /// What `match` yields. The order of the keys is jq's.
    fn describe(&mut self, found: &Found) -> Value {
        let [offset, length] = self.offset_and_length(&found.whole);
        let pattern = self.pattern.clone();
        let captures = found.groups.iter().zip(pattern.names.iter().cloned()).map(|(bytes, name)| {
            let string = self.text_of(bytes);
            let [offset, length] =
                bytes.as_ref().map_or([-1, 0].map(Value::Int), |bytes| self.offset_and_length(bytes));
            if bytes.as_ref().is_none_or(Range::is_empty) {
                Value::object([("offset", offset), ("string", string), ("length", length), ("name", name)])
            } else {
                Value::object([("offset", offset), ("length", length), ("string", string), ("name", name)])
            }
        });
        let captures = captures.collect();
        let string = self.input.substring(found.whole.clone());
        Value::object([("offset", offset), ("length", length), ("string", string), ("captures", captures)])
    }

    fn named(&mut self, found: &Found) -> Value {
        let named = self.pattern.names.iter().zip(&found.groups).filter(|(name, _)| !name.is_null());
        named.map(|(name, bytes)| (name.clone(), self.text_of(bytes))).collect::<Map>().into()
    }

    fn scanned(&mut self, found: &Found) -> Value {
        if found.groups.is_empty() {
            return self.input.substring(found.whole.clone());
        }
        found.groups.iter().map(|bytes| self.text_of(bytes)).collect()
    }
}

fn test(input: &Value, args: &[Value]) -> Result {
    let search = Search::new(input, args)?;
    Ok(Value::Bool(match &search.pattern.engine {
        Engine::Literal(_) => search.find(0)?.is_some(),
        Engine::Regex(regex) => regex.is_match(search.text).map_err(too_hard)?,
    }))
}

fn each_match<'a>(
    input: &'a Value,
    args: &[Value],
    always_global: bool,
    output: fn(&mut Search<'a>, &Found) -> Value,
) -> Result<Stream<'static>> {
    let mut outputs = Vec::new();
    Search::new(input, args)?.visit(always_global, |search, found| {
        outputs.push(output(search, &found));
        Ok(())
    })?;
    Ok(Box::new(outputs.into_iter()))
}

fn split(input: &Value, args: &[Value]) -> Result {
    let (mut search, mut pieces, mut start) = (Search::new(input, args)?, Vec::new(), 0);
    search.visit(true, |_, found| {
        pieces.push(input.substring(std::mem::replace(&mut start, found.whole.end)..found.whole.start));
        Ok(())
    })?;
    pieces.push(input.substring(start..search.text.len()));
    Ok(pieces.into())
}

/// An array with one result for each output of `replacement`.
fn substitute(input: Value, args: &[Value], replacement: &dyn Filter) -> Result {
    let (mut search, mut results, mut start) = (Search::new(&input, args)?, Vec::<Value>::new(), 0);
    search.visit(false, |search, found| {
        let between = input.substring(std::mem::replace(&mut start, found.whole.end)..found.whole.start);
        let mut outputs = 0;
        replacement.each(search.named(&found), &mut |output| {
            results.resize(results.len().max(outputs + 1), Value::Null);
            let mut piece = between.clone();
            arithmetic::add(&mut piece, &output)?;
            outputs += 1;
            arithmetic::add(&mut results[outputs - 1], &piece)
        })
    })?;
    if results.is_empty() {
        return Ok(vec![input].into());
    }
    let rest = input.substring(start..search.text.len());
    results.iter_mut().try_for_each(|result| arithmetic::add(result, &rest))?;
    Ok(results.into())
}
