//! Each way to store output, from plain threads. It needs a running `spilld`.

use std::io::Write;
use std::os::unix::fs::FileExt;
use std::process::Command;

use spill_client::Label;
use spill_client::blocking::Client;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let spill = Client::connect()?;

    let whole = spill.put(Label::named("put"), b"all at once\n")?;

    // The id is known at once, and readers see the result grow.
    let mut writer = spill.create(Label::named("writer"))?;
    writeln!(writer, "bit by bit")?;
    let streamed = writer.finish()?;

    // A child writes to a pipe that the daemon drains. Only `finish` can tell whether all of it was kept.
    let (pipe, pending) = spill.create_raw(Label::named("raw fd"))?;
    Command::new("echo").arg("from a child").stdout(pipe).status()?;
    let piped = pending.finish()?;

    // A seekable file, for the daemon's own user, root and `trusted_users`.
    let (file, pending) = spill.create_file(Label::named("file fd"), 13)?;
    file.write_all_at(b"order\n", 7)?;
    file.write_all_at(b"out of ", 0)?;
    drop(file);
    let sealed = pending.finish()?;

    // A path, for a program that takes only a name.
    let staged = spill.create_path(Label::named("path"))?;
    Command::new("sh").args(["-c", "echo by name >\"$0\""]).arg(staged.path()).status()?;
    let copied = staged.finish()?;

    for info in [whole, streamed, piped, sealed, copied] {
        print!("{} {}: {}", info.id, info.label.name, String::from_utf8(spill.open(info.id)?.read_all()?)?);
    }
    Ok(())
}
