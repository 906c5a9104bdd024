//! These compile the project again, so they run only with `cargo test --test install -- --ignored`.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::{Daemon, Home, require_tool};
use crate::{CHECKOUT, output_of};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const LIBRARIES: [&str; 4] = ["spill-proto", "spill-config", "spill-json", "spill-client"];
const TARGET: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/install");

fn cargo(args: &[&str]) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(args).env("CARGO_TARGET_DIR", TARGET).current_dir(CHECKOUT);
    cargo
}

fn install_and_try(source: &[&str]) {
    let home = Home::new();
    output_of(cargo(&["install", "--locked", "--debug", "--root"]).arg(home.path()).args(source));
    let run = |program: &str, arg| output_of(home.command(home.path().join("bin").join(program)).arg(arg));
    assert!(run("spill", "demo").contains("Nothing is lost"));
    assert!(run("spilld", "--version").contains(VERSION));
    assert_eq!(home.path().join("bin").read_dir().unwrap().count(), 2);
}

#[test]
#[ignore = "compiles the project again"]
fn cargo_installs_both_programs_from_a_path_and_from_a_git_url() {
    install_and_try(&["--path", "."]);
    if require_tool("git").is_some() {
        // A repository of its own, since the checkout may be shallow or have uncommitted changes.
        let repository = tempfile::tempdir().unwrap();
        let git = |args: &[&str]| output_of(Command::new("git").current_dir(&repository).args(args));
        git(&["init"]);
        git(&["--work-tree", CHECKOUT, "add", "--all"]);
        git(&["-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--message=Test"]);
        install_and_try(&["--git", &format!("file://{}", repository.path().display()), "spill"]);
    }
}

#[test]
#[ignore = "compiles the library again"]
fn a_new_project_can_use_the_packaged_library() {
    let project = tempfile::tempdir().unwrap();
    let mut manifest = format!(
        "[package]\nname = \"newcomer\"\nedition = \"2024\"\n\
         [dependencies]\nspill-client = \"{VERSION}\"\n[profile.dev]\ndebug = false\n[patch.crates-io]\n"
    );
    output_of(
        cargo(&["package", "--locked", "--allow-dirty"])
            .args(LIBRARIES.map(|name| format!("--package={name}"))),
    );
    for name in LIBRARIES {
        let archive = Path::new(TARGET).join(format!("package/{name}-{VERSION}.crate"));
        assert!(
            output_of(Command::new("tar").arg("-xvmf").arg(archive).current_dir(&project))
                .contains("LICENSE-MIT")
        );
        manifest += &format!("{name} = {{ path = \"{name}-{VERSION}\" }}\n");
    }
    let program = r#"fn main() -> spill_client::Result<()> {
        let spill = spill_client::blocking::Client::connect()?;
        print!("{}", spill.put(spill_client::Label::named("greeting"), b"hello")?.id);
        Ok(())
    }"#;
    fs::create_dir(project.path().join("src")).unwrap();
    fs::write(project.path().join("src/main.rs"), program).unwrap();
    fs::write(project.path().join("Cargo.toml"), manifest).unwrap();

    let daemon = Daemon::start("");
    let id = output_of(cargo(&["run"]).current_dir(&project).env("SPILL_SOCKET", &daemon.socket));
    assert_eq!(daemon.client().open(id.parse().unwrap()).unwrap().read_all().unwrap(), b"hello");
}
