//! `strptime` as C has it. Date libraries are stricter: they refuse partial dates and apply zone offsets.

use std::ops::RangeInclusive;

use super::time::{broken_down, civil, expansion, to_seconds};
use crate::stop::{Result, Stop};
use crate::value::Value;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"];

#[derive(Default)]
struct Reader<'a> {
    rest: &'a str,
    year: Option<i64>,
    month: Option<i64>,
    day: Option<i64>,
    clock: [i64; 3],
    weekday: Option<i64>,
    day_of_year: Option<i64>,
    is_12_hour: bool,
    is_pm: bool,
    unsupported: Option<char>,
}

pub fn parse(text: &str, format: &str) -> Result {
    let mut reader = Reader { rest: text, ..Reader::default() };
    if reader.read(format).is_none() || reader.rest.starts_with(|next: char| !next.is_ascii_whitespace()) {
        return Err(match reader.unsupported {
            Some(directive) => Stop::unsupported(format!("strptime does not support %{directive}")),
            None => Stop::error(format!("date \"{text}\" does not match format \"{format}\"")),
        });
    }
    let rest = (!reader.rest.is_empty()).then(|| reader.rest.into());
    Ok(reader.fields()?.into_iter().map(Value::Int).chain(rest).collect())
}

impl Reader<'_> {
    fn read(&mut self, format: &str) -> Option<()> {
        let mut format = format.chars();
        while let Some(next) = format.next() {
            match next {
                '%' => self.directive(format.find(|flag| !"-_^#EO0123456789".contains(*flag))?)?,
                _ if next.is_ascii_whitespace() => self.rest = self.rest.trim_ascii_start(),
                _ => self.rest = self.rest.strip_prefix(next)?,
            }
        }
        Some(())
    }

    fn directive(&mut self, directive: char) -> Option<()> {
        match directive {
            'Y' => self.year = Some(self.number(4, 0..=9999)?),
            'y' => {
                self.year =
                    Some(self.number(2, 0..=99).map(|year| year + if year < 69 { 2000 } else { 1900 })?)
            }
            'm' => self.month = Some(self.number(2, 1..=12)? - 1),
            'b' | 'B' | 'h' => self.month = Some(self.name(&MONTHS)?),
            'd' | 'e' => self.day = Some(self.number(2, 1..=31)?),
            'j' => self.day_of_year = Some(self.number(3, 1..=366)? - 1),
            'a' | 'A' => self.weekday = Some(self.name(&WEEKDAYS)?),
            'u' => self.weekday = Some(self.number(1, 1..=7)? % 7),
            'w' => self.weekday = Some(self.number(1, 0..=6)?),
            'H' | 'k' => (self.clock[0], self.is_12_hour) = (self.number(2, 0..=23)?, false),
            'I' | 'l' => (self.clock[0], self.is_12_hour) = (self.number(2, 1..=12)? % 12, true),
            'M' => self.clock[1] = self.number(2, 0..=59)?,
            'S' => self.clock[2] = self.number(2, 0..=61)?,
            'p' => self.is_pm = self.name(&["am", "pm"])? == 1,
            's' => {
                let [year, month, day, clock @ .., _, _] =
                    broken_down(civil(self.number(18, 0..=i64::MAX)?).ok()?);
                (self.year, self.month, self.day, self.clock) = (Some(year), Some(month), Some(day), clock);
            }
            // jq reads the zone and ignores it.
            'z' => self.offset()?,
            'Z' => {
                self.rest =
                    self.rest.trim_ascii_start().trim_start_matches(|next: char| !next.is_ascii_whitespace())
            }
            'n' | 't' => self.read(" ")?,
            '%' => self.rest = self.rest.strip_prefix('%')?,
            _ => {
                self.unsupported = "CGgUVW".contains(directive).then_some(directive);
                self.read(expansion(directive)?)?;
            }
        }
        Some(())
    }

    fn number(&mut self, max_digits: usize, range: RangeInclusive<i64>) -> Option<i64> {
        let text = self.rest.trim_ascii_start();
        let (mut value, mut len) = (0, 0);
        for digit in text.bytes().take(max_digits).take_while(u8::is_ascii_digit) {
            if value * 10 > *range.end() {
                break;
            }
            (value, len) = (value * 10 + i64::from(digit - b'0'), len + 1);
        }
        self.rest = &text[len..];
        (len > 0 && range.contains(&value)).then_some(value)
    }

    /// In full or by its first three letters, in any case.
    fn name(&mut self, names: &[&str]) -> Option<i64> {
        let spellings = names
            .iter()
            .zip(0..)
            .flat_map(|(name, number)| [(*name, number), (name.get(..3).unwrap_or(name), number)]);
        for (spelling, number) in spellings {
            if self.rest.get(..spelling.len()).is_some_and(|start| start.eq_ignore_ascii_case(spelling)) {
                self.rest = &self.rest[spelling.len()..];
                return Some(number);
            }
        }
        None
    }

    fn offset(&mut self) -> Option<()> {
        let text = self.rest.trim_ascii_start();
        let len = match text.as_bytes() {
            [b'Z', ..] => 1,
            [b'+' | b'-', b'0'..=b'9', b'0'..=b'9', minutes @ ..] => match minutes {
                [b':', b'0'..=b'5', b'0'..=b'9', ..] => 6,
                [b'0'..=b'5', b'0'..=b'9', ..] => 5,
                _ => 3,
            },
            _ => return None,
        };
        self.rest = &text[len..];
        Some(())
    }

    fn fields(&self) -> Result<[i64; 8]> {
        let (year, mut month, mut day) =
            (self.year.unwrap_or(1900), self.month.unwrap_or(0), self.day.unwrap_or(0));
        // What jq leaves there when no date was given.
        let (mut weekday, mut day_of_year) = (8, 367);
        if self.year.or(self.month).or(self.day).is_some() {
            let new_year = to_seconds([year, 0, 1, 0, 0, 0])?;
            if let Some(given) = self.day_of_year {
                let [_, its_month, its_day, ..] = broken_down(civil(new_year + given * 86_400)?);
                (month, day) = (self.month.unwrap_or(its_month), self.day.unwrap_or(its_day));
            }
            let midnight = to_seconds([year, month, day, 0, 0, 0])?;
            (weekday, day_of_year) = (broken_down(civil(midnight)?)[6], (midnight - new_year) / 86_400);
        }
        let [hour, minute, second] = self.clock;
        let hour = hour + if self.is_12_hour && self.is_pm { 12 } else { 0 };
        Ok([
            year,
            month,
            day,
            hour,
            minute,
            second,
            self.weekday.unwrap_or(weekday),
            self.day_of_year.unwrap_or(day_of_year),
        ])
    }
}
