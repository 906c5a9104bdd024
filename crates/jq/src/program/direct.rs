//! Runs an [`Expr`] that needs no functions, labels or paths, without allocating along the way.
//!
//! An input is handed on by value wherever it is last used, so that `reduce` can change its state in place.

use std::cell::{Cell, RefCell};

use jaq_core::ops::Math;

use super::expr::{Expr, Field, Id, Op};
use crate::builtins::{Builtin, Filter, Run, Stream};
use crate::stop::{Result, Sink, Stop};
use crate::value::{Map, Value, arithmetic};

pub struct Env {
    /// By [`Id`]. Direct code never recurses, so each variable needs one place only.
    variables: Vec<RefCell<Value>>,
    inputs: Value,
    next_input: Cell<usize>,
}

impl Env {
    pub fn new(inputs: Value, variables: usize) -> Self {
        Self { variables: vec![RefCell::default(); variables], inputs, next_input: Cell::new(0) }
    }

    #[inline(always)]
    pub fn set(&self, id: Id, value: Value) {
        self.variables[id].replace(value);
    }

    fn input(&self) -> Option<Value> {
        let (inputs, position) =
            (self.inputs.as_array()?, self.next_input.replace(self.next_input.get() + 1));
        inputs.prefetch_after(position);
        inputs.get(position)
    }

    #[inline(always)]
    pub fn for_each_input(&self, mut run: impl FnMut(Value) -> Result<()>) -> Result<()> {
        let Some(inputs) = self.inputs.as_array() else { return Ok(()) };
        let (mut rest, mut position) = (inputs.iter(), 0);
        while let Some(input) = rest.next() {
            self.next_input.set(position + 1);
            run(input).map_err(|stop| stop.within(|| inputs.get(position).filter(|_| inputs.len() > 1)))?;
            position += 1;
            // The program may have taken some for itself.
            while position < self.next_input.get() && rest.next().is_some() {
                position += 1;
            }
        }
        Ok(())
    }
}

impl Expr {
    /// The output of an operand, when the input is needed again.
    #[inline(always)]
    pub fn peek(&self, input: &Value, env: &Env) -> Result {
        match &self.op {
            Op::Constant(value) => Ok(value.clone()),
            _ => self.read(input, env),
        }
    }

    /// Whether an operand's output is true. A filter spends its time here, so no value is made of the answer.
    fn holds(&self, input: &Value, env: &Env) -> Result<bool> {
        match (&self.op, self.args.as_slice()) {
            (Op::Constant(value), _) => Ok(value.is_true()),
            (Op::Compare(comparison), [left, right]) => {
                let computed;
                let right = if let Some(constant) = right.constant() {
                    constant
                } else {
                    computed = right.read(input, env)?;
                    &computed
                };
                match &left.op {
                    Op::Field(field) => Ok(comparison.run(&field.get(input, left.at)?, right)),
                    _ => Ok(comparison.run(&left.read(input, env)?, right)),
                }
            }
            (Op::If, [condition, then, otherwise]) => {
                if condition.holds(input, env)? { then } else { otherwise }.holds(input, env)
            }
            _ => Ok(self.read(input, env)?.is_true()),
        }
    }

    fn read(&self, input: &Value, env: &Env) -> Result {
        let locate = |stop: Stop| stop.located(self.at, Some(input));
        match (&self.op, self.args.as_slice()) {
            (Op::Field(field), _) => field.get(input, self.at),
            (Op::Constant(value), _) => Ok(value.clone()),
            (Op::Variable(id), _) => Ok(env.variables[*id].borrow().clone()),
            (Op::Index { .. }, [key]) => input.index(&key.peek(input, env)?).map_err(locate),
            (Op::Compare(_), _) => self.holds(input, env).map(Value::Bool),
            (Op::Pipe, [left, right]) => right.value(left.peek(input, env)?, env),
            (Op::If, [condition, then, otherwise]) => {
                if condition.holds(input, env)? { then } else { otherwise }.peek(input, env)
            }
            (Op::Object, members) => {
                let mut map = Map::with_capacity(members.len() / 2);
                for [key, value] in members.as_chunks().0 {
                    map.try_insert(key.peek(input, env)?, value.peek(input, env)?).map_err(locate)?;
                }
                Ok(map.into())
            }
            (Op::Apply(Builtin { run: Run::Plain(run), .. }), _) => run(input).map_err(locate),
            (Op::Apply(Builtin { run: Run::Args(run), .. }), [Expr { op: Op::Constant(arg), .. }]) => {
                run(input, std::slice::from_ref(arg)).map_err(locate)
            }
            (Op::Apply(Builtin { run: Run::Args(run), .. }), args) => {
                run(input, &operands(args, input, env)?).map_err(locate)
            }
            _ => self.value(input.clone(), env),
        }
    }

