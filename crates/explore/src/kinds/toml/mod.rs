use super::{Kind, log};

pub const KIND: Kind = Kind { name: "toml", tell: |_| false, ..log::KIND };
