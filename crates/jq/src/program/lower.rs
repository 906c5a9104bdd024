//! From jaq's syntax tree to [`Expr`], with jq's meaning.
//!
//! Destructuring, `and`, `or`, interpolation and assignment become simpler operations. Functions that do not
//! call themselves are inlined. An argument that may have several outputs is bound to a variable, in the order of jq's loops.

mod calls;
mod patterns;

use foldhash::HashSet;
use jaq_core::load::lex::StrPart;
use jaq_core::load::parse::{self, BinaryOp};
use jaq_core::path::{Opt, Part};
use spill_proto::{Code, Refusal};

use super::expr::{Expr, Id, Op};
use super::scope::{Meaning, Scope};
use super::{assign, syntax};
use crate::builtins::internal;
use crate::explain::position;
use crate::value::{Value, arithmetic, number};

/// Inlining can double a program at each level of nesting.
const MAX_TERMS: usize = 500_000;

type Term<'t> = parse::Term<&'t str>;
type Lowered = Result<Expr, Refusal>;

/// The variable `$other`.
pub const OTHER: Id = 0;

pub fn lower<'t>(source: &'t str, term: &'t Term<'t>, has_other: bool) -> Lowered {
    let mut lowering = Lowering { source, at: 0, ids: OTHER + 1, terms: 0, called: HashSet::default() };
    let scope = Scope::default();
    lowering.term(term, &if has_other { scope.with("$other", Meaning::Variable(OTHER)) } else { scope })
}

struct Lowering<'t> {
    source: &'t str,
    /// The offset of the last piece of the program seen. Only names and literals have one.
    at: usize,
    ids: usize,
    terms: usize,
    /// The functions that have a call which was not inlined.
    called: HashSet<Id>,
}

/// Which argument's outputs make the outermost loop.
#[derive(Clone, Copy, PartialEq)]
enum Outermost {
    First,
    Last,
}

impl<'t> Lowering<'t> {
    fn node(&self, op: Op, args: impl Into<Vec<Expr>>) -> Expr {
        Expr::new(op, args, self.at)
    }

    fn constant(&self, value: impl Into<Value>) -> Expr {
        self.node(Op::Constant(value.into()), [])
    }

    fn new_id(&mut self) -> Id {
        self.ids += 1;
        self.ids - 1
    }

    /// Notes the position of `text`, and says whether it is from the program rather than the prelude.
    fn reach(&mut self, text: &str) -> bool {
        syntax::offset(self.source, text).map(|at| self.at = at).is_some()
    }

    fn refuse(&self, problem: &str, advice: &str) -> Refusal {
        Code::BadArgument.because(format!("{problem}, {}{advice}", position(self.source, self.at)))
    }

    fn term(&mut self, term: &'t Term<'t>, scope: &Scope<'t>) -> Lowered {
        self.terms += 1;
        if self.terms > MAX_TERMS {
            return Err(Code::Limit.because("the jq program nests too many builtins"));
        }
        Ok(match term {
            Term::Id => self.node(Op::Identity, []),
            Term::Recurse => self.node(Op::Recurse, []),
            Term::Num(digits) => {
                self.reach(digits);
                self.constant(number::parse(digits.as_bytes()).unwrap_or_default())
            }
            Term::Str(format, parts) => self.string(*format, parts, scope)?,
            Term::Arr(items) => {
                let items = self.term_or(items.as_deref(), Op::Comma, scope)?;
                self.node(Op::Collect, [items])
            }
            Term::Obj(members) => self.object(members, scope)?,
            Term::Neg(operand) => {
                let operand = self.term(operand, scope)?;
                match operand.constant().map(arithmetic::negate) {
                    Some(Ok(negated)) => self.constant(negated),
                    _ => self.node(Op::Pipe, [operand, self.node(Op::Apply(&internal::NEGATE), [])]),
                }
            }
            Term::BinOp(source, BinaryOp::Pipe(Some(pattern)), body) => {
                let (source, id) = (self.term(source, scope)?, self.new_id());
                let body = self.destructure(id, pattern, scope, &|this, scope| this.term(body, scope))?;
                self.node(Op::Bind(id), [source, body])
            }
            Term::BinOp(_, BinaryOp::Comma, _) => {
                let (mut rest, mut items) = (term, Vec::new());
                while let Term::BinOp(left, BinaryOp::Comma, right) = rest {
                    items.push(&**right);
                    rest = left;
                }
                let items = self.terms([rest].into_iter().chain(items.into_iter().rev()), scope)?;
                self.node(Op::Comma, items)
            }
            Term::BinOp(left, operator, right) => {
                let (left, right) = (self.term(left, scope)?, self.term(right, scope)?);
                self.binary(left, operator, right)
            }
            Term::Label(name, body) => {
                let id = self.new_id();
                let body = self.term(body, &scope.with(name, Meaning::Label(id)))?;
                self.node(Op::Label(id), [body])
            }
            Term::Break(name) => {
                self.reach(name);
                let label = scope
                    .meanings(name)
                    .find_map(|meaning| if let Meaning::Label(id) = meaning { Some(*id) } else { None });
                self.node(Op::Break(label.ok_or_else(|| self.refuse("there is no such label", ""))?), [])
            }
            Term::Fold(keyword, source, pattern, parts) => {
                self.fold(keyword, source, pattern, parts, scope)?
            }
            Term::TryCatch(body, handler) => {
                let args = [self.term(body, scope)?, self.term_or(handler.as_deref(), Op::Comma, scope)?];
                self.node(Op::Try, args)
            }
            Term::IfThenElse(branches, otherwise) => {
                let mut parts =
                    self.terms(branches.iter().flat_map(|(condition, then)| [condition, then]), scope)?;
                let mut chain = self.term_or(otherwise.as_deref(), Op::Identity, scope)?;
                while let (Some(then), Some(condition)) = (parts.pop(), parts.pop()) {
                    chain = self.node(Op::If, [condition, then, chain]);
                }
                chain
            }
            Term::Def(definitions, rest) => self.define(definitions, rest, scope)?,
            Term::Call(name, args) => self.call(name, args, scope)?,
            Term::Var(name) => self.variable(name, scope)?,
            Term::Path(base, path) => {
                let base = self.term(base, scope)?;
                path.0.iter().try_fold(base, |base, (part, opt)| {
                    self.step(base, part, matches!(opt, Opt::Optional), scope)
                })?
            }
        })
    }

