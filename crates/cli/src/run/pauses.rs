//! When to show something of a command that has not ended, such as a server that has said that it is ready.

use std::time::{Duration, Instant};

/// How long the command must have been quiet, before each announcement. Then there are no more.
const QUIET_SECONDS: [u64; 5] = [2, 2, 2, 10, 60];
/// Until the first announcement, a command that is never quiet is shown this late.
const LONGEST_HOLD: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Pauses {
    /// When the first and the last of the output came that nothing has been shown of.
    unshown: Option<(Instant, Instant)>,
    announcements: usize,
}

impl Pauses {
    pub fn heard_output(&mut self) {
        let now = Instant::now();
        let first = self.unshown.map_or(now, |(first, _)| first);
        self.unshown = Some((first, now));
    }

    pub fn next_showing(&self) -> Option<Instant> {
        let (first, last) = self.unshown?;
        let quiet = last + Duration::from_secs(*QUIET_SECONDS.get(self.announcements)?);
        Some(if self.has_announced() { quiet } else { quiet.min(first + LONGEST_HOLD) })
    }

    pub fn shown(&mut self) {
        self.unshown = None;
    }

    pub fn announced(&mut self) {
        self.announcements += 1;
    }

    pub fn has_announced(&self) -> bool {
        self.announcements > 0
    }
}
