//! Builtins that order arrays.

use std::cmp::Ordering;

use super::{Builtin, Filter, Run, builtin, plain, with_args};
use crate::stop::{Result, Stop};
use crate::value::{Array, SortKeys, Value};

const NO_SORT: &str = "cannot be sorted, as they are not both arrays";
const NO_EXTREME: &str = "cannot be iterated over";

pub const ALL: &[Builtin] = &[
    plain("sort", |input| by_items(input, sort)),
    plain("unique", |input| by_items(input, unique)),
    plain("min", |input| extreme_item(input, true)),
    plain("max", |input| extreme_item(input, false)),
    builtin("sort_by", 1, Run::Higher(|input, _, key| by_key(&input, key, sort))),
    builtin("group_by", 1, Run::Higher(|input, _, key| by_key(&input, key, group))),
    builtin("unique_by", 1, Run::Higher(|input, _, key| by_key(&input, key, unique))),
    builtin("min_by", 1, Run::Higher(|input, _, key| extreme_by(&input, key, true))),
    builtin("max_by", 1, Run::Higher(|input, _, key| extreme_by(&input, key, false))),
    with_args("bsearch", 1, |input, args| {
        let array = input.as_array().ok_or_else(|| Stop::about(input, "cannot be searched from"))?;
        Ok(Value::Int(bsearch(array, &args[0])))
    }),
];

/// Gets an array and a key for each of its items.
type Arrange = fn(Array, &SortKeys) -> Value;

fn by_items(input: &Value, arrange: Arrange) -> Result {
    let array =
        input.as_array().ok_or_else(|| Stop::about(input, "cannot be sorted, as it is not an array"))?;
    let mut keys = SortKeys::default();
    array.iter().for_each(|item| keys.push(&item));
    Ok(arrange(array, &keys))
}

fn by_key(input: &Value, key: &dyn Filter, arrange: Arrange) -> Result {
    let mut keys = SortKeys::default();
    let array = each_key(input, key, NO_SORT, |_, key| keys.push(&key))?;
    Ok(arrange(array, &keys))
}

/// Visits each position of an array with its key: all outputs of the filter, or its only one.
fn each_key<'a>(
    input: &'a Value,
    key: &dyn Filter,
    complaint: &str,
    mut visit: impl FnMut(usize, Value),
) -> Result<Array<'a>> {
    let items = input.children().ok_or_else(|| input.not_iterable())?;
    let all_outputs = |item| key.all(item).map(Value::from);
    let Some(array) = input.as_array() else {
        return Err(Stop::about_both(input, &items.map(all_outputs).collect::<Result>()?, complaint));
    };
    let is_single = key.is_single();
    for (position, item) in items.enumerate() {
        let found =
            if is_single { key.first(item).map(Option::unwrap_or_default) } else { all_outputs(item) };
        visit(position, found.map_err(|stop| stop.within(|| array.get(position)))?);
    }
    Ok(array)
}

fn sort(array: Array, keys: &SortKeys) -> Value {
    let items = array.items();
    keys.order().map(|position| items[position].clone()).collect()
}

fn group(array: Array, keys: &SortKeys) -> Value {
    let (first_equal, firsts) = keys.groups();
    let mut sizes = vec![0_u32; first_equal.len()];
    first_equal.iter().for_each(|&first| sizes[first as usize] += 1);
    let mut groups: Vec<_> = firsts.iter().map(|&first| Vec::with_capacity(sizes[first] as usize)).collect();
    let mut numbers = sizes;
    firsts.into_iter().zip(0..).for_each(|(first, number)| numbers[first] = number);
    array
        .iter()
        .zip(first_equal)
        .for_each(|(item, first)| groups[numbers[first as usize] as usize].push(item));
    groups.into_iter().map(Value::from).collect()
}

fn unique(array: Array, keys: &SortKeys) -> Value {
    keys.groups().1.into_iter().filter_map(|position| array.get(position)).collect()
}

/// The least or greatest key so far, and its position. Of equal keys, `min` takes the first and `max` the last.
struct Extreme {
    is_min: bool,
    best: Option<(usize, Value)>,
}

impl Extreme {
    #[inline(always)]
    fn consider(&mut self, position: usize, key: Value) {
        if self.best.as_ref().is_none_or(|best| (key < best.1) == self.is_min) {
            self.best = Some((position, key));
        }
    }
}

fn extreme_item(input: &Value, is_min: bool) -> Result {
    let array = input.as_array().ok_or_else(|| Stop::about_both(input, input, NO_EXTREME))?;
    let mut extreme = Extreme { is_min, best: None };
    array.iter().enumerate().for_each(|(position, item)| extreme.consider(position, item));
    Ok(extreme.best.unwrap_or_default().1)
}

fn extreme_by(input: &Value, key: &dyn Filter, is_min: bool) -> Result {
    let mut extreme = Extreme { is_min, best: None };
    let array = each_key(input, key, NO_EXTREME, |position, key| extreme.consider(position, key))?;
    Ok(extreme.best.and_then(|best| array.get(best.0)).unwrap_or_default())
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