    /// The output of an expression that has exactly one.
    pub fn value(&self, input: Value, env: &Env) -> Result {
        match (&self.op, self.args.as_slice()) {
            (Op::Identity, _) => Ok(input),
            (Op::Field(field), _) => field.get(&input, self.at),
            (Op::Pipe, [left, right]) => right.value(left.value(input, env)?, env),
            (Op::If, [condition, then, otherwise]) => {
                if condition.holds(&input, env)? { then } else { otherwise }.value(input, env)
            }
            (Op::Math(operator), [left, right]) => {
                let right = right.peek(&input, env)?;
                arithmetic::calculate(left.value(input, env)?, *operator, &right)
                    .map_err(|stop| stop.located(self.at, None))
            }
            (Op::Object, members)
                if matches!(input, Value::Object(_)) && members.iter().any(Self::is_sum) =>
            {
                let mut parts = add_last(members, input, env)?.into_iter();
                let mut map = Map::with_capacity(members.len() / 2);
                while let (Some(key), Some(value)) = (parts.next(), parts.next()) {
                    map.try_insert(key, value).map_err(|stop| stop.located(self.at, None))?;
                }
                Ok(map.into())
            }
            (Op::Collect, [Self { op: Op::Comma, args: items, .. }])
                if matches!(input, Value::Array(_))
                    && items.iter().any(Self::is_sum)
                    && items.iter().all(Self::is_single) =>
            {
                add_last(items, input, env).map(Value::from)
            }
            (Op::Collect, [items]) => {
                let mut all = Vec::new();
                items.each(input, env, &mut |item| {
                    all.push(item);
                    Ok(())
                })?;
                Ok(all.into())
            }
            (Op::Alternative, [left, right]) => match left.optional(input.clone(), env)? {
                Some(value) if value.is_true() => Ok(value),
                _ => right.value(input, env),
            },
            (Op::Apply(Builtin { run: Run::Edit(run), .. }), args) => {
                let args = operands(args, &input, env)?;
                run(input, &args).map_err(|stop| stop.located(self.at, None))
            }
            (Op::Apply(Builtin { run: Run::Higher(_), .. }), [args @ .., filter]) => {
                let args = operands(args, &input, env)?;
                self.apply_higher(input, &args, &(filter, env))
            }
            (Op::Try | Op::Bind(_) | Op::Reduce(_) | Op::First, _) => {
                Ok(self.last(input, env)?.unwrap_or_default())
            }
            _ => self.read(&input, env),
        }
    }

    fn is_sum(&self) -> bool {
        matches!(self.op, Op::Math(Math::Add))
    }

    pub fn apply_higher(&self, input: Value, args: &[Value], filter: &dyn Filter) -> Result {
        let Op::Apply(Builtin { run: Run::Higher(run), .. }) = self.op else { return Ok(input) };
        // Keeping an owned input would stop it from changing in place.
        let stored = matches!(input, Value::StoredArray(..) | Value::StoredObject(..)).then(|| input.clone());
        run(input, args, filter).map_err(|stop| stop.located(self.at, stored.as_ref()))
    }

    /// The last output, if there is any.
    #[inline(always)]
    pub fn optional(&self, input: Value, env: &Env) -> Result<Option<Value>> {
        if self.is_single() { self.value(input, env).map(Some) } else { self.last(input, env) }
    }

