//! Short forms of the calls that the tests of the store and of HTTP both make.

use rustix::process::{Gid, Uid};
use spill_client::blocking::Client;
use spill_client::{Error, Id, Label, Refusal};

use crate::support::Daemon;

pub fn put(client: &Client, bytes: impl AsRef<[u8]>) -> Id {
    client.put(Label::default(), bytes.as_ref()).unwrap().id
}

pub fn read(client: &Client, id: Id) -> Result<Vec<u8>, Error> {
    Ok(client.open(id)?.read_all()?)
}

#[track_caller]
pub fn refusal<T>(outcome: Result<T, Error>) -> Refusal {
    match outcome {
        Err(Error::Refused(refusal)) => refusal,
        Err(other) => panic!("not a refusal: {other}"),
        Ok(_) => panic!("it was not refused"),
    }
}

/// Runs `work` on a thread that has another uid, with a client of its own. Needs root.
pub fn as_user<T: Send>(uid: u32, daemon: &Daemon, work: impl FnOnce(&Client) -> T + Send) -> T {
    let become_and_work = || {
        rustix::thread::set_thread_gid(Gid::from_raw(uid)).unwrap();
        rustix::thread::set_thread_uid(Uid::from_raw(uid)).unwrap();
        work(&daemon.builder().short_lived(true).connect_blocking().unwrap())
    };
    std::thread::scope(|scope| scope.spawn(become_and_work).join().unwrap())
}
