//! The operations on values that may have no output, or many.

use super::env::Env;
use super::expr::{Expr, Op};
use super::flow::Item;
use super::paths;
use super::single::operands;
use crate::builtins::{Builtin, Run};
use crate::stop::{Result, Sink};
use crate::value::Value;

impl Item for Value {
    const HAS_PATH: bool = false;

    #[inline(always)]
    fn value(&self) -> &Value {
        self
    }

    #[inline(always)]
    fn iterate(&self, expr: &Expr, mut sink: impl FnMut(Self) -> Result<()>) -> Result<()> {
        let Some(children) = self.children() else { return expr.check_iterable(self) };
        let mut position = 0;
        #[expect(
            clippy::explicit_counter_loop,
            reason = "`enumerate` is not inlined, and moves each value again"
        )]
        for child in children {
            sink(child).map_err(|stop| stop.within(|| self.children()?.nth(position)))?;
            position += 1;
        }
        Ok(())
    }

    fn step(self, expr: &Expr, env: &Env, sink: Sink) -> Result<()> {
        match (&expr.op, expr.args.as_slice()) {
            (Op::Field(_), _) if self.as_object().is_none() && !self.is_null() => Ok(()),
            (Op::Index { .. }, [key]) => self.index(&key.peek(&self, env)?).map_or(Ok(()), sink),
            (Op::Recurse, _) => recurse(self, sink),
            (Op::Inputs, _) => env.inputs().for_each(sink),
            (Op::Path, [body]) => paths::each(body, self, env, sink),
            (Op::Apply(Builtin { run: Run::Stream(run), .. }), args) => {
                let outputs = run(&self, &operands(args, &self, env)?);
                outputs.map_err(|stop| stop.located(expr.at, Some(&self)))?.try_for_each(sink)
            }
            _ => sink(expr.value(self, env)?),
        }
    }
}

impl Expr {
    pub fn check_iterable(&self, input: &Value) -> Result<()> {
        if input.children().is_some() || matches!(self.op, Op::Iterate { optional: true }) {
            return Ok(());
        }
        Err(input.not_iterable().located(self.at, Some(input)))
    }
}

fn recurse(value: Value, sink: Sink) -> Result<()> {
    let Some(mut children) = value.children() else { return sink(value) };
    sink(value.clone())?;
    children.try_for_each(|child| recurse(child, sink))
}
