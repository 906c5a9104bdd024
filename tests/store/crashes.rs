//! What a crash or a power cut leaves behind.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use spill_client::blocking::Client;
use spill_client::{Code, Error, Id, Info, Label, Saving, State};

use crate::support::{Daemon, eventually};
use crate::{Random, assert_says, code, disk_use, names_in, noise, put, read, refusal, scaled};

/// Every result holds the start of `noise(seed)`, and has its seed for a name.
fn write_one(client: &Client, way: usize, seed: u64, len: usize) -> Result<Info, Error> {
    let (label, bytes) = (Label::named(seed.to_string()), noise(seed, len));
    let in_pieces = |out: &mut dyn Write| bytes.chunks(30_000).try_for_each(|piece| out.write_all(piece));
    match way {
        0 => client.put(label, &bytes),
        1 => {
            let mut writer = client.create(label)?;
            in_pieces(&mut writer)?;
            writer.finish()
        }
        2 => {
            let (pipe, pending) = client.create_raw(label)?;
            in_pieces(&mut File::from(pipe))?;
            pending.finish()
        }
        _ => {
            let (mut file, pending) = client.create_file(label, len as u64 / 2)?;
            in_pieces(&mut file)?;
            drop(file);
            pending.finish()
        }
    }
}

/// Checks and removes all that has ended, and returns how many of those were acknowledged.
fn audit(client: &Client, acknowledged: &Mutex<Vec<(Id, u64, usize)>>, unfinished_too: bool) -> usize {
    let promised = std::mem::take(&mut *acknowledged.lock().unwrap());
    for &(id, seed, len) in &promised {
        assert!(read(client, id).unwrap() == noise(seed, len), "{id} is corrupt");
        assert_eq!(client.info(id).unwrap().state, State::Complete);
        client.remove(id).unwrap();
    }
    let doomed = |info: &Info| unfinished_too || matches!(info.state, State::Failed { .. });
    for info in client.list().unwrap().into_iter().filter(doomed) {
        let bytes = read(client, info.id).unwrap();
        assert!(bytes == noise(info.label.name.parse().unwrap(), bytes.len()), "{} is corrupt", info.id);
        client.remove(info.id).unwrap();
    }
    promised.len()
}

/// The long run: `SPILL_KILLS=1000 cargo test --test store kills -- --nocapture`.
#[test]
fn kills_at_random_moments_lose_nothing_and_leak_nothing() {
    let kills = scaled("SPILL_KILLS", 20);
    let mut daemon = Daemon::start("max_total_mib = 4096\nttl = \"1d\"");
    let builder = daemon.builder().short_lived(true);
    let (acknowledged, done) = (Mutex::new(Vec::new()), AtomicBool::new(false));
    let mut checked = 0;
    std::thread::scope(|scope| {
        for way in 0..4 {
            let (client, acknowledged, done) =
                (builder.clone().connect_blocking().unwrap(), &acknowledged, &done);
            scope.spawn(move || {
                let mut random = Random(way as u64);
                while !done.load(Ordering::Relaxed) {
                    // Writers that outran the audit would fill the store, which then rightly evicts.
                    if acknowledged.lock().unwrap().len() > 500 {
                        std::thread::sleep(Duration::from_millis(5));
                        continue;
                    }
                    let (seed, len) = (random.below(1 << 30) as u64, random.below(400_000));
                    if let Ok(info) = write_one(&client, way, seed, len) {
                        acknowledged.lock().unwrap().push((info.id, seed, len));
                    }
                }
            });
        }
        // The writers must stop even if a check fails.
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            let mut random = Random(99);
            for round in 0..kills {
                std::thread::sleep(Duration::from_micros(random.below(60_000) as u64));
                daemon.restart();
                if round % 2 == 0 {
                    checked += audit(&builder.clone().connect_blocking().unwrap(), &acknowledged, false);
                }
            }
        }));
        done.store(true, Ordering::Relaxed);
        outcome.unwrap();
    });
    daemon.restart();
    let client = daemon.client();
    checked += audit(&client, &acknowledged, true);
    println!("{kills} kills, {checked} acknowledged results checked");
    assert!(checked > kills);
    let status = client.status().unwrap();
    assert_eq!((status.entries, status.used_bytes), (0, 0));
    assert_eq!(names_in(&daemon.store), ["spill.journal"]);
}

