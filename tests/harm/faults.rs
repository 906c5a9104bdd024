//! Commands and proxied calls, while the store meets with one fault after another.
//!
//! The long run: `SPILL_FAULTS=2000 SPILL_SEED=1 cargo test --test harm at_random -- --nocapture`.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, RwLock};
use std::time::Duration;

use fastrand::Rng;
use rustix::process::{Signal, pidfd_send_signal};

use crate::support::{Home, MIB, SmallDisk, Wrapped, eventually, id_of, scaled, text_of, text_result};
use crate::{assert_says, first_id, numbers, start, stderr};

const CAP: usize = 4 * MIB;
/// What the last lines can take the place of.
const NEAR_CAP: usize = CAP - (8 << 10);

struct Trial<'a> {
    disk: &'a SmallDisk,
    home: Home,
    /// Every output is a start of this text, which is also in the file `source`.
    text: String,
    source: tempfile::NamedTempFile,
    /// Shared from just before a result ends until it has been checked. Removing the folder rightly loses it.
    folder: RwLock<()>,
    over: AtomicBool,
    counts: Mutex<BTreeMap<&'static str, usize>>,
}

fn pause(random: &mut Rng, most_millis: u64) {
    std::thread::sleep(Duration::from_millis(random.u64(..most_millis)));
}

impl Trial<'_> {
    fn count(&self, what: &'static str) {
        *self.counts.lock().unwrap().entry(what).or_default() += 1;
    }

    fn fault(&self, random: &mut Rng) {
        let paths = &self.home.paths;
        match random.u8(..6) {
            0 => drop(self.home.signal_daemon(Signal::KILL)),
            1 => drop(self.home.try_run(&["stop"], b"")),
            2 => {
                let frozen = self.home.signal_daemon(Signal::STOP);
                pause(random, 300);
                let _ = frozen.map(|daemon| pidfd_send_signal(daemon, Signal::CONT));
            }
            3 | 4 => {
                let _alone = self.folder.write().unwrap();
                // In one step, so that no daemon can add to the folder as it is emptied.
                let doomed = self.home.path().join("doomed");
                if fs::rename(if random.bool() { &paths.store } else { &paths.state }, &doomed).is_ok() {
                    eventually("the folder to go", || fs::remove_dir_all(&doomed).ok());
                }
            }
            _ => {
                self.disk.fill();
                pause(random, 400);
                self.disk.free();
            }
        }
    }

    fn size(random: &mut Rng) -> usize {
        let most = random.choice([2000, 30_000, 500_000, 6 * MIB]).unwrap();
        random.usize(..most)
    }

    fn assert_stored(&self, id: &str, whole: &str) {
        let read = eventually("a daemon", || {
            let read = self.home.try_run(&["cat", id], b"");
            let verdicts = ["incomplete", "evicted", "not_found"];
            (read.status.success() || verdicts.iter().any(|it| stderr(&read).contains(it))).then_some(read)
        });
        if stderr(&read).contains("evicted") {
            // It was stored, and then gave way to a newer result on the full disk.
            return self.count("evicted");
        }
        if whole.len() <= CAP {
            assert!(
                read.stdout == whole.as_bytes(),
                "{id} is not its {} bytes: {}",
                whole.len(),
                stderr(&read)
            );
        } else {
            assert!(read.stdout.starts_with(&whole.as_bytes()[..NEAR_CAP]), "{id}: {}", stderr(&read));
            assert!(read.stdout.ends_with(&whole.as_bytes()[whole.len() - 1000..]));
        }
        self.home.try_run(&["rm", id], b"");
    }

    fn command(&self, random: &mut Rng) {
        let size = Self::size(random);
        let first = random.usize(..=size);
        let (ending, status) = random.choice([("exit 0", 0), ("exit 3", 3 << 8), ("kill $$", 15)]).unwrap();
        let source = self.source.path().display();
        let script = format!(
            "set -e; head -c {first} {source}; sleep 0.0{}; head -c {size} {source} | tail -c +{} >&2; cat; {ending}",
            random.u8(..10),
            first + 1,
        );
        let run = start(&self.home, &script);
        pause(random, 200);
        let _folder = self.folder.read().unwrap();
        let ended = run.wait_with_output().unwrap();
        assert_eq!(ended.status.into_raw(), status, "{}", stderr(&ended));
        let whole = &self.text[..size];
        let printed = String::from_utf8(ended.stdout.clone()).unwrap();
        if stderr(&ended).contains("only a preview") {
            self.count("commands stored");
            self.assert_stored(first_id(&printed).unwrap().as_str(), whole);
        } else if printed == whole {
            self.count(if ended.stderr.is_empty() { "commands small" } else { "commands printed" });
        } else {
            self.count("commands printed past the cap");
            assert!(size > CAP && printed.starts_with(&whole[..NEAR_CAP]), "{size}: {}", stderr(&ended));
            assert!(printed.ends_with(&whole[size - 1000..]));
        }
    }

    fn call(&self, wrapped: &mut Wrapped, random: &mut Rng) {
        pause(random, 50);
        let text = &self.text[..Self::size(random).min(MIB)];
        let _folder = self.folder.read().unwrap();
        let result = wrapped.call("tool", &text_result(text));
        if text.len() < 30_000 || result == text_result(text) {
            self.count("calls small");
            assert_eq!(result, text_result(text));
        } else if result["isError"] == true {
            self.count("calls refused");
            assert_says(text_of(&result), "could not be stored");
        } else {
            self.count("calls stored");
            self.assert_stored(&id_of(&result), text);
        }
    }

    /// Ends the trial for everyone when `step` fails.
    fn repeat(&self, seed: u64, times: usize, mut step: impl FnMut(&mut Rng)) {
        let mut random = Rng::with_seed(seed);
        let steps = (0..times).take_while(|_| !self.over.load(Ordering::Relaxed));
        let outcome =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| steps.for_each(|_| step(&mut random))));
        self.over.store(true, Ordering::Relaxed);
        outcome.unwrap();
    }
}

#[test]
fn commands_and_calls_come_through_faults_at_random_moments() {
    let Some(disk) = SmallDisk::mount(32) else { return };
    let seed = 4 * scaled("SPILL_SEED", 0) as u64;
    let trial = Trial {
        home: Home::inside(&disk.path, "max_file_mib = 4\nmin_free_mib = 1"),
        disk: &disk,
        text: numbers(1_000_000),
        source: tempfile::NamedTempFile::new().unwrap(),
        folder: RwLock::default(),
        over: AtomicBool::default(),
        counts: Mutex::default(),
    };
    fs::write(&trial.source, &trial.text).unwrap();
    let mut wrapped = Wrapped::start(&trial.home, &[]);
    std::thread::scope(|scope| {
        scope.spawn(|| trial.repeat(seed, usize::MAX, |random| trial.command(random)));
        scope.spawn(|| trial.repeat(seed + 1, usize::MAX, |random| trial.command(random)));
        scope.spawn(|| trial.repeat(seed + 2, usize::MAX, |random| trial.call(&mut wrapped, random)));
        trial.repeat(seed + 3, scaled("SPILL_FAULTS", 60), |random| {
            pause(random, 300);
            trial.fault(random);
        });
    });
    let text = numbers(50_000);
    trial.assert_stored(&id_of(&wrapped.call("tool", &text_result(&text))), &text);
    let counts = trial.counts.lock().unwrap();
    println!("{counts:?}");
    for kind in ["commands stored", "commands printed", "calls small", "calls stored"] {
        assert!(counts.contains_key(kind), "the trial had no {kind}");
    }
}
