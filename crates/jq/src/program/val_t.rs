//! [`Value`] as jaq-core's value type.

use std::ops::{Add, Div, Mul, Neg, Rem, Sub};

use jaq_core::box_iter::{BoxIter, box_once};
use jaq_core::ops::Math;
use jaq_core::path::Opt;
use jaq_core::val::Range;
use jaq_core::{Error, ValR, ValT, ValX};

use crate::stop::Stop;
use crate::value::{Map, Value, arithmetic, number};

fn error(stop: Stop) -> Error<Value> {
    Error::new(stop.0.map(|fault| fault.value).unwrap_or_default())
}

/// jaq's assignments differ from jq's, so `lower` never emits one.
fn no_assignment<'a>() -> ValX<'a, Value> {
    Err(Error::str("unexpected assignment").into())
}

impl From<isize> for Value {
    fn from(int: isize) -> Self {
        Self::Int(int as i64)
    }
}

impl From<Range<Value>> for Value {
    fn from(range: Range<Self>) -> Self {
        Self::object([("start", range.start.unwrap_or_default()), ("end", range.end.unwrap_or_default())])
    }
}

macro_rules! operators {
    ($($name:ident $method:ident),*) => {$(
        impl $name for Value {
            type Output = ValR<Self>;

            fn $method(self, right: Self) -> ValR<Self> {
                arithmetic::calculate(self, Math::$name, &right).map_err(error)
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div, Rem rem);

impl Neg for Value {
    type Output = ValR<Self>;

    fn neg(self) -> ValR<Self> {
        arithmetic::negate(&self).map_err(error)
    }
}

impl ValT for Value {
    fn from_num(digits: &str) -> ValR<Self> {
        number::parse(digits.as_bytes()).ok_or_else(|| Error::str("not a number"))
    }

    fn from_map<I: IntoIterator<Item = (Self, Self)>>(members: I) -> ValR<Self> {
        Ok(Map::from_iter(members).into())
    }

    fn key_values(self) -> BoxIter<'static, ValR<(Self, Self), Self>> {
        if self.children().is_none() {
            return box_once(Err(error(self.not_iterable())));
        }
        Box::new(self.into_members().map(Ok))
    }

    fn values(self) -> BoxIter<'static, ValR<Self>> {
        Box::new(self.key_values().map(|member| Ok(member?.1)))
    }

    fn index(self, key: &Self) -> ValR<Self> {
        Self::index(&self, key).map_err(error)
    }

    fn range(self, range: Range<&Self>) -> ValR<Self> {
        ValT::index(self, &(range.start.cloned()..range.end.cloned()).into())
    }

    fn map_values<'a, I>(self, _: Opt, _: impl Fn(Self) -> I) -> ValX<'a, Self> {
        no_assignment()
    }

    fn map_index<'a, I>(self, _: &Self, _: Opt, _: impl Fn(Self) -> I) -> ValX<'a, Self> {
        no_assignment()
    }

    fn map_range<'a, I>(self, _: Range<&Self>, _: Opt, _: impl Fn(Self) -> I) -> ValX<'a, Self> {
        no_assignment()
    }

    fn as_bool(&self) -> bool {
        self.is_true()
    }

    fn into_string(self) -> Self {
        self.to_text()
    }
}
