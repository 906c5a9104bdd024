//! jq's control flow. Each operation hands its outputs to a sink as it makes them.
//!
//! The same code runs for values and inside `path(…)`, where each [`Item`] also knows its path. An input is handed
//! on by value wherever it is last used, so that `reduce` can change its state in place.

use std::cell::Cell;

use super::env::{Binding, Closure, Env, Round};
use super::expr::{Expr, Id, Op};
use super::paths::Tracked;
use super::single::operands;
use crate::builtins::Filter;
use crate::stop::{Result, Sink, Stop};
use crate::value::Value;

/// What flows through a program. One that is made from a [`Value`] has no path.
pub trait Item: Clone + Default + From<Value> + Into<Value> + From<Tracked> + Into<Tracked> {
    const HAS_PATH: bool;

    fn value(&self) -> &Value;

    /// The outputs of `.[]`.
    fn iterate(&self, expr: &Expr, sink: impl FnMut(Self) -> Result<()>) -> Result<()>;

    /// The outputs of any other operation that is not control flow.
    fn step(self, expr: &Expr, env: &Env, sink: Sink<Self>) -> Result<()>;
}

impl Expr {
    #[inline(always)]
    pub fn each<T: Item>(&self, input: T, env: &Env, sink: Sink<T>) -> Result<()> {
        match self.op {
            Op::Identity => sink(input),
            Op::Comma if self.args.is_empty() => Ok(()),
            _ if self.is_computed::<T>() => sink(self.value(input.into(), env)?.into()),
            _ => self.generate(input, env, sink),
        }
    }

    /// Whether [`Self::value`] can give the output, with no sink.
    #[inline(always)]
    fn is_computed<T: Item>(&self) -> bool {
        !T::HAS_PATH && self.is_single()
    }

    /// The last output, if there is any.
    #[inline(always)]
    pub fn optional<T: Item>(&self, input: T, env: &Env) -> Result<Option<T>> {
        if self.is_computed::<T>() {
            Ok(Some(self.value(input.into(), env)?.into()))
        } else {
            self.last(input, env)
        }
    }

    pub fn last<T: Item>(&self, input: T, env: &Env) -> Result<Option<T>> {
        let mut last = None;
        self.generate(input, env, &mut |output| {
            last = Some(output);
            Ok(())
        })?;
        Ok(last)
    }

    fn first<T: Item>(&self, input: T, env: &Env) -> Result<Option<T>> {
        if self.at_most_one {
            return self.optional(input, env);
        }
        let mut first = None;
        let ending = self.each(input, env, &mut |output| {
            first = Some(output);
            Err(Stop::ENOUGH)
        });
        if first.is_some() { Ok(first) } else { ending.map(|()| None) }
    }

    /// Calls `then` with each output and the input.
    #[inline(always)]
    fn each_beside<T: Item>(
        &self,
        input: T,
        env: &Env,
        mut then: impl FnMut(Value, T) -> Result<()>,
    ) -> Result<()> {
        if self.is_single() {
            return then(self.peek(input.value(), env)?, input);
        }
        let (expr, env) = self.closure(env);
        if expr.at_most_one {
            expr.optional(input.value().clone(), env)?.map_or(Ok(()), |output| then(output, input))
        } else {
            expr.generate(input.value().clone(), env, &mut |output| then(output, input.clone()))
        }
    }

    fn generate<T: Item>(&self, input: T, env: &Env, sink: Sink<T>) -> Result<()> {
        match (&self.op, self.args.as_slice()) {
            (Op::Identity, _) => sink(input),
            (Op::Pipe, [left, right]) => match &left.op {
                Op::Iterate { .. } => input.iterate(left, |child| right.each(child, env, sink)),
                _ if left.is_computed::<T>() => right.each(left.value(input.into(), env)?.into(), env, sink),
                _ => left.generate(input, env, &mut |output| right.each(output, env, sink)),
            },
            (Op::Iterate { .. }, _) => input.iterate(self, sink),
            (Op::If, [condition, then, otherwise]) if condition.is_single() => {
                if condition.holds(input.value(), env)? { then } else { otherwise }.each(input, env, sink)
            }
            (Op::Comma, []) => Ok(()),
            (Op::Comma, [items @ .., last]) => {
                items.iter().try_for_each(|item| item.each(input.clone(), env, sink))?;
                last.each(input, env, sink)
            }
            (&Op::Bind(id), [source, body]) => source.each_beside(input, env, |value, input| {
                body.each(input, &env.with(id, Binding::Variable(value)), sink)
            }),
            (&Op::Define(id), [body, rest]) => rest.each(input, &env.with(id, Binding::Function(body)), sink),
            (&Op::Call(id), arguments) => call(id, arguments, input, env, sink),
            (Op::Parameter(..), _) => {
                let (argument, env) = self.closure(env);
                argument.each(input, env, sink)
            }
            _ => self.generate_rarer(input, env, sink),
        }
    }

