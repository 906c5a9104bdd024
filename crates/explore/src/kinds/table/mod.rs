use super::{Kind, log};

pub const KIND: Kind = Kind { name: "table", tell: |_| false, ..log::KIND };
