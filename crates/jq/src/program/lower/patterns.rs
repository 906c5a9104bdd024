//! Destructuring, and the loops that use it.

use jaq_core::load::lex::StrPart;
use jaq_core::load::parse;
use spill_proto::Refusal;

use super::{Lowered, Lowering, Term};
use crate::program::expr::{Expr, Id, Op};
use crate::program::scope::{Meaning, Scope};
use crate::program::syntax::ALTERNATIVE;
use crate::value::Value;

type Pattern<'t> = parse::Pattern<&'t str>;
/// Lowers the code that sees a pattern's variables.
type Body<'a, 't> = &'a dyn Fn(&mut Lowering<'t>, &Scope<'t>) -> Lowered;

impl<'t> Lowering<'t> {
    pub(super) fn fold(
        &mut self,
        keyword: &'t str,
        source: &'t Term<'t>,
        pattern: &'t Pattern<'t>,
        parts: &'t [Term<'t>],
        scope: &Scope<'t>,
    ) -> Lowered {
        self.reach(keyword);
        let id = self.new_id();
        let (op, start, update, extract) = match (keyword, parts) {
            ("reduce", [start, update]) => (Op::Reduce(id), start, update, None),
            ("foreach", [start, update]) => (Op::Foreach(id), start, update, Some(&Term::Id)),
            ("foreach", [start, update, extract]) => (Op::Foreach(id), start, update, Some(extract)),
            _ => return Err(self.refuse(&format!("{keyword} needs (START; UPDATE) after its pattern"), "")),
        };
        let mut source = self.term(source, scope)?;
        if !source.reads_input {
            // The input is often the state too, which changes in place only if the source does not hold it.
            source = self.node(Op::Pipe, [self.constant(Value::Null), source]);
        }
        let mut args = vec![source, self.term(start, scope)?];
        for part in [Some(update), extract].into_iter().flatten() {
            args.push(self.destructure(id, pattern, scope, &|this, scope| this.term(part, scope))?);
        }
        Ok(self.node(op, args))
    }

    /// Takes apart the variable `whole`, then runs `body`.
    pub(super) fn destructure(
        &mut self,
        whole: Id,
        pattern: &'t Pattern<'t>,
        scope: &Scope<'t>,
        body: Body<'_, 't>,
    ) -> Lowered {
        let Some((first, second)) = alternatives(pattern) else {
            let (mut scope, mut bindings) = (scope.clone(), Vec::new());
            self.bind_parts(whole, pattern, &mut scope, &mut bindings)?;
            let body = body(self, &scope)?;
            return Ok(self.bind_all(bindings, body));
        };
        // Every variable of every alternative exists, as null. An error moves on to the next, with the same input.
        let (null, input) = (self.new_id(), self.new_id());
        let scope = variables(pattern)
            .into_iter()
            .fold(scope.clone(), |scope, name| scope.with(name, Meaning::Variable(null)));
        let first = self.destructure(whole, first, &scope, body)?;
        let second = self.destructure(whole, second, &scope, body)?;
        let retry = self.node(Op::Pipe, [self.node(Op::Variable(input), []), second]);
        let bindings = vec![(null, self.constant(Value::Null)), (input, self.node(Op::Identity, []))];
        Ok(self.bind_all(bindings, self.node(Op::Try, [first, retry])))
    }

    fn bind_parts(
        &mut self,
        whole: Id,
        pattern: &'t Pattern<'t>,
        scope: &mut Scope<'t>,
        bindings: &mut Vec<(Id, Expr)>,
    ) -> Result<(), Refusal> {
        let parts: Vec<_> = match pattern {
            Pattern::Var(name) => {
                self.reach(name);
                *scope = scope.with(name, Meaning::Variable(whole));
                return Ok(());
            }
            Pattern::Arr(items) => {
                items.iter().enumerate().rev().map(|(index, item)| (self.constant(index), item)).collect()
            }
            Pattern::Obj(members) => {
                let keys = self.terms(members.iter().map(|member| &member.0), scope)?;
                keys.into_iter().zip(members.iter().map(|member| &member.1)).collect()
            }
        };
        for (key, pattern) in parts {
            let (part, index) =
                (self.new_id(), self.bound(key, |this, key| Expr::index(key, false, this.at)));
            bindings.push((part, self.node(Op::Pipe, [self.node(Op::Variable(whole), []), index])));
            self.bind_parts(part, pattern, scope, bindings)?;
        }
        Ok(())
    }
}

fn alternatives<'t>(pattern: &'t Pattern<'t>) -> Option<(&'t Pattern<'t>, &'t Pattern<'t>)> {
    let Pattern::Obj(members) = pattern else { return None };
    match members.as_slice() {
        [(Term::Str(_, key), first), (_, second)] if matches!(key[..], [StrPart::Str(ALTERNATIVE)]) => {
            Some((first, second))
        }
        _ => None,
    }
}

fn variables<'t>(pattern: &Pattern<'t>) -> Vec<&'t str> {
    match pattern {
        Pattern::Var(name) => vec![name],
        Pattern::Arr(items) => items.iter().flat_map(variables).collect(),
        Pattern::Obj(members) => members.iter().flat_map(|member| variables(&member.1)).collect(),
    }
}