    /// Apart from [`Self::generate`], whose frame is on the stack several times for each level of a recursion.
    #[inline(never)]
    fn generate_rarer<T: Item>(&self, input: T, env: &Env, sink: Sink<T>) -> Result<()> {
        match (&self.op, self.args.as_slice()) {
            (Op::If, [condition, then, otherwise]) => {
                condition.each_beside(input, env, |condition, input| {
                    if condition.is_true() { then } else { otherwise }.each(input, env, sink)
                })
            }
            (Op::Alternative, [left, right]) => {
                let mut any = false;
                left.each(input.clone(), env, &mut |output| {
                    any |= output.value().is_true();
                    if output.value().is_true() { sink(output) } else { Ok(()) }
                })?;
                if any { Ok(()) } else { right.each(input, env, sink) }
            }
            (Op::Try, [body, handler]) => {
                let mut sink_failed = false;
                match body.each(input, env, &mut |output| sink(output).inspect_err(|_| sink_failed = true)) {
                    Err(stop) if !sink_failed => handler.each(stop.caught()?.into(), env, sink),
                    ending => ending,
                }
            }
            (Op::Reduce(_) | Op::Foreach(_), [_, start, ..]) if start.at_most_one => {
                start.optional(input.clone(), env)?.map_or(Ok(()), |state| self.fold(state, input, env, sink))
            }
            (Op::Reduce(_) | Op::Foreach(_), [_, start, ..]) => {
                start.each(input.clone(), env, &mut |state| self.fold(state, input.clone(), env, sink))
            }
            (Op::First, [body]) => body.first(input, env)?.map_or(Ok(()), sink),
            (Op::Limit, [count, body]) => {
                let mut left = count.peek(input.value(), env)?.as_f64().unwrap_or_default();
                let mut full = false;
                let ending = body.each(input, env, &mut |output| {
                    sink(output)?;
                    left -= 1.0;
                    full = left <= 0.0;
                    if full { Err(Stop::ENOUGH) } else { Ok(()) }
                });
                if full { Ok(()) } else { ending }
            }
            (Op::Skip, [count, body]) => {
                let mut left = count.peek(input.value(), env)?.as_f64().unwrap_or_default();
                body.each(input, env, &mut |output| {
                    left -= 1.0;
                    if left < 0.0 { sink(output) } else { Ok(()) }
                })
            }
            (&Op::Label(id), [body]) => {
                let is_broken = Cell::new(false);
                let ending = body.each(input, &env.with(id, Binding::Label(&is_broken)), sink);
                if is_broken.get() { Ok(()) } else { ending }
            }
            (&Op::Break(id), _) => {
                env.find(id, |_, binding| if let Binding::Label(flag) = binding { Some(flag) } else { None })
                    .set(true);
                Err(Stop::ENOUGH)
            }
            (Op::Loop(id, variables), [body]) => repeat(*id, variables, body, input, env, sink),
            (&Op::Restart(id), arguments) => {
                let round =
                    Round { variables: operands(arguments, input.value(), env)?, input: input.into() };
                env.find(id, |_, binding| if let Binding::Loop(next) = binding { Some(next) } else { None })
                    .set(Some(round));
                Ok(())
            }
            _ => input.step(self, env, sink),
        }
    }

    /// `reduce` or `foreach`, from one starting state. Each goes on with the update's last output, or with null.
    fn fold<T: Item>(&self, mut state: T, input: T, env: &Env, sink: Sink<T>) -> Result<()> {
        let input: Value = input.into();
        match (&self.op, self.args.as_slice()) {
            (&Op::Reduce(id), [source, _, update]) => {
                source.each(input, env, &mut |item| {
                    let env = env.with(id, Binding::Variable(item));
                    state = update.optional(std::mem::take(&mut state), &env)?.unwrap_or_default();
                    Ok(())
                })?;
                sink(state)
            }
            (&Op::Foreach(id), [source, _, update, extract]) => source.each(input, env, &mut |item| {
                let env = env.with(id, Binding::Variable(item));
                update.each(std::mem::take(&mut state), &env, &mut |output| {
                    state = output.clone();
                    extract.each(output, &env, sink)
                })
            }),
            _ => Ok(()),
        }
    }

    /// A parameter stands for its argument. So a recursion that passes one on makes no chain of them.
    #[inline(always)]
    fn closure<'a>(&'a self, env: &'a Env<'a>) -> Closure<'a> {
        if let Op::Parameter(function, nth) = self.op { env.arguments(function)[nth] } else { (self, env) }
    }
}

#[inline(never)]
fn call<T: Item>(id: Id, arguments: &[Expr], input: T, env: &Env, sink: Sink<T>) -> Result<()> {
    let (body, definition) =
        env.find(
            id,
            |env, binding| if let Binding::Function(body) = binding { Some((body, env)) } else { None },
        );
    let arguments: Vec<_> = arguments.iter().map(|argument| argument.closure(env)).collect();
    body.each(input, &definition.with(id, Binding::Arguments(&arguments)), sink)
}

/// Runs `body` again for as long as it asks for another round.
fn repeat<T: Item>(id: Id, variables: &[Id], body: &Expr, input: T, env: &Env, sink: Sink<T>) -> Result<()> {
    let next = Cell::new(None);
    let env = env.with(id, Binding::Loop(&next));
    body.each(input, &env, sink)?;
    while let Some(mut round) = next.take() {
        with_variables(variables, &mut round.variables, &env, |env| {
            body.each(round.input.into(), env, sink)
        })?;
    }
    Ok(())
}

fn with_variables(
    ids: &[Id],
    values: &mut Vec<Value>,
    env: &Env,
    run: impl FnOnce(&Env) -> Result<()>,
) -> Result<()> {
    match (ids, values.pop()) {
        ([earlier @ .., id], Some(value)) => {
            with_variables(earlier, values, &env.with(*id, Binding::Variable(value)), run)
        }
        _ => run(env),
    }
}

impl Filter for Closure<'_> {
    fn each(&self, input: Value, sink: Sink) -> Result<()> {
        self.0.each(input, self.1, sink)
    }

    fn is_single(&self) -> bool {
        self.0.is_single()
    }

    fn first(&self, input: Value) -> Result<Option<Value>> {
        self.0.first(input, self.1)
    }
}
