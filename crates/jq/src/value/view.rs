//! A value as one of JSON's six types, however it is held.

use prefetch_index::prefetch_index;

use super::{Map, Number, Value};
use crate::tree::{Fingerprint, Members, Node};

/// A loop over stored records would mostly wait for memory, so it asks for the one this far ahead.
const LOOKAHEAD: usize = 8;

#[derive(Clone, Copy)]
pub enum View<'a> {
    Null,
    Bool(bool),
    Number(Number<'a>),
    Text(&'a [u8]),
    Array(Array<'a>),
    Object(Object<'a>),
}

#[derive(Clone, Copy)]
pub enum Array<'a> {
    Owned(&'a [Value]),
    Stored(Node<'a>),
}

#[derive(Clone, Copy)]
pub enum Object<'a> {
    Owned(&'a Map),
    Stored(Node<'a>),
}

impl Value {
    #[inline(always)]
    pub fn view(&self) -> View<'_> {
        #[cfg(test)]
        crate::scale_tests::count_steps(1);
        match self {
            Self::Null => View::Null,
            Self::Bool(value) => View::Bool(*value),
            Self::Int(value) => View::Number(Number::Int(*value)),
            Self::Float(value) => View::Number(Number::Float(*value)),
            Self::Decimal(power, coefficient) => View::Number(Number::Decimal(*power, *coefficient)),
            Self::Long(long) => View::Number(Number::Long(long)),
            Self::ShortText(len, text) => View::Text(&text[..usize::from(*len)]),
            Self::Text(text) => View::Text(text),
            Self::StoredText(len, start, tape) => {
                View::Text(&tape.bytes[*start as usize..][..usize::from(*len)])
            }
            Self::Array(items) => View::Array(Array::Owned(items)),
            Self::Slice(slice) => View::Array(Array::Owned(&slice.0[slice.1.clone()])),
            &Self::StoredArray(level, index, ref tape) => {
                View::Array(Array::Stored(Node { tape, level, index }))
            }
            Self::Object(map) => View::Object(Object::Owned(map)),
            &Self::StoredObject(level, index, ref tape) => {
                View::Object(Object::Stored(Node { tape, level, index }))
            }
        }
    }

    #[inline(always)]
    pub fn as_text(&self) -> Option<&[u8]> {
        if let View::Text(text) = self.view() { Some(text) } else { None }
    }

    pub fn as_str(&self) -> Option<&str> {
        simdutf8::basic::from_utf8(self.as_text()?).ok()
    }

    #[inline(always)]
    pub fn as_number(&self) -> Option<Number<'_>> {
        if let View::Number(number) = self.view() { Some(number) } else { None }
    }

    pub fn as_f64(&self) -> Option<f64> {
        self.as_number().map(Number::to_f64)
    }

    #[inline(always)]
    pub fn as_array(&self) -> Option<Array<'_>> {
        if let View::Array(array) = self.view() { Some(array) } else { None }
    }

    #[inline(always)]
    pub fn as_object(&self) -> Option<Object<'_>> {
        if let View::Object(object) = self.view() { Some(object) } else { None }
    }

    /// The values inside an array or an object.
    #[inline(always)]
    pub fn children(&self) -> Option<Children<'_>> {
        match self.view() {
            View::Array(array) => Some(array.iter()),
            View::Object(Object::Owned(map)) => Some(Children::Map(map.slots().iter())),
            View::Object(Object::Stored(node)) => Some(Array::Stored(node).iter()),
            _ => None,
        }
    }

    /// The next key or index with its value, for iterators that must own their container. `cursor` starts at 0.
    pub fn next_member(&self, cursor: &mut usize) -> Option<(Value, Value)> {
        let position = *cursor;
        *cursor += 1;
        match self.view() {
            View::Array(array) => {
                array.prefetch_after(position);
                Some((position.into(), array.get(position)?))
            }
            View::Object(object) => object.next_member(position, cursor),
            _ => None,
        }
    }
}

