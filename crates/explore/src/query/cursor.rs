//! Where a page ended: a few numbers, and a check that ties them to one query on one result.

use std::hash::{DefaultHasher, Hash, Hasher};

use spill_proto::{Code, Info, Op, Query, Refusal};

/// Nothing that a cursor counts gets this large, so sums of its numbers cannot overflow.
const MAX_NUMBER: usize = 1 << 48;

pub fn encode(info: &Info, query: &Query, numbers: &[usize]) -> String {
    let mut hasher = DefaultHasher::new();
    (info.id, numbers).hash(&mut hasher);
    match &query.op {
        Op::Stat => {}
        Op::Read { jq, .. } => ("read", jq, jq.is_some() && query.slurp).hash(&mut hasher),
        Op::Grep { pattern, context, jq } => {
            ("grep", pattern, context, jq, jq.is_some() && query.slurp).hash(&mut hasher)
        }
        Op::Schema { depth } => ("schema", depth).hash(&mut hasher),
        Op::Jq { program } => ("jq", program, query.slurp).hash(&mut hasher),
    }
    // The first letter keeps it from being taken for a number.
    let start = format!("c{:06x}", hasher.finish() >> 40);
    numbers.iter().fold(start, |cursor, number| format!("{cursor}-{number:x}"))
}

/// The numbers in the query's cursor, if it has one.
pub fn decode<const N: usize>(info: &Info, query: &Query) -> Result<Option<[usize; N]>, Refusal> {
    let Some(cursor) = query.cursor.as_deref().map(str::trim).filter(|cursor| !cursor.is_empty()) else {
        return Ok(None);
    };
    let number = |digits| usize::from_str_radix(digits, 16).ok().filter(|&number| number < MAX_NUMBER);
    let numbers: Option<Vec<_>> = cursor.split('-').skip(1).map(number).collect();
    let numbers = numbers.filter(|numbers| encode(info, query, numbers) == cursor);
    numbers.and_then(|numbers| numbers.try_into().ok()).map(Some).ok_or_else(|| {
        Code::BadArgument.because(
            "this cursor is not from this call; repeat the call that gave it, with the same id, op and arguments, \
             or leave it out to start over",
        )
    })
}
