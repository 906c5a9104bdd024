use super::{Kind, log};

pub const KIND: Kind = Kind { name: "document", tell: |_| false, ..log::KIND };
