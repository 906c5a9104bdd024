use super::{Kind, log};

pub const KIND: Kind = Kind { name: "html", tell: |_| false, ..log::KIND };
