//! From the text of a program to its outputs.
//!
//! 1. `syntax` has jaq-core parse it.
//! 2. `lower` resolves names, and spells out jq's semantics in the small set of operations of `expr`.
//! 3. `flow` runs those. It hands each output to a sink, and so allocates nothing for a record that it passes on.
//!    `single` is its short cut for a part that has exactly one output. `steps` has the operations that generate
//!    values, and `paths` has them for `path(…)`.

mod assign;
mod env;
mod expr;
mod flow;
mod lower;
mod paths;
mod scope;
mod single;
mod steps;
mod syntax;

use spill_proto::Refusal;

use super::DataReader;
use super::stop::{Result, Sink};
use super::value::Value;
use env::{Binding, Env, Inputs};
use expr::{Expr, Op};

pub use syntax::prelude;

pub struct Program {
    source: String,
    expr: Expr,
}

impl Program {
    /// `has_other` defines `$other`.
    pub fn compile(source: &str, has_other: bool) -> std::result::Result<Self, Refusal> {
        let source = syntax::prepare(source)?;
        let expr = lower::lower(&source, &syntax::parse(&source)?, has_other)?;
        Ok(Self { source, expr })
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    /// Runs on each item of `inputs` that the program does not take for itself with `input`.
    pub fn run(&self, inputs: Value, other: Value, read_data: DataReader, sink: Sink) -> Result<()> {
        let inputs = Inputs::new(inputs);
        let env = Env::new(&inputs, read_data);
        let env = env.with(lower::OTHER, Binding::Variable(other));
        inputs.for_each(|input| self.expr.each(input, &env, sink))
    }

    pub fn reads_other(&self) -> bool {
        self.expr.nodes().any(|node| matches!(node.op, Op::Variable(lower::OTHER)))
    }

    /// Whether it was written for `jq -n`.
    pub fn reads_only_later_inputs(&self) -> bool {
        !self.expr.reads_input && self.expr.nodes().any(|node| matches!(node.op, Op::Inputs))
    }

    /// Whether it would mean more for all inputs together than for each, as `length` or `[…] | length` does.
    pub fn seems_meant_for_all(&self, on_lines: bool) -> bool {
        let is_length = |stage: &Expr| matches!(stage.op, Op::Apply(builtin) if builtin.name == "length");
        match self.expr.stages()[..] {
            [only] if is_length(only) => true,
            [collect, length] if matches!(collect.op, Op::Collect) && is_length(length) => {
                on_lines || collect.args[0].at_most_one
            }
            // On a string, `.[]?` is silent and `.[:5]` takes characters.
            [first, ..] => on_lines && matches!(first.op, Op::Iterate { .. } | Op::Index { .. }),
            [] => false,
        }
    }

    /// Whether its first step takes items out of an array.
    pub fn starts_by_unwrapping(&self) -> bool {
        match self.expr.stages()[0].op {
            Op::Index { .. } | Op::Iterate { .. } => true,
            Op::Apply(builtin) => matches!(builtin.name, "add" | "flatten"),
            _ => false,
        }
    }

    /// A key that the program asked for and never found, with the first object that lacked it.
    pub fn missing_key(&self) -> Option<(&Value, &Value)> {
        self.expr.nodes().find_map(|node| match &node.op {
            Op::Field(field) if !field.found.get() => Some((&field.name, field.lacking.get()?)),
            _ => None,
        })
    }
}
