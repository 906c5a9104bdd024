use super::{Kind, log};

pub const KIND: Kind = Kind { name: "code", tell: |_| false, ..log::KIND };
