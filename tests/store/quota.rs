//! The caps on space, and what gives way to them.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use rustix::process::Signal;
use spill_client::blocking::Client;
use spill_client::{Code, Error, Label};

use crate::support::{Daemon, MIB, SmallDisk, eventually, require_root};
use crate::wire::Wire;
use crate::{ALICE, BOB, Random, as_user, assert_says, code, names_in, noise, put, read, refusal};

/// The blocks that the store holds at one instant, with those of deleted files that `held` keeps open.
fn frozen_disk_use(daemon: &Daemon, held: &File) -> u64 {
    daemon.signal(Signal::STOP);
    let tasks = std::path::PathBuf::from(format!("/proc/{}/task", daemon.pid()));
    let is_still = |task: &String| {
        fs::read_to_string(tasks.join(task).join("stat")).map_or(true, |it| it.contains(") T "))
    };
    eventually("the daemon to stand still", || names_in(&tasks).iter().all(is_still).then_some(()));
    let paths =
        names_in(&daemon.store).into_iter().map(|name| daemon.store.join(name)).chain([daemon.store.clone()]);
    let files = paths.map(|path| fs::metadata(path).unwrap()).chain([held.metadata().unwrap()]);
    let blocks: HashMap<_, _> = files.map(|file| (file.ino(), file.blocks())).collect();
    daemon.signal(Signal::CONT);
    blocks.values().sum::<u64>() * 512
}

fn write_somehow(client: &Client, way: usize, bytes: &[u8]) -> Result<(), Error> {
    match way % 3 {
        0 => client.put(Label::default(), bytes).map(drop),
        1 => {
            let mut writer = client.create(Label::default())?;
            writer.write_all(bytes)?;
            writer.finish().map(drop)
        }
        _ => {
            let (pipe, pending) = client.create_raw(Label::default())?;
            File::from(pipe).write_all(bytes).expect("a raw writer is never cut off");
            pending.finish().map(drop)
        }
    }
}

#[test]
fn disk_use_stays_under_the_cap_with_64_untrusted_writers() {
    if !require_root() {
        return;
    }
    let daemon = Daemon::start("max_total_mib = 16\nmax_file_mib = 2");
    let bytes = noise(1, 3 * MIB);
    let (reader, _unfinished) = as_user(ALICE, &daemon, |client| {
        let mut unfinished = client.create(Label::default()).unwrap();
        unfinished.write_all(&bytes[..2 * MIB]).unwrap();
        (client.open(put(client, &bytes[..2 * MIB])).unwrap().into_file(), unfinished)
    });
    let (stored, mut peak) = (AtomicUsize::new(0), 0);
    std::thread::scope(|scope| {
        let work = |writer: usize, client: &Client| {
            let mut random = Random(writer as u64);
            for round in 0..8 {
                if writer < 2 {
                    let liar = Wire::greeted(&daemon);
                    liar.begin_put(round, if writer == 0 { 1000 } else { 2 * MIB as u64 });
                    liar.send_data(&bytes[..MIB]);
                } else if write_somehow(client, writer, &bytes[..random.below(3 * MIB) >> random.below(4)])
                    .is_ok()
                {
                    stored.fetch_add(1, Ordering::Relaxed);
                }
            }
        };
        let daemon = &daemon;
        let start = |writer| {
            scope.spawn(move || as_user(ALICE + writer as u32 % 4, daemon, |client| work(writer, client)))
        };
        let writers: Vec<_> = (0..64).map(start).collect();
        while !writers.iter().all(|writer| writer.is_finished()) {
            peak = peak.max(frozen_disk_use(daemon, &reader));
            std::thread::sleep(Duration::from_millis(5));
        }
    });
    println!("peak {peak} of {} bytes, {stored:?} results stored", 16 * MIB);
    assert!((12 * MIB..=16 * MIB).contains(&(peak as usize)), "{peak}");
    assert!(stored.into_inner() > 16);
}

#[test]
fn the_cap_on_a_result_is_inclusive_and_a_refusal_evicts_nothing() {
    let daemon = Daemon::start("max_total_mib = 4\nmax_file_mib = 1");
    let client = daemon.client();
    let kept = [1, 2, 3].map(|seed| put(&client, noise(seed, MIB)));
    let refused = refusal(client.put(Label::default(), &noise(4, MIB + 1)));
    assert_eq!(refused.code, Code::TooLarge);
    assert_says(refused, "max_file_mib");
    assert!(kept.iter().all(|&id| client.info(id).is_ok()));
}

#[test]
fn a_result_that_leaves_no_room_for_the_index_is_refused() {
    let daemon = Daemon::start("max_total_mib = 1");
    assert_says(refusal(daemon.client().put(Label::default(), &noise(1, MIB))), "max_total_mib");
}

