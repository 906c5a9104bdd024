//! `put`, `cat` and `rm`.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::process::Stdio;

use spill_proto::Label;

use crate::support::{Home, MIB, Wrapped, eventually, id_of, log, text_result};
use crate::{Ran, listed, shell, spill};

#[test]
fn every_byte_comes_back_from_a_file_a_pipe_or_a_redirect() {
    let home = Home::new();
    for size in [0, 1, 128 << 10, MIB + 1] {
        let bytes: Vec<u8> = (0..size).map(|n| (n * 31 % 257) as u8).collect();
        home.file("data", &bytes);
        for put in ["spill put data", "spill put <data", "cat data | spill put -", "spill put <(cat data)"] {
            assert!(home.cat(shell(&home, put).clean().trim()) == bytes, "{put} with {size} bytes");
        }
    }
}

#[test]
fn a_redirect_is_read_from_where_it_stands_to_its_end() {
    let home = Home::new();
    home.file("data", "heading\nbody\n");
    assert_eq!(shell(&home, "spill cat $({ read -r _; spill put; } <data)").clean(), "body\n");
    assert_eq!(shell(&home, "{ spill put >/dev/null; cat; } <data").clean(), "");
}

#[test]
fn a_file_that_misstates_its_size_is_stored_as_it_reads() {
    let home = Home::new();
    for file in ["/proc/version", "/sys/devices/system/cpu/possible"] {
        let id = spill(&home, &["put", file]).clean();
        assert_eq!(home.cat(id.trim()), std::fs::read(file).unwrap());
    }
    assert_eq!(listed(&home).len(), 2);
}

#[test]
fn a_file_name_need_not_be_utf8() {
    let home = Home::new();
    let path = home.path().join(OsStr::from_bytes(b"caf\xe9.log"));
    std::fs::write(&path, "x").unwrap();
    Ran::from(home.spill(&["put"]).arg(&path)).clean();
    assert_eq!(listed(&home)[0]["name"], "caf\u{fffd}.log");
}

#[test]
fn what_cannot_be_read_is_named_and_stores_nothing() {
    let home = Home::new();
    spill(&home, &["put", ".config"]).said(1, "cannot store .config: it is a directory");
    spill(&home, &["put", "absent.log"]).said(1, "absent.log: No such file");
    spill(&home, &["put", "--format", "yaml"]).said(2, "use text, json");
    assert!(listed(&home).is_empty());
}

#[test]
fn endless_input_stops_at_the_cap_and_gives_no_id() {
    let home = Home::with("max_file_mib = 1");
    assert_eq!(shell(&home, "yes | spill put").said(1, "max_file_mib"), "");
    assert_eq!(spill(&home, &["put", "/dev/zero"]).said(1, "max_file_mib"), "");
    assert!(listed(&home).iter().all(|result| result["status"] == "failed"));
}

#[test]
fn a_file_over_the_cap_is_refused_and_evicts_nothing() {
    let home = Home::with("max_total_mib = 1");
    let kept = home.put(vec![b'x'; MIB / 2]);
    home.file("large", vec![0; MIB + 1]);
    spill(&home, &["put", "large"]).said(1, "too_large");
    assert_eq!(home.cat(&kept).len(), MIB / 2);
}

#[test]
fn put_and_cat_need_less_memory_than_the_data() {
    let home = Home::new();
    home.put("starts the daemon, outside the limit");
    let script = "truncate -s 48M large; ulimit -d 16384
        spill cat $(spill put large) | cmp - large
        spill cat $(cat large | spill put) | cmp - large";
    shell(&home, script).clean();
}

#[test]
fn cat_says_when_it_has_only_a_part() {
    let home = Home::new();
    let client = home.client();
    let mut writer = client.create(Label::default()).unwrap();
    let id = writer.id();
    writer.write_all(b"so far\n").unwrap();
    eventually("the bytes to arrive", || (client.info(id).unwrap().size == 7).then_some(()));
    assert_eq!(spill(&home, &["cat", id.as_str()]).said(0, "still being written"), "so far\n");
    assert_eq!(spill(&home, &["grep", id.as_str(), "far"]).said(0, "still being written"), "1:so far\n");
    drop(writer);
    assert_eq!(spill(&home, &["cat", "--follow", id.as_str()]).said(1, "incomplete"), "so far\n");
    assert_eq!(spill(&home, &["read", id.as_str()]).said(0, "incomplete"), "so far\n");
}

#[test]
fn follow_prints_each_piece_as_it_comes_and_ends_with_the_writer() {
    let home = Home::new();
    let mut writer = home.client().create(Label::default()).unwrap();
    let mut cat = home.spill(&["cat", "-f", writer.id().as_str()]).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(cat.stdout.take().unwrap()).lines();
    for piece in ["one", "two"] {
        writeln!(writer, "{piece}").unwrap();
        assert_eq!(lines.next().unwrap().unwrap(), piece);
    }
    writer.finish().unwrap();
    assert!(lines.next().is_none() && cat.wait().unwrap().success());
}

#[test]
fn a_result_removed_under_cat_is_whole_or_an_error() {
    let home = Home::new();
    let id = home.put(vec![b'x'; 4 * MIB]);
    let mut cat = home.spill(&["cat", &id]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    cat.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    spill(&home, &["rm", &id]).clean();
    let ended = cat.wait_with_output().unwrap();
    assert_eq!(ended.status.success(), ended.stdout.len() + 1 == 4 * MIB);
    assert_eq!(ended.status.success(), ended.stderr.is_empty());
}

#[test]
fn the_original_is_the_tools_own_result() {
    let home = Home::new();
    let result = text_result(&log(5000, None));
    let id = id_of(&Wrapped::start(&home, &[]).call("logs", &result));
    assert_eq!(spill(&home, &["cat", "--original", &id]).json(), result);
    assert_eq!(spill(&home, &["cat", "--original", &home.put("x")]).said(2, "bad_argument"), "");
}

#[test]
fn rm_goes_on_past_an_id_that_is_gone() {
    let home = Home::new();
    let [first, second, _third] = ["a", "b", "c"].map(|text| home.put(text));
    spill(&home, &["rm", &first, &first, &second[..10]]).said(1, "not_found");
    assert_eq!(listed(&home).len(), 1);
    spill(&home, &["rm", "--all"]).clean();
    assert!(listed(&home).is_empty());
}
