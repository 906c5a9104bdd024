//! The calls that jaq-core makes back into direct code.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use jaq_core::box_iter::{BoxIter, box_once};
use jaq_core::compile::TermId;
use jaq_core::data::HasLut;
use jaq_core::native::Fun;
use jaq_core::{Bind, Ctx, Cv, DataT, Error, Exn, Lut, Native, ValX, ValXs};

use super::direct::{Env, operands};
use super::expr::{Expr, Id, Op};
use crate::builtins::Filter;
use crate::stop::{Cause, Fault, Result, Sink, Stop};
use crate::value::{Value, edit};

/// Ends a tracked path that went through something other than indexing. No real key is null.
const LOST: Value = Value::Null;

pub struct Jq;

impl DataT for Jq {
    type V<'a> = Value;
    type Data<'a> = &'a Shared<'a>;
}

pub struct Shared<'a> {
    pub lut: &'a Lut<Jq>,
    pub leaves: &'a [Leaf<'a>],
    pub env: &'a Env,
    /// The latest fault in full, since jaq's exceptions carry only a value.
    pub fault: &'a RefCell<Option<Box<Fault>>>,
}

impl<'a> HasLut<'a, Jq> for &'a Shared<'a> {
    fn lut(&self) -> &'a Lut<Jq> {
        self.lut
    }
}

impl Shared<'_> {
    fn exception<'a>(&self, stop: Stop) -> Exn<'a, Value> {
        let error =
            stop.0.as_ref().filter(|fault| fault.cause == Cause::Error).map(|fault| fault.value.clone());
        self.fault.replace(stop.0);
        error.map_or_else(|| Exn::halt(0), |error| Error::new(error).into())
    }

    pub fn stop(&self, exception: Exn<Value>) -> Stop {
        match (exception.get_err().map(Error::into_val), self.fault.take()) {
            (Ok(error), fault) if fault.as_ref().is_none_or(|fault| fault.value != error) => {
                Stop::error(error)
            }
            (_, fault) => Stop(fault),
        }
    }
}

/// A part of the program that jaq-core sees as one call.
pub struct Leaf<'a> {
    pub expr: &'a Expr,
    /// Those that jaq-core binds and passes in.
    pub variables: Vec<Id>,
}

impl Leaf<'_> {
    pub fn native_name(&self) -> &'static str {
        if self.expr.is_direct { "direct" } else { "higher" }
    }

    /// Runs `work` with the variables in place. They are let go after it, so that their values are not shared.
    fn with_variables<T>(&self, ctx: &mut Ctx<Jq>, work: impl FnOnce() -> T) -> T {
        let env = ctx.data().env;
        self.variables.iter().rev().for_each(|&id| env.set(id, ctx.pop_var()));
        let result = work();
        self.variables.iter().for_each(|&id| env.set(id, Value::Null));
        result
    }
}

fn pop_leaf<'a>(ctx: &mut Ctx<'a, Jq>) -> (&'a Shared<'a>, &'a Leaf<'a>) {
    let shared = *ctx.data();
    (shared, &shared.leaves[ctx.pop_var().as_f64().unwrap_or_default() as usize])
}

pub fn all(leaves: &[Leaf]) -> Vec<Fun<Jq>> {
    let filters = |count| vec![Bind::Fun(()); count].into_boxed_slice();
    let mut all: Vec<Fun<Jq>> = vec![
        (
            "empty",
            filters(0),
            Native::new(|_| Box::new(std::iter::empty())).with_paths(|_| Box::new(std::iter::empty())),
        ),
        ("either", filters(2), either()),
        ("last_or_null", filters(1), last_or_null()),
        ("path", filters(1), Native::<Jq>::new(|call| path(call))),
    ];
    all.extend(jaq_core::funs().filter(|function| matches!(function.0, "first" | "limit" | "skip")));
    for (name, variables) in
        leaves.iter().map(|leaf| (leaf.native_name(), leaf.variables.len())).collect::<BTreeSet<_>>()
    {
        let mut args = vec![Bind::Var(()); variables];
        args.extend((name == "higher").then_some(Bind::Fun(())));
        args.push(Bind::Var(()));
        all.push((
            name,
            args.into(),
            if name == "higher" { Native::<Jq>::new(|call| higher(call)) } else { direct() },
        ));
    }
    all
}

fn direct() -> Native<Jq> {
    Native::<Jq>::new(|(mut ctx, input)| {
        let (shared, leaf) = pop_leaf(&mut ctx);
        leaf.with_variables(&mut ctx, || outputs(shared, leaf.expr, input))
    })
    .with_paths(|(mut ctx, (input, path))| {
        let (shared, leaf) = pop_leaf(&mut ctx);
        let is_lost = path.head().is_some_and(Value::is_null);
        leaf.with_variables(&mut ctx, || {
            let steps = track(shared, leaf.expr, input, (path, is_lost), |path, key| path.clone().cons(key));
            steps.unwrap_or_else(|stop| box_once(Err(shared.exception(stop.located(leaf.expr.at, None)))))
        })
    })
}

fn outputs<'a>(shared: &'a Shared<'a>, expr: &Expr, input: Value) -> ValXs<'a, Value> {
    if expr.at_most_one {
        return Box::new(
            expr.optional(input, shared.env).map_err(|stop| shared.exception(stop)).transpose().into_iter(),
        );
    }
    match expr.stream(input, shared.env) {
        Ok(stream) => Box::new(stream.map(Ok)),
        Err(stop) => box_once(Err(shared.exception(stop))),
    }
}