#[test]
fn a_result_being_read_is_passed_over_until_the_reader_closes() {
    let daemon = Daemon::start("max_total_mib = 3");
    let client = daemon.client();
    let read_now = client.open(put(&client, noise(1, MIB))).unwrap();
    let (oldest, idle) = (read_now.info.id, put(&client, noise(2, MIB)));
    put(&client, noise(3, MIB));
    assert_eq!(code(client.info(idle)), Code::Evicted);
    assert_eq!(code(client.put(Label::default(), &noise(4, 2 * MIB))), Code::Full);
    assert_eq!(client.status().unwrap().entries, 2);
    assert_eq!(read_now.read_all().unwrap(), noise(1, MIB));
    // Another test's child process may hold a copy of the descriptor for a moment.
    eventually("room", || client.put(Label::default(), &noise(4, 2 * MIB)).ok());
    assert_eq!(code(client.info(oldest)), Code::Evicted);
}

#[test]
fn a_removed_result_frees_its_blocks_though_a_reader_holds_it() {
    let daemon = Daemon::start("");
    let client = daemon.client();
    let id = put(&client, noise(1, MIB));
    let (reader, held) = (client.open(id).unwrap(), client.open(id).unwrap().into_file());
    client.remove(id).unwrap();
    assert_eq!(held.metadata().unwrap().blocks(), 0);
    assert!(reader.read_all().is_err());
}

#[test]
fn past_the_cap_on_entries_the_oldest_goes_and_its_owner_is_told_the_tool() {
    let daemon = Daemon::start("max_entries = 2");
    let client = daemon.client();
    let first = client.put(Label { tool: Some("read_logs".into()), ..Label::default() }, b"1").unwrap().id;
    let _later = [put(&client, b"2"), put(&client, b"3")];
    let refused = refusal(client.open(first));
    assert_eq!((refused.code, client.status().unwrap().entries), (Code::Evicted, 2));
    assert_says(refused, "read_logs");
}

#[test]
fn a_flood_takes_neither_another_users_share_nor_their_way_in() {
    if !require_root() {
        return;
    }
    let daemon = Daemon::start("max_total_mib = 8\nmax_writers = 8\nmax_connections = 16");
    let modest = as_user(ALICE, &daemon, |client| [1, 2].map(|seed| put(client, noise(seed, MIB))));
    let _hoard = as_user(BOB, &daemon, |client| {
        (0..30).for_each(|seed| _ = put(client, noise(seed, MIB / 2)));
        assert_eq!(code(client.put(Label::default(), &noise(1, 7 * MIB))), Code::Full);
        let mut writers: Vec<_> = (0..8).map(|_| client.create(Label::default()).unwrap()).collect();
        assert_eq!(code(client.create(Label::default())), Code::Limit);
        for writer in &mut writers {
            writer.write_all(&noise(1, 700_000)).unwrap();
            client.wait(writer.id(), 699_999, Duration::MAX).unwrap();
        }
        (writers, (0..100).map(|_| Wire::connect(&daemon.socket)).collect::<Vec<_>>())
    });
    as_user(ALICE, &daemon, |client| {
        let mut writer = client.create(Label::default()).unwrap();
        writer.write_all(&noise(3, MIB)).unwrap();
        let ids = [modest[0], modest[1], writer.finish().unwrap().id];
        assert!((1..).zip(ids).all(|(seed, id)| read(client, id).unwrap() == noise(seed, MIB)));
    });
}

#[test]
fn a_full_filesystem_is_a_clear_refusal_and_passes() {
    let Some(disk) = SmallDisk::mount(8) else { return };
    let daemon = Daemon::start(&format!("min_free_mib = 1\ndir = {:?}", disk.path.join("store")));
    let client = daemon.client();
    let small = put(&client, b"stored before");
    let (pipe, pending) = client.create_raw(Label::default()).unwrap();

    disk.fill();
    let refused = refusal(client.put(Label::default(), &noise(2, MIB)));
    assert_eq!(refused.code, Code::Full);
    assert_says(refused, "disk");
    File::from(pipe).write_all(&noise(3, MIB)).unwrap();
    assert_says(pending.finish().unwrap_err(), "disk");
    assert_eq!(read(&client, small).unwrap(), b"stored before");

    disk.free();
    for seed in 0..10 {
        assert_eq!(read(&client, put(&client, noise(seed, 2 * MIB))).unwrap(), noise(seed, 2 * MIB));
    }
    fs::write(disk.path.join("other"), noise(1, MIB)).expect("`min_free_mib` is left free");
}