    fn terms(
        &mut self,
        terms: impl IntoIterator<Item = &'t Term<'t>>,
        scope: &Scope<'t>,
    ) -> Result<Vec<Expr>, Refusal> {
        terms.into_iter().map(|term| self.term(term, scope)).collect()
    }

    fn term_or(&mut self, term: Option<&'t Term<'t>>, default: Op, scope: &Scope<'t>) -> Lowered {
        match term {
            Some(term) => self.term(term, scope),
            None => Ok(self.node(default, [])),
        }
    }

    /// Gives `build` the arguments as operands, binding them to variables if any is not one already.
    fn with_operands(
        &mut self,
        mut args: Vec<Expr>,
        outermost: Outermost,
        build: impl FnOnce(&Self, Vec<Expr>) -> Expr,
    ) -> Expr {
        let mut bindings = Vec::new();
        if !args.iter().all(Expr::is_single) {
            for arg in args
                .iter_mut()
                .filter(|arg| !matches!(arg.op, Op::Identity | Op::Constant(_) | Op::Variable(_)))
            {
                let id = self.new_id();
                bindings.push((id, std::mem::replace(arg, self.node(Op::Variable(id), []))));
            }
        }
        if outermost == Outermost::First {
            bindings.reverse();
        }
        bindings
            .into_iter()
            .fold(build(self, args), |body, (id, source)| self.node(Op::Bind(id), [source, body]))
    }

    fn operation(&mut self, op: Op, args: Vec<Expr>, outermost: Outermost, at: usize) -> Expr {
        self.with_operands(args, outermost, |_, operands| Expr::new(op, operands, at))
    }

    /// Evaluates `source` before `build`'s result, which reads it from a variable.
    fn bound(&mut self, source: Expr, build: impl FnOnce(&Self, Expr) -> Expr) -> Expr {
        if source.is_single() && !source.reads_input {
            return build(self, source);
        }
        let id = self.new_id();
        self.node(Op::Bind(id), [source, build(self, self.node(Op::Variable(id), []))])
    }

    fn binary(&mut self, left: Expr, operator: &BinaryOp<&str>, right: Expr) -> Expr {
        let at = left.at;
        let identity = self.node(Op::Identity, []);
        match *operator {
            BinaryOp::Pipe(_) => Expr::new(Op::Pipe, [left, right], at),
            BinaryOp::Comma => self.node(Op::Comma, [left, right]),
            BinaryOp::Alt => {
                // With a constant to fall back on, the key may be a guess that is always wrong.
                if right.constant().is_none() {
                    left.expect_missing_keys();
                    right.expect_missing_keys();
                }
                Expr::new(Op::Alternative, [left, right], at)
            }
            BinaryOp::And | BinaryOp::Or => {
                let truth = match right.op {
                    Op::Compare(_) => right,
                    _ => self.node(Op::If, [right, self.constant(true), self.constant(false)]),
                };
                match operator {
                    BinaryOp::And => self.node(Op::If, [left, truth, self.constant(false)]),
                    _ => self.node(Op::If, [left, self.constant(true), truth]),
                }
            }
            BinaryOp::Math(math) => self.operation(Op::Math(math), vec![left, right], Outermost::Last, at),
            BinaryOp::Cmp(cmp) => self.operation(Op::Compare(cmp), vec![left, right], Outermost::Last, at),
            BinaryOp::Update => assign::update(left, right, self.new_id()),
            BinaryOp::Assign if assign::adds_to_itself(&left, &right) => {
                assign::add_in_place(left, right, [self.new_id(), self.new_id()])
            }
            BinaryOp::Assign | BinaryOp::UpdateMath(_) | BinaryOp::UpdateAlt => {
                let (value, paths) = (self.new_id(), self.new_id());
                let new = self.node(Op::Variable(value), []);
                let change = match *operator {
                    BinaryOp::UpdateMath(math) => Expr::new(Op::Math(math), [identity, new], at),
                    BinaryOp::UpdateAlt => self.node(Op::Alternative, [identity, new]),
                    _ => new,
                };
                self.node(Op::Bind(value), [right, assign::update(left, change, paths)])
            }
        }
    }

