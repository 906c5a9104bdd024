//! Hands an [`Expr`] to jaq-core as a syntax tree, in which each direct part is one native call.

use std::collections::BTreeSet;

use jaq_core::load::parse::{BinaryOp, Def, Pattern};
use jaq_core::load::{Arena, File, Loader};
use jaq_core::{Compiler, Ctx, Vars};

use super::direct::Env;
use super::expr::{Expr, Id, Op};
use super::natives::{self, Jq, Leaf, Shared};
use crate::builtins::Run;
use crate::stop::{Result, Sink, Stop};

type Term<'a> = jaq_core::load::parse::Term<&'a str>;

pub fn run(expr: &Expr, env: &Env, sink: Sink) -> Result<()> {
    let names = Arena::default();
    let mut emitter = Emitter { names: &names, leaves: Vec::new() };
    let main = Def { name: "main", args: Vec::new(), body: emitter.term(expr, Mode::Values) };
    let functions = natives::all(&emitter.leaves);
    let modules = Loader::new([main]).load(&names, File { code: "main", path: () }).ok();
    let filter =
        modules.and_then(|modules| Compiler::<_, Jq>::default().with_funs(functions).compile(modules).ok());
    let filter = filter.ok_or_else(|| Stop::unsupported("this program cannot be compiled"))?;

    let shared = Shared { lut: &filter.lut, leaves: &emitter.leaves, env, fault: &Default::default() };
    env.for_each_input(|input| {
        let mut outputs = filter.id.run::<Jq>((Ctx::new(&shared, Vars::new([])), input));
        outputs.try_for_each(|output| sink(output.map_err(|exception| shared.stop(exception))?))
    })
}

/// What an expression's outputs are used for.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Values,
    Paths,
    /// In a function or its argument, the caller decides.
    Either,
}

struct Emitter<'a> {
    names: &'a Arena,
    leaves: Vec<Leaf<'a>>,
}

fn call<'a>(name: &'a str, args: impl Into<Vec<Term<'a>>>) -> Term<'a> {
    Term::Call(name, args.into())
}

fn binary<'a>(left: Term<'a>, operator: BinaryOp<&'a str>, right: Term<'a>) -> Term<'a> {
    Term::BinOp(left.into(), operator, right.into())
}

