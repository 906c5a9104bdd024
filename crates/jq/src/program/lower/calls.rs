//! Defines functions, and resolves the names of functions and variables.

use jaq_core::load::parse::Def;
use spill_proto::Refusal;

use super::{Lowered, Lowering, Outermost, Term};
use crate::builtins::{self, Run};
use crate::explain::{clip, nearest};
use crate::program::expr::{Expr, Op};
use crate::program::scope::{Meaning, Scope};
use crate::program::{assign, prelude};
use crate::value::Value;

/// Once a program has grown to this many terms, its own functions are called and no longer inlined.
const MAX_INLINED_TERMS: usize = 20_000;

/// What jq can reach and a query cannot.
const UNAVAILABLE: [&str; 9] = [
    "$ARGS",
    "env",
    "$ENV",
    "input_filename",
    "input_line_number",
    "modulemeta",
    "get_search_list",
    "get_prog_origin",
    "get_jq_origin",
];

impl<'t> Lowering<'t> {
    pub(super) fn variable(&mut self, name: &'t str, scope: &Scope<'t>) -> Lowered {
        self.reach(name);
        if let Some(&Meaning::Variable(id)) =
            scope.meanings(name).find(|meaning| matches!(meaning, Meaning::Variable(_)))
        {
            return Ok(self.node(Op::Variable(id), []));
        }
        if name != "$__loc__" {
            return Err(self.undefined(name, 0, scope));
        }
        let line = 1 + self.source[..self.at].matches('\n').count();
        Ok(self.constant(Value::object([("file", "<top-level>".into()), ("line", line.into())])))
    }

    pub(super) fn call(&mut self, name: &'t str, args: &'t [Term<'t>], scope: &Scope<'t>) -> Lowered {
        let is_users = self.reach(name);
        let at = self.at;
        for meaning in scope.meanings(name) {
            match *meaning {
                Meaning::Function(id, definition, ref written_in) if definition.args.len() == args.len() => {
                    if let Some(written_in) = written_in.as_ref().filter(|_| self.terms < MAX_INLINED_TERMS) {
                        return self.inline(definition, written_in.clone(), args, scope);
                    }
                    self.called.insert(id);
                    return Ok(Expr::new(Op::Call(id), self.terms(args, scope)?, at));
                }
                Meaning::Parameter(id, nth) if args.is_empty() => {
                    return Ok(self.node(Op::Parameter(id, nth), []));
                }
                Meaning::Argument(term, ref scope) if args.is_empty() => {
                    let argument = self.term(term, scope);
                    self.at = at;
                    return argument;
                }
                _ => {}
            }
        }
        if is_users && name.starts_with('_') {
            return Err(self.undefined(name, args.len(), scope));
        }
        if let Some(definition) =
            prelude().iter().find(|known| known.name == name && known.args.len() == args.len())
        {
            return self.inline(definition, Scope::default(), args, scope);
        }
        let mut args = self.terms(args, scope)?;
        let op = match (name, args.len()) {
            ("empty", 0) => Op::Comma,
            ("null", 0) => Op::Constant(Value::Null),
            ("true" | "false", 0) => Op::Constant(Value::Bool(name == "true")),
            ("inputs", 0) => Op::Inputs,
            ("fromdata", 0) => Op::FromData,
            ("first", 1) => Op::First,
            ("path", 1) => return Ok(assign::paths(args.remove(0))),
            ("_limit", 2) => Op::Limit,
            ("_skip", 2) => Op::Skip,
            (_, arity) => {
                let Some(builtin) = builtins::find(name, arity) else {
                    self.at = at;
                    return Err(self.undefined(name, arity, scope));
                };
                let filter = if matches!(builtin.run, Run::Higher(_)) { args.pop() } else { None };
                return Ok(self.with_operands(args, Outermost::Last, |_, mut operands| {
                    operands.extend(filter);
                    Expr::new(Op::Apply(builtin), operands, at)
                }));
            }
        };
        Ok(Expr::new(op, args, at))
    }

    pub(super) fn define(
        &mut self,
        definitions: &'t [Def<&'t str>],
        rest: &'t Term<'t>,
        scope: &Scope<'t>,
    ) -> Lowered {
        let Some((definition, later)) = definitions.split_first() else { return self.term(rest, scope) };
        let id = self.new_id();
        let mut inner = scope.with(definition.name, Meaning::Function(id, definition, None));
        let mut values = Vec::new();
        for (nth, name) in definition.args.iter().enumerate() {
            inner = inner.with(name.trim_start_matches('$'), Meaning::Parameter(id, nth));
            if name.starts_with('$') {
                let variable = self.new_id();
                inner = inner.with(name, Meaning::Variable(variable));
                values.push((variable, self.node(Op::Parameter(id, nth), [])));
            }
        }
        let mut body = self.term(&definition.body, &inner)?;
        // A filter that is passed on needs its caller's environment, which a restart would not keep.
        let takes_only_values = values.len() == definition.args.len()
            && !body.nodes().any(|node| matches!(node.op, Op::Parameter(function, _) if function == id));
        if takes_only_values && body.restart_at_tail_calls(id) {
            body = self.node(Op::Loop(id, values.iter().map(|&(variable, _)| variable).collect()), [body]);
        }
        let body = self.bind_all(values, body);

        let written_in = (!self.called.contains(&id)).then(|| scope.clone());
        let rest = self.define(
            later,
            rest,
            &scope.with(definition.name, Meaning::Function(id, definition, written_in)),
        )?;
        Ok(if self.called.contains(&id) { self.node(Op::Define(id), [body, rest]) } else { rest })
    }