    /// One step of a path. Its key is computed from the input of the whole path, not from `base`.
    fn step(&mut self, base: Expr, part: &'t Part<Term<'t>>, optional: bool, scope: &Scope<'t>) -> Lowered {
        let key = match part {
            // With one replacement, `sub` has one output. Knowing that makes it an operand.
            Part::Range(None, None)
                if matches!(base.op, Op::Apply(builtin) if builtin.name == "_sub")
                    && base.args.iter().all(Expr::is_single) =>
            {
                self.constant(0_usize)
            }
            Part::Range(None, None) => {
                let at = self
                    .source
                    .get(self.at..)
                    .and_then(|rest| rest.find("[]"))
                    .map_or(self.at, |skip| self.at + skip);
                return Ok(self.node(Op::Pipe, [base, Expr::new(Op::Iterate { optional }, [], at)]));
            }
            Part::Index(key) => self.term(key, scope)?,
            Part::Range(start, end) => {
                let start = self.term_or(start.as_ref(), Op::Constant(Value::Null), scope)?;
                let end = self.term_or(end.as_ref(), Op::Constant(Value::Null), scope)?;
                self.operation(
                    Op::Object,
                    vec![self.constant("start"), start, self.constant("end"), end],
                    Outermost::First,
                    self.at,
                )
            }
        };
        let at = if self.source.get(..key.at).is_some_and(|before| before.ends_with('.')) {
            key.at - 1
        } else {
            key.at
        };
        let step = if matches!(base.op, Op::Identity) && key.is_single() {
            Expr::index(key, optional, at)
        } else if !base.at_most_one && !key.args.is_empty() {
            // Computed once, however many values it indexes.
            let (id, start) = (self.new_id(), base.at);
            let index = Expr::index(self.node(Op::Variable(id), []), optional, at);
            self.node(Op::Bind(id), [key, Expr::new(Op::Pipe, [base, index], start)])
        } else {
            let start = base.at;
            self.bound(key, |_, key| Expr::new(Op::Pipe, [base, Expr::index(key, optional, at)], start))
        };
        if !self.is_users(part) {
            step.expect_missing_keys();
        }
        Ok(step)
    }

    /// Whether a step is a key that the program itself spells out.
    fn is_users(&self, part: &Part<Term<'t>>) -> bool {
        let Part::Index(Term::Str(_, pieces)) = part else { return true };
        !matches!(pieces.as_slice(), [StrPart::Str(name)] if syntax::offset(self.source, name).is_none())
    }

    fn string(
        &mut self,
        format: Option<&'t str>,
        parts: &'t [StrPart<&'t str, Term<'t>>],
        scope: &Scope<'t>,
    ) -> Lowered {
        let (mut pieces, mut text) = (Vec::new(), String::new());
        for part in parts {
            match part {
                StrPart::Str(literal) => {
                    self.reach(literal);
                    text += literal;
                }
                StrPart::Char(escaped) => text.push(*escaped),
                StrPart::Term(term) => {
                    pieces.push(self.constant(std::mem::take(&mut text)));
                    let value = self.term(term, scope)?;
                    let format = format
                        .map_or(Ok(self.node(Op::Identity, [])), |format| self.call(format, &[], scope))?;
                    pieces.push(self.node(Op::Pipe, [value, format]));
                }
            }
        }
        if pieces.is_empty() {
            return Ok(self.constant(text));
        }
        pieces.push(self.constant(text));
        Ok(self.operation(Op::Apply(&internal::INTERPOLATE), pieces, Outermost::Last, self.at))
    }

    fn object(&mut self, members: &'t [(Term<'t>, Option<Term<'t>>)], scope: &Scope<'t>) -> Lowered {
        let mut args = Vec::new();
        for member in members {
            args.extend(match member {
                (key, Some(value)) => [self.term(key, scope)?, self.term(value, scope)?],
                (Term::Var(name), None) => [self.constant(&name[1..]), self.variable(name, scope)?],
                (key, None) => {
                    let (key, again) = (self.term(key, scope)?, self.term(key, scope)?);
                    if !key.is_single() {
                        return Err(self.refuse("a key without a value must have exactly one output", ""));
                    }
                    [key, self.bound(again, |this, key| Expr::index(key, false, this.at))]
                }
            });
        }
        let at = args.first().map_or(self.at, |key| key.at);
        Ok(self.operation(Op::Object, args, Outermost::First, at))
    }

    /// The first binding makes the outermost loop.
    fn bind_all(&self, bindings: Vec<(Id, Expr)>, body: Expr) -> Expr {
        bindings.into_iter().rfold(body, |body, (id, source)| self.node(Op::Bind(id), [source, body]))
    }
}
