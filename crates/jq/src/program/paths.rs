//! `path(f)`: values that know how they were reached.

use std::rc::Rc;

use super::env::Env;
use super::expr::{Expr, Op};
use super::flow::Item;
use crate::stop::{Result, Sink, Stop};
use crate::value::{Value, edit};

/// As much of a value as jq shows in these errors.
const MENTION_BYTES: usize = 29;

#[derive(Clone, Default)]
pub struct Tracked {
    value: Value,
    path: Path,
}

#[derive(Clone, Default)]
enum Path {
    /// The value came from something other than indexing.
    #[default]
    Lost,
    Root,
    /// The path of the container, and the key.
    Inside(Rc<(Path, Value)>),
}

/// The outputs of `path(body)`.
pub fn each(body: &Expr, input: Value, env: &Env, sink: Sink) -> Result<()> {
    body.each(Tracked { value: input, path: Path::Root }, env, &mut |Tracked { value, path }| {
        if matches!(path, Path::Lost) {
            return Err(Stop::error(format!(
                "Invalid path expression with result {}",
                value.abridged(MENTION_BYTES)
            )));
        }
        let mut keys = Vec::new();
        let mut rest = &path;
        while let Path::Inside(step) = rest {
            keys.push(step.1.clone());
            rest = &step.0;
        }
        keys.reverse();
        sink(keys.into())
    })
}

impl Path {
    fn then(&self, key: Value) -> Self {
        Self::Inside(Rc::new((self.clone(), key)))
    }
}

impl Tracked {
    /// Refuses to go on from a value that has no path.
    fn check(&self, expr: &Expr, attempt: impl FnOnce() -> String) -> Result<()> {
        if !matches!(self.path, Path::Lost) {
            return Ok(());
        }
        let value = self.value.abridged(MENTION_BYTES);
        Err(Stop::error(format!("Invalid path expression near attempt to {} {value}", attempt()))
            .located(expr.at, None))
    }

    fn index(self, expr: &Expr, key: Value, optional: bool, sink: Sink<Self>) -> Result<()> {
        self.check(expr, || format!("access element {} of", key.abridged(MENTION_BYTES)))?;
        match self.value.index(&key) {
            Ok(value) => sink(Self { value, path: self.path.then(key) }),
            Err(_) if optional => Ok(()),
            Err(stop) => Err(stop.located(expr.at, Some(&self.value))),
        }
    }
}

impl Item for Tracked {
    const HAS_PATH: bool = true;

    fn value(&self) -> &Value {
        &self.value
    }

    fn iterate(&self, expr: &Expr, mut sink: impl FnMut(Self) -> Result<()>) -> Result<()> {
        self.check(expr, || "iterate through".into())?;
        expr.check_iterable(&self.value)?;
        self.value
            .clone()
            .into_members()
            .try_for_each(|(key, value)| sink(Self { value, path: self.path.then(key) }))
    }

    fn step(self, expr: &Expr, env: &Env, sink: Sink<Self>) -> Result<()> {
        match (&expr.op, expr.args.as_slice()) {
            (Op::Field(field), _) => self.index(expr, field.name.clone(), field.optional, sink),
            (&Op::Index { optional }, [key]) => {
                let key = key.peek(&self.value, env)?;
                self.index(expr, key, optional, sink)
            }
            (Op::Recurse, _) => {
                self.check(expr, || "iterate through".into())?;
                self.value
                    .descend(self.path, Path::then)
                    .try_for_each(|(value, path)| sink(Self { value, path }))
            }
            (Op::Apply(builtin), [keys]) if builtin.name == "getpath" && !matches!(self.path, Path::Lost) => {
                let locate = |stop: Stop| stop.located(expr.at, None);
                let keys = keys.peek(&self.value, env)?;
                let keys = edit::keys_of(&keys).map_err(locate)?;
                let value = self.value.at_path(&keys).map_err(locate)?;
                sink(Self { value, path: keys.iter().fold(self.path, |path, key| path.then(key.clone())) })
            }
            _ => expr.each(self.value.clone(), env, &mut |value: Value| {
                let path = if is_same(&value, &self.value) { self.path.clone() } else { Path::Lost };
                sink(Self { value, path })
            }),
        }
    }
}

impl From<Value> for Tracked {
    fn from(value: Value) -> Self {
        Self { value, path: Path::Lost }
    }
}

impl From<Tracked> for Value {
    fn from(tracked: Tracked) -> Self {
        tracked.value
    }
}

/// Whether it is the very same value. jq lets a path go on through such a one, as in `. as $x | $x.a`.
fn is_same(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Null | Value::Bool(_), _) => left == right,
        (Value::Array(left), Value::Array(right)) => Rc::ptr_eq(left, right),
        (Value::Object(left), Value::Object(right)) => Rc::ptr_eq(left, right),
        (Value::StoredArray(level, index, tape), Value::StoredArray(level2, index2, tape2))
        | (Value::StoredObject(level, index, tape), Value::StoredObject(level2, index2, tape2)) => {
            (level, index) == (level2, index2) && Rc::ptr_eq(tape, tape2)
        }
        _ => false,
    }
}
