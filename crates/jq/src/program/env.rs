//! What the names of a running program stand for.
//!
//! An environment is a chain of bindings on the stack, so binding a variable allocates nothing.

use std::cell::Cell;

use super::expr::{Expr, Id};
use super::paths::Tracked;
use crate::stop::{Result, Stop};
use crate::value::Value;
use crate::{DataReader, Source};

pub struct Env<'a> {
    id: Id,
    binding: Binding<'a>,
    outer: Option<&'a Env<'a>>,
}

pub enum Binding<'a> {
    /// The outermost binding.
    World(&'a Inputs, DataReader<'a>),
    Variable(Value),
    /// Whether a `break` has named it.
    Label(&'a Cell<bool>),
    /// Its body.
    Function(&'a Expr),
    /// Those of one call. It has the id of the function.
    Arguments(&'a [Closure<'a>]),
    /// Has the id of the function too.
    Loop(&'a Cell<Option<Round>>),
}

/// A filter, and the environment where it was written.
pub type Closure<'a> = (&'a Expr, &'a Env<'a>);

/// What a function's loop runs on next.
pub struct Round {
    pub input: Tracked,
    pub variables: Vec<Value>,
}

/// The values that the program runs on. It may take some for itself with `input`.
pub struct Inputs {
    all: Value,
    next: Cell<usize>,
}

impl<'a> Env<'a> {
    pub fn new(inputs: &'a Inputs, read_data: DataReader<'a>) -> Self {
        Self { id: Id::MAX, binding: Binding::World(inputs, read_data), outer: None }
    }

    #[inline(always)]
    pub fn with(&'a self, id: Id, binding: Binding<'a>) -> Self {
        Self { id, binding, outer: Some(self) }
    }

    /// The innermost binding of `id` that `pick` takes. Lowering has made sure that there is one.
    #[inline(always)]
    pub fn find<T>(&'a self, id: Id, pick: impl Fn(&'a Self, &'a Binding<'a>) -> Option<T>) -> T {
        let chain = std::iter::successors(Some(self), |env| env.outer);
        let found = chain.filter(|env| env.id == id).find_map(|env| pick(env, &env.binding));
        found.expect("every name is bound")
    }

    #[inline(always)]
    pub fn variable(&self, id: Id) -> Value {
        self.find(
            id,
            |_, binding| if let Binding::Variable(value) = binding { Some(value.clone()) } else { None },
        )
    }

    pub fn arguments(&'a self, function: Id) -> &'a [Closure<'a>] {
        self.find(
            function,
            |_, binding| if let Binding::Arguments(all) = binding { Some(*all) } else { None },
        )
    }

    pub fn inputs(&'a self) -> &'a Inputs {
        self.world().0
    }

    /// `fromdata`
    pub fn read_data(&'a self, input: &Value) -> Result {
        let text = input.as_text().ok_or_else(|| Stop::about(input, "only strings can be parsed"))?;
        let tree = self.world().1(text).map_err(Stop::error)?;
        Ok(Source { tree: &tree, is_lines: false }.as_variable())
    }

    fn world(&'a self) -> (&'a Inputs, DataReader<'a>) {
        self.find(Id::MAX, |_, binding| {
            if let Binding::World(inputs, reader) = *binding { Some((inputs, reader)) } else { None }
        })
    }
}

impl Inputs {
    /// `all` is an array.
    pub fn new(all: Value) -> Self {
        Self { all, next: Cell::new(0) }
    }

    /// Gives `run` each one that is left. Those that `run` takes itself are not given again.
    #[inline(always)]
    pub fn for_each(&self, mut run: impl FnMut(Value) -> Result<()>) -> Result<()> {
        let Some(all) = self.all.as_array() else { return Ok(()) };
        loop {
            let position = self.next.get();
            let Some(input) = all.get(position) else { return Ok(()) };
            self.next.set(position + 1);
            all.prefetch_after(position);
            run(input).map_err(|stop| stop.within(|| all.get(position).filter(|_| all.len() > 1)))?;
        }
    }
}
