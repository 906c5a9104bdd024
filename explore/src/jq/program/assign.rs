//! `path(f)` and `|=`. A path that is only keys needs no tracking: its keys are computed like any value.

use super::expr::{Expr, Id, Op};
use crate::jq::builtins::internal;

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
