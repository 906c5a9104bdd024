//! Takes typed values out of a TOML table, so that every complaint has a file, a line and a key.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use toml::de::{DeTable, DeValue};

use crate::{Error, Unknown};

/// Longer than anyone needs, and short enough that adding it to a clock cannot overflow.
const MAX_DURATION: Duration = Duration::from_secs(100 * 365 * 86_400);

#[derive(Clone, Copy)]
struct Source<'a> {
    text: &'a str,
    file: &'a Path,
    unknown: Unknown,
}

impl Source<'_> {
    fn error(&self, span: Range<usize>, problem: String) -> Error {
        let line = 1 + self.text.bytes().take(span.start).filter(|&byte| byte == b'\n').count();
        Error::Invalid { file: self.file.into(), line, problem }
    }
}

pub(crate) struct Table<'a> {
    source: Source<'a>,
    /// The keys that lead here, each followed by a dot.
    prefix: String,
    span: Range<usize>,
    entries: &'a DeTable<'a>,
    /// Every key asked for so far. Those that were never asked for are unknown.
    known: Vec<&'a str>,
}

impl<'a> Table<'a> {
    pub fn read_root<T>(
        text: &str,
        file: &Path,
        unknown: Unknown,
        read: impl FnOnce(&mut Table) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let source = Source { text, file, unknown };
        let root = DeTable::parse(text)
            .map_err(|error| source.error(error.span().unwrap_or_default(), error.message().into()))?;
        Table { source, prefix: String::new(), span: 0..0, entries: root.get_ref(), known: Vec::new() }
            .read(read)
    }

    fn read<T>(mut self, read: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        let value = read(&mut self)?;
        let stray = self.entries.keys().find(|key| !self.known.contains(&key.get_ref().as_ref()));
        let Some(stray) = stray.filter(|_| self.source.unknown == Unknown::Refuse) else { return Ok(value) };
        let key = stray.get_ref();
        let mut problem = format!("unknown key `{}{}`", self.prefix, key.escape_debug());
        if let Some(nearest) = self.known.iter().min_by_key(|known| strsim::damerau_levenshtein(known, key)) {
            problem += &format!("; the nearest valid key is `{nearest}`");
        }
        if self.prefix.is_empty() && self.entries.get(key.as_ref()).is_some_and(|v| !v.get_ref().is_table()) {
            problem += ". A setting belongs under a heading such as [spill]";
        }
        Err(self.source.error(stray.span(), problem))
    }

    pub fn has(&self, key: &str) -> bool {
        self.entries.contains_key(key)
    }

    /// A complaint about `key`, at its line or, if it is absent, at the table's.
    pub fn error(&self, key: &str, problem: impl std::fmt::Display) -> Error {
        let span = self.entries.get(key).map_or(self.span.clone(), |value| value.span());
        self.source.error(span, format!("`{}{}` {problem}", self.prefix, key.escape_debug()))
    }

    fn get<T>(
        &mut self,
        key: &'a str,
        expected: &str,
        convert: impl FnOnce(&'a DeValue<'a>) -> Option<T>,
    ) -> Result<Option<T>, Error> {
        self.known.push(key);
        let Some(value) = self.entries.get(key) else { return Ok(None) };
        convert(value.get_ref()).map(Some).ok_or_else(|| self.error(key, format!("must be {expected}")))
    }

    pub fn bool(&mut self, key: &'a str) -> Result<Option<bool>, Error> {
        self.get(key, "true or false", DeValue::as_bool)
    }

    pub fn string(&mut self, key: &'a str) -> Result<Option<String>, Error> {
        self.get(key, "a string", |value| value.as_str().map(String::from))
    }

