//! Changing and deleting what a path points to. Both work in place where nothing else holds the value.

use std::mem::take;

use super::index::{bounds, position};
use super::{Map, Value, View, order};
use crate::stop::{Result, Stop};
use crate::tree::MAX_DEPTH;

/// jq's limit on the index that an assignment may extend an array to.
const MAX_INDEX: usize = i32::MAX as usize >> 2;

/// The keys of a path that a program supplied.
pub fn keys_of(path: &Value) -> Result<std::borrow::Cow<'_, [Value]>> {
    match path.as_array() {
        None => Err(Stop::error("Path must be specified as an array")),
        Some(keys) if keys.len() > MAX_DEPTH => Err(Stop::error("Path too deep")),
        Some(keys) => Ok(keys.items()),
    }
}

/// Replaces the value at `path` with what `change` makes of it, and creates what is missing on the way.
///
/// If `change` yields nothing, this creates nothing and returns `false`, and the caller must delete the path.
pub fn update(
    target: &mut Value,
    path: &[Value],
    change: &mut dyn FnMut(Value) -> Result<Option<Value>>,
) -> Result<bool> {
    let Some((key, rest)) = path.split_first() else {
        let changed = change(take(target))?;
        return Ok(changed.map(|changed| *target = changed).is_some());
    };
    if let Some(member) = existing_member(target, key) {
        return update(member, rest, change);
    }
    let mut member = target.index(key)?;
    let changed = update(&mut member, rest, change)?;
    if changed {
        put(target, key, member)?;
    }
    Ok(changed)
}

fn existing_member<'a>(target: &'a mut Value, key: &Value) -> Option<&'a mut Value> {
    match key.view() {
        View::Text(key) => target.map_mut()?.get_mut(key),
        View::Number(index) => {
            let items = target.items_mut()?;
            position(index.to_f64(), items.len()).and_then(|position| items.get_mut(position))
        }
        _ => None,
    }
}

fn put(target: &mut Value, key: &Value, value: Value) -> Result<()> {
    if target.is_null() {
        *target = if key.as_text().is_some() { Map::default().into() } else { Vec::new().into() };
    }
    if let Some(map) = target.map_mut() {
        map.insert(key.clone(), value);
        return Ok(());
    }
    match (target.items_mut(), key.view()) {
        (Some(items), View::Number(index)) => match position(index.to_f64(), items.len()) {
            None if index.to_f64().is_nan() => {
                return Err(Stop::error("Cannot set array element at NaN index"));
            }
            None => return Err(Stop::error("Out of bounds negative array index")),
            Some(MAX_INDEX..) => return Err(Stop::error("Array index too large")),
            Some(position) => {
                items.resize(items.len().max(position + 1), Value::Null);
                items[position] = value;
            }
        },
        (Some(items), View::Object(ends)) => {
            let range = bounds(ends, items.len())?;
            let new = value
                .as_array()
                .ok_or_else(|| Stop::error("A slice of an array can only be assigned another array"))?;
            items.splice(range, new.iter());
        }
        (Some(_), _) => {
            return Err(Stop::error(format!("Cannot update field at {} index of array", key.type_name())));
        }
        (None, _) => return Err(Stop::error("Cannot update string slices")),
    }
    Ok(())
}

/// Deletes all `paths` at once, so that none shifts another.
pub fn delete(mut target: Value, paths: &[Value]) -> Result {
    let keys = paths.iter().map(|path| match path.as_array() {
        Some(_) => keys_of(path),
        None => Err(Stop::error(format!("Path must be specified as array, not {}", path.type_name()))),
    });
    let keys = keys.collect::<Result<Vec<_>>>()?;
    let mut paths: Vec<&[Value]> = keys.iter().map(|keys| &**keys).collect();
    if paths.iter().any(|path| path.is_empty()) {
        return Ok(Value::Null);
    }
    delete_within(&mut target, &mut paths)?;
    Ok(target)
}

/// No path is empty.
fn delete_within(target: &mut Value, paths: &mut [&[Value]]) -> Result<()> {
    paths.sort_by(|left, right| order::total(&left[0], &right[0]));
    let mut doomed = Vec::new();
    for group in paths.chunk_by_mut(|left, right| left[0] == right[0]) {
        let key = &group[0][..1];
        if group.iter().any(|path| path.len() == 1) {
            doomed.push(&key[0]);
        } else if !target.index(&key[0])?.is_null() {
            group.iter_mut().for_each(|path| *path = &path[1..]);
            update(target, key, &mut |mut member| delete_within(&mut member, group).map(|()| Some(member)))?;
        }
    }
    remove(target, &doomed)
}

pub fn remove(target: &mut Value, keys: &[&Value]) -> Result<()> {
    if keys.is_empty() || target.is_null() {
        return Ok(());
    }
    let cannot = |key: &Value, what| Stop::error(format!("Cannot delete {} {what}", key.type_name()));
    if let Some(map) = target.map_mut() {
        return keys.iter().try_for_each(|key| {
            key.as_text().map(|key| map.remove(key)).ok_or_else(|| cannot(key, "field of object"))
        });
    }
    let type_name = target.type_name();
    let items =
        target.items_mut().ok_or_else(|| Stop::error(format!("Cannot delete fields from {type_name}")))?;
    let mut keep = vec![true; items.len()];
    for key in keys {
        let range = match key.view() {
            View::Number(index) => {
                position(index.to_f64(), items.len()).map_or(0..0, |position| position..position + 1)
            }
            View::Object(ends) => bounds(ends, items.len())?,
            _ => return Err(cannot(key, "element of array")),
        };
        keep.get_mut(range).unwrap_or_default().fill(false);
    }
    let mut keep = keep.into_iter();
    items.retain(|_| keep.next() == Some(true));
    Ok(())
}
