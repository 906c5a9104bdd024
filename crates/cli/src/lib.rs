//! The `spill` command. Each subcommand has a module with its `Args` and its `run`.

mod cat;
mod clients;
mod connect;
mod demo;
mod diff;
mod doctor;
mod explore;
mod grep;
mod hook;
mod human;
mod jq;
mod link;
mod ls;
mod manual;
mod mcp;
mod outline;
mod output;
mod put;
mod read;
mod rm;
mod run;
mod schema;
mod search;
mod setup;
mod stat;
mod status;
mod stop;
mod surrogates;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use spill_proto::Code;
use spill_proxy as wrap;

/// Keeps huge MCP tool results out of a model's context, and loses none of them
#[derive(Parser)]
#[command(
    name = "spill",
    version,
    after_help = "Examples:
  spill demo                    see it work
  spill setup                   make your agents and MCP clients use it
  spill run -- cargo test       keep a long output, and see what matters in it
  spill grep 7k2m 'error|warn'  an id can be cut to any prefix that is unique"
)]
struct Cli {
    /// Use the daemon at this socket
    #[arg(long, global = true, env = "SPILL_SOCKET", value_name = "PATH", display_order = 100)]
    socket: Option<std::ffi::OsString>,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Demo(demo::Args),
    Setup(setup::Args),
    Wrap(wrap::Args),
    Mcp(mcp::Args),
    Hook(hook::Args),
    Put(put::Args),
    Run(run::Args),
    Cat(cat::Args),
    Stat(stat::Args),
    Read(read::Args),
    Grep(grep::Args),
    Search(search::Args),
    Outline(outline::Args),
    Schema(schema::Args),
    Jq(jq::Args),
    Diff(diff::Args),
    Ls(ls::Args),
    Rm(rm::Args),
    Link(link::Args),
    Status(status::Args),
    Stop(stop::Args),
    Doctor(doctor::Args),
    Completions(manual::Completions),
    #[command(hide = true)]
    Manual(manual::Pages),
}

/// The argument parser, for what is made from it: manual pages, completions and checks of the docs.
pub fn command() -> clap::Command {
    Cli::command()
}

pub fn main() -> ExitCode {
    // Started under the daemon's name, we are the daemon. So one file is a whole installation.
    if std::env::args_os().next().is_some_and(|name| Path::new(&name).ends_with("spilld")) {
        return spilld::main(std::env::args_os());
    }
    let Cli { socket, command } = Cli::parse();
    let socket = socket.filter(|path| !path.is_empty()).map(PathBuf::from);
    dispatch(command, socket).unwrap_or_else(|error| {
        if error.is::<output::Closed>() {
            return ExitCode::SUCCESS;
        }
        output::report(&error);
        ExitCode::from(if is_wrong_call(&error) { 2 } else { 1 })
    })
}

fn dispatch(command: Command, socket: Option<PathBuf>) -> Result<ExitCode> {
    match command {
        Command::Demo(args) => demo::run(args),
        Command::Setup(args) => setup::run(args, socket),
        Command::Wrap(args) => wrap::run(args, connect::builder(socket)?),
        Command::Mcp(mcp::Args) => wrap::serve_explore_tool(connect::builder(socket)?),
        Command::Hook(args) => Ok(hook::run(args, socket)),
        Command::Put(args) => put::run(args, &connect::client(socket)?),
        Command::Run(args) => Ok(run::run(args, socket)),
        Command::Cat(args) => cat::run(args, &connect::client(socket)?),
        Command::Stat(args) => stat::run(args, &connect::client(socket)?),
        Command::Read(args) => read::run(args, &connect::client(socket)?),
        Command::Grep(args) => grep::run(args, &connect::client(socket)?),
        Command::Search(args) => search::run(args, &connect::client(socket)?),
        Command::Outline(args) => outline::run(args, &connect::client(socket)?),
        Command::Schema(args) => schema::run(args, &connect::client(socket)?),
        Command::Jq(args) => jq::run(args, &connect::client(socket)?),
        Command::Diff(args) => diff::run(args, &connect::client(socket)?),
        Command::Ls(args) => ls::run(args, &connect::client(socket)?),
        Command::Rm(args) => rm::run(args, &connect::client(socket)?),
        Command::Link(args) => link::run(args, &connect::client(socket)?),
        Command::Status(args) => status::run(args, &connect::client(socket)?),
        Command::Stop(stop::Args) => stop::run(socket),
        Command::Doctor(args) => doctor::run(args, socket),
        Command::Completions(args) => manual::completions(args),
        Command::Manual(args) => manual::pages(args),
    }
}

fn is_wrong_call(error: &anyhow::Error) -> bool {
    match error.downcast_ref() {
        Some(spill_client::Error::Refused(refusal)) => refusal.code == Code::BadArgument,
        _ => error.is::<output::WrongCall>(),
    }
}
