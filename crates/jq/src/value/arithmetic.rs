//! The operators `+`, `-`, `*`, `/` and `%`.

use std::rc::Rc;

use jaq_core::ops::Math;
use memchr::memmem;
use num_bigint::BigInt;
use spill_proto::Code;

use super::number::{self, Long};
use super::{Array, Number, Object, Value, View, order};
use crate::stop::{Cause, Result, Stop};

/// Arithmetic on longer integers is refused, since it takes quadratic time.
const MAX_DIGITS: usize = 10_000;

#[inline]
pub fn calculate(mut left: Value, operator: Math, right: &Value) -> Result {
    match (operator, left.view(), right.view()) {
        (Math::Div, View::Number(_), View::Number(divisor)) if divisor.to_f64() == 0.0 => {
            Err(Stop::about_both(&left, right, "cannot be divided because the divisor is zero"))
        }
        (Math::Rem, View::Number(rest), View::Number(divisor))
            if divisor.to_f64().abs() < 1.0 && !rest.to_f64().is_nan() =>
        {
            Err(Stop::about_both(&left, right, "cannot be divided (remainder) because the divisor is zero"))
        }
        (_, View::Number(left), View::Number(right)) => numbers(left, operator, right),
        (Math::Add, ..) => add(&mut left, right).map(|()| left),
        (Math::Sub, View::Array(items), View::Array(unwanted)) => Ok(without(items, unwanted)),
        (Math::Mul, View::Text(text), View::Number(times))
        | (Math::Mul, View::Number(times), View::Text(text)) => repeat(text, times.to_f64()),
        (Math::Mul, View::Object(_), View::Object(other)) => {
            merge_deeply(&mut left, other);
            Ok(left)
        }
        (Math::Div, View::Text(_), View::Text(_)) => Ok(split(&left, right)),
        (Math::Sub, ..) => Err(Stop::about_both(&left, right, "cannot be subtracted")),
        (Math::Mul, ..) => Err(Stop::about_both(&left, right, "cannot be multiplied")),
        (Math::Div, ..) => Err(Stop::about_both(&left, right, "cannot be divided")),
        (Math::Rem, ..) => Err(Stop::about_both(&left, right, "cannot be divided (remainder)")),
    }
}

/// Adds in place where nothing else holds `sum`, which keeps a long series linear.
#[inline]
pub fn add(sum: &mut Value, more: &Value) -> Result<()> {
    match (sum.view(), more.view()) {
        (View::Number(left), View::Number(right)) => *sum = numbers(left, Math::Add, right)?,
        (_, View::Null) => {}
        (View::Null, _) => *sum = more.clone(),
        (View::Text(_), View::Text(more)) => append(sum, more),
        (View::Array(_), View::Array(more)) => {
            sum.items_mut().into_iter().for_each(|items| items.extend(more.iter()))
        }
        (View::Object(_), View::Object(more)) => {
            if let Some(map) = sum.map_mut() {
                more.iter().for_each(|(key, value)| map.insert(key, value));
            }
        }
        _ => return Err(Stop::about_both(sum, more, "cannot be added")),
    }
    Ok(())
}

fn append(text: &mut Value, more: &[u8]) {
    if let Value::Text(shared) = text
        && let Some(own) = Rc::get_mut(shared)
    {
        return own.extend_from_slice(more);
    }
    *text = Value::from_utf8([text.as_text().unwrap_or_default(), more].concat());
}