impl<'a> Emitter<'a> {
    fn name(&self, sigil: &str, id: Id) -> &'a str {
        self.names.alloc(format!("{sigil}{id}"))
    }

    fn term(&mut self, expr: &'a Expr, mode: Mode) -> Term<'a> {
        let steers = matches!(
            expr.op,
            Op::Pipe
                | Op::Alternative
                | Op::Comma
                | Op::If
                | Op::Try
                | Op::Bind(_)
                | Op::Reduce(_)
                | Op::First
                | Op::Limit
        );
        match mode {
            _ if matches!(expr.op, Op::Identity) => Term::Id,
            _ if expr.is_direct && !steers => self.leaf(expr, None),
            Mode::Values if expr.is_direct && expr.at_most_one => self.leaf(expr, None),
            Mode::Either if expr.is_direct => {
                call("either", [self.term(expr, Mode::Values), self.term(expr, Mode::Paths)])
            }
            _ => self.spell_out(expr, mode),
        }
    }

    /// A native call. Its arguments are the variables that it reads, perhaps a filter, and its number.
    fn leaf(&mut self, expr: &'a Expr, filter: Option<Term<'a>>) -> Term<'a> {
        let (mut read, mut bound) = (BTreeSet::new(), BTreeSet::new());
        let direct_part =
            if filter.is_some() { &expr.args[..expr.args.len() - 1] } else { std::slice::from_ref(expr) };
        for node in direct_part.iter().flat_map(Expr::nodes) {
            match node.op {
                Op::Variable(id) => read.insert(id),
                Op::Bind(id) | Op::Reduce(id) => bound.insert(id),
                _ => continue,
            };
        }
        let leaf = Leaf { expr, variables: read.difference(&bound).copied().collect() };
        let variables = leaf.variables.iter().map(|&id| Term::Var(self.name("$", id)));
        let args: Vec<_> =
            variables.chain(filter).chain([Term::Num(self.name("", self.leaves.len()))]).collect();
        let name = leaf.native_name();
        self.leaves.push(leaf);
        call(name, args)
    }

    fn spell_out(&mut self, expr: &'a Expr, mode: Mode) -> Term<'a> {
        let pattern = |this: &Self, id| Pattern::Var(this.name("$", id));
        match (&expr.op, expr.args.as_slice()) {
            (Op::Pipe, [left, right]) => {
                binary(self.term(left, mode), BinaryOp::Pipe(None), self.term(right, mode))
            }
            (Op::Comma, items) => self.comma(items, mode),
            (Op::Alternative, [left, right]) => {
                // When tracking paths, jaq would let the false outputs of the left side through.
                let only_true = Term::IfThenElse(vec![(Term::Id, Term::Id)], Some(call("empty", []).into()));
                let left = binary(self.term(left, mode), BinaryOp::Pipe(None), only_true);
                binary(left, BinaryOp::Alt, self.term(right, mode))
            }
            (Op::If, [condition, then, otherwise]) => {
                let branch = (self.term(condition, Mode::Values), self.term(then, mode));
                Term::IfThenElse(vec![branch], Some(self.term(otherwise, mode).into()))
            }
            (Op::Try, [body, handler]) => {
                Term::TryCatch(self.term(body, mode).into(), Some(self.term(handler, Mode::Values).into()))
            }
            (&Op::Bind(id), [source, body]) => binary(
                self.term(source, Mode::Values),
                BinaryOp::Pipe(Some(pattern(self, id))),
                self.term(body, mode),
            ),
            (&Op::Reduce(id), [source, start, update]) => {
                // jaq would go on with every output of the update, and jq with the last.
                let parts = vec![self.term(start, mode), call("last_or_null", [self.term(update, mode)])];
                Term::Fold("reduce", self.term(source, Mode::Values).into(), pattern(self, id), parts)
            }
            (&Op::Foreach(id), [source, start, update, extract]) => {
                let parts = self.foreach_parts([start, update, extract], mode);
                Term::Fold("foreach", self.term(source, Mode::Values).into(), pattern(self, id), parts)
            }
            (Op::First, [body]) => call("first", [self.term(body, mode)]),
            (Op::Limit, [count, body]) => {
                call("limit", [self.term(count, Mode::Values), self.term(body, mode)])
            }
            (Op::Skip, [count, body]) => {
                call("skip", [self.term(count, Mode::Values), self.term(body, mode)])
            }
            (Op::Collect, [items]) => Term::Arr(Some(self.term(items, Mode::Values).into())),
            (Op::Path, [body]) => call("path", [self.term(body, Mode::Paths)]),
            (&Op::Label(id), [body]) => Term::Label(self.name("$", id), self.term(body, mode).into()),
            (&Op::Break(id), _) => Term::Break(self.name("$", id)),
            (Op::Define(id, parameters), [body, rest]) => {
                let args = parameters.iter().map(|&id| self.name("f", id)).collect();
                let definition = Def { name: self.name("f", *id), args, body: self.term(body, Mode::Either) };
                Term::Def(vec![definition], self.term(rest, mode).into())
            }
            (&Op::Call(id), args) => {
                Term::Call(self.name("f", id), args.iter().map(|arg| self.term(arg, Mode::Either)).collect())
            }
            (Op::Apply(builtin), [.., filter]) if matches!(builtin.run, Run::Higher(_)) => {
                let filter = self.term(filter, Mode::Values);
                self.leaf(expr, Some(filter))
            }
            _ => self.leaf(expr, None),
        }
    }

    /// Balanced, so that a long list is neither deep nor quadratic.
    fn comma(&mut self, items: &'a [Expr], mode: Mode) -> Term<'a> {
        match items {
            [] => call("empty", []),
            [item] => self.term(item, mode),
            _ => {
                let (left, right) = items.split_at(items.len() / 2);
                binary(self.comma(left, mode), BinaryOp::Comma, self.comma(right, mode))
            }
        }
    }

    /// If the update may have several outputs or none, the state holds them all: jq extracts from each, and
    /// goes on with the last.
    fn foreach_parts(&mut self, parts: [&'a Expr; 3], mode: Mode) -> Vec<Term<'a>> {
        let [start, update, extract] = parts.map(|part| self.term(part, mode));
        if parts[1].is_single() {
            return vec![start, update, extract];
        }
        let pipe = |left, right| binary(left, BinaryOp::Pipe(None), right);
        let all = |term: Term<'a>| Term::Arr(Some(term.into()));
        let each = || Term::Path(Term::Id.into(), jaq_core::path::Part::default().into());
        vec![
            pipe(start, all(Term::Id)),
            pipe(call("last_or_null", [each()]), all(update)),
            pipe(each(), extract),
        ]
    }
}
