//! Replaces a config file in one step, and keeps the old one.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

pub fn backup_of(file: &Path) -> PathBuf {
    file.with_added_extension("spill-backup")
}

/// Writes `new` to `file`, provided that it still holds `old`. A link to the file stays a link.
pub fn replace(file: &Path, old: &str, new: &str) -> Result<()> {
    let real = file.canonicalize()?;
    let metadata = real.metadata()?;
    let stage = |beside: &Path, text: &str, mode: u32| -> Result<tempfile::NamedTempFile> {
        let folder = std::path::absolute(beside)?.parent().context("it is not a file")?.to_owned();
        let mut staged = tempfile::Builder::new().prefix(".spill-").tempfile_in(folder)?;
        staged.write_all(text.as_bytes())?;
        fchown(&staged, Some(metadata.uid()), Some(metadata.gid())).context("its owner cannot be kept")?;
        staged.as_file().set_permissions(Permissions::from_mode(mode))?;
        staged.as_file().sync_all()?;
        Ok(staged)
    };
    let backup = stage(file, old, metadata.mode() & 0o600)?;
    let staged = stage(&real, new, metadata.mode())?;
    // Claude Code rewrites its file all the time, and the question may have waited for minutes.
    ensure!(fs::read(&real)? == old.as_bytes(), "it changed meanwhile; run the command again");
    backup.persist(backup_of(file))?;
    staged.persist(real)?;
    Ok(())
}
