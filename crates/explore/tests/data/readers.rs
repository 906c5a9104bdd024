//! Agreement with independent readers, on the texts that `readers.py` makes up.

use std::io::Write;
use std::process::Command;

use serde_json::Value;

use crate::support::{assuming, json, views};

const SEED: &str = "1";
const CASES: usize = 150;

fn agrees(format: &str, kind: &str, module: &str) {
    let python = |arguments: &[&str]| Command::new("python3").args(arguments).output().ok();
    if !python(&["-c", &format!("import tomllib, {module}")]).is_some_and(|run| run.status.success()) {
        let message = format!("NOT RUN: the {format} reader needs Python 3.11 with {module}");
        assert!(std::env::var_os("CI").is_none(), "{message}");
        // The test harness would capture `eprintln!`.
        let _ = writeln!(std::io::stderr(), "\n*** {message} ***");
        return;
    }
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/readers.py");
    let run = python(&[script, format, SEED, &CASES.to_string()]).unwrap();
    assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
    let cases: Vec<(String, Vec<Value>)> = serde_json::from_slice(&run.stdout).unwrap();
    assert_eq!(cases.len(), CASES);
    for (text, expected) in cases {
        // A table has to be told to be read. The others are read even if they are too odd to be told.
        let views = if kind == "table" { views(&text) } else { assuming(kind, &text) };
        assert_eq!(views.kind().name, kind, "{:?} in:\n{text}", views.misfit());
        let converted = json(kind, &views);
        let values = serde_json::Deserializer::from_str(&converted).into_iter().map(Result::unwrap).collect();
        assert_eq!(with_doubles(Value::Array(values)), with_doubles(expected.into()), "for:\n{text}");
    }
}

/// `5` and `5.0` are one number, and serde_json may read the last bit of a double differently for each.
fn with_doubles(value: Value) -> Value {
    match value {
        Value::Number(number) => format!("{:.12e}", number.as_f64().unwrap()).parse::<f64>().unwrap().into(),
        Value::Array(items) => items.into_iter().map(with_doubles).collect(),
        Value::Object(members) => {
            members.into_iter().map(|(key, value)| (key, with_doubles(value))).collect()
        }
        other => other,
    }
}

#[test]
fn csv_agrees_with_pythons() {
    agrees("csv", "table", "csv");
}

#[test]
fn python_values_agree_with_ast() {
    agrees("python", "python", "ast");
}

#[test]
fn toml_agrees_with_tomllib() {
    agrees("toml", "toml", "tomllib");
}

#[test]
fn yaml_agrees_with_ruamel() {
    agrees("yaml", "yaml", "ruamel.yaml");
}

#[test]
fn xml_agrees_with_expat() {
    agrees("xml", "xml", "xml.dom.minidom");
}
