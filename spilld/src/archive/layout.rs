//! The objects under `PREFIX/ID/`. None ever changes, so nodes need no locks and no conditional writes: a
//! renewal or a removal adds an empty object whose name says it all.

use std::fmt;

use spill_proto::Part;

use crate::clock::Time;

/// Parts are cut into objects of this size. A multipart upload that a dead node left would be in no listing.
pub const PIECE_BYTES: u64 = 4 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Object {
    /// The result lasts until the latest of these.
    Until(Time),
    Piece(Part, u64),
    /// Written last.
    Record,
    /// Overrules all the others. It is kept until no node can still hold the result.
    Removed(Time),
}

impl Object {
    pub fn parse(name: &str) -> Option<Self> {
        let Some((kind, number)) = name.split_once('-') else {
            return (name == "record").then_some(Self::Record);
        };
        let number = number.parse().ok()?;
        match kind {
            "until" => Some(Self::Until(Time::from_nanos(number))),
            "payload" => Some(Self::Piece(Part::Payload, number)),
            "recipe" => Some(Self::Piece(Part::Recipe, number)),
            "removed" => Some(Self::Removed(Time::from_nanos(number))),
            _ => None,
        }
    }
}

impl fmt::Display for Object {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Until(time) => write!(out, "until-{}", time.nanos()),
            Self::Piece(Part::Payload, index) => write!(out, "payload-{index}"),
            Self::Piece(Part::Recipe, index) => write!(out, "recipe-{index}"),
            Self::Record => write!(out, "record"),
            Self::Removed(time) => write!(out, "removed-{}", time.nanos()),
        }
    }
}

/// What the archive has of one result.
#[derive(Default)]
pub struct Holding {
    objects: Vec<Object>,
    pub until: Time,
    pub is_whole: bool,
    removed: bool,
}

impl Holding {
    pub fn add(&mut self, object: Object) {
        match object {
            Object::Until(time) => self.until = self.until.max(time),
            Object::Record => self.is_whole = true,
            Object::Removed(_) => self.removed = true,
            Object::Piece(..) => {}
        }
        self.objects.push(object);
    }

    pub fn is_removed(&self) -> bool {
        self.removed
    }

    pub fn has_lapsed(&self, now: Time) -> bool {
        self.until <= now
    }

    pub fn has_waste(&self, now: Time) -> bool {
        !self.waste(now).is_empty()
    }

    /// What can go, in the order to delete it: the record first, and what says that it is gone last.
    pub fn waste(&self, now: Time) -> Vec<Object> {
        let gone = self.removed || self.has_lapsed(now);
        let is_waste = |object: &Object| match *object {
            Object::Until(time) => gone || time < self.until,
            Object::Piece(..) | Object::Record => gone,
            Object::Removed(time) => time <= now,
        };
        let mut waste: Vec<_> = self.objects.iter().copied().filter(is_waste).collect();
        waste.sort_by_key(|object| (matches!(object, Object::Removed(_)), *object != Object::Record));
        waste
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn waste(names: &str, now: u64) -> String {
        let mut holding = Holding::default();
        names.split(' ').filter_map(Object::parse).for_each(|object| holding.add(object));
        holding.waste(Time::from_nanos(now)).iter().map(Object::to_string).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn the_latest_deadline_holds_unless_the_result_was_removed() {
        let live = "payload-0 recipe-0 record until-5 until-9 notes.txt";
        assert_eq!(waste(live, 8), "until-5");
        assert_eq!(waste(live, 9), "record payload-0 recipe-0 until-5 until-9");
        assert_eq!(waste("removed-7 payload-0 until-9", 6), "payload-0 until-9");
        assert_eq!(waste("removed-7 payload-0", 7), "payload-0 removed-7");
    }
}
