//! Equality and order.

use std::cmp::Ordering;

use super::{Array, Number, Object, Value, View};

impl PartialEq for Value {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (self.view(), other.view()) {
            (View::Text(left), View::Text(right)) => same_text(left, right),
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

/// `==`, without the call to `memcmp` that costs more than comparing a short key.
#[inline(always)]
pub fn same_text(left: &[u8], right: &[u8]) -> bool {
    #[inline(always)]
    fn same_ends<const N: usize>(left: &[u8], right: &[u8]) -> bool {
        left.first_chunk::<N>() == right.first_chunk() && left.last_chunk::<N>() == right.last_chunk()
    }
    left.len() == right.len()
        && match left.len() {
            0..2 => left.first() == right.first(),
            2..4 => same_ends::<2>(left, right),
            4..8 => same_ends::<4>(left, right),
            8..=16 => same_ends::<8>(left, right),
            _ => left == right,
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
        if let (Self::Int(left), Self::Int(right)) = (self, other) {
            return left.partial_cmp(right);
        }
        Some(compare(self, other, |left, right| {
            left.compare(right)
                .unwrap_or_else(|| if left.to_f64().is_nan() { Ordering::Less } else { Ordering::Greater })
        }))
    }
}

/// A transitive order: the one that [`SortKeys`](super::SortKeys) sorts in.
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

/// A test for being equal to one of `items`, which takes no search through all of them.
pub fn membership(items: Array) -> impl Fn(&Value) -> bool + use<> {
    const SEARCHED_IN_ORDER: usize = 8;
    let mut items: Vec<Value> = items.iter().collect();
    if items.len() > SEARCHED_IN_ORDER {
        items.sort_unstable_by(total);
    }
    move |wanted| {
        if items.len() <= SEARCHED_IN_ORDER {
            return items.contains(wanted);
        }
        items.binary_search_by(|item| total(item, wanted)).is_ok_and(|at| items[at] == *wanted)
    }
}

pub fn sorted_members(object: Object) -> Vec<(Value, Value)> {
    let mut members = Vec::with_capacity(object.len());
    members.extend(object.iter());
    members.sort_unstable_by(|left, right| left.0.as_text().cmp(&right.0.as_text()));
    members
}

pub(super) fn rank(view: View) -> u8 {
    match view {
        View::Null => 0,
        View::Bool(value) => 1 + u8::from(value),
        View::Number(_) => 3,
        View::Text(_) => 4,
        View::Array(_) => 5,
        View::Object(_) => 6,
    }
}
