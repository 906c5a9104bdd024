//! Takes up a changed configuration. A bad one changes nothing.

use std::time::Duration;

use spill_config::Config;
use tokio::sync::Mutex;

use crate::args::Args;
use crate::daemon::Daemon;

/// An editor empties or moves a file for a moment as it saves, and the defaults must not apply meanwhile.
const SETTLING: Duration = Duration::from_millis(100);

/// Where the configuration comes from.
pub struct Source {
    args: Args,
    /// The file as it was at the last look.
    seen: Mutex<Option<Vec<u8>>>,
}

impl Source {
    /// Make it before the first reading, so that no change falls in between.
    pub fn new(args: &Args) -> Self {
        Self { seen: Mutex::new(followed_file(args)), args: args.clone() }
    }
}

/// `None` for a daemon that is reloaded by hand, and for a file that is missing.
fn followed_file(args: &Args) -> Option<Vec<u8>> {
    std::fs::read(args.config_file().filter(|_| args.follows_config())?).ok()
}

impl Daemon {
    pub async fn reload_if_changed(&self) {
        let Source { args, seen } = &self.config_source;
        let mut seen = seen.lock().await;
        let content = followed_file(args);
        if content == *seen {
            return;
        }
        tokio::time::sleep(SETTLING).await;
        if followed_file(args) == content {
            *seen = content;
            self.reload();
        }
    }

    pub fn reload(&self) {
        let args = &self.config_source.args;
        let config = args.config().map(|new| keep_fixed_keys(new, &self.settings().config));
        let settings = match config.and_then(|config| args.resolve(config)) {
            Ok(settings) => settings,
            Err(error) => return tracing::error!("keeping the old settings: {error:#}"),
        };
        self.store.set_limits((&settings.config.spill.store).into());
        tracing::info!("reloaded the configuration");
        settings.log();
        self.settings.send_replace(settings.into());
        self.reloaded.send_replace(());
    }
}

/// Puts back what a running daemon cannot change, with the keys that depend on it.
fn keep_fixed_keys(mut new: Config, old: &Config) -> Config {
    let later = |what: &str| tracing::warn!("a change to {what} takes effect at the next start");
    if new.spill.store.dir != old.spill.store.dir {
        later("`spill.dir`");
        new.spill.store.dir = old.spill.store.dir.clone();
    }
    if new.http.listen != old.http.listen {
        later("`http.listen`");
        new.http = spill_config::Http { tokens: new.http.tokens, ..old.http.clone() };
    }
    let node = |config: &Config| config.cluster.as_ref().map(|it| (it.node.clone(), it.listen));
    if node(&new) != node(old) {
        later("`cluster.node` or `cluster.listen`");
        new.cluster = old.cluster.clone();
    }
    let place = |config: &Config| config.archive.clone().map(|it| (it.endpoint, it.bucket, it.prefix));
    if place(&new) != place(old) {
        later("the archive's `endpoint`, `bucket` or `prefix`");
        new.archive = old.archive.clone();
    }
    new
}
