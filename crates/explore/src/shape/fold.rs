//! Tells objects that are maps from objects that are records, and gives all values of a map one path.

use std::borrow::Cow;

use foldhash::HashSet;

use super::tree::{Folded, Kind, NOWHERE, NodeId, ROOT, Shape, Token};

/// An object is looked at whenever its number of fields doubles from here, and once more at the end.
const FIRST_LOOK: usize = 32;
/// In nodes.
const LARGE_FIELD: usize = 64;
/// No record has this many fields.
const MAX_FIELDS: usize = 2048;
/// So many keys make a map: with digits and similar objects for values, with only one of the two, and with
/// neither but a different choice of keys in each object.
const SIMILAR_IDS: usize = 4;
const IDS: usize = 8;
const SIMILAR_OBJECTS: usize = 12;
const SCATTERED_KEYS: usize = 48;

fn is_id(name: &[u8]) -> bool {
    name.iter().any(u8::is_ascii_digit) || name.len() >= 6 && name.iter().all(u8::is_ascii_hexdigit)
}

impl<'a> Shape<'a> {
    /// The node for a key that `parent` does not have yet. `after` is the JSON that follows the key.
    pub(super) fn add_field(&mut self, parent: NodeId, name: Cow<'a, [u8]>, after: &[u8]) -> NodeId {
        let is_record = || matches!(after.iter().find(|byte| !b": \t\r\n".contains(byte)), Some(b'{' | b'n'));
        let mut folds = self.folds(parent, &name, is_record);
        if !folds {
            self.fold_last_field(parent);
            self.fold_if_numbered(parent);
            if self[parent].fields.len() >= FIRST_LOOK && self[parent].fields.len().is_power_of_two() {
                self.fold_if_map(parent, false);
            }
            folds = self.folds(parent, &name, is_record);
        }
        if folds {
            if self[parent].entries == NOWHERE {
                self[parent].entries = self.create(parent, name);
            }
            return self[parent].entries;
        }
        let field = self.create(parent, name);
        if field != NOWHERE {
            self.attach(parent, field);
        }
        field
    }

    /// The entries of `map`, if a glance at `key` shows that it is one of theirs. Most keys of a large map are.
    #[inline(always)]
    pub(super) fn entries_for(&self, map: NodeId, key: &Token) -> Option<NodeId> {
        let map = &self[map];
        let is_entry = match map.folded {
            Folded::Ids => !map.has_id_field && key.has_early_digit(),
            Folded::All => map.fields.is_empty(),
            Folded::None | Folded::Records => false,
        };
        (is_entry && map.entries != NOWHERE).then_some(map.entries)
    }

    /// Large fields are folded as soon as they end. Else the first entries of a large map would use up the nodes.
    fn fold_last_field(&mut self, parent: NodeId) {
        let Some(&last) = self[parent].fields.last() else { return };
        if self[last].count == 1 && self.created - self[last].created_as >= LARGE_FIELD {
            self.fold_all(last);
            self.fold_if_map(parent, false);
        }
    }

    /// Keys that are numbers, dates or versions make a map at once, unless the object is itself a record.
    fn fold_if_numbered(&mut self, node: NodeId) {
        let fields = &self[node].fields;
        let is_number = |&field: &NodeId| self[field].name.first().is_some_and(u8::is_ascii_digit);
        if fields.len() == IDS && !self[node].name.is_empty() && fields.iter().all(is_number) {
            self.fold(node, Folded::Ids, &fields.clone());
        }
    }

    /// Looks at every object from `node` down, now that all counts are known.
    pub(super) fn fold_all(&mut self, node: NodeId) {
        self.fold_if_map(node, true);
        for child in self[node].children().collect::<Vec<_>>() {
            self.fold_all(child);
        }
    }

    /// Adds the shape of a later part of the same JSON.
    pub(super) fn absorb(&mut self, later: Self) {
        let root = self.import(later);
        self.merge(ROOT, root);
    }

    /// Beside a map's records, the first few values of another type keep their keys, as `total` or `rows` should.
    fn folds(&self, parent: NodeId, name: &[u8], is_record: impl FnOnce() -> bool) -> bool {
        let parent = &self[parent];
        match parent.folded {
            Folded::None => false,
            Folded::Ids => is_id(name),
            Folded::Records => is_record() || parent.fields.len() >= FIRST_LOOK,
            Folded::All => true,
        }
    }

    fn folds_field(&self, parent: NodeId, field: NodeId) -> bool {
        self.folds(parent, &self[field].name, || self.holds_object(field) || self[field].of(Kind::Null) > 0)
    }

    /// An object that the first part opened has no count in the second.
    fn holds_object(&self, field: NodeId) -> bool {
        let field = &self[field];
        field.of(Kind::Object) > 0 || field.count == 0 && field.items == NOWHERE
    }

    fn attach(&mut self, parent: NodeId, field: NodeId) {
        let name = self[field].name.clone();
        self[parent].has_id_field |= is_id(&name);
        self[parent].by_name.insert(name, field);
        self[parent].fields.push(field);
    }