    fn last(&self, input: Value, env: &Env) -> Result<Option<Value>> {
        let mut last = None;
        self.generate(input, env, &mut |output| {
            last = Some(output);
            Ok(())
        })?;
        Ok(last)
    }

    #[inline(always)]
    pub fn each(&self, input: Value, env: &Env, sink: Sink) -> Result<()> {
        match self.op {
            Op::Identity => sink(input),
            Op::Comma if self.args.is_empty() => Ok(()),
            _ if self.is_single() => sink(self.value(input, env)?),
            _ => self.generate(input, env, sink),
        }
    }

    /// Calls `then` with each output and the input.
    #[inline(always)]
    fn each_beside(
        &self,
        input: Value,
        env: &Env,
        mut then: impl FnMut(Value, Value) -> Result<()>,
    ) -> Result<()> {
        if self.is_single() {
            then(self.peek(&input, env)?, input)
        } else if self.at_most_one {
            self.last(input.clone(), env)?.map_or(Ok(()), |output| then(output, input))
        } else {
            self.generate(input.clone(), env, &mut |output| then(output, input.clone()))
        }
    }

    fn generate(&self, input: Value, env: &Env, sink: Sink) -> Result<()> {
        match (&self.op, self.args.as_slice()) {
            (Op::Pipe, [left, right]) => match &left.op {
                Op::Iterate { .. } => left.iterate(&input, |child| right.each(child, env, sink)),
                _ if left.is_single() => right.each(left.value(input, env)?, env, sink),
                _ => left.generate(input, env, &mut |output| right.each(output, env, sink)),
            },
            (Op::Iterate { .. }, _) => self.iterate(&input, sink),
            (Op::If, [condition, then, otherwise]) if condition.is_single() => {
                if condition.holds(&input, env)? { then } else { otherwise }.each(input, env, sink)
            }
            (Op::If, [condition, then, otherwise]) => {
                condition.each_beside(input, env, |condition, input| {
                    if condition.is_true() { then } else { otherwise }.each(input, env, sink)
                })
            }
            (Op::Comma, items) => items.iter().try_for_each(|item| item.each(input.clone(), env, sink)),
            (Op::Field(_), _) if input.as_object().is_none() && !input.is_null() => Ok(()),
            (Op::Field(_), _) => sink(self.read(&input, env)?),
            (Op::Index { .. }, [key]) => input.index(&key.peek(&input, env)?).map_or(Ok(()), sink),
            (Op::Recurse, _) => recurse(input, sink),
            (&Op::Bind(id), [source, body]) => source.each_beside(input, env, |value, input| {
                env.set(id, value);
                let ending = body.each(input, env, sink);
                env.set(id, Value::Null);
                ending
            }),
            (&Op::Reduce(id), [source, start, update]) => {
                start.each_beside(input, env, |mut state, input| {
                    source.each(input, env, &mut |item| {
                        env.set(id, item);
                        state = update.optional(std::mem::take(&mut state), env)?.unwrap_or_default();
                        Ok(())
                    })?;
                    sink(state)
                })
            }
            (Op::Alternative, [left, right]) => {
                let mut any = false;
                left.each(input.clone(), env, &mut |value| {
                    any |= value.is_true();
                    if value.is_true() { sink(value) } else { Ok(()) }
                })?;
                if any { Ok(()) } else { right.each(input, env, sink) }
            }
            (Op::Try, [body, handler]) => {
                let mut sink_failed = false;
                match body.each(input, env, &mut |output| sink(output).inspect_err(|_| sink_failed = true)) {
                    Err(stop) if !sink_failed => handler.each(stop.caught()?, env, sink),
                    ending => ending,
                }
            }
            (Op::First, [body]) => (body, env).first(input)?.map_or(Ok(()), sink),
            (Op::Limit, [count, body]) => {
                let mut left = count.peek(&input, env)?.as_f64().unwrap_or_default();
                let mut full = false;
                let ending = body.each(input, env, &mut |output| {
                    sink(output)?;
                    left -= 1.0;
                    full = left <= 0.0;
                    if full { Err(Stop::ENOUGH) } else { Ok(()) }
                });
                if full { Ok(()) } else { ending }
            }
            _ => self.stream(input, env)?.try_for_each(sink),
        }
    }