/// The outputs of one operation, each with its path.
fn track<'a, P: Clone + 'a>(
    shared: &'a Shared<'a>,
    expr: &Expr,
    input: Value,
    (path, is_lost): (P, bool),
    extend: fn(&P, Value) -> P,
) -> Result<BoxIter<'a, ValX<'a, (Value, P), Value>>> {
    let lost_at = |attempt: String| {
        Stop::error(format!("Invalid path expression near attempt to {attempt} {}", input.abridged(29)))
    };
    let (key, optional) = match &expr.op {
        Op::Field(field) => (field.name.clone(), field.optional),
        Op::Index { optional } => (expr.args[0].peek(&input, shared.env)?, *optional),
        Op::Iterate { .. } | Op::Recurse if is_lost => return Err(lost_at("iterate through".into())),
        Op::Iterate { .. } => {
            expr.check_iterable(&input)?;
            return Ok(Box::new(
                input.into_members().map(move |(key, value)| Ok((value, extend(&path, key)))),
            ));
        }
        Op::Recurse => return Ok(Box::new(input.descend(path, extend).map(Ok))),
        Op::Apply(builtin) if builtin.name == "getpath" && !is_lost => {
            let keys = expr.args[0].peek(&input, shared.env)?;
            let keys = edit::keys_of(&keys)?;
            let value = input.at_path(&keys)?;
            return Ok(box_once(Ok((value, keys.iter().fold(path, |path, key| extend(&path, key.clone()))))));
        }
        _ => {
            let keep_if_same = move |value, input: &Value| {
                if is_same(&value, input) { (value, path.clone()) } else { (value, extend(&path, LOST)) }
            };
            return Ok(Box::new(
                outputs(shared, expr, input.clone()).map(move |value| Ok(keep_if_same(value?, &input))),
            ));
        }
    };
    if is_lost {
        return Err(lost_at(format!("access element {} of", key.abridged(29))));
    }
    match input.index(&key) {
        Err(_) if optional => Ok(Box::new(std::iter::empty())),
        value => {
            Ok(box_once(Ok((value.map_err(|stop| stop.located(expr.at, Some(&input)))?, extend(&path, key)))))
        }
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

fn path<'a>((mut ctx, input): Cv<'a, Jq>) -> ValXs<'a, Value> {
    let (body, ctx) = ctx.pop_fun();
    Box::new(body.paths((ctx, (input, Default::default()))).map(|found| {
        let (value, path) = found?;
        if path.head().is_some_and(Value::is_null) {
            return Err(
                Error::str(format!("Invalid path expression with result {}", value.abridged(29))).into()
            );
        }
        let mut keys: Vec<_> = path.iter().cloned().collect();
        keys.reverse();
        Ok(keys.into())
    }))
}

/// Runs its first argument for values, and its second for paths.
fn either() -> Native<Jq> {
    Native::<Jq>::new(|(mut ctx, input)| {
        ctx.pop_fun();
        let (for_values, ctx) = ctx.pop_fun();
        for_values.run((ctx, input))
    })
    .with_paths(|(mut ctx, input)| {
        let (for_paths, ctx) = ctx.pop_fun();
        for_paths.paths((ctx, input))
    })
}

fn last_or_null() -> Native<Jq> {
    Native::<Jq>::new(|(mut ctx, input)| {
        let (body, ctx) = ctx.pop_fun();
        box_once(body.run((ctx, input)).try_fold(Value::Null, |_, output| output))
    })
    .with_paths(|(mut ctx, input)| {
        let ((body, ctx), none) = (ctx.pop_fun(), (Value::Null, input.1.clone().cons(LOST)));
        box_once(body.paths((ctx, input)).try_fold(none, |_, output| output))
    })
}

/// A builtin such as `sort_by`, whose filter jaq-core runs.
fn higher<'a>((mut ctx, input): Cv<'a, Jq>) -> ValXs<'a, Value> {
    let (shared, leaf) = pop_leaf(&mut ctx);
    let (body, body_ctx) = ctx.pop_fun();
    let count = leaf.expr.args.len() - 1;
    let filter = General {
        body,
        ctx: body_ctx,
        is_single: leaf.expr.args[count].is_single(),
        escaped: RefCell::new(None),
    };
    let args = leaf.with_variables(&mut ctx, || operands(&leaf.expr.args[..count], &input, shared.env));
    let result = args.and_then(|args| leaf.expr.apply_higher(input, &args, &filter));
    box_once(result.map_err(|stop| filter.escaped.take().unwrap_or_else(|| shared.exception(stop))))
}

struct General<'a> {
    body: TermId,
    ctx: Ctx<'a, Jq>,
    is_single: bool,
    /// The exception that ended the filter. It may be a `break`, which only jaq-core understands.
    escaped: RefCell<Option<Exn<'a, Value>>>,
}

impl General<'_> {
    fn outputs(&self, input: Value) -> impl Iterator<Item = Result> {
        self.body.run((self.ctx.clone(), input)).map(|output| {
            output.map_err(|exception| {
                self.escaped.replace(Some(exception));
                Stop::ENOUGH
            })
        })
    }
}

impl Filter for General<'_> {
    fn each(&self, input: Value, sink: Sink) -> Result<()> {
        self.outputs(input).try_for_each(|output| sink(output?))
    }

    fn first(&self, input: Value) -> Result<Option<Value>> {
        self.outputs(input).next().transpose()
    }

    fn is_single(&self) -> bool {
        self.is_single
    }
}
