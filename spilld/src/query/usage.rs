//! What a process has used, from files in `/proc` that stay open.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::time::Duration;

use rustix::process::Pid;

pub struct Usage {
    stat: File,
    statm: File,
}

impl Usage {
    pub fn open(pid: Pid) -> Option<Self> {
        let open = |name| File::open(format!("/proc/{pid}/{name}")).ok();
        Some(Self { stat: open("stat")?, statm: open("statm")? })
    }

    /// Of all its threads together.
    pub fn cpu_time(&self) -> Option<Duration> {
        // The user and system time, counted from the state that follows the name.
        let [user, system] = two_fields(&self.stat, 11)?;
        Some(Duration::from_millis((user + system) * 1000 / rustix::param::clock_ticks_per_second()))
    }

    /// The resident bytes that are its own, and not those of mapped files.
    pub fn memory(&self) -> Option<u64> {
        let [resident, shared] = two_fields(&self.statm, 1)?;
        Some(resident.saturating_sub(shared) * rustix::param::page_size() as u64)
    }
}

fn two_fields(file: &File, first: usize) -> Option<[u64; 2]> {
    let mut text = [0; 512];
    let length = file.read_at(&mut text, 0).ok()?;
    let after_name = str::from_utf8(&text[..length]).ok()?.rsplit(") ").next()?;
    let mut fields = after_name.split(' ').skip(first).map(|field| field.parse().ok());
    Some([fields.next()??, fields.next()??])
}

/// What all workers together may take.
pub fn half_of_memory() -> u64 {
    let machine = rustix::system::sysinfo();
    machine.totalram * u64::from(machine.mem_unit) / 2
}
