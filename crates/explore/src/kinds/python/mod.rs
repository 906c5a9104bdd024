use super::{Kind, log};

pub const KIND: Kind = Kind { name: "python", tell: |_| false, ..log::KIND };
