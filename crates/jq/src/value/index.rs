//! Reading `.[key]`, slices and `.[]`.

use std::ops::Range;
use std::rc::Rc;

use super::{Array, Object, Value, View};
use crate::stop::{Result, Stop};

impl Value {
    /// `.[key]`
    pub fn index(&self, key: &Self) -> Result {
        Ok(match (self.view(), key.view()) {
            (View::Object(object), View::Text(key)) => object.get(key).unwrap_or_default(),
            (View::Array(array), View::Number(index)) => position(index.to_f64(), array.len())
                .and_then(|position| array.get(position))
                .unwrap_or_default(),
            (View::Array(array), View::Object(ends)) => self.subarray(array, bounds(ends, array.len())?),
            (View::Text(text), View::Object(ends)) => self.substring(text_bounds(ends, text)?),
            (View::Array(array), View::Array(part)) => {
                let (items, part) = (array.items(), part.items());
                let windows = items.windows(part.len().max(1)).enumerate();
                windows.filter(|(_, window)| *window == &*part).map(|(position, _)| position.into()).collect()
            }
            (View::Null, View::Text(_) | View::Number(_) | View::Object(_)) => Self::Null,
            _ => {
                return Err(Stop::error(format!("Cannot index {} with {}", self.type_name(), key.mention())));
            }
        })
    }

    pub fn at_path(&self, path: &[Self]) -> Result {
        path.iter().try_fold(self.clone(), |value, key| value.index(key))
    }

    /// These bytes of a string. They start and end between characters.
    pub fn substring(&self, bytes: Range<usize>) -> Self {
        match self {
            Self::StoredText(_, start, tape) => {
                Self::StoredText(bytes.len() as u16, start + bytes.start as u32, tape.clone())
            }
            _ => Self::text(&self.as_text().unwrap_or_default()[bytes]),
        }
    }

    fn subarray(&self, array: Array, range: Range<usize>) -> Self {
        let shared = match self {
            Self::Array(items) => Some((items, 0)),
            Self::Slice(slice) => Some((&slice.0, slice.1.start)),
            _ => None,
        };
        match shared.filter(|_| range.len() > 16) {
            Some((items, start)) => {
                Self::Slice(Rc::new((items.clone(), start + range.start..start + range.end)))
            }
            None => range.filter_map(|position| array.get(position)).collect(),
        }
    }

    #[cold]
    pub fn not_iterable(&self) -> Stop {
        Stop::error(format!("Cannot iterate over {}", self.mention()))
    }

    /// Keys or indices with their values. A scalar has none.
    pub fn into_members(self) -> impl Iterator<Item = (Self, Self)> {
        let mut cursor = 0;
        std::iter::from_fn(move || self.next_member(&mut cursor))
    }

    /// This value and all inside it, parents first. Each comes with what `extend` makes of its parent's `path`
    /// and its own key.
    pub fn descend<P: Clone>(
        self,
        path: P,
        extend: impl Fn(&P, Self) -> P,
    ) -> impl Iterator<Item = (Self, P)> {
        let mut open = vec![(self.clone(), path.clone(), 0)];
        std::iter::once((self, path)).chain(std::iter::from_fn(move || {
            loop {
                let (parent, path, cursor) = open.last_mut()?;
                let Some((key, value)) = parent.next_member(cursor) else {
                    open.pop();
                    continue;
                };
                let path = extend(path, key);
                if value.children().is_some() {
                    open.push((value.clone(), path.clone(), 0));
                }
                return Some((value, path));
            }
        }))
    }
}

/// Where an index points in an array. A negative one counts from the end; the result may lie past it.
pub fn position(index: f64, len: usize) -> Option<usize> {
    let whole = i64::from(index as i32);
    usize::try_from(if whole < 0 { whole + len as i64 } else { whole }).ok().filter(|_| !index.is_nan())
}

/// The range that `{start, end}` selects. The start rounds down and the end up.
pub fn bounds(ends: Object, len: usize) -> Result<Range<usize>> {
    let end = |name: &str, open: usize| {
        let given = match ends.get(name.as_bytes()) {
            Some(Value::Null) => Some(f64::NAN),
            other => other.and_then(|end| end.as_f64()),
        };
        let given = given.ok_or_else(|| Stop::error("Array/string slice indices must be integers"))?;
        let from_start = if given < 0.0 { given + len as f64 } else { given };
        Ok(if given.is_nan() { open as f64 } else { from_start.clamp(0.0, len as f64) })
    };
    let start = end("start", 0)? as usize;
    Ok(start..(end("end", len)?.ceil() as usize).max(start))
}

fn text_bounds(ends: Object, text: &[u8]) -> Result<Range<usize>> {
    if text.is_ascii() {
        return bounds(ends, text.len());
    }
    let range = bounds(ends, count_characters(text))?;
    let offset =
        |nth| (0..text.len()).filter(|&at| starts_character(text[at])).nth(nth).unwrap_or(text.len());
    Ok(offset(range.start)..offset(range.end))
}

fn starts_character(byte: u8) -> bool {
    byte & 0xc0 != 0x80
}

pub fn count_characters(text: &[u8]) -> usize {
    #[cfg(test)]
    crate::scale_tests::count_steps(text.len());
    if text.is_ascii() { text.len() } else { text.iter().filter(|&&byte| starts_character(byte)).count() }
}