    /// A string that `parse` accepts.
    pub fn parsed<T>(
        &mut self,
        key: &'a str,
        expected: &str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Result<Option<T>, Error> {
        self.get(key, expected, |value| parse(value.as_str()?))
    }

    /// Reads a key that cannot be left out. A misspelling of it is reported as such.
    pub fn required<T>(
        &mut self,
        key: &'a str,
        read: impl FnOnce(&mut Self, &'a str) -> Result<Option<T>, Error>,
    ) -> Result<T, Error> {
        read(self, key)?.ok_or_else(|| {
            let unread = self.entries.keys().map(|other| other.get_ref().as_ref());
            let mut unread = unread.filter(|other| !self.known.contains(other));
            match unread.find(|other| strsim::damerau_levenshtein(other, key) <= 2) {
                Some(typo) => self.error(typo, format!("is unknown; the nearest valid key is `{key}`")),
                None => self.error(key, "is missing"),
            }
        })
    }

    /// A name, for which a number stands for its digits.
    pub fn name(&mut self, key: &'a str) -> Result<Option<String>, Error> {
        self.get(key, "a user name or a uid", name)
    }

    pub fn names(&mut self, key: &'a str) -> Result<Vec<String>, Error> {
        let names = |value: &DeValue| value.as_array()?.iter().map(|item| name(item.get_ref())).collect();
        Ok(self.get(key, "an array of names", names)?.unwrap_or_default())
    }

    pub fn path(&mut self, key: &'a str) -> Result<Option<PathBuf>, Error> {
        self.get(key, "an absolute path", |value| {
            value.as_str().map(PathBuf::from).filter(|p| p.is_absolute())
        })
    }

    pub fn choice<T: Copy>(&mut self, key: &'a str, choices: &[(&str, T)]) -> Result<Option<T>, Error> {
        let names: Vec<String> = choices.iter().map(|(name, _)| format!("\"{name}\"")).collect();
        let find =
            |value: &DeValue| choices.iter().find(|(name, _)| value.as_str() == Some(name)).map(|c| c.1);
        self.get(key, &names.join(" or "), find)
    }

    /// A count of `unit`s, multiplied out. 0 reads as absent, so it means the default.
    pub fn size(&mut self, key: &'a str, unit: u64) -> Result<Option<u64>, Error> {
        let most = (1 << 53) / unit;
        let count =
            self.get(key, &format!("a whole number from 0 to {most}"), |v| whole(v).filter(|&n| n <= most))?;
        Ok(count.filter(|&count| count > 0).map(|count| count * unit))
    }

    /// The number 0 reads as absent, so it means the default.
    pub fn duration(&mut self, key: &'a str) -> Result<Option<Duration>, Error> {
        let parse = |value: &DeValue| {
            if whole(value) == Some(0) {
                return Some(None);
            }
            let duration = humantime::parse_duration(value.as_str()?).ok()?;
            (!duration.is_zero() && duration <= MAX_DURATION).then_some(Some(duration))
        };
        Ok(self.get(key, "a positive duration such as \"30m\", up to 100 years", parse)?.flatten())
    }

    pub fn table<T>(
        &mut self,
        key: &'a str,
        read: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<Option<T>, Error> {
        let Some(entries) = self.get(key, "a table", DeValue::as_table)? else { return Ok(None) };
        let span = self.entries.get(key).map(|value| value.span()).unwrap_or_default();
        self.child(key, span, entries).read(read).map(Some)
    }

    /// An array of tables: `[[key]]`.
    pub fn tables<T>(
        &mut self,
        key: &'a str,
        read: impl Fn(&mut Self) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        let expected = format!("written as [[{}{key}]]", self.prefix);
        let tables = |value: &'a DeValue<'a>| -> Option<Vec<_>> {
            value.as_array()?.iter().map(|item| Some((item.span(), item.get_ref().as_table()?))).collect()
        };
        let tables = self.get(key, &expected, tables)?.unwrap_or_default();
        tables.into_iter().map(|(span, entries)| self.child(key, span, entries).read(&read)).collect()
    }

    /// Reads every entry as a name.
    pub fn each_name(&mut self) -> Result<Vec<(String, String)>, Error> {
        let keys = self.entries.keys().map(|key| key.get_ref().as_ref());
        keys.map(|key: &'a str| Ok((key.into(), self.required(key, Self::name)?))).collect()
    }

    /// Reads every entry as a table, in the file's order.
    pub fn each_table<T>(
        &mut self,
        read: impl Fn(&str, &mut Self) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        let mut keys: Vec<_> = self.entries.keys().collect();
        keys.sort_by_key(|key| key.span().start);
        let read_one = |key: &'a str| self.table(key, |table| read(key, table)).transpose();
        keys.into_iter().map(|key| key.get_ref().as_ref()).filter_map(read_one).collect()
    }

    fn child(&self, key: &str, span: Range<usize>, entries: &'a DeTable<'a>) -> Self {
        let prefix = format!("{}{}.", self.prefix, key.escape_debug());
        Self { source: self.source, prefix, span, entries, known: Vec::new() }
    }
}

fn name(value: &DeValue) -> Option<String> {
    value.as_str().map(String::from).or(whole(value).map(|number| number.to_string()))
}

fn whole(value: &DeValue) -> Option<u64> {
    let integer = value.as_integer()?;
    u64::from_str_radix(integer.as_str(), integer.radix()).ok()
}
