//! Numbers. As in jq, a literal keeps its digits until it is calculated with. Unlike in jq, integers stay exact
//! even then.

use std::cmp::Ordering;
use std::fmt::Write;
use std::rc::Rc;

use super::Value;

/// Any this many digits fit an `i64`.
const INT_DIGITS: usize = 18;
/// Up to here, every integer is a double.
pub const EXACT_IN_F64: f64 = (1_u64 << 53) as f64;

#[derive(Clone, Copy)]
pub enum Number<'a> {
    Int(i64),
    Float(f64),
    /// The power of ten and the coefficient.
    Decimal(i32, i64),
    Long(&'a Long),
}

/// `digits` times ten to the `power`.
#[derive(Clone)]
pub struct Long {
    pub negative: bool,
    /// Without leading zeros.
    pub digits: String,
    pub power: i64,
    pub nearest: f64,
}

/// Reads a number as jq does, which also takes `+1`, `.5`, `1.`, `007`, `nan` and `Infinity`.
#[inline(always)]
pub fn parse(text: &[u8]) -> Option<Value> {
    let negative = text.first() == Some(&b'-');
    let body = &text[usize::from(negative)..];
    if body.len() > INT_DIGITS || !body.first()?.is_ascii_digit() {
        return parse_any(text);
    }
    let (mut coefficient, mut point) = (0, None);
    for (position, &byte) in body.iter().enumerate() {
        match byte {
            b'0'..=b'9' => coefficient = coefficient * 10 + i64::from(byte - b'0'),
            b'.' if point.is_none() => point = Some(position + 1),
            _ => return parse_any(text),
        }
    }
    if negative && coefficient == 0 {
        return parse_any(text);
    }
    Some(decimal(
        point.map_or(0, |point| point as i32 - body.len() as i32),
        if negative { -coefficient } else { coefficient },
    ))
}

fn decimal(power: i32, coefficient: i64) -> Value {
    if power == 0 { Value::Int(coefficient) } else { Value::Decimal(power, coefficient) }
}

fn parse_any(text: &[u8]) -> Option<Value> {
    let text = str::from_utf8(text).ok()?;
    if let Ok(int) = text.parse::<std::num::NonZeroI64>() {
        return Some(Value::Int(int.get()));
    }
    let nearest: f64 = text.parse().ok()?;
    let (mantissa, exponent) = text.trim_start_matches(['+', '-']).split_once(['e', 'E']).unzip();
    let mantissa = mantissa.unwrap_or(text.trim_start_matches(['+', '-']));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let exponent = exponent
        .map_or(Ok(0), str::parse::<i32>)
        .ok()
        .filter(|exponent| exponent.unsigned_abs() < 1_000_000_000);
    let Some(exponent) = exponent.filter(|_| !whole.starts_with(char::is_alphabetic)) else {
        return Some(Value::Float(nearest));
    };
    let power = i64::from(exponent) - fraction.len() as i64;
    let digits = [whole, fraction].concat();
    let digits = &digits[digits.bytes().take_while(|&digit| digit == b'0').count().min(digits.len() - 1)..];
    let negative = text.starts_with('-');
    Some(match (digits.parse::<i64>(), i32::try_from(power)) {
        (Ok(size), Ok(power)) if size != 0 || !negative => {
            decimal(power, if negative { -size } else { size })
        }
        _ => Value::Long(Rc::new(Long { negative, digits: digits.into(), power, nearest })),
    })
}

/// A whole double becomes an integer where both mean the same.
pub fn from_f64(value: f64) -> Value {
    let int = value as i64;
    let same = (int as f64).to_bits() == value.to_bits() && value.abs() < EXACT_IN_F64;
    if same { Value::Int(int) } else { Value::Float(value) }
}

