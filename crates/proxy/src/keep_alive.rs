//! Renews the results that this proxy stored, for as long as it runs.

use std::collections::HashSet;
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use spill_client::Id;
use spill_client::blocking::Client;

/// The longest pause between renewals, so that a reload which shortens the `ttl` is noticed.
const MAX_PAUSE: Duration = Duration::from_mins(1);

/// Returns where to send new ids.
pub fn start(client: Client) -> Sender<Id> {
    let (sender, stored) = mpsc::channel();
    std::thread::spawn(move || {
        let mut ids = HashSet::new();
        while !ids.is_empty() || stored.recv().map(|id| ids.insert(id)).is_ok() {
            std::thread::sleep(
                client.settings().map_or(MAX_PAUSE, |settings| MAX_PAUSE.min(settings.ttl / 3)),
            );
            ids.extend(stored.try_iter());
            if client.settings().is_ok_and(|settings| !settings.keep_alive) {
                ids.clear();
            } else if let Ok(gone) = client.renew(&Vec::from_iter(ids.iter().copied())) {
                gone.iter().for_each(|id| _ = ids.remove(id));
            }
        }
    });
    sender
}