#[test]
fn a_file_damaged_as_by_a_power_cut_is_never_served() {
    let damages: [fn(&File); 4] = [
        |file| file.set_len(0).unwrap(),
        |file| file.set_len(50_000).unwrap(),
        |file| file.write_all_at(&[0; 4096], 8192).unwrap(),
        |file| file.write_all_at(b"?", 99_999).unwrap(),
    ];
    let mut daemon = Daemon::start("");
    let client = daemon.client();
    let whole = put(&client, noise(1, 100_000));
    let missing = put(&client, b"gone");
    let mut victims = Vec::new();
    for damage in damages {
        victims.extend((0..4).map(|way| (write_one(&client, way, 2, 100_000).unwrap().id, damage, None)));
        let mut unfinished = client.create(Label::default()).unwrap();
        unfinished.write_all(&noise(2, 100_000)).unwrap();
        client.wait(unfinished.id(), 99_999, Duration::MAX).unwrap();
        victims.push((unfinished.id(), damage, Some(unfinished)));
    }
    daemon.kill();
    let path = |id: Id| daemon.store.join(format!("{id}.spill"));
    fs::remove_file(path(missing)).unwrap();
    victims.iter().for_each(|(id, damage, _)| damage(&File::options().write(true).open(path(*id)).unwrap()));
    daemon.restart();
    for id in victims.iter().map(|victim| victim.0).chain([missing]) {
        assert_says(refusal(client.open(id)), "damaged");
    }
    assert_eq!(read(&client, whole).unwrap(), noise(1, 100_000));
    assert_eq!(client.status().unwrap().entries, 1);
}

#[test]
fn a_damaged_journal_costs_only_the_results_it_described_there() {
    let mut daemon = Daemon::start("");
    let client = daemon.client();
    let ids: Vec<_> = (0..40).map(|seed| put(&client, noise(seed, 100))).collect();
    daemon.kill();
    let journal = File::options().write(true).open(daemon.store.join("spill.journal")).unwrap();
    let len = journal.metadata().unwrap().len();
    journal.write_all_at(&[0; 50], len / 4).unwrap();
    journal.write_all_at(b"?!", len / 2).unwrap();
    journal.set_len(len - 5).unwrap();
    daemon.restart();
    let later = put(&client, b"later");
    daemon.restart();
    let served = |(seed, &id): (usize, &Id)| {
        read(&client, id).ok().map(|got| assert_eq!(got, noise(seed as u64, 100)))
    };
    let survivors = ids.iter().enumerate().filter_map(served).count();
    assert!((35..=37).contains(&survivors), "{survivors}");
    assert_eq!(read(&client, later).unwrap(), b"later");
    assert_eq!(names_in(&daemon.store).len(), survivors + 2);
}

#[test]
fn a_writer_cut_off_by_a_crash_is_failed_and_keeps_what_arrived() {
    let mut daemon = Daemon::start("");
    let client = daemon.client();
    let mut writer = client.create(Label::default()).unwrap();
    writer.write_all(b"half").unwrap();
    client.wait(writer.id(), 0, Duration::MAX).unwrap();
    daemon.restart();
    assert_eq!(read(&client, writer.id()).unwrap(), b"half");
    assert_says(writer.finish().unwrap_err(), "the daemon stopped");
}

#[test]
fn a_file_writer_carries_on_through_a_restart() {
    let mut daemon = Daemon::start("");
    let client = daemon.client();
    let (mut file, pending) = client.create_file(Label::default(), 100).unwrap();
    file.write_all(b"before ").unwrap();
    daemon.restart();
    file.write_all(b"after").unwrap();
    drop(file);
    assert_eq!(read(&client, pending.finish().unwrap().id).unwrap(), b"before after");
}

#[test]
fn what_happens_while_the_journal_is_rewritten_survives_a_restart() {
    let mut daemon = Daemon::start("max_total_mib = 4");
    let client = daemon.client();
    let busy = put(&client, b"busy");
    let journal = daemon.store.join("spill.journal");
    let identity = || fs::metadata(&journal).and_then(|it| Ok((it.ino(), it.created()?))).ok();
    let first = identity();
    // Renewals and tallies go on during a rewrite, since they need no turn on the disk.
    let tally = || {
        for _ in 0..5000 {
            client.tally(Saving { tool: "t".into(), spills: 1, ..Saving::default() }).unwrap();
            client.renew(&[busy]).unwrap();
        }
    };
    let ids: Vec<_> = std::thread::scope(|scope| {
        scope.spawn(tally);
        scope.spawn(tally);
        (0..200).map(|seed| put(&client, noise(seed, 100))).collect()
    });
    eventually("the tallies", || (client.status().unwrap().savings[0].spills == 10_000).then_some(()));
    assert_ne!(identity(), first);
    daemon.restart();
    assert_eq!(client.status().unwrap().savings[0].spills, 10_000);
    assert!((0..).zip(ids).all(|(seed, id)| read(&client, id).unwrap() == noise(seed, 100)));
}

#[test]
fn removals_evictions_and_the_order_of_use_survive_a_restart() {
    let mut daemon = Daemon::start("max_total_mib = 1");
    let client = daemon.client();
    let [evicted, used, unused, removed] = [1, 2, 3, 4].map(|seed| put(&client, noise(seed, 280_000)));
    client.remove(removed).unwrap();
    // Enough to have the journal rewritten several times, which must stay within the cap too.
    for _ in 0..3000 {
        client.open(used).unwrap();
    }
    assert!(disk_use(&daemon.store) < 700_000);
    daemon.restart();
    assert_eq!((code(client.open(evicted)), code(client.open(removed))), (Code::Evicted, Code::NotFound));
    put(&client, noise(5, 500_000));
    eventually("the older to go", || (code(client.info(unused)) == Code::Evicted).then_some(()));
    assert_eq!(read(&client, used).unwrap(), noise(2, 280_000));
}
