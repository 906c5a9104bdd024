use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// The store as one uid may see it: the counts are of that uid's own results.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Status {
    pub pid: u32,
    pub version: String,
    pub dir: PathBuf,
    pub entries: u64,
    pub max_entries: u64,
    pub used_bytes: u64,
    pub max_total_bytes: u64,
    pub max_file_bytes: u64,
    pub savings: Vec<Saving>,
    /// The address that downloads are served on.
    pub http: Option<String>,
    pub node: Option<String>,
    pub archive: Option<ArchiveStatus>,
}

/// What spilling has kept out of the context, for one tool.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Saving {
    pub tool: String,
    pub spills: u64,
    /// What the tool returned.
    pub original_bytes: u64,
    /// What the model got instead.
    pub shown_bytes: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ArchiveStatus {
    /// Copies and removals that have yet to reach the archive.
    pub pending: u64,
    /// Why the last attempt failed, until one succeeds.
    pub error: Option<String>,
}
