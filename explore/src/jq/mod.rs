//! jq programs over stored JSON.
