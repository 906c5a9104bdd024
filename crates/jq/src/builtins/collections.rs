//! Builtins for arrays and objects.

use jaq_core::ops::Math;

use super::{Builtin, Filter, Run, Stream, builtin, plain, strings, with_args};
use crate::stop::{Result, Stop};
use crate::value::index::count_characters;
use crate::value::{Map, Value, View, arithmetic, order};

pub const ALL: &[Builtin] = &[
    plain("length", length),
    plain("keys_unsorted", keys),
    plain("keys", |input| match input.as_object() {
        Some(object) => Ok(order::sorted_members(object).into_iter().map(|member| member.0).collect()),
        None => keys(input),
    }),
    with_args("has", 1, |input, args| has(input, &args[0]).map(Value::Bool)),
    with_args("contains", 1, |input, args| {
        // To jq, true and false are different kinds.
        if input.type_name() != args[0].type_name() || input.is_true() != args[0].is_true() {
            return Err(Stop::about_both(input, &args[0], "cannot have their containment checked"));
        }
        Ok(contains(input, &args[0]).into())
    }),
    with_args("indices", 1, |input, args| match (input.view(), args[0].view()) {
        (View::Text(text), View::Text(part)) => Ok(strings::indices(text, part)),
        (View::Array(_), View::Array(_)) => input.index(&args[0]),
        (View::Array(_), _) => input.index(&args.to_vec().into()),
        _ => input.index(&args[0]),
    }),
    plain("to_entries", |input| {
        keys_exist(input)?;
        Ok(input
            .clone()
            .into_members()
            .map(|(key, value)| Value::object([("key", key), ("value", value)]))
            .collect())
    }),
    plain("from_entries", from_entries),
    plain("reverse", |input| match input.as_array() {
        Some(array) => Ok((0..array.len()).rev().filter_map(|position| array.get(position)).collect()),
        None if length(input)? == Value::Int(0) => Ok(Vec::new().into()),
        None => input.index(&arithmetic::calculate(length(input)?, Math::Sub, &Value::Int(1))?),
    }),
    plain("flatten", |input| flatten(input, f64::INFINITY)),
    with_args("flatten", 1, |input, args| {
        if args[0] < Value::Int(0) {
            return Err(Stop::error("flatten depth must not be negative"));
        }
        flatten(
            input,
            arithmetic::calculate(args[0].clone(), Math::Sub, &Value::Int(0))?.as_f64().unwrap_or_default(),
        )
    }),
    builtin(
        "add",
        1,
        Run::Higher(|input, _, terms| {
            let mut sum = Value::Null;
            terms.each(input, &mut |term| arithmetic::add(&mut sum, &term))?;
            Ok(sum)
        }),
    ),
    builtin(
        "map_values",
        1,
        Run::Higher(|input, _, change| map_values(&input, &|value| change.first(value))),
    ),
    builtin("_walk_inside", 1, Run::Higher(|input, _, change| walk_inside(input, change))),
    builtin(
        "_range",
        2,
        Run::Stream(|_, args| {
            if args.iter().any(|bound| bound.as_number().is_none()) {
                return Err(Stop::error("Range bounds must be numeric"));
            }
            range(&args[0], &args[1], &Value::Int(1))
        }),
    ),
    builtin("_range", 3, Run::Stream(|_, args| range(&args[0], &args[1], &args[2]))),
];

fn length(input: &Value) -> Result {
    Ok(match input.view() {
        View::Null => Value::Int(0),
        View::Bool(_) => return Err(Stop::about(input, "has no length")),
        View::Number(number) if number.to_f64().is_sign_negative() => arithmetic::negate(input)?,
        View::Number(_) => input.clone(),
        View::Text(text) => count_characters(text).into(),
        View::Array(array) => array.len().into(),
        View::Object(object) => object.len().into(),
    })
}

fn keys_exist(input: &Value) -> Result<()> {
    input.children().map(drop).ok_or_else(|| Stop::about(input, "has no keys"))
}

fn keys(input: &Value) -> Result {
    keys_exist(input)?;
    Ok(input.clone().into_members().map(|member| member.0).collect())
}

