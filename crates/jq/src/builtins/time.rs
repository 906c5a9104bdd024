//! Builtins for dates. A broken-down time is `[year, month from 0, day, hour, minute, second, weekday, day of year]`.

use std::time::SystemTime;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;

use super::{Builtin, plain, strptime, with_args};
use crate::stop::{Result, Stop};
use crate::value::{Value, number};

pub const ALL: &[Builtin] = &[
    plain("now", |_| Ok(Value::Float(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64()))),
    plain("gmtime", |input| {
        let seconds = input.as_f64().ok_or_else(|| Stop::error("gmtime() requires numeric inputs"))?;
        let mut fields = broken_down(civil(seconds as i64)?).map(Value::Int);
        fields[5] = number::from_f64(fields[5].as_f64().unwrap_or_default() + (seconds - seconds.floor()));
        Ok(fields.into_iter().collect())
    }),
    plain("mktime", |input| {
        input.as_array().ok_or_else(|| Stop::error("mktime requires array inputs"))?;
        seconds(input, "mktime").map(Value::Int)
    }),
    with_args("strftime", 1, |input, args| strftime(input, &args[0], "strftime/1", "GMT")),
    with_args("strflocaltime", 1, |input, args| strftime(input, &args[0], "strflocaltime/1", "UTC")),
    with_args("strptime", 1, |input, args| {
        let texts = input.as_str().zip(args[0].as_str());
        let (text, format) =
            texts.ok_or_else(|| Stop::error("strptime/1 requires string inputs and arguments"))?;
        strptime::parse(text, format)
    }),
];

#[cold]
fn out_of_range() -> Stop {
    Stop::unsupported("the date is outside the years -9999 to 9999; divide milliseconds by 1000")
}

pub fn civil(seconds: i64) -> Result<DateTime> {
    Timestamp::from_second(seconds).map(|time| Offset::UTC.to_datetime(time)).map_err(|_| out_of_range())
}

pub fn broken_down(time: DateTime) -> [i64; 8] {
    let (weekday, day_of_year) = (time.weekday().to_sunday_zero_offset(), time.day_of_year() - 1);
    let [month, day, hour, minute, second, weekday] =
        [time.month() - 1, time.day(), time.hour(), time.minute(), time.second(), weekday].map(i64::from);
    [time.year().into(), month, day, hour, minute, second, weekday, day_of_year.into()]
}

/// Seconds since 1970. A field beyond its range carries into the next, as in C.
pub fn to_seconds([year, month, day, hour, minute, second]: [i64; 6]) -> Result<i64> {
    let year = i16::try_from(year + month.div_euclid(12)).map_err(|_| out_of_range())?;
    let first = Date::new(year, month.rem_euclid(12) as i8 + 1, 1).map_err(|_| out_of_range())?;
    let first = first.duration_since(Date::constant(1970, 1, 1)).as_secs();
    Ok(first + (((day - 1) * 24 + hour) * 60 + minute) * 60 + second)
}

fn seconds(input: &Value, caller: &str) -> Result<i64> {
    let wrong = || Stop::error(format!("{caller} requires parsed datetime inputs"));
    if let Some(seconds) = input.as_f64() {
        return Ok(seconds as i64);
    }
    // As in C, the year counts from 1900.
    let mut fields = [1900, 0, 0, 0, 0, 0, 0, 0];
    for (field, given) in fields.iter_mut().zip(input.as_array().ok_or_else(wrong)?.iter()) {
        let given = given.as_f64().filter(|given| !given.is_nan()).ok_or_else(wrong)?;
        *field += i64::from((given - *field as f64) as i32);
    }
    let [fields @ .., _, _] = fields;
    to_seconds(fields)
}

/// What a directive stands for in the C locale.
pub fn expansion(directive: char) -> Option<&'static str> {
    Some(match directive {
        'c' => "%a %b %e %H:%M:%S %Y",
        'x' | 'D' => "%m/%d/%y",
        'X' | 'T' => "%H:%M:%S",
        'F' => "%Y-%m-%d",
        'R' => "%H:%M",
        'r' => "%I:%M:%S %p",
        _ => return None,
    })
}

fn strftime(input: &Value, format: &Value, caller: &str, zone: &str) -> Result {
    let seconds = seconds(input, caller)?;
    let format = format.as_str().ok_or_else(|| Stop::error(format!("{caller} requires a string format")))?;
    let mut out = String::new();
    write_time(civil(seconds)?, seconds, format, zone, &mut out)?;
    Ok(out.into())
}

/// jiff does the directives that it shares with C. As in C, an unknown one stays as it is.
fn write_time(time: DateTime, seconds: i64, mut format: &str, zone: &str, out: &mut String) -> Result<()> {
    while let Some((before, rest)) = format.split_once('%') {
        *out += before;
        let (flags, rest) =
            rest.split_at(rest.len() - rest.trim_start_matches(|flag| "-_^#0123456789".contains(flag)).len());
        let mut after = rest.strip_prefix(['E', 'O']).unwrap_or(rest).chars();
        let directive = after.next().unwrap_or('%');
        match (directive, expansion(directive)) {
            _ if flags.contains(|flag: char| matches!(flag, '1'..='9'))
                && "AaBbhPpZzscxXDTFRr".contains(directive) =>
            {
                return Err(Stop::unsupported(format!("a width is not supported for %{directive}")));
            }
            (_, Some(expanded)) => write_time(time, seconds, expanded, zone, out)?,
            ('Z', _) => *out += zone,
            ('z', _) => *out += "+0000",
            ('s', _) => *out += &seconds.to_string(),
            ('Y', _) if flags.is_empty() => *out += &time.year().to_string(),
            ('y', _) if flags.is_empty() => *out += &format!("{:02}", time.year().rem_euclid(100)),
            _ if "%AaBbhCdeGgHIjklMmnPpStUuVWwYy".contains(directive) => {
                let written = jiff::fmt::strtime::format(format!("%{flags}{directive}"), time);
                *out += &written.map_err(|error| Stop::unsupported(error.to_string()))?;
            }
            _ => *out += &format[before.len()..format.len() - after.as_str().len()],
        }
        format = after.as_str();
    }
    *out += format;
    Ok(())
}
