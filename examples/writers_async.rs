//! Each way to store output, from tokio. It needs a running `spilld`.

use spill_client::{Client, Label, Op, Query};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let spill = Client::connect().await?;

    let whole = spill.put(Label::named("put"), "all at once\n").await?;

    // The id is known at once, and readers see the result grow.
    let mut writer = spill.create(Label::named("writer")).await?;
    writer.write_all(b"bit by bit\n").await?;
    let streamed = writer.finish().await?;

    // A child writes to a pipe that the daemon drains. Only `finish` can tell whether all of it was kept.
    let (pipe, pending) = spill.create_raw(Label::named("raw fd")).await?;
    Command::new("echo").arg("from a child").stdout(pipe).status().await?;
    let piped = pending.finish().await?;

    // A seekable file, for the daemon's own user, root and `trusted_users`.
    let (file, pending) = spill.create_file(Label::named("file fd"), 10).await?;
    let mut file = tokio::fs::File::from_std(file);
    file.write_all(b"in a file\n").await?;
    file.flush().await?;
    drop(file);
    let sealed = pending.finish().await?;

    // A path, for a program that takes only a name.
    let staged = spill.create_path(Label::named("path")).await?;
    tokio::fs::write(staged.path(), "by name\n").await?;
    let copied = staged.finish().await?;

    for info in [whole, streamed, piped, sealed, copied] {
        let page = spill.explore(info.id, Query::new(Op::Read { line_offset: 0, jq: None })).await?;
        print!("{} {}: {}", info.id, info.label.name, page.body);
    }
    Ok(())
}
