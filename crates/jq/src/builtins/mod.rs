//! The builtins that are written in Rust. The others are in `prelude.jq`.

mod collections;
mod convert;
mod dialect;
mod formats;
pub mod internal;
mod math;
mod regex;
mod sorting;
mod strings;
mod strptime;
mod time;

use super::program::prelude;
use super::stop::{Result, Sink};
use super::value::Value;

pub type Stream<'a> = Box<dyn Iterator<Item = Value> + 'a>;

/// A filter that is passed to a builtin.
pub trait Filter {
    fn each(&self, input: Value, sink: Sink) -> Result<()>;
    fn first(&self, input: Value) -> Result<Option<Value>>;
    /// It always has exactly one output.
    fn is_single(&self) -> bool;

    fn all(&self, input: Value) -> Result<Vec<Value>> {
        let mut all = Vec::new();
        self.each(input, &mut |output| {
            all.push(output);
            Ok(())
        })?;
        Ok(all)
    }
}

pub struct Builtin {
    pub name: &'static str,
    pub arity: usize,
    pub run: Run,
}

/// Each gets the input first. All but `Stream` have exactly one output.
pub enum Run {
    Plain(fn(&Value) -> Result),
    Args(fn(&Value, &[Value]) -> Result),
    /// Takes the input, to change it in place.
    Edit(fn(Value, &[Value]) -> Result),
    Stream(fn(&Value, &[Value]) -> Result<Stream<'static>>),
    /// The last argument is a filter.
    Higher(fn(Value, &[Value], &dyn Filter) -> Result),
}

const fn builtin(name: &'static str, arity: usize, run: Run) -> Builtin {
    Builtin { name, arity, run }
}

const fn plain(name: &'static str, run: fn(&Value) -> Result) -> Builtin {
    builtin(name, 0, Run::Plain(run))
}

const fn with_args(name: &'static str, arity: usize, run: fn(&Value, &[Value]) -> Result) -> Builtin {
    builtin(name, arity, Run::Args(run))
}

fn all() -> impl Iterator<Item = &'static Builtin> {
    [
        collections::ALL,
        convert::ALL,
        formats::ALL,
        internal::ALL,
        math::ALL,
        regex::ALL,
        sorting::ALL,
        strings::ALL,
        time::ALL,
    ]
    .into_iter()
    .flatten()
}

pub fn find(name: &str, arity: usize) -> Option<&'static Builtin> {
    all().find(|builtin| builtin.name == name && builtin.arity == arity)
}

/// The name and arity of everything that a program can call.
pub fn signatures<'a>() -> impl Iterator<Item = (&'a str, usize)> {
    let operations = [("empty", 0), ("inputs", 0), ("fromdata", 0), ("first", 1), ("path", 1)];
    let in_rust = all().map(|builtin| (builtin.name, builtin.arity));
    let in_jq = prelude().iter().map(|definition| (definition.name, definition.args.len()));
    in_rust
        .chain(in_jq)
        .chain(operations)
        .filter(|(name, _)| !name.starts_with('_'))
        .map(|(name, arity)| (name as &str, arity))
}
