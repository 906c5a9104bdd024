use super::{Kind, log};

pub const KIND: Kind = Kind { name: "yaml", tell: |_| false, ..log::KIND };
