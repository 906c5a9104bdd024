//! From the text of a program to its outputs.
//!
//! 1. `syntax` has jaq-core parse it.
//! 2. `lower` resolves names and spells out jq's semantics, where jaq's differ, in a small set of operations.
//! 3. `general` hands that to jaq-core, which runs functions, labels, paths and generators in any position.
//! 4. `direct` runs each part that needs none of these as one step. jaq-core allocates for every operation,
//!    which would cost more per record than parsing it.
//!
//! So there are two evaluators, but only of control flow. Every builtin, operator and index is written once, and
//! `general` reaches it through `direct` (see `natives`). The differential tests run each program both ways.

mod assign;
mod direct;
mod expr;
mod general;
mod lower;
mod natives;
mod scope;
mod syntax;
mod val_t;

use spill_proto::Refusal;

use super::stop::{Result, Sink};
use super::value::Value;
use direct::Env;
use expr::{Expr, Op};

pub use syntax::prelude;

pub struct Program {
    source: String,
    expr: Expr,
    variables: usize,
}

impl Program {
    pub fn compile(source: &str) -> std::result::Result<Self, Refusal> {
        let source = syntax::prepare(source)?;
        let (expr, variables) = lower::lower(&source, &syntax::parse(&source)?)?;
        Ok(Self { source, expr, variables })
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    /// Runs on each item of `inputs` that the program does not take for itself with `input`.
    pub fn run(&self, inputs: Value, sink: Sink) -> Result<()> {
        let env = Env::new(inputs, self.variables);
        if self.expr.is_direct {
            env.for_each_input(|input| self.expr.each(input, &env, sink))
        } else {
            general::run(&self.expr, &env, sink)
        }
    }

    /// Whether it was written for `jq -n`.
    pub fn reads_only_later_inputs(&self) -> bool {
        !self.expr.reads_input && self.expr.nodes().any(|node| matches!(node.op, Op::Inputs))
    }

    /// A key that the program asked for and never found, with the first object that lacked it.
    pub fn missing_key(&self) -> Option<(&Value, &Value)> {
        self.expr.nodes().find_map(|node| match &node.op {
            Op::Field(field) if !field.found.get() => Some((&field.name, field.lacking.get()?)),
            _ => None,
        })
    }
}
