//! `spill put`

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use spill_client::Error;
use spill_client::blocking::Client;
use spill_proto::{Format, Info, Label};

use crate::output::{self, Progress, line};

/// Store a file or standard input, and print its id
#[derive(clap::Args)]
#[command(after_help = "Examples:
  spill put build.log
  journalctl -b | spill put --name 'boot log'")]
pub struct Args {
    /// What to store; `-` or nothing for standard input
    file: Option<PathBuf>,
    /// What `spill ls` calls it [default: the file's name]
    #[arg(long)]
    name: Option<String>,
    /// text, json, jsonl, binary or a binary MIME type [default: told from the content]
    #[arg(long, value_parser = format)]
    format: Option<Format>,
}

fn format(name: &str) -> Result<Format, &'static str> {
    Ok(match name {
        "text" => Format::Text,
        "json" | "application/json" => Format::Json,
        "jsonl" | "application/jsonl" | "application/x-ndjson" => Format::Jsonl,
        "binary" => Format::Binary { mime: "application/octet-stream".into() },
        _ if name.starts_with("text/") => Format::Text,
        _ if name.contains('/') => Format::Binary { mime: name.into() },
        _ => return Err("use text, json, jsonl, binary, or a MIME type such as image/png"),
    })
}

pub fn run(args: Args, client: &Client) -> Result<ExitCode> {
    let path = args.file.filter(|path| path.as_os_str() != "-");
    let own_name = path.as_ref().and_then(|path| path.file_name()).map(|name| name.to_string_lossy());
    let name = args.name.unwrap_or_else(|| own_name.unwrap_or("stdin".into()).into());
    let label = Label { format: args.format, ..Label::named(name) };
    let stored = match &path {
        Some(path) => File::open(path),
        None => io::stdin().as_fd().try_clone_to_owned().map(File::from),
    };
    let source = path.map_or("standard input".into(), |path| crate::human::path(&path));
    let stored = stored.map_err(Into::into).and_then(|file| store(client, label, file));
    line!("{}", stored.with_context(|| format!("cannot store {source}"))?.id)?;
    Ok(ExitCode::SUCCESS)
}

fn store(client: &Client, label: Label, mut file: File) -> Result<Info> {
    let metadata = file.metadata()?;
    ensure!(!metadata.is_dir(), "it is a directory");
    let size = metadata.len();
    let position = file.stream_position().ok().filter(|_| metadata.is_file());
    client.check_size(position.map_or(0, |position| size.saturating_sub(position)))?;
    // With the size known, a file that cannot fit is refused before anything is evicted for it.
    if size > 0 && position == Some(0) {
        match client.put_file(label.clone(), &file, size) {
            Ok(info) => {
                if file.seek(SeekFrom::End(0))? != size {
                    output::note(format_args!(
                        "the file changed size meanwhile; its first {size} bytes are stored"
                    ));
                }
                return Ok(info);
            }
            // It shrank, or like the files in /sys it never was that long.
            Err(Error::Io(error)) if error.kind() == io::ErrorKind::UnexpectedEof => {}
            Err(error) => return Err(error.into()),
        }
    }
    stream(client, label, file)
}

fn stream(client: &Client, label: Label, mut source: File) -> Result<Info> {
    let mut writer = client.create(label)?;
    let mut progress = Progress::new(None, &source);
    // A larger pipe spares both sides most of their turns. The source need not be a pipe at all.
    let _ = rustix::pipe::fcntl_setpipe_size(&source, output::CHUNK_BYTES);
    let mut buffer = vec![0; output::CHUNK_BYTES];
    loop {
        let length = source.read(&mut buffer)?;
        if length == 0 {
            return Ok(writer.finish()?);
        }
        writer.write_all(&buffer[..length])?;
        progress.advance(length as u64);
    }
}