    fn fold_if_map(&mut self, node: NodeId, finished: bool) {
        let fields = &self[node].fields;
        if fields.len() < SIMILAR_IDS {
            return;
        }
        let objects = self[node].of(Kind::Object);
        let those = |test: &dyn Fn(NodeId) -> bool| {
            fields.iter().copied().filter(|&field| test(field)).collect::<Vec<_>>()
        };
        // A key that most records have is a column, whatever it looks like.
        let is_loose = |field: NodeId| objects < 3 || self[field].count * 2 < objects;
        let holds_objects = those(&|field| self.holds_object(field));
        let ids = those(&|field| is_id(&self[field].name) && is_loose(field));
        let loose = those(&is_loose);
        let full = fields.len() >= MAX_FIELDS;

        let is_similar_map =
            holds_objects.len() >= SIMILAR_OBJECTS && holds_objects.len() * 5 >= fields.len() * 4;
        let (folded, keys) =
            if is_similar_map && ids.len() < holds_objects.len() && self.are_similar(&holds_objects) {
                (Folded::Records, holds_objects)
            } else if ids.len() >= SIMILAR_IDS && self.are_similar(&ids)
                || finished && ids.len() >= IDS
                || full && ids.len() * 2 >= fields.len()
            {
                (Folded::Ids, ids)
            } else if full
                || objects >= 3
                    && loose.len() >= SCATTERED_KEYS
                    && loose.len() == fields.len()
                    && self.hold_one_kind(&loose)
            {
                (Folded::All, loose)
            } else {
                return;
            };
        self.fold(node, folded, &keys);
    }

    /// Whether these are objects that mostly have the same keys.
    fn are_similar(&self, nodes: &[NodeId]) -> bool {
        const ANY_ID: &[u8] = b"0";
        let names = || {
            let keys =
                nodes.iter().flat_map(|&node| self[node].fields.iter().map(|&field| &*self[field].name));
            let maps = nodes.iter().filter(|&&node| self[node].entries != NOWHERE).map(|_| ANY_ID);
            keys.map(|name| if is_id(name) { ANY_ID } else { name }).chain(maps)
        };
        names().count() >= 3 * names().collect::<HashSet<_>>().len().max(1)
    }

    fn hold_one_kind(&self, nodes: &[NodeId]) -> bool {
        Kind::ALL.iter().any(|&kind| {
            nodes.iter().filter(|&&node| self[node].of(kind) > 0).count() * 10 >= nodes.len() * 9
        })
    }

    /// `keys` are in the order of the fields.
    fn fold(&mut self, node: NodeId, folded: Folded, keys: &[NodeId]) {
        self[node].folded = self[node].folded.max(folded);
        self[node].first = NOWHERE;
        self[node].by_name.clear();
        self[node].has_id_field = false;
        let mut keys = keys.iter().peekable();
        for field in std::mem::take(&mut self[node].fields) {
            self[field].next = NOWHERE;
            if keys.next_if_eq(&&field).is_some() {
                if self[field].count == 1 && self[field].of(Kind::Object) == 1 {
                    self.make_record(field, self[field].start);
                }
                self[node].entries = self.merge(self[node].entries, field);
            } else {
                self.attach(node, field);
            }
        }
        let entries = self[node].entries;
        (self[entries].key, self[entries].next) = (Token::default(), NOWHERE);
    }

    /// The object at `start` has turned out to be one of many, so it is the record of what is in it.
    fn make_record(&mut self, id: NodeId, start: usize) {
        let node = &mut self[id];
        for tally in node.kinds.iter_mut().chain(node.values.iter_mut().map(|(_, tally)| tally)) {
            tally.record = tally.record.max(start);
        }
        for nth in 0..self[id].fields.len() {
            self.make_record(self[id].fields[nth], start);
        }
        for child in [self[id].items, self[id].entries].into_iter().filter(|&child| child != NOWHERE) {
            self.make_record(child, start);
        }
    }

    /// Makes one node of two that are at the same depth. Either may be [`NOWHERE`].
    fn merge(&mut self, into: NodeId, from: NodeId) -> NodeId {
        if into == NOWHERE || from == NOWHERE {
            return into.max(from);
        }
        let from = self.remove(from);
        let node = &mut self[into];
        node.start = if node.count == 0 { from.start } else { node.start };
        node.count += from.count;
        node.kinds.iter_mut().zip(from.kinds).for_each(|(tally, more)| tally.add(more));
        from.values.into_iter().for_each(|(value, tally)| node.add_value(value, tally));
        node.varied |= from.varied;
        node.longest = std::cmp::max_by_key(node.longest, from.longest, |text| text.len());
        from.lengths.into_iter().for_each(|lengths| node.add_lengths(lengths));
        self[into].items = self.merge(self[into].items, from.items);
        if from.folded > self[into].folded {
            self[into].folded = from.folded;
            let keys: Vec<_> = self[into]
                .fields
                .iter()
                .copied()
                .filter(|&field| self.folds_field(into, field))
                .filter(|&field| !from.by_name.contains_key(&self[field].name))
                .collect();
            self.fold(into, from.folded, &keys);
        }
        self[from.entries].next = NOWHERE;
        self[into].entries = self.merge(self[into].entries, from.entries);
        for field in from.fields {
            (self[field].key, self[field].next) = (Token::default(), NOWHERE);
            if let Some(&known) = self[into].by_name.get(&self[field].name) {
                self.merge(known, field);
            } else if self.folds_field(into, field) || self[into].fields.len() >= MAX_FIELDS {
                self[into].entries = self.merge(self[into].entries, field);
            } else {
                self.attach(into, field);
            }
        }
        into
    }
}
