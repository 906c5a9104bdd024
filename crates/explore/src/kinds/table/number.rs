//! Numbers as people write them in cells.

/// How a number is written. Some forms can be read in two ways, and their column settles which.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// `1234`
    Whole,
    /// `0.5`
    Point,
    /// `0,5`
    Comma,
    /// `1.234`
    PointOrGroup,
    /// `1,234`
    CommaOrGroup,
    /// `1,234.5` and `1,234,567`
    GroupedByCommas,
    /// `1.234,5`
    GroupedByPoints,
    /// `1.234.567`, which may as well be a version or an address.
    OnlyPoints,
}

impl Form {
    pub const ALL: [Self; 8] = [
        Self::Whole,
        Self::Point,
        Self::Comma,
        Self::PointOrGroup,
        Self::CommaOrGroup,
        Self::GroupedByCommas,
        Self::GroupedByPoints,
        Self::OnlyPoints,
    ];
}

const MINUS_SIGN: &[u8] = "\u{2212}".as_bytes();
/// With more digits than this, a plus sign starts a telephone number.
const MAX_DIGITS_AFTER_PLUS: usize = 6;
const GAP_WORDS: [&str; 8] = ["nan", "null", "none", "n/a", "na", "#n/a", "<na>", "\\N"];
const POWERS_OF_TEN: [f64; 8] = [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7];

/// The form of a number, and a value by which to order it among others of that form.
#[inline]
pub fn read(cell: &[u8]) -> Option<(Form, f64)> {
    let (sign, unsigned) = match cell {
        [b'-', rest @ ..] => (-1.0, rest),
        [b'+', rest @ ..] => (1.0, rest),
        [0xe2, ..] => (-1.0, cell.strip_prefix(MINUS_SIGN)?),
        _ => (1.0, cell),
    };
    let mut digits = Digits { rest: unsigned, value: 0, dropped: 0 };
    let lead = digits.run();
    let opens_with_zero = unsigned.first() == Some(&b'0');
    if opens_with_zero && lead > 1 || lead > MAX_DIGITS_AFTER_PLUS && cell[0] == b'+' {
        return None;
    }
    let may_be_grouped = (1..=3).contains(&lead) && !opens_with_zero;
    let mut group_mark = None;
    let mut last_part = None;
    while let Some(mark) = digits.mark() {
        if let Some((earlier, length)) = last_part.replace((mark, digits.run()))
            && (!may_be_grouped || length != 3 || *group_mark.get_or_insert(earlier) != earlier)
        {
            return None;
        }
    }
    let may_end_in_group = may_be_grouped && digits.rest.is_empty();
    let (form, decimals) = match (group_mark, last_part) {
        (_, None) if lead > 0 => (Form::Whole, 0),
        (None | Some(b' '), Some((b' ', 3))) if may_end_in_group => (Form::Whole, 0),
        (None, Some((b'.', 3))) if may_end_in_group => (Form::PointOrGroup, 3),
        (None, Some((b',', 3))) if may_end_in_group => (Form::CommaOrGroup, 3),
        (Some(b','), Some((b',', 3))) => (Form::GroupedByCommas, 0),
        (Some(b'.'), Some((b'.', 3))) => (Form::OnlyPoints, 0),
        (Some(b','), Some((b'.', length @ 1..))) => (Form::GroupedByCommas, length),
        (Some(b'.'), Some((b',', length @ 1..))) => (Form::GroupedByPoints, length),
        (None | Some(b' '), Some((b'.', length @ 1..))) => (Form::Point, length),
        (None | Some(b' '), Some((b',', length @ 1..))) if lead > 0 => (Form::Comma, length),
        _ => return None,
    };
    let scale = decimals as i64 - digits.dropped - exponent(digits.rest)?;
    let divisor = POWERS_OF_TEN.get(scale as usize).copied().unwrap_or_else(|| 10f64.powf(scale as f64));
    Some((form, sign * digits.value as f64 / divisor))
}

/// Appends a cell that [`read`] takes, as JSON. Every digit is kept.
pub fn write(cell: &[u8], decimal_mark: u8, json: &mut Vec<u8>) {
    let cell = cell.strip_prefix(MINUS_SIGN).inspect(|_| json.push(b'-')).unwrap_or(cell);
    for &byte in cell {
        match byte {
            b'0'..=b'9' | b'-' | b'e' | b'E' => json.push(byte),
            _ if byte != decimal_mark => {}
            _ if json.last().is_some_and(u8::is_ascii_digit) => json.push(b'.'),
            _ => json.extend_from_slice(b"0."),
        }
    }
}

/// Whether a cell stands for a missing number.
pub fn is_gap_word(cell: &[u8]) -> bool {
    GAP_WORDS.iter().any(|word| cell.eq_ignore_ascii_case(word.as_bytes()))
}

/// Whether a cell is a number but for a currency or a unit, such as `$12.50`, `7%` or `3 kg`.
pub fn has_unit(cell: &[u8]) -> bool {
    let Ok(cell) = str::from_utf8(cell) else { return false };
    let signs = ['$', '€', '£', '¥', '%'];
    let bare = match cell.rsplit_once(' ') {
        Some((amount, unit)) if unit.len() <= 4 && !unit.contains(|c: char| c.is_ascii_digit()) => amount,
        _ => cell.trim_matches(signs),
    };
    bare.len() < cell.len() && read(bare.trim().as_bytes()).is_some()
}

fn exponent(rest: &[u8]) -> Option<i64> {
    match rest {
        [] => Some(0),
        [b'e' | b'E', power @ ..] if power.len() <= 4 => str::from_utf8(power).ok()?.parse().ok(),
        _ => None,
    }
}

struct Digits<'a> {
    rest: &'a [u8],
    value: u64,
    /// How many digits did not fit in `value`.
    dropped: i64,
}

impl Digits<'_> {
    /// Takes the digits that come next, and counts them.
    #[inline]
    fn run(&mut self) -> usize {
        let before = self.rest.len();
        while let [digit @ b'0'..=b'9', rest @ ..] = self.rest {
            if self.value < u64::MAX / 10 {
                self.value = self.value * 10 + u64::from(digit - b'0');
            } else {
                self.dropped += 1;
            }
            self.rest = rest;
        }
        before - self.rest.len()
    }

    /// Takes a point or a comma. Marks that only ever part thousands, such as no-break spaces, give a space.
    #[inline]
    fn mark(&mut self) -> Option<u8> {
        let (mark, rest) = match self.rest {
            [mark @ (b'.' | b','), rest @ ..] => (*mark, rest),
            [b'\'', rest @ ..] | [0xc2, 0xa0, rest @ ..] | [0xe2, 0x80, 0xaf, rest @ ..] => (b' ', rest),
            _ => return None,
        };
        self.rest = rest;
        Some(mark)
    }
}