    #[inline(always)]
    fn iterate(&self, input: &Value, mut sink: impl FnMut(Value) -> Result<()>) -> Result<()> {
        let Some(children) = input.children() else { return self.check_iterable(input) };
        let mut position = 0;
        #[expect(
            clippy::explicit_counter_loop,
            reason = "`enumerate` is not inlined, and moves each value again"
        )]
        for child in children {
            sink(child).map_err(|stop| stop.within(|| input.children()?.nth(position)))?;
            position += 1;
        }
        Ok(())
    }

    pub fn check_iterable(&self, input: &Value) -> Result<()> {
        if input.children().is_some() || matches!(self.op, Op::Iterate { optional: true }) {
            return Ok(());
        }
        Err(input.not_iterable().located(self.at, Some(input)))
    }

    /// The outputs of an operation that generates them itself, to be pulled.
    pub fn stream<'a>(&self, input: Value, env: &'a Env) -> Result<Stream<'a>> {
        Ok(match self.op {
            Op::Iterate { .. } => {
                self.check_iterable(&input)?;
                Box::new(input.into_members().map(|member| member.1))
            }
            Op::Recurse => Box::new(input.descend((), |(), _| ()).map(|found| found.0)),
            Op::Apply(Builtin { run: Run::Stream(run), .. }) => {
                run(&input, &operands(&self.args, &input, env)?)
                    .map_err(|stop| stop.located(self.at, Some(&input)))?
            }
            _ => Box::new(std::iter::from_fn(|| env.input())),
        })
    }
}

/// As in jq, the last is evaluated first.
pub fn operands(args: &[Expr], input: &Value, env: &Env) -> Result<Vec<Value>> {
    let mut values = Vec::with_capacity(args.len());
    for arg in args.iter().rev() {
        values.push(arg.peek(input, env)?);
    }
    values.reverse();
    Ok(values)
}

/// The outputs of operands. Sums are finished after the input is let go, so that a state such as
/// `{ids: (.ids + [$id])}` grows in place.
fn add_last(parts: &[Expr], input: Value, env: &Env) -> Result<Vec<Value>> {
    let terms = |part: &Expr| {
        if !part.is_sum() {
            return Ok((Value::Null, part.peek(&input, env)?));
        }
        Ok((part.args[1].peek(&input, env)?, part.args[0].peek(&input, env)?))
    };
    let terms = parts.iter().map(terms).collect::<Result<Vec<_>>>()?;
    drop(input);
    let sums = terms.into_iter().zip(parts).map(|((more, mut sum), part)| {
        arithmetic::add(&mut sum, &more).map(|()| sum).map_err(|stop| stop.located(part.at, None))
    });
    sums.collect()
}

fn recurse(value: Value, sink: Sink) -> Result<()> {
    let Some(mut children) = value.children() else { return sink(value) };
    sink(value.clone())?;
    children.try_for_each(|child| recurse(child, sink))
}

impl Field {
    #[inline(always)]
    fn get(&self, input: &Value, at: usize) -> Result {
        let (Some(object), Some(name)) = (input.as_object(), self.name.as_text()) else {
            return input.index(&self.name).map_err(|stop| stop.located(at, Some(input)));
        };
        if let Some(value) = object.get_with(name, || self.fingerprint) {
            self.found.set(true);
            return Ok(value);
        }
        if object.len() > 0 {
            self.lacking.get_or_init(|| input.clone());
        }
        Ok(Value::Null)
    }
}

impl Filter for (&Expr, &Env) {
    fn each(&self, input: Value, sink: Sink) -> Result<()> {
        self.0.each(input, self.1, sink)
    }

    fn is_single(&self) -> bool {
        self.0.is_single()
    }

    fn first(&self, input: Value) -> Result<Option<Value>> {
        if self.0.at_most_one {
            return self.0.optional(input, self.1);
        }
        let mut first = None;
        let ending = self.each(input, &mut |output| {
            first = Some(output);
            Err(Stop::ENOUGH)
        });
        if first.is_some() { Ok(first) } else { ending.map(|()| None) }
    }
}
