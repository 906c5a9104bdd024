//! jq programs over stored JSON, with jq 1.8's answers.
//!
//! - [`Tree`] indexes the bytes once and is kept between queries.
//! - `value` is what programs compute with. It points into the tree until something changes it.
//! - `program` has jaq-core parse a program, rewrites that to jq's semantics, and runs it.
//! - `builtins` is the standard library, and `explain` words the errors.
//!
//! Nothing here limits time, memory or a program's recursion: run it where it can be killed, on a large stack.
//!
//! ```
//! use std::ops::ControlFlow;
//! use spill_jq as jq;
//!
//! let json = br#"[{"n": 9007199254740993}, {"n": 2}]"#.to_vec();
//! let all = 0..json.len();
//! let tree = jq::Tree::parse(json.into(), all)?;
//! let mut answer = Vec::new();
//! jq::run(&tree, "map(.n) | add", false, |output| {
//!     output.write_json(&mut answer);
//!     ControlFlow::Continue(())
//! })?;
//! assert_eq!(answer, b"9007199254740995");
//! # Ok::<(), spill_proto::Refusal>(())
//! ```

mod builtins;
mod explain;
mod program;
#[cfg(test)]
mod scale_tests;
mod stop;
mod tree;
mod value;

use std::ops::ControlFlow;

use spill_proto::{Code, Refusal};
pub use tree::{MAX_DEPTH, ParseError, Tree};

use explain::Explainer;
use program::Program;
use stop::{Cause, Stop};
use value::Value;

/// One value that a program yields. What it writes is valid UTF-8.
#[derive(Clone, Copy)]
pub struct Output<'a>(&'a Value);

impl<'a> Output<'a> {
    /// Appends it as compact JSON.
    pub fn write_json(&self, out: &mut Vec<u8>) {
        self.0.write(out);
    }

    /// The same, but gives up soon after `out` grows past `max_len`. Says whether it stayed within.
    pub fn write_json_within(&self, out: &mut Vec<u8>, max_len: usize) -> bool {
        self.0.write_within(out, max_len)
    }

    /// The text, if it is a string.
    pub fn text(&self) -> Option<&'a [u8]> {
        self.0.as_text()
    }
}

/// A stored result as a program's input.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub tree: &'a Tree,
    /// Its values are the lines of a text.
    pub is_lines: bool,
}

impl Source<'_> {
    fn is_one_value(self) -> bool {
        self.tree.values() == 1 && !self.is_lines
    }

    /// Its one value, or else an array.
    fn as_variable(self) -> Value {
        let all = self.tree.all();
        all.as_array().filter(|_| self.is_one_value()).and_then(|all| all.get(0)).unwrap_or(all)
    }
}

/// What `fromdata` makes of a string, or else why it is not data.
pub type DataReader<'a> = &'a dyn Fn(&[u8]) -> Result<Tree, String>;

/// A program and all that it reads.
#[derive(Clone, Copy)]
pub struct Query<'a> {
    pub program: &'a str,
    pub input: Source<'a>,
    /// The program runs once on an array of the input's values, and not on each.
    pub slurp: bool,
    /// `$other`, which the program must then use.
    pub other: Option<Source<'a>>,
    pub read_data: DataReader<'a>,
}

impl Query<'_> {
    /// Gives `sink` the outputs until it breaks.
    ///
    /// If the program asked for a key that no object had, the result is a hint that names the keys really there.
    pub fn run(self, mut sink: impl FnMut(Output<'_>) -> ControlFlow<()>) -> Result<Option<String>, Refusal> {
        let program = Program::compile(self.program, self.other.is_some())?;
        if self.other.is_some() && !program.reads_other() {
            return Err(Code::BadArgument.because(
                "`other` is given, but jq_expr does not use it; it is $other there, as in `. - $other`",
            ));
        }
        let all = self.input.tree.all();
        let inputs = if self.slurp { vec![all].into() } else { all };
        let other = self.other.map(Source::as_variable).unwrap_or_default();
        let mut only_nulls = true;
        let ending = program.run(inputs, other, self.read_data, &mut |value| {
            only_nulls &= value.is_null();
            if sink(Output(&value)).is_break() { Err(Stop::ENOUGH) } else { Ok(()) }
        });
        for source in [Some(self.input), self.other].into_iter().flatten() {
            source.tree.0.long_strings.take();
        }

        let explainer = Explainer { query: self, program: &program };
        match ending {
            Err(Stop(Some(fault))) if fault.cause != Cause::Halt => Err(explainer.refusal(&fault)),
            // The key may well be in a record that this page did not reach.
            Err(_) if !only_nulls => Ok(None),
            _ => Ok(explainer.hint()),
        }
    }
}

/// [`Query::run`] for a program that reads only `tree`.
pub fn run(
    tree: &Tree,
    program: &str,
    slurp: bool,
    sink: impl FnMut(Output<'_>) -> ControlFlow<()>,
) -> Result<Option<String>, Refusal> {
    let read_data = &|_: &[u8]| Err("only JSON can be read here; use fromjson".to_owned());
    Query { program, input: Source { tree, is_lines: false }, slurp, other: None, read_data }.run(sink)
}
