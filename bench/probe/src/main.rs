//! Calls `spill-client` for the benchmark, and times itself.
//!
//! Its argument is a `spill` executable, to start the daemon from. Each line of input is a [`Task`] in JSON,
//! and gets one line of JSON back.

use std::fs::{self, File};
use std::hint::black_box;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use rmcp::model::{CallToolResult, ContentBlock};
use serde::Deserialize;
use serde_json::{Value, json};
use spill_client::blocking::Client;
use spill_client::rmcp::Spill;
use spill_client::{Builder, Call, Cancel, Label, Op, Query};

const CHECKS: u32 = 20_000;
const LOAD_TIME: Duration = Duration::from_millis(700);

#[derive(Deserialize)]
#[serde(tag = "task", rename_all = "lowercase")]
enum Task {
    /// `file` holds a tool result.
    Rewrite { file: PathBuf },
    /// Calls the explore tool.
    Explore { arguments: Value },
    /// Stores the first `size` bytes of `file`.
    Write { way: Way, file: PathBuf, size: usize, folder: PathBuf },
    /// Checks a result whose text is the first `size` bytes of `file`.
    Check { file: PathBuf, size: usize },
    /// Has each client put `file`, grep it and remove it, over and over.
    Load { file: PathBuf, clients: usize, heavy: bool },
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Way {
    File,
    Put,
    Raw,
}

fn main() -> Result<()> {
    let spill = std::env::args_os().nth(1).context("usage: spill-probe SPILL")?;
    let builder = Builder::new().start_daemon_from(spill);
    let client = builder.clone().connect_blocking()?;
    for line in io::stdin().lines() {
        let answer = match serde_json::from_str(&line?)? {
            Task::Rewrite { file } => rewrite(&client, &fs::read(file)?)?,
            Task::Explore { arguments } => {
                let (result, seconds) = timed(|| client.call_tool(None, &arguments));
                json!({"result": serde_json::from_str::<Value>(&result)?, "seconds": seconds})
            }
            Task::Write { way, file, size, folder } => write(&client, way, &head(&file, size)?, &folder)?,
            Task::Check { file, size } => check(&client, String::from_utf8(head(&file, size)?)?),
            Task::Load { file, clients, heavy } => load(&builder, &fs::read(file)?, clients, heavy)?,
        };
        println!("{answer}");
    }
    Ok(())
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let started = Instant::now();
    (work(), started.elapsed().as_secs_f64())
}

fn head(file: &Path, size: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; size];
    File::open(file)?.read_exact(&mut bytes)?;
    Ok(bytes)
}

fn rewrite(client: &Client, result: &[u8]) -> Result<Value> {
    let (rewritten, seconds) = timed(|| client.rewrite(Call::new("large"), result));
    let stub: Value = serde_json::from_str(&rewritten.context("the result did not spill")?.json)?;
    Ok(json!({"result": stub, "seconds": seconds}))
}

fn write(client: &Client, way: Way, bytes: &[u8], folder: &Path) -> Result<Value> {
    let plain = folder.join("plain");
    let (stored, seconds) = timed(|| -> Result<_> {
        Ok(match way {
            Way::File => fs::write(&plain, bytes).map(|()| None)?,
            Way::Put => Some(client.put(Label::default(), bytes)?),
            Way::Raw => {
                let (pipe, pending) = client.create_raw(Label::default())?;
                File::from(pipe).write_all(bytes)?;
                Some(pending.finish()?)
            }
        })
    });
    let copy;
    if let Some(info) = stored? {
        copy = client.open(info.id)?.read_all()?;
        client.remove(info.id)?;
    } else {
        copy = fs::read(&plain)?;
        fs::remove_file(&plain)?;
    }
    Ok(json!({"exact": copy == bytes, "seconds": seconds}))
}

/// On a typed result, since raw JSON is judged by its length alone.
fn check(client: &Client, text: String) -> Value {
    let spill = Spill::new(client.clone().into());
    let mut result = CallToolResult::success(vec![ContentBlock::text(text)]);
    let serialize = each(|| serde_json::to_vec(black_box(&result)));
    let mut fits = || spill.surely_fits(Call::new("small"), black_box(&mut result));
    let allocations = allocation_counter::measure(|| _ = black_box(fits())).count_total;
    json!({"fits": fits(), "allocations": allocations, "check": each(fits), "serialize": serialize})
}

/// The mean time of something too quick to time once.
fn each<T>(mut work: impl FnMut() -> T) -> f64 {
    timed(|| (0..CHECKS).for_each(|_| _ = black_box(work()))).1 / f64::from(CHECKS)
}

fn load(builder: &Builder, bytes: &[u8], count: usize, heavy: bool) -> Result<Value> {
    let connect = || builder.clone().connect_blocking();
    let clients = (0..count).map(|_| connect()).collect::<Result<Vec<_>, _>>()?;
    let cancel = Cancel::default();
    let bystander = connect()?.with_cancel(cancel.clone());
    let id = bystander.put(Label::default(), b"[]")?.id;
    let (rounds, seconds) = thread::scope(|scope| {
        if heavy {
            scope.spawn(|| bystander.explore(id, Query::new(Op::Jq { program: "last(repeat(1))".into() })));
        }
        let outcome = timed(|| {
            let threads: Vec<_> =
                clients.iter().map(|client| scope.spawn(|| rounds(client, bytes))).collect();
            let joined = threads.into_iter().map(|thread| thread.join().map_err(|_| anyhow!("a panic"))?);
            joined.collect::<Result<Vec<_>>>()
        });
        cancel.cancel();
        outcome
    });
    Ok(json!({"put_seconds": rounds?.concat(), "seconds": seconds}))
}

/// Gives the time of each put.
fn rounds(client: &Client, bytes: &[u8]) -> Result<Vec<f64>> {
    let grep = Query::new(Op::Grep { pattern: "WARN|ERROR|FATAL".into(), context: 0, jq: None });
    let (started, mut puts) = (Instant::now(), Vec::new());
    while started.elapsed() < LOAD_TIME {
        let (info, seconds) = timed(|| client.put(Label::default(), bytes));
        let id = info?.id;
        ensure!(client.explore(id, grep.clone())?.body.lines().count() == 3, "grep missed a failure");
        client.remove(id)?;
        puts.push(seconds);
    }
    Ok(puts)
}
