//! Half of a surrogate pair, as JavaScript escapes it in JSON. The clients accept one, and our parsers do not.

use std::borrow::Cow;

/// `json` with each such escape replaced by what `replace` makes of its four digits.
pub fn replace_lone<'a>(json: &'a str, replace: impl Fn(&str) -> String) -> Cow<'a, str> {
    let unit = |at: usize| u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let mut replaced = String::new();
    let mut copied = 0;
    let mut next_escape = 0;
    for at in memchr::memchr_iter(b'\\', json.as_bytes()) {
        if at < next_escape {
            continue;
        }
        next_escape = at + 2;
        match unit(at) {
            Some(0xd800..0xdc00) if matches!(unit(at + 6), Some(0xdc00..0xe000)) => next_escape = at + 12,
            Some(0xd800..0xe000) => {
                replaced += &json[copied..at];
                replaced += &replace(&json[at + 2..at + 6]);
                copied = at + 6;
            }
            _ => {}
        }
    }
    if copied == 0 { json.into() } else { (replaced + &json[copied..]).into() }
}

#[cfg(test)]
mod tests {
    #[test]
    fn pairs_and_escaped_backslashes_stay() {
        let json = r#""\ud83d\ude00 \\ud83d \ud83d\ud83d\ude00 \uDE00é\u00e9\u"#;
        let replaced = super::replace_lone(json, |digits| format!("<{digits}>"));
        assert_eq!(replaced, r#""\ud83d\ude00 \\ud83d <d83d>\ud83d\ude00 <DE00>é\u00e9\u"#);
    }
}
