//! Values that are printed as calls, such as `Decimal('4.50')` and `datetime.date(2026, 3, 1)`.

use std::fmt::Write;

use super::parser::{Parser, Step, is_in_name};
use crate::kinds::convert::{self, children};

/// These stand for their first argument.
const WRAPPERS: [&str; 20] = [
    "UUID",
    "Path",
    "PosixPath",
    "WindowsPath",
    "PurePosixPath",
    "Timestamp",
    "ObjectId",
    "IPv4Address",
    "IPv6Address",
    "ZoneInfo",
    "timezone",
    "array",
    "tensor",
    "set",
    "frozenset",
    "deque",
    "Counter",
    "bytearray",
    "dict_keys",
    "dict_values",
];
const MICROSECONDS: i128 = 1_000_000;

/// Each with its keyword, or an empty one, and as JSON.
struct Arguments<'a>(Vec<(&'a str, &'a [u8])>);

impl<'a> Parser<'a> {
    pub fn call(&mut self, name: &'a str) -> Step {
        let start = self.at;
        let written = self.json.len();
        let kept_before = self.kept_as_text;
        let mut spans = Vec::new();
        self.at += name.len();
        self.nested(|parser| {
            parser.each(b')', |parser| {
                let keyword = parser.keyword()?;
                let from = parser.json.len() - written;
                parser.value()?;
                spans.push((keyword, from..parser.json.len() - written));
                Ok(())
            })
        })?;
        self.is_beyond_json = true;
        let values = self.json.split_off(written);
        let arguments =
            Arguments(spans.into_iter().map(|(keyword, span)| (keyword, &values[span])).collect());
        if name.starts_with("datetime.") {
            // A time zone's name is not lost.
            self.kept_as_text = kept_before;
        }
        if arguments.write(name, &mut self.json).is_none() {
            self.json.truncate(written);
            self.kept_as_text = kept_before;
            self.keep_as_text(start);
        }
        Ok(())
    }

    fn keyword(&mut self) -> Step<&'a str> {
        let word = self.word(is_in_name)?;
        let is_keyword = self.text.as_bytes()[self.at + word.len()] == b'=';
        self.at += if is_keyword { word.len() + 1 } else { 0 };
        Ok(if is_keyword { word } else { "" })
    }
}

impl Arguments<'_> {
    /// Gives up on what has no JSON but its text.
    fn write(&self, name: &str, json: &mut Vec<u8>) -> Option<()> {
        let first = self.0.first().map(|&(_, value)| value);
        let is_numpy = name.starts_with("np.") || name.starts_with("numpy.");
        match (name.rsplit('.').next()?, first) {
            ("Decimal", Some(value)) => match str::from_utf8(value).ok()?.trim_matches('"') {
                special @ ("NaN" | "Infinity" | "-Infinity") => json.extend_from_slice(special.as_bytes()),
                digits => convert::decimal(digits, json).then_some(())?,
            },
            ("date", _) => convert::string(self.date()?.as_bytes(), json),
            ("time", _) => convert::string(self.time(0)?.as_bytes(), json),
            ("datetime", _) => {
                convert::string(format!("{}T{}", self.date()?, self.time(3)?).as_bytes(), json)
            }
            ("timedelta", _) => json.extend_from_slice(self.seconds()?.as_bytes()),
            ("set" | "frozenset", None) => json.extend_from_slice(b"[]"),
            ("OrderedDict" | "Counter", None) => json.extend_from_slice(b"{}"),
            ("OrderedDict" | "RealDictRow" | "defaultdict", Some(_)) => mapping(self.0.last()?.1, json)?,
            (name, Some(value)) if is_numpy || WRAPPERS.contains(&name) => json.extend_from_slice(value),
            (_, Some(_)) if self.0.iter().all(|(keyword, _)| !keyword.is_empty()) => {
                let member =
                    |&(keyword, value): &(&str, &[u8])| [format!("\"{keyword}\"").into_bytes(), value.into()];
                convert::object(self.0.iter().map(member), json);
            }
            _ => return None,
        }
        Some(())
    }

    /// The argument at this position, or with this keyword. One that is missing is 0.
    fn number(&self, position: usize, keyword: &str) -> Option<i64> {
        let positional = self.0.get(position).filter(|(given, _)| given.is_empty());
        let argument = positional.or_else(|| self.0.iter().find(|(given, _)| *given == keyword));
        argument.map_or(Some(0), |(_, value)| str::from_utf8(value).ok()?.parse().ok())
    }

    fn date(&self) -> Option<String> {
        let year = self.number(0, "year").filter(|&year| year > 0)?;
        Some(format!("{year:04}-{:02}-{:02}", self.number(1, "month")?, self.number(2, "day")?))
    }

    /// As `isoformat` writes it. A zone that is no fixed offset follows in brackets.
    fn time(&self, first: usize) -> Option<String> {
        let part = |index: usize, keyword| self.number(first + index, keyword);
        let mut time = format!("{:02}:{:02}:{:02}", part(0, "hour")?, part(1, "minute")?, part(2, "second")?);
        if let microsecond @ 1.. = part(3, "microsecond")? {
            write!(time, ".{microsecond:06}").ok()?;
        }
        if let Some((_, zone)) = self.0.iter().find(|(keyword, _)| *keyword == "tzinfo") {
            let zone = str::from_utf8(zone).ok()?.trim_matches('"');
            let is_utc = ["datetime.timezone.utc", "<UTC>", "UTC", "Etc/UTC", "tzutc()", "TzInfo(UTC)"]
                .contains(&zone);
            match zone.parse::<i32>() {
                Ok(seconds) => {
                    let sign = if seconds < 0 { '-' } else { '+' };
                    let minutes = seconds.unsigned_abs() / 60;
                    write!(time, "{sign}{:02}:{:02}", minutes / 60, minutes % 60).ok()?;
                }
                Err(_) if is_utc => time += "+00:00",
                Err(_) if zone.contains(['"', '\\']) => return None,
                Err(_) => write!(time, "[{zone}]").ok()?,
            }
        }
        Some(time)
    }

    fn seconds(&self) -> Option<String> {
        let keywords = ["days", "seconds", "microseconds"];
        self.0.iter().all(|(keyword, _)| keyword.is_empty() || keywords.contains(keyword)).then_some(())?;
        let part = |position: usize| self.number(position, keywords[position]).map(i128::from);
        let total = (part(0)? * 86_400 + part(1)?) * MICROSECONDS + part(2)?;
        let sign = if total < 0 { "-" } else { "" };
        let seconds = format!("{sign}{}.{:06}", total.abs() / MICROSECONDS, total.abs() % MICROSECONDS);
        Some(seconds.trim_end_matches('0').trim_end_matches('.').into())
    }
}

/// From a dict, or a list of pairs whose keys are strings.
fn mapping(value: &[u8], json: &mut Vec<u8>) -> Option<()> {
    match value.first()? {
        b'{' => json.extend_from_slice(value),
        b'[' => {
            let member = |pair| match children(pair)[..] {
                [key @ [b'"', ..], value] => Some([key, value]),
                _ => None,
            };
            convert::object(children(value).into_iter().map(member).collect::<Option<Vec<_>>>()?, json);
        }
        _ => return None,
    }
    Some(())
}
