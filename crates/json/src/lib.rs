//! JSON as tools really send it.
//!
//! [`scan`] is the project's one tokenizer. It validates, and reports the span of every token to a
//! [`Visitor`] without copying anything. Beyond RFC 8259 it accepts a sequence of values, lone
//! surrogate escapes, invalid UTF-8 inside strings, and `NaN`, `Infinity` and `-Infinity` as numbers.
//!
//! ```
//! use spill_json as json;
//!
//! assert_eq!(json::scan(b"{\"a\": 1}\n[2]", &mut ()), Ok(2));
//! let mut text = Vec::new();
//! json::unescape(br"one\ntwo", &mut text);
//! assert_eq!(text, b"one\ntwo");
//! ```

pub mod block;
mod escape;
pub mod halves;
pub mod parallel;
mod scan;
mod string;
#[cfg(test)]
mod tests;
mod unescape;

pub use escape::{escape, escaped_len, lossy};
pub use scan::{Container, Scalar, SyntaxError, Visitor, scan, scan_first};
pub use unescape::unescape;
