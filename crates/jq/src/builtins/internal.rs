//! Builtins for syntax, paths and control.

use super::{Builtin, Filter, Run, Stream, builtin, plain, signatures, with_args};
use crate::stop::{Cause, Result, Stop};
use crate::value::{Value, arithmetic, edit};

// These take any number of arguments.
pub static NEGATE: Builtin = plain("_negate", arithmetic::negate);
pub static INTERPOLATE: Builtin = with_args("_interpolate", 0, |_, pieces| {
    let mut text = Vec::with_capacity(32);
    pieces.iter().for_each(|piece| piece.write_as_text(&mut text));
    Ok(Value::from_utf8(text))
});
pub static PATH: Builtin =
    with_args("_path", 0, |input, keys| input.at_path(keys).map(|_| keys.to_vec().into()));
pub static UPDATE: Builtin = builtin("_update", 0, Run::Higher(update));
pub static UPDATE_ALL: Builtin = builtin("_update_all", 0, Run::Higher(update_all));

pub const ALL: &[Builtin] = &[
    plain("error", |input| Err(Stop::error(input.clone()))),
    plain("halt", |_| Err(Stop::new(Cause::Halt, Value::Null))),
    with_args("halt_error", 1, |input, _| Err(Stop::unsupported(input.clone()))),
    plain("builtins", |_| {
        let functions = signatures().filter(|(name, _)| !name.starts_with('@'));
        Ok(functions.map(|(name, arity)| format!("{name}/{arity}").into()).collect())
    }),
    with_args("getpath", 1, |input, args| input.at_path(&edit::keys_of(&args[0])?)),
    builtin(
        "setpath",
        2,
        Run::Edit(|mut input, args| {
            edit::update(&mut input, &edit::keys_of(&args[0])?, &mut |_| Ok(Some(args[1].clone())))?;
            Ok(input)
        }),
    ),
    builtin(
        "delpaths",
        1,
        Run::Edit(|input, args| {
            let paths =
                args[0].as_array().ok_or_else(|| Stop::error("Paths must be specified as an array"))?;
            edit::delete(input, &paths.items())
        }),
    ),
    builtin(
        "paths",
        0,
        Run::Stream(|input, _| Ok(Box::new(descendants(input).skip(1).map(|found| found.1)))),
    ),
    builtin("tostream", 0, Run::Stream(|input, _| Ok(Box::new(events(input.clone()))))),
    builtin(
        "_descendants",
        0,
        Run::Stream(|input, _| -> Result<Stream> {
            Ok(Box::new(descendants(input).map(|(value, path)| vec![path, value].into())))
        }),
    ),
];

fn descendants(root: &Value) -> impl Iterator<Item = (Value, Value)> + use<> {
    root.clone().descend(Value::from(Vec::new()), |path, key| {
        let parents = path.as_array().map(|parents| parents.items()).unwrap_or_default();
        parents.iter().cloned().chain([key]).collect()
    })
}

/// Each leaf with its path, and after each container the path of its last member.
fn events(root: Value) -> impl Iterator<Item = Value> {
    let (mut next, mut open, mut path) = (Some(root), Vec::new(), Vec::new());
    std::iter::from_fn(move || {
        loop {
            if let Some(value) = next.take() {
                if value.next_member(&mut 0).is_none() {
                    return Some(vec![path.clone().into(), value].into());
                }
                open.push((value, 0));
                path.push(Value::Null);
            }
            let (parent, cursor) = open.last_mut()?;
            let Some((key, member)) = parent.next_member(cursor) else {
                let event = vec![path.clone().into()];
                open.pop();
                path.pop();
                return Some(event.into());
            };
            (*path.last_mut()?, next) = (key, Some(member));
        }
    })
}

/// `|=` on one path. The first output counts, and none deletes.
fn update(mut input: Value, path: &[Value], change: &dyn Filter) -> Result {
    if edit::update(&mut input, path, &mut |old| change.first(old))? {
        return Ok(input);
    }
    edit::delete(input, &[path.to_vec().into()])
}

/// `|=` on an array of paths. Deleting comes last, so that no index shifts.
fn update_all(mut input: Value, args: &[Value], change: &dyn Filter) -> Result {
    let paths = args[0].as_array().map(|paths| paths.items()).unwrap_or_default();
    let mut doomed = Vec::new();
    for (position, path) in paths.iter().enumerate() {
        let keys = edit::keys_of(path)?;
        let next = paths.get(position + 1).map(edit::keys_of).transpose()?;
        let is_read_again = next.is_some_and(|next| next.starts_with(&keys));
        edit::update(&mut input, &keys, &mut |old| {
            let kept = is_read_again.then(|| old.clone());
            let new = change.first(old)?;
            doomed.extend(new.is_none().then(|| path.clone()));
            Ok(new.or(kept.filter(|kept| !kept.is_null())))
        })?;
    }
    edit::delete(input, &doomed)
}
