//! `spill completions`, and the manual pages that a package ships.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};

use crate::output;

/// Print the completion script for a shell
#[derive(clap::Args)]
#[command(after_help = "Example:
  spill completions bash > ~/.local/share/bash-completion/completions/spill")]
pub struct Completions {
    /// The shell
    shell: clap_complete::Shell,
}

/// Write the manual pages into a directory
#[derive(clap::Args)]
#[command(after_help = "Example:
  spill manual ~/.local/share/man/man1")]
pub struct Pages {
    /// Where to put them
    dir: PathBuf,
}

pub fn completions(args: Completions) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut crate::command(), "spill", &mut script);
    output::write(&script)?;
    Ok(ExitCode::SUCCESS)
}

pub fn pages(Pages { dir }: Pages) -> Result<ExitCode> {
    std::fs::create_dir_all(&dir)
        .and_then(|()| clap_mangen::generate_to(crate::command(), &dir))
        .and_then(|()| clap_mangen::generate_to(spilld::command(), &dir))
        .with_context(|| format!("cannot write to {}", dir.display()))?;
    Ok(ExitCode::SUCCESS)
}
