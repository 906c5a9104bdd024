//! Builtins that order arrays.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::HashTable;

use super::{Builtin, Filter, Run, builtin, plain, with_args};
use crate::jq::stop::{Result, Stop};
use crate::jq::value::{Array, Number, Value, View, order};

const NO_SORT: &str = "cannot be sorted, as they are not both arrays";
const NO_EXTREME: &str = "cannot be iterated over";

pub const ALL: &[Builtin] = &[
    plain("sort", |input| by_items(input, sort)),
    plain("unique", |input| by_items(input, unique)),
    plain("min", |input| extreme_item(input, min)),
    plain("max", |input| extreme_item(input, max)),
    builtin("sort_by", 1, Run::Higher(|input, _, key| by_key(&input, key, sort, NO_SORT))),
    builtin("group_by", 1, Run::Higher(|input, _, key| by_key(&input, key, group, NO_SORT))),
    builtin("unique_by", 1, Run::Higher(|input, _, key| by_key(&input, key, unique, NO_SORT))),
    builtin("min_by", 1, Run::Higher(|input, _, key| by_key(&input, key, min, NO_EXTREME))),
    builtin("max_by", 1, Run::Higher(|input, _, key| by_key(&input, key, max, NO_EXTREME))),
    with_args("bsearch", 1, |input, args| {
        let array = input.as_array().ok_or_else(|| Stop::about(input, "cannot be searched from"))?;
        Ok(Value::Int(bsearch(array, &args[0])))
    }),
];

/// Gets an array and a key for each of its items.
type Arrange = fn(Array, &[Value]) -> Value;

fn by_items(input: &Value, arrange: Arrange) -> Result {
    let array =
        input.as_array().ok_or_else(|| Stop::about(input, "cannot be sorted, as it is not an array"))?;
    let items = array.items();
    Ok(arrange(Array::Owned(&items), &items))
}

fn extreme_item(input: &Value, arrange: Arrange) -> Result {
    by_items(input, arrange).map_err(|_| Stop::about_both(input, input, NO_EXTREME))
}

fn by_key(input: &Value, key: &dyn Filter, arrange: Arrange, complaint: &str) -> Result {
    let items = input.children().ok_or_else(|| input.not_iterable())?;
    let is_bare = key.is_single() && input.as_array().is_some();
    let mut keys = Vec::with_capacity(items.size_hint().0);
    for item in items {
        let found = if is_bare {
            key.first(item).map(Option::unwrap_or_default)
        } else {
            key.all(item).map(Value::from)
        };
        keys.push(found.map_err(|stop| stop.within(|| input.children()?.nth(keys.len())))?);
    }
    match input.as_array() {
        Some(array) => Ok(arrange(array, &keys)),
        None => Err(Stop::about_both(input, &keys.into(), complaint)),
    }
}

/// The positions of the keys in sorted order. Equal keys keep theirs.
fn sorted_positions(keys: &[Value]) -> impl Iterator<Item = usize> {
    // Sorting plain integers first leaves few values to compare: the top of the prefix, then the position.
    let entry = |(position, key)| order::prefix(key) >> 32 << 32 | position as u128;
    let position = |entry: &u128| *entry as u32 as usize;
    let mut entries: Vec<u128> = keys.iter().enumerate().map(entry).collect();
    entries.sort_unstable();
    for tied in entries.chunk_by_mut(|left, right| left >> 32 == right >> 32) {
        tied.sort_by(|left, right| order::total(&keys[position(left)], &keys[position(right)]));
    }
    entries.into_iter().map(move |entry| position(&entry))
}

fn sort(array: Array, keys: &[Value]) -> Value {
    let items = array.items();
    sorted_positions(keys).map(|position| items[position].clone()).collect()
}

/// The number of each key's group, counted in sorted order, and how many groups there are.
fn number_groups(keys: &[Value]) -> (Vec<usize>, usize) {
    let (distinct, which) = match distinct_by_hash(keys) {
        Some((distinct, which)) => (Cow::Owned(distinct), Some(which)),
        None => (Cow::Borrowed(keys), None),
    };
    let (mut numbers, mut count, mut last) = (vec![0; distinct.len()], 0, None);
    for position in sorted_positions(&distinct) {
        count += usize::from(last.replace(&distinct[position]) != Some(&distinct[position]));
        numbers[position] = count - 1;
    }
    (
        which.map(|which| which.into_iter().map(|position| numbers[position]).collect()).unwrap_or(numbers),
        count,
    )
}

/// The distinct keys, and which of them each key is. It gives up on keys that can be equal without being the same.
fn distinct_by_hash(keys: &[Value]) -> Option<(Vec<Value>, Vec<usize>)> {
    let hash = |key: &Value| match key.view() {
        View::Text(text) => Some(FixedState::default().hash_one(text)),
        View::Number(Number::Int(int)) => Some(FixedState::default().hash_one(int)),
        View::Null | View::Bool(_) => Some(0),
        _ => None,
    };
    let (mut distinct, mut which) = (Vec::<Value>::new(), Vec::with_capacity(keys.len()));
    let mut table = HashTable::<usize>::new();
    for key in keys {
        let slot = table.entry(
            hash(key)?,
            |&known| distinct[known] == *key,
            |&known| hash(&distinct[known]).unwrap_or(0),
        );
        let position = *slot.or_insert(distinct.len()).get();
        if position == distinct.len() {
            distinct.push(key.clone());
        }
        which.push(position);
    }
    Some((distinct, which))
}

fn group(array: Array, keys: &[Value]) -> Value {
    let (numbers, count) = number_groups(keys);
    let mut sizes = vec![0; count];
    numbers.iter().for_each(|&number| sizes[number] += 1);
    let mut groups: Vec<Vec<Value>> = sizes.into_iter().map(Vec::with_capacity).collect();
    array.iter().zip(numbers).for_each(|(item, number)| groups[number].push(item));
    groups.into_iter().map(Value::from).collect()
}

fn unique(array: Array, keys: &[Value]) -> Value {
    let (numbers, count) = number_groups(keys);
    let mut firsts = vec![0; count];
    numbers.into_iter().enumerate().rev().for_each(|(position, number)| firsts[number] = position);
    firsts.into_iter().filter_map(|position| array.get(position)).collect()
}

/// Of equal keys, the first.
fn min(array: Array, keys: &[Value]) -> Value {
    extreme(array, keys, true)
}

/// Of equal keys, the last.
fn max(array: Array, keys: &[Value]) -> Value {
    extreme(array, keys, false)
}

fn extreme(array: Array, keys: &[Value], is_min: bool) -> Value {
    let best =
        (0..keys.len()).reduce(|best, next| if (keys[next] < keys[best]) == is_min { next } else { best });
    best.and_then(|position| array.get(position)).unwrap_or_default()
}

/// Probes where jq does, since that decides which of several equal items is found.
fn bsearch(array: Array, wanted: &Value) -> i64 {
    let mut range = 0..array.len();
    while !range.is_empty() {
        let middle = range.start.midpoint(range.end);
        match array.get(middle).and_then(|item| wanted.partial_cmp(&item)) {
            Some(Ordering::Less) => range.end = middle,
            Some(Ordering::Greater) => range.start = middle + 1,
            _ => return middle as i64,
        }
    }
    -1 - range.start as i64
}
