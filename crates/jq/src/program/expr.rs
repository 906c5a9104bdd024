//! The operations that a program is lowered to.

use std::cell::{Cell, OnceCell};

use jaq_core::ops::{Cmp, Math};

use crate::builtins::{Builtin, Run};
use crate::tree::Fingerprint;
use crate::value::{Map, Value};

/// Names one variable, function or label in the whole program.
pub type Id = usize;

/// In brackets, the arguments. An *operand* is an argument that has exactly one output.
pub enum Op {
    Identity,
    Constant(Value),
    Variable(Id),
    Field(Box<Field>),
    /// \[key operand]
    Index {
        optional: bool,
    },
    Iterate {
        optional: bool,
    },
    Recurse,
    Inputs,
    FromData,
    /// \[two operands]
    Math(Math),
    Compare(Cmp),
    /// \[key and value operands in turn]
    Object,
    /// \[operands, then the filter of a builtin that takes one]
    Apply(&'static Builtin),
    /// \[items]
    Collect,
    /// \[left, right]
    Pipe,
    Alternative,
    /// \[any number]; none is `empty`.
    Comma,
    /// \[condition, then, else]
    If,
    /// \[body, handler]
    Try,
    /// \[source, body]
    Bind(Id),
    /// \[source, start, update]
    Reduce(Id),
    /// \[body]
    First,
    /// \[count operand, body]
    Limit,
    Skip,
    /// \[source, start, update, extract]
    Foreach(Id),
    /// \[body]
    Path,
    Label(Id),
    Break(Id),
    /// \[body, the code that can call it]
    Define(Id),
    /// \[any number]
    Call(Id),
    /// \[body] of a function that restarts, with the variables that are its parameters.
    Loop(Id, Vec<Id>),
    /// \[operands] A function's call of itself as its last act. It takes no stack, so a loop can be endless.
    Restart(Id),
    /// Of this function, with its place among the parameters.
    Parameter(Id, usize),
}

/// `.name`, which remembers whether it ever found its key.
pub struct Field {
    pub name: Value,
    pub fingerprint: Fingerprint,
    pub optional: bool,
    pub found: Cell<bool>,
    pub lacking: OnceCell<Value>,
}

pub struct Expr {
    pub op: Op,
    pub args: Vec<Expr>,
    /// The offset in the program.
    pub at: usize,
    /// Bounds on the number of outputs. An error counts as one.
    pub at_least_one: bool,
    pub at_most_one: bool,
    pub reads_input: bool,
}

impl Expr {
    /// Works out what is known of the operation, and simplifies it where that is plain.
    pub fn new(op: Op, args: impl Into<Vec<Self>>, at: usize) -> Self {
        let mut args = args.into();
        if let Some(constant) = fold(&op, &args) {
            return Self::new(Op::Constant(constant), [], at);
        }
        if let (Op::Pipe, Some(identity)) = (&op, args.iter().position(|arg| matches!(arg.op, Op::Identity)))
        {
            return args.swap_remove(1 - identity);
        }
        let all = |test: fn(&Self) -> bool| args.iter().all(test);
        let (at_least_one, at_most_one) = match &op {
            Op::Identity
            | Op::Constant(_)
            | Op::Variable(_)
            | Op::Math(_)
            | Op::Compare(_)
            | Op::Object
            | Op::FromData
            | Op::Collect => (true, true),
            Op::Apply(builtin) if !matches!(builtin.run, Run::Stream(_)) => (true, true),
            // Without flags, they stop at the first match.
            Op::Apply(Builtin { name: "match" | "capture", arity: 1, .. }) => {
                (false, args[0].constant().is_some_and(|pattern| pattern.as_text().is_some()))
            }
            Op::Field(field) => (!field.optional, true),
            Op::Index { optional } => (!optional, true),
            Op::Pipe | Op::If | Op::Try | Op::Bind(_) => {
                (all(|arg| arg.at_least_one), all(|arg| arg.at_most_one))
            }
            Op::Alternative => (args[1].at_least_one, all(|arg| arg.at_most_one)),
            Op::Comma => (!all(|arg| !arg.at_least_one), args.is_empty()),
            Op::Reduce(_) | Op::Define(_) => (args[1].at_least_one, args[1].at_most_one),
            Op::First => (args[0].at_least_one, true),
            _ => (false, false),
        };
        let reads_input = match &op {
            Op::Pipe => args[0].reads_input,
            Op::Reduce(_) | Op::Foreach(_) => args[0].reads_input || args[1].reads_input,
            Op::Inputs => false,
            Op::Constant(_)
            | Op::Variable(_)
            | Op::Math(_)
            | Op::Compare(_)
            | Op::Object
            | Op::Collect
            | Op::Alternative
            | Op::Comma
            | Op::If
            | Op::Bind(_) => !all(|arg| !arg.reads_input),
            _ => true,
        };
        Self { op, args, at, at_least_one, at_most_one, reads_input }
    }

