//! `path(f)` and `|=`. A path that is only keys needs no tracking: its keys are computed like any value.

use jaq_core::ops::Math;

use super::expr::{Expr, Id, Op};
use crate::builtins::internal;

/// `path(target)`
pub fn paths(target: Expr) -> Expr {
    let at = target.at;
    if is_only_keys(&target, true) {
        Expr::new(Op::Apply(&internal::PATH), keys(target), at)
    } else if matches!(target.op, Op::Comma) {
        Expr::new(Op::Comma, target.args.into_iter().map(paths).collect::<Vec<_>>(), at)
    } else {
        Expr::new(Op::Path, [target], at)
    }
}

/// `target |= change`. It may use the variable `spare`.
pub fn update(target: Expr, change: Expr, spare: Id) -> Expr {
    let at = target.at;
    if is_only_keys(&target, true) {
        let mut args = keys(target);
        args.push(change);
        return Expr::new(Op::Apply(&internal::UPDATE), args, at);
    }
    let all = Expr::new(Op::Collect, [paths(target)], at);
    let update =
        Expr::new(Op::Apply(&internal::UPDATE_ALL), [Expr::new(Op::Variable(spare), [], at), change], at);
    Expr::new(Op::Bind(spare), [all, update], at)
}

/// Whether `target = value` is `P = P + X` or `P = (P // CONSTANT) + X`. As written, these copy what is at `P`.
pub fn adds_to_itself(target: &Expr, value: &Expr) -> bool {
    let (Op::Math(Math::Add), [old, _]) = (&value.op, value.args.as_slice()) else { return false };
    let has_default = matches!(old.op, Op::Alternative) && old.args[1].constant().is_some();
    is_only_keys(target, true) && target.is_same_as(if has_default { &old.args[0] } else { old })
}

/// Such an assignment as `X as $x | P |= . + $x`.
pub fn add_in_place(target: Expr, mut sum: Expr, [more, spare]: [Id; 2]) -> Expr {
    let at = sum.at;
    let (source, mut old) = (sum.args.remove(1), sum.args.remove(0));
    let itself = Expr::new(Op::Identity, [], at);
    let old = match old.op {
        Op::Alternative => Expr::new(Op::Alternative, [itself, old.args.remove(1)], at),
        _ => itself,
    };
    let change = Expr::new(sum.op, [old, Expr::new(Op::Variable(more), [], at)], at);
    Expr::new(Op::Bind(more), [source, update(target, change, spare)], at)
}

fn is_only_keys(target: &Expr, is_first_step: bool) -> bool {
    match (&target.op, target.args.as_slice()) {
        (Op::Identity, _) => true,
        (Op::Field(field), _) => !field.optional,
        (Op::Index { optional: false }, [key]) => is_first_step || !key.reads_input,
        (Op::Pipe, [left, right]) => is_only_keys(left, is_first_step) && is_only_keys(right, false),
        _ => false,
    }
}

fn keys(target: Expr) -> Vec<Expr> {
    match target.op {
        Op::Field(field) => vec![Expr::new(Op::Constant(field.name), [], target.at)],
        Op::Pipe => target.args.into_iter().flat_map(keys).collect(),
        _ => target.args,
    }
}
