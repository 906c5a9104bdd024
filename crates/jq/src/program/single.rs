//! Computes an [`Expr`] that has exactly one output. Most parts of most programs do, and need no sink.

use jaq_core::ops::Math;

use super::env::Env;
use super::expr::{Expr, Field, Op};
use crate::builtins::{Builtin, Run};
use crate::stop::{Result, Stop};
use crate::value::{Map, Value, arithmetic};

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
    pub fn holds(&self, input: &Value, env: &Env) -> Result<bool> {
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
            (Op::Variable(id), _) => Ok(env.variable(*id)),
            (Op::Index { .. }, [key]) => input.index(&key.peek(input, env)?).map_err(locate),
            (Op::FromData, _) => env.read_data(input).map_err(locate),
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
            (Op::Apply(Builtin { run: Run::Higher(run), .. }), [args @ .., filter]) => {
                let args = operands(args, &input, env)?;
                // Keeping an owned input would stop it from changing in place.
                let stored =
                    matches!(input, Value::StoredArray(..) | Value::StoredObject(..)).then(|| input.clone());
                run(input, &args, &(filter, env)).map_err(|stop| stop.located(self.at, stored.as_ref()))
            }
            (Op::Try | Op::Bind(_) | Op::Reduce(_) | Op::First | Op::Define(_), _) => {
                Ok(self.last(input, env)?.unwrap_or_default())
            }
            _ => self.read(&input, env),
        }
    }

    fn is_sum(&self) -> bool {
        matches!(self.op, Op::Math(Math::Add))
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
