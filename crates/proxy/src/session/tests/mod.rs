//! The session under random interleavings, with no sockets. A [`World`] plays the client, the server, the network and
//! the daemon, and checks the session's promises as it goes.

mod client;
mod server;
mod world;

use world::World;

use super::Pairing;

const STEPS: usize = 150;

/// `SPILL_SEEDS` makes it longer. A failure prints its seed and all that happened.
fn keeps_its_promises(pairing: Pairing) {
    let seeds = std::env::var("SPILL_SEEDS").map_or(200, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let mut world = World::new(pairing, seed);
        (0..STEPS).for_each(|_| world.step());
        world.wind_down();
        world.check_the_end();
    }
}

#[test]
fn between_stdio_and_a_command() {
    keeps_its_promises(Pairing::Pipes);
}

#[test]
fn between_stdio_and_http() {
    keeps_its_promises(Pairing::Bridge);
}

#[test]
fn between_http_and_a_command() {
    keeps_its_promises(Pairing::Host);
}

#[test]
fn between_http_and_http() {
    keeps_its_promises(Pairing::Reverse);
}
