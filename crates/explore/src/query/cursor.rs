//! Where a page ended: a few numbers, and a check that ties them to one query on one result.

use std::hash::{DefaultHasher, Hash, Hasher};

use spill_proto::{Code, Info, Operation, Question, Refusal};

/// Nothing that a cursor counts gets this large, so sums of its numbers cannot overflow.
const MAX_NUMBER: usize = 1 << 48;

/// The same for all pages of one answer, whatever their sizes.
pub fn fingerprint(question: &Question) -> u64 {
    let Question { operation, jq, slurp, lines, other, .. } = question;
    let mut hasher = DefaultHasher::new();
    match operation {
        // The cursor takes the place of the offset.
        Operation::Read { .. } => operation.name().hash(&mut hasher),
        _ => operation.hash(&mut hasher),
    }
    (jq, jq.is_some() && *slurp, lines, other).hash(&mut hasher);
    hasher.finish()
}

pub fn encode(info: &Info, question: &Question, numbers: &[usize]) -> String {
    let mut hasher = DefaultHasher::new();
    (info.id, fingerprint(question), numbers).hash(&mut hasher);
    // The first letter keeps it from being taken for a number.
    let start = format!("c{:06x}", hasher.finish() >> 40);
    numbers.iter().fold(start, |cursor, number| format!("{cursor}-{number:x}"))
}

/// The numbers in the query's cursor, if it has one.
pub fn decode<const N: usize>(info: &Info, question: &Question) -> Result<Option<[usize; N]>, Refusal> {
    let Some(cursor) = question.cursor.as_deref().map(str::trim).filter(|cursor| !cursor.is_empty()) else {
        return Ok(None);
    };
    let number = |digits| usize::from_str_radix(digits, 16).ok().filter(|&number| number < MAX_NUMBER);
    let numbers: Option<Vec<_>> = cursor.split('-').skip(1).map(number).collect();
    let numbers = numbers.filter(|numbers| encode(info, question, numbers) == cursor);
    numbers.and_then(|numbers| numbers.try_into().ok()).map(Some).ok_or_else(|| {
        Code::BadArgument.because(
            "this cursor is not from this call; repeat the call that gave it, with the same id, op and arguments, \
             or leave it out to start over",
        )
    })
}