fn has(input: &Value, key: &Value) -> Result<bool> {
    match (input.view(), key.view()) {
        (View::Null, _) => Ok(false),
        (View::Object(object), View::Text(key)) => Ok(object.get(key).is_some()),
        (View::Array(array), View::Number(index)) => {
            Ok((0.0..array.len() as f64).contains(&index.to_f64().trunc()))
        }
        _ => Err(Stop::error(format!(
            "Cannot check whether {} has a {} key",
            input.type_name(),
            key.type_name()
        ))),
    }
}

fn contains(whole: &Value, part: &Value) -> bool {
    const FEW_PARTS: usize = 32;
    match (whole.view(), part.view()) {
        (View::Text(whole), View::Text(part)) => memchr::memmem::find(whole, part).is_some(),
        (View::Array(whole), View::Array(part)) => {
            // Sorting pays only for many parts. A part that is there as it stands then needs no search.
            let is_item = (part.len() > FEW_PARTS).then(|| order::membership(whole));
            part.iter().all(|part| {
                is_item.as_ref().is_some_and(|is_item| is_item(&part))
                    || whole.iter().any(|item| contains(&item, &part))
            })
        }
        (View::Object(whole), View::Object(part)) => part.iter().all(|(key, part)| {
            key.as_text().and_then(|key| whole.get(key)).is_some_and(|member| contains(&member, &part))
        }),
        _ => whole == part,
    }
}

fn from_entries(input: &Value) -> Result {
    let mut map = Map::default();
    for entry in input.children().ok_or_else(|| input.not_iterable())? {
        let mut key = Value::Null;
        for name in ["key", "Key", "name", "Name"] {
            if !key.is_true() {
                key = entry.index(&name.into())?;
            }
        }
        let name = if has(&entry, &"value".into())? { "value" } else { "Value" };
        map.try_insert(key, entry.index(&name.into())?)?;
    }
    Ok(map.into())
}

fn flatten(input: &Value, depth: f64) -> Result {
    fn gather(items: impl Iterator<Item = Value>, depth: f64, flat: &mut Vec<Value>) {
        for item in items {
            match item.as_array() {
                Some(inner) if depth != 0.0 => gather(inner.iter(), depth - 1.0, flat),
                _ => flat.push(item),
            }
        }
    }
    let mut flat = Vec::new();
    gather(input.children().ok_or_else(|| input.not_iterable())?, depth, &mut flat);
    Ok(flat.into())
}

fn map_values(input: &Value, change: &dyn Fn(Value) -> Result<Option<Value>>) -> Result {
    let Some(object) = input.as_object() else {
        return input
            .children()
            .ok_or_else(|| input.not_iterable())?
            .filter_map(|item| change(item).transpose())
            .collect();
    };
    let mut map = Map::with_capacity(object.len());
    for (key, value) in object.iter() {
        if let Some(value) = change(value)? {
            map.push(key, value);
        }
    }
    Ok(map.into())
}

/// `walk`, but for its last step on the input itself.
fn walk_inside(input: Value, change: &dyn Filter) -> Result {
    match input.view() {
        View::Object(_) => map_values(&input, &|value| change.first(walk_inside(value, change)?)),
        View::Array(array) => {
            let mut items = Vec::with_capacity(array.len());
            for item in array.iter() {
                change.each(walk_inside(item, change)?, &mut |output| {
                    items.push(output);
                    Ok(())
                })?;
            }
            Ok(items.into())
        }
        _ => Ok(input),
    }
}

fn range(start: &Value, end: &Value, step: &Value) -> Result<Stream<'static>> {
    if start.as_number().is_none() || step.as_number().is_none() {
        return Err(Stop::about_both(start, step, "cannot be added"));
    }
    let (end, step, direction) = (end.clone(), step.clone(), step.partial_cmp(&Value::Int(0)));
    let counted = std::iter::successors(Some(start.clone()), move |last| {
        arithmetic::calculate(last.clone(), Math::Add, &step).ok()
    });
    Ok(Box::new(counted.take_while(move |next| *next != end && end.partial_cmp(next) == direction)))
}
