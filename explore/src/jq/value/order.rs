//! Equality and order.

use std::cmp::Ordering;

use jaq_core::ops::Cmp;

use super::{Number, Object, Value, View};

impl PartialEq for Value {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (self.view(), other.view()) {
            (View::Text(left), View::Text(right)) => left == right,
            (View::Number(left), View::Number(right)) => left.compare(right) == Some(Ordering::Equal),
            (View::Null, View::Null) => true,
            (View::Bool(left), View::Bool(right)) => left == right,
            (View::Array(_), View::Array(_)) | (View::Object(_), View::Object(_)) => {
                same_members(self, other)
            }
            _ => false,
        }
    }
}

fn same_members(left: &Value, right: &Value) -> bool {
    match (left.view(), right.view()) {
        (View::Array(left), View::Array(right)) => left.len() == right.len() && left.iter().eq(right.iter()),
        (View::Object(left), View::Object(right)) => {
            let shared =
                |(key, value): (Value, Value)| key.as_text().and_then(|key| right.get(key)) == Some(value);
            left.len() == right.len() && left.iter().all(shared)
        }
        _ => false,
    }
}

/// jq's `<`, under which NaN is below every number, itself included.
impl PartialOrd for Value {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(compare(self, other, |left, right| {
            left.compare(right)
                .unwrap_or_else(|| if left.to_f64().is_nan() { Ordering::Less } else { Ordering::Greater })
        }))
    }
}

#[inline]
pub fn holds(left: &Value, comparison: Cmp, right: &Value) -> Value {
    Value::Bool(comparison.run(left, right))
}

/// The order for sorting.
pub fn total(left: &Value, right: &Value) -> Ordering {
    compare(left, right, |left, right| left.total_order(right))
}

fn compare(left: &Value, right: &Value, numbers: impl Fn(Number, Number) -> Ordering + Copy) -> Ordering {
    let first_difference = |pairs: &mut dyn Iterator<Item = (Value, Value)>| {
        pairs.map(|(left, right)| compare(&left, &right, numbers)).find(|order| order.is_ne())
    };
    match (left.view(), right.view()) {
        (View::Number(left), View::Number(right)) => numbers(left, right),
        (View::Text(left), View::Text(right)) => left.cmp(right),
        (View::Array(left), View::Array(right)) => {
            first_difference(&mut left.iter().zip(right.iter())).unwrap_or(left.len().cmp(&right.len()))
        }
        (View::Object(left), View::Object(right)) => {
            let (left, right) = (sorted_members(left), sorted_members(right));
            let keys =
                left.iter().map(|(key, _)| key.as_text()).cmp(right.iter().map(|(key, _)| key.as_text()));
            let mut values = left.into_iter().zip(right).map(|(left, right)| (left.1, right.1));
            keys.then_with(|| first_difference(&mut values).unwrap_or(Ordering::Equal))
        }
        (left, right) => rank(left).cmp(&rank(right)),
    }
}

pub fn sorted_members(object: Object) -> Vec<(Value, Value)> {
    let mut members = Vec::with_capacity(object.len());
    members.extend(object.iter());
    members.sort_unstable_by(|left, right| left.0.as_text().cmp(&right.0.as_text()));
    members
}

fn rank(view: View) -> u64 {
    match view {
        View::Null => 0,
        View::Bool(value) => 1 + u64::from(value),
        View::Number(_) => 3,
        View::Text(_) => 4,
        View::Array(_) => 5,
        View::Object(_) => 6,
    }
}

/// An integer that orders two values as [`total`] does whenever it differs between them.
pub fn prefix(value: &Value) -> u128 {
    let detail = match value.view() {
        View::Number(number) if number.to_f64().is_nan() => 0,
        View::Number(number) => {
            // Adding zero turns -0 into 0.
            let bits = (number.to_f64() + 0.0).to_bits();
            u128::from(if bits >> 63 == 1 { !bits } else { bits | 1 << 63 }) << 64
        }
        View::Text(text) => {
            let mut start = [0; 16];
            let len = text.len().min(16);
            start[..len].copy_from_slice(&text[..len]);
            u128::from_be_bytes(start)
        }
        View::Array(array) => array
            .get(0)
            .filter(|first| first.children().is_none())
            .map_or_else(|| if array.len() == 0 { 0 } else { u128::MAX }, |first| prefix(&first)),
        _ => 0,
    };
    u128::from(rank(value.view())) << 125 | detail >> 3
}
