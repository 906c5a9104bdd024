//! Replaces a config file in one step, and keeps the old one.

use std::fs::{self, Metadata, Permissions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

use super::proposal::Proposal;

/// A new config may come to hold keys.
const NEW_CONFIG_MODE: u32 = 0o600;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Backup {
    Write,
    /// The one that is there, or the lack of one, tells what the user had.
    Keep,
    /// The file gets its content back.
    Remove,
}

pub fn backup_of(file: &Path) -> PathBuf {
    file.with_added_extension("spill-backup")
}

/// Carries out a proposal, provided that its file is still as it was. A link to the file stays a link.
pub fn carry_out(proposal: &Proposal) -> Result<()> {
    let file = &proposal.target.file.path;
    let backup = backup_of(file);
    let Some(old) = &proposal.old else {
        let mode = proposal.target.script().map_or(NEW_CONFIG_MODE, |(_, _, mode)| mode);
        return create(file, proposal.new.as_deref().unwrap_or_default(), mode);
    };
    let real = file.canonicalize()?;
    let metadata = real.metadata()?;
    let staged =
        proposal.new.as_ref().map(|new| stage(&real, new, metadata.mode(), Some(&metadata))).transpose()?;
    let copy = (proposal.backup == Backup::Write)
        .then(|| stage(file, old, metadata.mode() & 0o600, Some(&metadata)));
    let copy = copy.transpose()?;
    // Claude Code rewrites its file all the time, and the question may have waited for minutes.
    ensure!(fs::read(&real)? == old.as_bytes(), "it changed meanwhile; run the command again");
    copy.map(|copy| copy.persist(&backup)).transpose()?;
    match staged.map(|staged| staged.persist(&real)) {
        Some(Ok(_)) => {}
        // A file that is mounted into a container can only be written in place.
        Some(Err(failed)) if failed.error.kind() == ErrorKind::ResourceBusy => {
            fs::write(&real, fs::read(failed.file)?)?
        }
        Some(Err(failed)) => return Err(failed.into()),
        None => {
            fs::remove_file(file)?;
            // This succeeds only for a folder that held nothing else.
            let _ = file.parent().map(fs::remove_dir);
        }
    }
    if proposal.backup == Backup::Remove && backup.exists() {
        fs::remove_file(backup)?;
    }
    Ok(())
}

fn create(file: &Path, text: &str, mode: u32) -> Result<()> {
    fs::create_dir_all(file.parent().context("it is not a file")?)?;
    stage(file, text, mode, None)?.persist_noclobber(file)?;
    Ok(())
}

fn stage(beside: &Path, text: &str, mode: u32, owner: Option<&Metadata>) -> Result<NamedTempFile> {
    let folder = std::path::absolute(beside)?.parent().context("it is not a file")?.to_owned();
    let mut staged = tempfile::Builder::new().prefix(".spill-").tempfile_in(folder)?;
    staged.write_all(text.as_bytes())?;
    fchown(&staged, owner.map(Metadata::uid), owner.map(Metadata::gid))
        .context("its owner cannot be kept")?;
    staged.as_file().set_permissions(Permissions::from_mode(mode))?;
    staged.as_file().sync_all()?;
    Ok(staged)
}