pub enum Children<'a> {
    Items(std::slice::Iter<'a, Value>),
    Map(std::slice::Iter<'a, (Value, Value)>),
    Stored(Members<'a>, std::ops::Range<usize>),
}

impl Iterator for Children<'_> {
    type Item = Value;

    #[inline(always)]
    fn next(&mut self) -> Option<Value> {
        match self {
            Self::Items(items) => {
                Array::Owned(items.as_slice()).prefetch_after(0);
                items.next().cloned()
            }
            Self::Map(slots) => slots.find(|(key, _)| !key.is_null()).map(|(_, value)| value.clone()),
            Self::Stored(members, positions) => {
                members.prefetch(positions.start + LOOKAHEAD);
                Some(members.value(positions.next()?))
            }
        }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        match self {
            Self::Items(items) => items.size_hint(),
            Self::Map(slots) => (0, Some(slots.len())),
            Self::Stored(_, positions) => positions.size_hint(),
        }
    }
}

impl<'a> Array<'a> {
    pub fn len(self) -> usize {
        match self {
            Self::Owned(items) => items.len(),
            Self::Stored(node) => node.entry().len as usize,
        }
    }

    pub fn get(self, position: usize) -> Option<Value> {
        match self {
            Self::Owned(items) => items.get(position).cloned(),
            Self::Stored(node) => (position < self.len()).then(|| node.members().value(position)),
        }
    }

    /// For a loop that has reached `position`.
    #[inline(always)]
    pub fn prefetch_after(self, position: usize) {
        match self {
            Self::Stored(node) => node.members().prefetch(position + LOOKAHEAD),
            Self::Owned(items) => match items.get(position + LOOKAHEAD) {
                Some(&Value::StoredObject(level, index, ref tape)) => Node { tape, level, index }.prefetch(),
                Some(Value::StoredText(_, start, tape)) => {
                    prefetch_index(&tape.bytes, *start as usize);
                }
                _ => {}
            },
        }
    }

    #[inline(always)]
    pub fn iter(self) -> Children<'a> {
        match self {
            Self::Owned(items) => Children::Items(items.iter()),
            Self::Stored(node) => Children::Stored(node.members(), 0..self.len()),
        }
    }

    pub fn items(self) -> std::borrow::Cow<'a, [Value]> {
        if let Self::Owned(items) = self { items.into() } else { self.iter().collect() }
    }
}

impl Object<'_> {
    pub fn len(self) -> usize {
        match self {
            Self::Owned(map) => map.len(),
            Self::Stored(node) => node.entry().len as usize,
        }
    }

    pub fn get(self, key: &[u8]) -> Option<Value> {
        self.get_with(key, || Fingerprint::of(key))
    }

    #[inline(always)]
    pub fn get_with(self, key: &[u8], fingerprint: impl FnOnce() -> Fingerprint) -> Option<Value> {
        match self {
            Self::Owned(map) => map.get(key).cloned(),
            Self::Stored(node) => {
                let members = node.members();
                let position = node.keys().find(key, fingerprint())?;
                (position < members.len()).then(|| members.value(position))
            }
        }
    }

    /// Keys with their values, in order.
    pub fn iter(self) -> impl Iterator<Item = (Value, Value)> {
        let mut cursor = 0;
        std::iter::from_fn(move || {
            cursor += 1;
            self.next_member(cursor - 1, &mut cursor)
        })
    }

    /// The first member at or after `position`. `cursor` moves on past the empty slots before it.
    fn next_member(self, position: usize, cursor: &mut usize) -> Option<(Value, Value)> {
        match self {
            Self::Owned(map) => {
                let slots = map.slots().get(position..)?;
                let empty = slots.iter().position(|(key, _)| !key.is_null())?;
                *cursor += empty;
                Some(slots[empty].clone())
            }
            Self::Stored(node) => {
                let members = node.members();
                (position < members.len()).then(|| (node.keys().key(position), members.value(position)))
            }
        }
    }
}
