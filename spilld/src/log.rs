//! Where the log goes. It holds ids, uids and sizes, and never a result's content, name or token.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Mutex;

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::writer::BoxMakeWriter;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

const MAX_BYTES: u64 = 1 << 20;

/// Logs to `file`, or else to standard error.
pub fn start(file: Option<PathBuf>) {
    let level =
        std::env::var("SPILL_LOG").ok().and_then(|level| level.parse().ok()).unwrap_or(LevelFilter::INFO);
    let journald = file.is_none() && std::env::var_os("JOURNAL_STREAM").is_some();
    let writer = match file {
        Some(path) => {
            std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
            BoxMakeWriter::new(Mutex::new(BoundedFile(path)))
        }
        None => BoxMakeWriter::new(io::stderr),
    };
    let format =
        tracing_subscriber::fmt().with_max_level(level).with_target(false).log_internal_errors(false);
    let format = format.with_writer(writer);
    // Libraries may log headers and URLs, which hold secrets.
    let only_ours = Targets::new().with_target("spilld", level);
    // Another logger is set only if a program that embeds the daemon wanted its own.
    let _ = match journald {
        true => format.without_time().finish().with(only_ours).try_init(),
        false => format.finish().with(only_ours).try_init(),
    };
}

/// A log file that is moved to `NAME.old` when it is full.
struct BoundedFile(PathBuf);

impl Write for BoundedFile {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if std::fs::metadata(&self.0).is_ok_and(|metadata| metadata.len() + line.len() as u64 > MAX_BYTES) {
            std::fs::rename(&self.0, self.0.with_added_extension("old"))?;
        }
        File::options().append(true).create(true).open(&self.0)?.write(line)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