impl Number<'_> {
    #[inline]
    pub fn to_f64(self) -> f64 {
        const POWERS: [f64; 16] =
            [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
        match self {
            Self::Int(int) => int as f64,
            Self::Float(float) => float,
            // One division of two exact doubles rounds correctly.
            Self::Decimal(power @ -15..0, coefficient) if (coefficient as f64).abs() < EXACT_IN_F64 => {
                coefficient as f64 / POWERS[-power as usize]
            }
            Self::Decimal(power, coefficient) => {
                let mut text = [0; 40];
                let mut len = 0;
                for part in [itoa::Buffer::new().format(coefficient), "e", itoa::Buffer::new().format(power)]
                {
                    text[len..len + part.len()].copy_from_slice(part.as_bytes());
                    len += part.len();
                }
                str::from_utf8(&text[..len]).ok().and_then(|text| text.parse().ok()).unwrap_or(f64::NAN)
            }
            Self::Long(long) => long.nearest,
        }
    }

    pub fn is_integer(self) -> bool {
        match self {
            Self::Int(_) => true,
            Self::Long(long) => long.power == 0 && long.digits != "0",
            _ => false,
        }
    }

    /// Calls `with` with the sign, the digits and the power of ten. Those of a double are the fewest that read
    /// back as it; an infinite one is taken as the largest.
    #[inline]
    pub fn with_digits<T>(self, with: impl FnOnce(bool, &str, i64) -> T) -> T {
        let (mut buffer, mut text) = (itoa::Buffer::new(), String::new());
        let (negative, digits, power) = match self {
            Self::Long(long) => (long.negative, long.digits.as_str(), long.power),
            Self::Int(int) => (int < 0, buffer.format(int.unsigned_abs()), 0),
            Self::Decimal(power, coefficient) => {
                (coefficient < 0, buffer.format(coefficient.unsigned_abs()), power.into())
            }
            Self::Float(float) => {
                text.reserve(32);
                let _ = write!(text, "{:e}", float.abs().min(f64::MAX));
                text.retain(|sign| sign != '.');
                let (digits, exponent) = text.split_once('e').unwrap_or_default();
                (float.is_sign_negative(), digits, exponent.parse().unwrap_or(0) + 1 - digits.len() as i64)
            }
        };
        with(negative, digits, power)
    }

    fn spelled(self) -> Long {
        let nearest = self.to_f64();
        self.with_digits(|negative, digits, power| Long { negative, digits: digits.into(), power, nearest })
    }

    /// jq's order: two literals compare exactly, anything else as doubles. NaN has no place in it.
    #[inline]
    pub fn compare(self, other: Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Int(left), Self::Int(right)) => Some(left.cmp(&right)),
            (Self::Float(_), _) | (_, Self::Float(_)) => self.to_f64().partial_cmp(&other.to_f64()),
            _ => Some(self.total_order(other)),
        }
    }

    /// An order that is transitive, as sorting needs. NaN comes first.
    pub fn total_order(self, other: Self) -> Ordering {
        match (self, other) {
            (Self::Int(left), Self::Int(right)) => return left.cmp(&right),
            (Self::Decimal(power, left), Self::Decimal(same, right)) if power == same => {
                return left.cmp(&right);
            }
            _ => {}
        }
        let (left, right) = (self.to_f64(), other.to_f64());
        match left.partial_cmp(&right) {
            None => right.is_nan().cmp(&left.is_nan()),
            Some(Ordering::Equal) if !matches!((self, other), (Self::Float(_), Self::Float(_))) => {
                self.spelled().order(&other.spelled())
            }
            Some(order) => order,
        }
    }

    pub fn write(self, out: &mut Vec<u8>) {
        match self {
            Self::Int(int) => out.extend_from_slice(itoa::Buffer::new().format(int).as_bytes()),
            Self::Float(float) if float.is_nan() => out.extend_from_slice(b"null"),
            Self::Float(_) => self.with_digits(|negative, digits, power| {
                let point = power + digits.len() as i64;
                let exponent = (point <= -4 || power > 15).then(|| format!("e{:+03}", point - 1));
                write_digits(negative, digits, power, exponent, out);
            }),
            _ => self.with_digits(|negative, digits, power| write_literal(negative, digits, power, out)),
        }
    }
}

impl Long {
    fn order(&self, other: &Self) -> Ordering {
        let sign = |long: &Self| i8::from(long.digits != "0") * if long.negative { -1 } else { 1 };
        let point = |long: &Self| long.power + long.digits.len() as i64;
        let size = (point(self), self.digits.trim_end_matches('0'))
            .cmp(&(point(other), other.digits.trim_end_matches('0')));
        sign(self).cmp(&sign(other)).then(match sign(self) {
            0 => Ordering::Equal,
            1 => size,
            _ => size.reverse(),
        })
    }
}

fn write_literal(negative: bool, digits: &str, power: i64, out: &mut Vec<u8>) {
    let leading = power + digits.len() as i64 - 1;
    write_digits(negative, digits, power, (power > 0 || leading < -6).then(|| format!("E{leading:+}")), out);
}

/// With an `exponent`, the point goes after the first digit.
fn write_digits(negative: bool, digits: &str, power: i64, exponent: Option<String>, out: &mut Vec<u8>) {
    let zeros = |count: i64| std::iter::repeat_n(b'0', count.max(0) as usize);
    let point = if exponent.is_some() { 1 } else { power + digits.len() as i64 };
    let (whole, fraction) = digits.as_bytes().split_at(point.clamp(0, digits.len() as i64) as usize);
    out.extend(negative.then_some(b'-'));
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    out.extend(zeros(point - digits.len() as i64));
    if !fraction.is_empty() {
        out.push(b'.');
        out.extend(zeros(-point));
        out.extend_from_slice(fraction);
    }
    out.extend_from_slice(exponent.unwrap_or_default().as_bytes());
}
