use super::{Kind, log};

pub const KIND: Kind = Kind { name: "xml", tell: |_| false, ..log::KIND };
