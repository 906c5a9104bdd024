//! `spill cat`

use std::io::{self, Read, Seek, SeekFrom};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};
use spill_client::blocking::{Client, Reader};
use spill_proto::{Info, State};

use crate::connect::Target;
use crate::output::{self, Progress};

/// Print a result's exact bytes
#[derive(clap::Args)]
#[command(after_help = "Examples:
  spill cat 7k2m > screenshot.png
  spill cat --follow 7k2m
  spill cat --original 7k2m")]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Go on printing while the result is being written
    #[arg(short, long)]
    follow: bool,
    /// Print the whole tool result that it came from, as JSON
    #[arg(long, conflicts_with = "follow")]
    original: bool,
}

pub fn run(args: Args, client: &Client) -> Result<ExitCode> {
    let id = args.target.resolve(client)?;
    if args.original {
        output::write(client.original(id)?.as_ref())?;
        output::write(b"\n")?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut reader = client.open(id)?;
    let info = if args.follow && reader.info.state == State::Running {
        follow(client, reader)?
    } else {
        print(&mut reader)?;
        reader.info
    };
    match &info.state {
        State::Complete => {}
        State::Running => output::note_running(id),
        State::Failed { reason } => output::note_failed(reason),
    }
    Ok(output::exit_code(!matches!(info.state, State::Failed { .. })))
}

fn print(reader: &mut Reader) -> Result<()> {
    let mut progress = Progress::new(Some(reader.info.size), &io::stdout());
    each_chunk(reader, |chunk| {
        progress.advance(chunk.len() as u64);
        output::write(chunk)
    })
}

fn follow(client: &Client, mut reader: Reader) -> Result<Info> {
    let id = reader.info.id;
    let mut printed = crc32fast::Hasher::new();
    loop {
        each_chunk(&mut reader, |chunk| {
            printed.update(chunk);
            output::write(chunk)
        })?;
        if reader.info.state != State::Running {
            break;
        }
        let position = reader.stream_position()?;
        client.wait(id, position, Duration::MAX)?;
        reader = client.open(id)?;
        reader.seek(SeekFrom::Start(position))?;
    }
    // A writer that was given a file or a path may have gone back over what we printed.
    let mut stored = crc32fast::Hasher::new();
    reader.rewind()?;
    each_chunk(&mut reader, |chunk| {
        stored.update(chunk);
        Ok(())
    })?;
    ensure!(
        printed.finalize() == stored.finalize(),
        "the writer changed bytes that were already printed. `spill cat {id}` gives the final ones"
    );
    Ok(reader.info)
}

fn each_chunk(reader: &mut Reader, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let mut buffer = vec![0; output::CHUNK_BYTES];
    loop {
        match reader.read(&mut buffer)? {
            0 => return Ok(()),
            length => take(&buffer[..length])?,
        }
    }
}
