//! The official conformance suite cannot tell a server from the same server behind `spill wrap`.

use std::fs;

use serde_json::Value;

use crate::support::Home;
use crate::{HttpServer, Installed};

/// The scenario, id and status of each check, sorted.
fn verdicts(installed: &Installed, home: &Home, server: &HttpServer, revision: &str) -> Vec<[String; 3]> {
    let results = tempfile::tempdir().unwrap();
    let mut suite = home.command(installed.node_program("conformance"));
    suite
        .args(["server", "--url", &server.url, "--requirements", revision, "--output-dir"])
        .arg(results.path());
    // It fails, since the server lacks some of its fixtures.
    suite.output().unwrap();
    let mut verdicts = Vec::new();
    for folder in fs::read_dir(results.path()).unwrap().map(Result::unwrap) {
        // The folder's name is the scenario's, then the time.
        let name = folder.file_name().into_string().unwrap();
        let scenario = name.rsplitn(7, '-').last().unwrap();
        let checks: Vec<Value> =
            serde_json::from_slice(&fs::read(folder.path().join("checks.json")).unwrap()).unwrap();
        for check in checks.iter().filter(|check| check["status"] != "INFO") {
            verdicts.push(
                [scenario, check["id"].as_str().unwrap(), check["status"].as_str().unwrap()]
                    .map(String::from),
            );
        }
    }
    verdicts.sort();
    verdicts
}

fn assert_same_verdicts(revision: &str) {
    let Some(installed) = Installed::find() else { return };
    let home = Home::new();
    let server = HttpServer::start(|port| {
        let mut command = installed.python(&home, "python2", "conformance_server.py");
        command.arg(port.to_string()).stderr(std::process::Stdio::null());
        command
    });
    let proxy = HttpServer::start(|port| {
        home.spill(&["wrap", "--url", &server.url, "--listen", &format!("127.0.0.1:{port}")])
    });
    let [direct, proxied] = [&server, &proxy].map(|server| verdicts(&installed, &home, server, revision));
    let passed = direct.iter().filter(|[.., status]| status == "SUCCESS").count();
    println!("{revision}: {} checks, of which the server passes {passed}", direct.len());
    assert!(passed >= 50, "only {passed} checks pass directly");
    let only_in = |these: &[[String; 3]], others: &[_]| {
        these
            .iter()
            .filter(|verdict| !others.contains(*verdict))
            .map(|verdict| verdict.join(" "))
            .collect::<Vec<_>>()
    };
    assert!(
        direct == proxied,
        "direct: {:#?}\nproxied: {:#?}",
        only_in(&direct, &proxied),
        only_in(&proxied, &direct)
    );
}

#[test]
fn each_check_of_2025_11_25_has_the_same_verdict_through_the_proxy() {
    assert_same_verdicts("2025-11-25");
}

#[test]
fn each_check_of_2026_07_28_has_the_same_verdict_through_the_proxy() {
    assert_same_verdicts("2026-07-28");
}
