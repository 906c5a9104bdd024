//! What is different when a person sits at a terminal.

use std::io::{Read, Write};
use std::process::{Child, Stdio};

use crate::support::{Home, eventually, log, require_tool};
use crate::{listed, shell_command};

/// Runs a command line on a pseudo-terminal. The child's stdin is the keyboard, and its stdout the screen.
fn at_terminal(home: &Home, line: &str) -> Option<Child> {
    require_tool("script")?;
    let mut script = shell_command(home, r#"SHELL=$BASH exec script -qefc "$LINE" /dev/null"#);
    script.env("LINE", line).env("TERM", "xterm").stdin(Stdio::piped()).stdout(Stdio::piped());
    Some(script.spawn().unwrap())
}

fn screen(mut child: Child) -> String {
    let _keyboard = child.stdin.take();
    String::from_utf8_lossy(&child.wait_with_output().unwrap().stdout).into()
}

fn read_until(child: &mut Child, words: &str) {
    let mut seen = Vec::new();
    while !seen.ends_with(words.as_bytes()) {
        let mut byte = [0];
        child.stdout.as_mut().unwrap().read_exact(&mut byte).expect(words);
        seen.extend(byte);
    }
}

#[test]
fn tables_are_in_colour_unless_that_is_turned_off() {
    let home = Home::new();
    home.put("x");
    let Some(coloured) = at_terminal(&home, "spill ls; spill status") else { return };
    assert!(screen(coloured).contains("\x1b["));
    let plain = screen(at_terminal(&home, "export NO_COLOR=1; spill ls; spill status").unwrap());
    assert!(plain.contains("EXPIRES") && !plain.contains('\x1b'), "{plain}");
}

#[test]
fn a_match_comes_with_its_place() {
    let home = Home::new();
    let id = home.put(crate::exploring::GUIDE);
    let Some(grep) = at_terminal(&home, &format!("spill grep {id} three")) else { return };
    assert!(screen(grep).starts_with("@ "));
}

#[test]
fn a_slow_transfer_shows_its_progress() {
    let home = Home::new();
    home.file("log", log(1000, None));
    let line = "until test -e enough; do cat log; sleep 0.1; done | spill put";
    let Some(mut put) = at_terminal(&home, line) else { return };
    read_until(&mut put, "iB/s");
    home.file("enough", "");
    let screen = screen(put);
    assert!(screen.contains(listed(&home)[0]["id"].as_str().unwrap()), "{screen}");
}

#[test]
fn ctrl_c_reaches_a_command_once_and_its_output_is_kept() {
    let home = Home::new();
    home.file("job", "trap 'echo interrupted; n=1' INT; echo up; touch ready; until test $n; do sleep 0.1; done; sleep 0.3");
    // Tests that run as a background job inherit INT as ignored.
    let Some(mut run) = at_terminal(&home, "exec env --default-signal=INT spill run -- sh job") else {
        return;
    };
    eventually("the job to start", || home.path().join("ready").exists().then_some(()));
    run.stdin.as_mut().unwrap().write_all(b"\x03").unwrap();
    let screen = screen(run);
    assert!(screen.contains("up") && screen.matches("interrupted").count() == 1, "{screen}");
}
