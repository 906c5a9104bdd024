//! jq's values. They point into a tape, and turn into owned ones only when a program changes them.

pub mod arithmetic;
pub mod edit;
pub mod index;
mod map;
pub mod number;
pub mod order;
mod print;
mod sort_keys;
mod view;

use std::ops::Range;
use std::rc::Rc;

pub use map::Map;
pub use number::Number;
pub use sort_keys::SortKeys;
pub use view::{Array, Object, View};

use super::tree::Tape;

const SHORT: usize = 14;

/// Sixteen bytes, cheap to clone. All text is valid UTF-8. Read it through [`Value::view`].
#[derive(Clone, Default)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    /// The result of a calculation.
    Float(f64),
    /// A literal, which keeps its digits: the power of ten and the coefficient.
    Decimal(i32, i64),
    Long(Rc<number::Long>),
    ShortText(u8, [u8; SHORT]),
    Text(Rc<Vec<u8>>),
    /// Length and offset.
    StoredText(u16, u32, Rc<Tape>),
    Array(Rc<Vec<Value>>),
    /// Shares its items, so that a loop over `.[1:]` stays linear.
    Slice(Rc<(Rc<Vec<Value>>, Range<usize>)>),
    /// Level and index.
    StoredArray(u16, u32, Rc<Tape>),
    Object(Rc<Map>),
    StoredObject(u16, u32, Rc<Tape>),
}

impl Value {
    /// `text` must be valid UTF-8.
    pub fn text(text: &[u8]) -> Self {
        if text.len() > SHORT {
            return Self::Text(Rc::new(text.to_vec()));
        }
        let mut short = [0; SHORT];
        short[..text.len()].copy_from_slice(text);
        Self::ShortText(text.len() as u8, short)
    }

    /// `text` must be valid UTF-8.
    pub fn from_utf8(text: Vec<u8>) -> Self {
        if text.len() > SHORT { Self::Text(Rc::new(text)) } else { Self::text(&text) }
    }

    pub fn object<const N: usize>(members: [(&str, Self); N]) -> Self {
        members.into_iter().map(|(key, value)| (key.into(), value)).collect::<Map>().into()
    }

    #[inline(always)]
    pub fn is_true(&self) -> bool {
        !matches!(self, Self::Null | Self::Bool(false))
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn type_name(&self) -> &'static str {
        match self.view() {
            View::Null => "null",
            View::Bool(_) => "boolean",
            View::Number(_) => "number",
            View::Text(_) => "string",
            View::Array(_) => "array",
            View::Object(_) => "object",
        }
    }

    /// The items of an array, to change in place. They are copied first if they are stored or shared.
    pub fn items_mut(&mut self) -> Option<&mut Vec<Self>> {
        if !matches!(self, Self::Array(_)) {
            *self = self.as_array()?.iter().collect();
        }
        if let Self::Array(items) = self { Some(Rc::make_mut(items)) } else { None }
    }

    /// The members of an object, likewise.
    pub fn map_mut(&mut self) -> Option<&mut Map> {
        if !matches!(self, Self::Object(_)) {
            let object = self.as_object()?;
            let mut map = Map::with_capacity(object.len() + 1);
            object.iter().for_each(|(key, value)| map.push(key, value));
            *self = map.into();
        }
        if let Self::Object(map) = self { Some(Rc::make_mut(map)) } else { None }
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        Self::Int(count as i64)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::text(text.as_bytes())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::from_utf8(text.into_bytes())
    }
}

impl From<Vec<Value>> for Value {
    fn from(items: Vec<Self>) -> Self {
        Self::Array(Rc::new(items))
    }
}

impl From<Map> for Value {
    fn from(map: Map) -> Self {
        Self::Object(Rc::new(map))
    }
}

impl FromIterator<Value> for Value {
    fn from_iter<I: IntoIterator<Item = Self>>(items: I) -> Self {
        Vec::from_iter(items).into()
    }
}
