//! When and how clients spill.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// One layer of policy: the daemon's, the user's file, or flags. `None` leaves a key to the layer below.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Policy {
    pub threshold_bytes: Option<usize>,
    pub preview_bytes: Option<usize>,
    pub max_inline_media_bytes: Option<usize>,
    pub spill_media: Option<bool>,
    pub on_error: Option<OnError>,
    /// For each key, the first matching rule that sets it wins.
    pub tools: Vec<ToolRule>,
}

impl Policy {
    pub const MIN_THRESHOLD_BYTES: usize = 2048;
    pub const DEFAULT_THRESHOLD_BYTES: usize = 65536;
    pub const DEFAULT_PREVIEW_BYTES: usize = 2048;
    pub const DEFAULT_MAX_INLINE_MEDIA_BYTES: usize = 786_432;

    /// This layer, with what it leaves open taken from `below`.
    pub fn over(mut self, below: &Self) -> Self {
        self.tools.extend_from_slice(&below.tools);
        Self {
            threshold_bytes: self.threshold_bytes.or(below.threshold_bytes),
            preview_bytes: self.preview_bytes.or(below.preview_bytes),
            max_inline_media_bytes: self.max_inline_media_bytes.or(below.max_inline_media_bytes),
            spill_media: self.spill_media.or(below.spill_media),
            on_error: self.on_error.or(below.on_error),
            tools: self.tools,
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolRule {
    /// `*` matches any run of characters, and `?` any one.
    pub glob: String,
    pub threshold_bytes: Option<usize>,
    pub preview_bytes: Option<usize>,
    pub skip: Option<bool>,
}

/// What becomes of a result that could not be stored.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum OnError {
    /// The model gets an error and the preview.
    #[default]
    Deny,
    /// The model gets the whole result.
    Warn,
}

/// What the daemon tells its clients.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings {
    pub policy: Policy,
    pub ttl: Duration,
    pub keep_alive: bool,
    /// The largest result that can be stored, under both of the caps.
    pub max_file_bytes: u64,
    /// Without a trailing slash.
    pub public_base_url: Option<String>,
}