    /// `.[key]`, for an operand.
    pub fn index(key: Self, optional: bool, at: usize) -> Self {
        let Some((name, text)) = key.constant().and_then(|name| Some((name.clone(), name.as_text()?))) else {
            return Self::new(Op::Index { optional }, [key], at);
        };
        let fingerprint = Fingerprint::of(text);
        let field = Field { name, fingerprint, optional, found: Cell::new(false), lacking: OnceCell::new() };
        Self::new(Op::Field(Box::new(field)), [], at)
    }

    #[inline(always)]
    pub fn is_single(&self) -> bool {
        self.at_least_one && self.at_most_one
    }

    pub fn constant(&self) -> Option<&Value> {
        if let Op::Constant(value) = &self.op { Some(value) } else { None }
    }

    /// Whether both are sure to give the same output. It knows only what keys are usually made of.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let is_same_op = match (&self.op, &other.op) {
            (Op::Identity, Op::Identity) | (Op::Pipe, Op::Pipe) | (Op::Alternative, Op::Alternative) => true,
            (Op::Constant(left), Op::Constant(right)) => left.to_json() == right.to_json(),
            (Op::Variable(left), Op::Variable(right)) => left == right,
            (Op::Field(left), Op::Field(right)) => left.name == right.name && left.optional == right.optional,
            (Op::Index { optional: left }, Op::Index { optional: right }) => left == right,
            (Op::Apply(left), Op::Apply(right)) => left.name == right.name && left.name != "now",
            _ => false,
        };
        is_same_op
            && self.args.len() == other.args.len()
            && self.args.iter().zip(&other.args).all(|(left, right)| left.is_same_as(right))
    }

    /// The parts of a pipeline, or else itself.
    pub fn stages(&self) -> Vec<&Self> {
        if matches!(self.op, Op::Pipe) {
            self.args.iter().flat_map(Self::stages).collect()
        } else {
            vec![self]
        }
    }

    /// Itself and everything inside it, in the order written.
    pub fn nodes(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || pending.pop().inspect(|node| pending.extend(node.args.iter().rev())))
    }

    /// Turns the calls of `function` after which this has nothing left to do into restarts. Says if there were any.
    pub fn restart_at_tail_calls(&mut self, function: Id) -> bool {
        let tails = match (&self.op, self.args.as_mut_slice()) {
            (&Op::Call(id), args) if id == function && args.iter().all(Self::is_single) => {
                self.op = Op::Restart(id);
                return true;
            }
            (Op::Pipe | Op::If | Op::Bind(_), [first, rest @ ..]) if first.at_most_one => rest,
            (Op::Comma | Op::Alternative | Op::Define(_), [.., last]) => std::slice::from_mut(last),
            _ => return false,
        };
        tails.iter_mut().fold(false, |any, tail| tail.restart_at_tail_calls(function) | any)
    }

    /// Marks its keys as ones that the program expects to be missing.
    pub fn expect_missing_keys(&self) {
        for node in self.nodes() {
            if let Op::Field(field) = &node.op {
                field.found.set(true);
            }
        }
    }
}

/// The value of an array or object of constants.
fn fold(op: &Op, args: &[Expr]) -> Option<Value> {
    match (op, args) {
        (Op::Collect, [list]) if matches!(list.op, Op::Comma) => {
            list.args.iter().map(|item| item.constant().cloned()).collect()
        }
        (Op::Object, _) => {
            let member = |pair: &[Expr]| {
                Some((
                    pair[0].constant().filter(|key| key.as_text().is_some())?.clone(),
                    pair[1].constant()?.clone(),
                ))
            };
            args.chunks(2).map(member).collect::<Option<Map>>().map(Value::from)
        }
        _ => None,
    }
}
