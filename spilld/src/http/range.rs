//! The `Range` header (RFC 9110, section 14).

use std::ops::Range;

#[derive(Debug, PartialEq, Eq)]
pub enum Wanted {
    All,
    /// Never empty.
    Part(Range<u64>),
    PastTheEnd,
}

impl Wanted {
    /// A header that is malformed or asks for several ranges is ignored, as the RFC allows. So is one that
    /// depends on where the result ends, until it has `ended`: a resumed download would be cut short unnoticed.
    pub fn parse(header: &str, size: u64, ended: bool) -> Self {
        let bounds = header.split_once('=').filter(|(unit, _)| unit.eq_ignore_ascii_case("bytes"));
        let Some((first, last)) = bounds.and_then(|(_, bounds)| bounds.trim().split_once('-')) else {
            return Self::All;
        };
        let range = match (number(first), number(last)) {
            (Some(first), Some(last)) if first <= last && (ended || last < size) => {
                first..last.saturating_add(1).min(size)
            }
            (Some(first), None) if ended && last.is_empty() => first..size,
            (None, Some(length)) if ended && first.is_empty() && size > 0 => {
                size.saturating_sub(length)..size
            }
            _ => return Self::All,
        };
        if range.is_empty() { Self::PastTheEnd } else { Self::Part(range) }
    }
}

fn number(digits: &str) -> Option<u64> {
    let valid = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    valid.then(|| digits.parse().unwrap_or(u64::MAX))
}

#[cfg(test)]
mod tests {
    use super::Wanted::{self, All, Part, PastTheEnd};

    #[test]
    fn a_range_is_cut_to_the_result_or_ignored() {
        for (header, ended, running) in [
            ("bytes=0-0", Part(0..1), Part(0..1)),
            ("Bytes=2-9", Part(2..10), Part(2..10)),
            ("bytes=2-99999999999999999999999", Part(2..10), All),
            ("bytes=4-", Part(4..10), All),
            ("bytes=-3", Part(7..10), All),
            ("bytes=-30", Part(0..10), All),
            ("bytes=10-", PastTheEnd, All),
            ("bytes=-0", PastTheEnd, All),
            ("bytes=5-4", All, All),
            ("bytes=0-1,4-5", All, All),
            ("bytes=+1-2", All, All),
            ("bytes=-", All, All),
            ("lines=1-2", All, All),
        ] {
            assert_eq!(
                [true, false].map(|ended| Wanted::parse(header, 10, ended)),
                [ended, running],
                "{header}"
            );
        }
    }
}
