use super::{Kind, log};

pub const KIND: Kind = Kind { name: "diff", tell: |_| false, ..log::KIND };
