//! The `[spill]` table.

use std::path::PathBuf;
use std::time::Duration;

use spill_proto::{OnError, Policy, ToolRule};

use crate::Error;
use crate::table::Table;

const MIB: u64 = 1 << 20;
const STORE_KEYS: [&str; 12] = [
    "dir",
    "ttl",
    "max_age",
    "keep_alive",
    "gc_interval",
    "max_file_mib",
    "max_total_mib",
    "min_free_mib",
    "max_entries",
    "max_connections",
    "max_writers",
    "trusted_users",
];

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Spill {
    pub daemon: DaemonChoice,
    pub policy: Policy,
    pub store: Store,
    /// The keys in the file that only a daemon acts on. Under the system daemon, a user's have no effect.
    pub store_keys_set: Vec<&'static str>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum DaemonChoice {
    /// The system daemon if the user may use it, else their own.
    #[default]
    Auto,
    User,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Store {
    pub dir: Option<PathBuf>,
    pub ttl: Duration,
    pub max_age: Duration,
    pub keep_alive: bool,
    pub gc_interval: Duration,
    pub max_file_bytes: u64,
    pub max_total_bytes: u64,
    pub min_free_bytes: u64,
    /// This cap and the next two are for each user.
    pub max_entries: u64,
    pub max_connections: u64,
    pub max_writers: u64,
    /// User names, or uids in digits.
    pub trusted_users: Vec<String>,
}

impl Default for Store {
    fn default() -> Self {
        Self {
            dir: None,
            ttl: Duration::from_hours(24),
            max_age: Duration::from_hours(7 * 24),
            keep_alive: true,
            gc_interval: Duration::from_mins(5),
            max_file_bytes: 256 * MIB,
            max_total_bytes: 2048 * MIB,
            min_free_bytes: 64 * MIB,
            max_entries: 65_536,
            max_connections: 2048,
            max_writers: 128,
            trusted_users: Vec::new(),
        }
    }
}

impl Spill {
    pub(crate) fn read(table: &mut Table) -> Result<Self, Error> {
        let daemon = table.choice("daemon", &[("auto", DaemonChoice::Auto), ("user", DaemonChoice::User)])?;
        Ok(Self {
            daemon: daemon.unwrap_or_default(),
            policy: read_policy(table)?,
            store: read_store(table)?,
            store_keys_set: STORE_KEYS.into_iter().filter(|key| table.has(key)).collect(),
        })
    }
}

fn read_store(table: &mut Table) -> Result<Store, Error> {
    let default = Store::default();
    let set_ttl = table.duration("ttl")?;
    let ttl = set_ttl.unwrap_or(default.ttl);
    let set_max_file_bytes = table.size("max_file_mib", MIB)?;
    // With room for only one result at the cap, that result would evict all the others.
    let roomy_total_bytes = default.max_total_bytes.max(2 * set_max_file_bytes.unwrap_or_default());
    let max_total_bytes = table.size("max_total_mib", MIB)?.unwrap_or(roomy_total_bytes);
    let max_file_bytes = set_max_file_bytes.unwrap_or(default.max_file_bytes.min(max_total_bytes));
    if max_file_bytes > max_total_bytes {
        return Err(table.error(
            "max_file_mib",
            format!("is above `max_total_mib` ({}). Raise that too, or leave it out", max_total_bytes / MIB),
        ));
    }
    Ok(Store {
        dir: table.path("dir")?,
        ttl,
        max_age: table.duration("max_age")?.unwrap_or(default.max_age.max(ttl)),
        keep_alive: table.bool("keep_alive")?.unwrap_or(set_ttl.is_none()),
        gc_interval: table.duration("gc_interval")?.unwrap_or(default.gc_interval),
        max_file_bytes,
        max_total_bytes,
        min_free_bytes: table.size("min_free_mib", MIB)?.unwrap_or(default.min_free_bytes),
        max_entries: table.size("max_entries", 1)?.unwrap_or(default.max_entries),
        max_connections: table.size("max_connections", 1)?.unwrap_or(default.max_connections),
        max_writers: table.size("max_writers", 1)?.unwrap_or(default.max_writers),
        trusted_users: table.names("trusted_users")?,
    })
}

fn read_policy(table: &mut Table) -> Result<Policy, Error> {
    Ok(Policy {
        threshold_bytes: threshold(table)?,
        preview_bytes: bytes(table, "preview_bytes")?,
        max_inline_media_bytes: bytes(table, "max_inline_media_bytes")?,
        spill_media: table.bool("spill_media")?,
        on_error: table.choice("on_error", &[("deny", OnError::Deny), ("warn", OnError::Warn)])?,
        tools: table.table("tools", |tools| tools.each_table(read_tool_rule))?.unwrap_or_default(),
    })
}

fn read_tool_rule(glob: &str, table: &mut Table) -> Result<ToolRule, Error> {
    Ok(ToolRule {
        glob: glob.into(),
        threshold_bytes: threshold(table)?,
        preview_bytes: bytes(table, "preview_bytes")?,
        skip: table.bool("skip")?,
    })
}

fn threshold(table: &mut Table) -> Result<Option<usize>, Error> {
    match bytes(table, "threshold_bytes")? {
        Some(..Policy::MIN_THRESHOLD_BYTES) => {
            Err(table.error("threshold_bytes", format!("must be at least {}", Policy::MIN_THRESHOLD_BYTES)))
        }
        threshold => Ok(threshold),
    }
}

fn bytes(table: &mut Table, key: &'static str) -> Result<Option<usize>, Error> {
    Ok(table.size(key, 1)?.map(|size| usize::try_from(size).unwrap_or(usize::MAX)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Config, Unknown};

    fn parse(keys: &str) -> Result<Spill, String> {
        let parsed = Config::parse(&format!("[spill]\n{keys}"), "c.toml".as_ref(), Unknown::Refuse);
        parsed.map(|config| config.spill).map_err(|error| error.to_string())
    }

    #[test]
    fn zero_means_the_default() {
        let spill = parse("threshold_bytes = 0\nmax_file_mib = 0\nttl = 0").unwrap();
        assert_eq!((spill.policy, spill.store), (Policy::default(), Store::default()));
    }

    #[test]
    fn defaults_follow_the_keys_that_are_set() {
        let store = parse("ttl = \"30d\"\nmax_total_mib = 8").unwrap().store;
        assert_eq!((store.keep_alive, store.max_age, store.max_file_bytes), (false, store.ttl, 8 * MIB));
        assert_eq!(parse("max_file_mib = 4096").unwrap().store.max_total_bytes, 8192 * MIB);
        assert_eq!(parse("max_file_mib = 1").unwrap().store.max_total_bytes, 2048 * MIB);
    }

    #[test]
    fn a_bad_value_is_named_with_its_line() {
        for (keys, complaint) in [
            ("\nthreshold_bytes = \"64k\"", "c.toml:3: `spill.threshold_bytes` must be a whole number"),
            ("threshold_bytes = 100", "c.toml:2: `spill.threshold_bytes` must be at least 2048"),
            ("max_total_mib = -1", "c.toml:2: `spill.max_total_mib` must be a whole number"),
            ("max_total_mib = 9223372036854775807", "c.toml:2: `spill.max_total_mib` must be a whole number"),
            (
                "max_file_mib = 600\nmax_total_mib = 512",
                "c.toml:2: `spill.max_file_mib` is above `max_total_mib` (512)",
            ),
            ("ttl = \"0s\"", "c.toml:2: `spill.ttl` must be a positive duration"),
            ("on_error = \"drop\"", "c.toml:2: `spill.on_error` must be \"deny\" or \"warn\""),
            ("dir = \"store\"", "c.toml:2: `spill.dir` must be an absolute path"),
            (
                "[spill.tools.\"a*\"]\nskipp = true",
                "c.toml:3: unknown key `spill.tools.a*.skipp`; the nearest",
            ),
            ("ttl = ", "c.toml:2: "),
        ] {
            let error = parse(keys).unwrap_err();
            assert!(error.starts_with(complaint), "{error}");
        }
    }

    #[test]
    fn tool_rules_keep_the_order_of_the_file() {
        let tools = parse("[spill.tools.z]\nskip = true\n[spill.tools.\"*\"]\npreview_bytes = 9")
            .unwrap()
            .policy
            .tools;
        assert_eq!(tools.iter().map(|rule| rule.glob.as_str()).collect::<Vec<_>>(), ["z", "*"]);
    }

    #[test]
    fn a_file_saved_on_windows_reads_the_same() {
        let config = Config::parse("\u{feff}[spill]\r\n\r\nttl = \"1h\"\r\n", "c".as_ref(), Unknown::Refuse);
        assert_eq!(config.unwrap().spill, parse("ttl = \"1h\"").unwrap());
    }

    #[test]
    fn an_older_library_passes_over_newer_keys() {
        let config =
            Config::parse("[spill]\nnew = 1\npreview_bytes = 9\n[newer]", "c".as_ref(), Unknown::Ignore);
        assert_eq!(config.unwrap().spill.policy.preview_bytes, Some(9));
    }
}
