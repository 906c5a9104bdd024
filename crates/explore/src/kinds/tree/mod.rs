use super::{Kind, log};

pub const KIND: Kind = Kind { name: "tree", tell: |_| false, ..log::KIND };