/// The divisor is not zero.
#[inline(always)]
fn numbers(left: Number, operator: Math, right: Number) -> Result {
    if let (Number::Int(left), Number::Int(right)) = (left, right) {
        let exact = match operator {
            Math::Add => left.checked_add(right),
            Math::Sub => left.checked_sub(right),
            // jq keeps the sign of such a zero.
            Math::Mul | Math::Div if left == 0 && right < 0 || right == 0 && left < 0 => {
                return Ok(Value::Float(-0.0));
            }
            Math::Mul => left.checked_mul(right),
            Math::Div if left.wrapping_rem(right) != 0 => {
                return Ok(Value::Float(left as f64 / right as f64));
            }
            Math::Div => left.checked_div(right),
            Math::Rem => Some(left.wrapping_rem(right)),
        };
        if let Some(exact) = exact {
            return Ok(Value::Int(exact));
        }
    }
    if left.is_integer()
        && right.is_integer()
        && let Some(exact) = big_integers(left, operator, right)?
    {
        return Ok(exact);
    }
    let (left, right) = (left.to_f64(), right.to_f64());
    Ok(match operator {
        Math::Rem if left.is_nan() || right.is_nan() => Value::Float(f64::NAN),
        Math::Rem => Value::Int((left as i64).wrapping_rem(right as i64)),
        _ => number::from_f64(operator.run(left, right)),
    })
}

/// `None` for a division with a remainder.
#[cold]
fn big_integers(left: Number, operator: Math, right: Number) -> Result<Option<Value>> {
    let big = |number: Number| {
        let mut digits = Vec::new();
        number.write(&mut digits);
        (digits.len() <= MAX_DIGITS).then(|| BigInt::parse_bytes(&digits, 10)).flatten().ok_or_else(|| {
            Stop::new(
                Cause::Refused(Code::Limit),
                format!("cannot calculate with an integer of over {MAX_DIGITS} digits"),
            )
        })
    };
    let (left, right) = (big(left)?, big(right)?);
    if operator == Math::Div && &left % &right != BigInt::ZERO {
        return Ok(None);
    }
    Ok(number::parse(operator.run(left, right).to_string().as_bytes()))
}

pub fn negate(value: &Value) -> Result {
    Ok(match value.as_number().ok_or_else(|| Stop::about(value, "cannot be negated"))? {
        Number::Int(int) => return numbers(Number::Int(0), Math::Sub, Number::Int(int)),
        Number::Float(float) => number::from_f64(-float),
        Number::Decimal(power, coefficient) => Value::Decimal(power, -coefficient),
        Number::Long(long) => {
            let negative = !long.negative && long.digits != "0";
            Value::Long(Rc::new(Long { negative, nearest: -long.nearest, ..long.clone() }))
        }
    })
}

fn without(items: Array, unwanted: Array) -> Value {
    let is_unwanted = order::membership(unwanted);
    items.iter().filter(|item| !is_unwanted(item)).collect()
}

fn repeat(text: &[u8], times: f64) -> Result {
    if times < 0.0 || times.is_nan() {
        return Ok(Value::Null);
    }
    let times = times as i32 as usize;
    if text.len().saturating_mul(times) >= i32::MAX as usize {
        return Err(Stop::error("Repeat string result too long"));
    }
    Ok(Value::from_utf8(text.repeat(times)))
}

fn merge_deeply(target: &mut Value, other: Object) {
    let Some(map) = target.map_mut() else { return };
    for (key, value) in other.iter() {
        match (key.as_text().and_then(|key| map.get_mut(key)), value.as_object()) {
            (Some(old), Some(new)) if old.as_object().is_some() => merge_deeply(old, new),
            _ => map.insert(key, value),
        }
    }
}

/// Both are strings.
pub fn split(text: &Value, separator: &Value) -> Value {
    let (bytes, separator) = (text.as_text().unwrap_or_default(), separator.as_text().unwrap_or_default());
    if separator.is_empty() || bytes.is_empty() {
        return text
            .as_str()
            .unwrap_or_default()
            .chars()
            .map(|one| Value::from(&*one.encode_utf8(&mut [0; 4])))
            .collect();
    }
    let mut start = 0;
    let ends = memmem::find_iter(bytes, separator).chain([bytes.len()]);
    ends.map(|end| text.substring(std::mem::replace(&mut start, end + separator.len())..end)).collect()
}