    /// `inner` is the scope of the definition, and `scope` that of the call.
    fn inline(
        &mut self,
        definition: &'t Def<&'t str>,
        mut inner: Scope<'t>,
        args: &'t [Term<'t>],
        scope: &Scope<'t>,
    ) -> Lowered {
        let at = self.at;
        let mut values = Vec::new();
        for (name, arg) in definition.args.iter().zip(args) {
            inner = inner.with(name.trim_start_matches('$'), Meaning::Argument(arg, scope.clone()));
            if name.starts_with('$') {
                let id = self.new_id();
                values.push((id, self.term(arg, scope)?));
                inner = inner.with(name, Meaning::Variable(id));
            }
        }
        self.at = at;
        let body = self.term(&definition.body, &inner)?;
        Ok(self.bind_all(values, body))
    }

    fn undefined(&self, name: &str, arity: usize, scope: &Scope<'t>) -> Refusal {
        if UNAVAILABLE.contains(&name) {
            return self.refuse(&format!("{name} is not available"), ": a query sees only the stored result");
        }
        if name == "$other" {
            return self.refuse("$other is not defined", "; give `other`, the id of a second result");
        }
        let own = scope.entries().filter_map(|(name, meaning)| match *meaning {
            Meaning::Function(_, definition, _) => Some((name, definition.args.len())),
            Meaning::Variable(_) | Meaning::Parameter(..) => Some((name, 0)),
            _ => None,
        });
        let is_variable = name.starts_with('$');
        let known: Vec<_> = own
            .chain(builtins::signatures())
            .filter(|known| known.0.starts_with('$') == is_variable)
            .collect();
        let signature = |name: &str, arity| {
            if is_variable { clip(name, 40) } else { format!("{}/{arity}", clip(name, 40)) }
        };
        let mut advice = if !is_variable
            && self.source[..self.at]
                .strip_suffix('-')
                .is_some_and(|before| before.ends_with(char::is_alphanumeric))
        {
            "; quote a key that has a hyphen, as in .[\"content-type\"]".into()
        } else if let Some(near) = nearest(name, known.iter().map(|known| known.0)) {
            let forms = known.iter().filter(|known| known.0 == near).map(|known| signature(near, known.1));
            format!("; the nearest is {}", forms.collect::<Vec<_>>().join(" or "))
        } else {
            String::new()
        };
        if arity == 0 && name.starts_with(char::is_alphabetic) {
            advice += &format!("; a key is written .{}", clip(name, 40));
        }
        self.refuse(&format!("{} is not defined", signature(name, arity)), &advice)
    }
}
