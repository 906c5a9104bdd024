//! Takes the steps, carries out the session's actions, and plays the daemon.
//!
//! The test reads messages with `serde_json`, so that it shares no mistake with the proxy's own classifying.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::client::Client;
use super::server::Server;
use crate::message::{Collector, Frame, Message, MessageLimit, Received};
use crate::session::{
    Action, Asked, Event, Job, JobId, JobOutput, Pairing, Review, Rules, Session, ToServer, Topic, Work,
};

/// The proxy answers one tool itself, changes the calls of another, and stores what is marked as large.
pub struct TestRules;

impl Rules for TestRules {
    fn takes_on(&self, _: &Message, asked: &Asked) -> bool {
        matches!(&asked.topic, Topic::ToolCall(call) if call.tool != "plain")
    }

    fn review(&self, message: &Message, asked: &Asked) -> Review {
        let is_large = message.node().at(&["result", "large"]).is_some();
        if is_large && matches!(asked.topic, Topic::ToolCall(_)) { Review::Store } else { Review::Pass }
    }
}

pub struct World {
    pub pairing: Pairing,
    pub random: fastrand::Rng,
    pub client: Client,
    pub server: Server,
    session: Session<TestRules>,
    jobs: Vec<Job>,
    stopped: BTreeSet<JobId>,
    diary: Vec<String>,
}

impl World {
    pub fn new(pairing: Pairing, seed: u64) -> Self {
        let mut world = Self {
            pairing,
            random: fastrand::Rng::with_seed(seed),
            client: Client::default(),
            server: Server::default(),
            session: Session::new(TestRules, pairing, None),
            jobs: Vec::new(),
            stopped: BTreeSet::new(),
            diary: vec![format!("{pairing:?}, seed {seed}")],
        };
        world.shake_hands();
        world
    }

    pub fn step(&mut self) {
        match self.random.u32(0..100) {
            0..16 => self.client_calls(),
            16..24 => self.client_sends_a_batch(),
            24..33 => self.client_cancels(),
            33..37 => self.client_notifies(),
            37..42 => _ = self.client_answers(),
            42..46 => self.client_opens_or_closes_a_stream(),
            46..48 => self.client_sends_too_much(),
            48..66 => _ = self.network_moves(),
            66..80 => _ = self.server_replies(),
            80..88 => self.server_speaks(),
            88..91 => self.server_has_trouble(),
            _ => _ = self.daemon_finishes_a_job(),
        }
    }

    /// Lets all that is under way finish. A cancelled call is never answered, and its response never ends.
    pub fn wind_down(&mut self) {
        if self.pairing == Pairing::Host {
            self.client_listens();
        }
        while self.daemon_finishes_a_job()
            || self.network_moves()
            || self.server_replies()
            || self.client_answers()
        {}
        if !self.pairing.has_http_client() {
            self.feed("the client leaves", Event::ClientLeft);
            assert!(self.server.is_closed, "the server was not told that the client left");
        }
    }

    pub fn check_the_end(&self) {
        self.check_the_client();
        self.check_the_server();
        assert!(
            self.session.is_idle() && self.session.call_jobs.is_empty(),
            "the session still holds something"
        );
    }

    pub fn feed(&mut self, what: impl Into<String>, event: Event) {
        self.diary.push(what.into());
        for action in Vec::from_iter(self.session.handle(event)) {
            match action {
                Action::Client(output) => {
                    let message = output.message.as_deref().map(String::from_utf8_lossy);
                    self.diary
                        .push(format!("    to {:?}: {message:?}, last: {}", output.channel, output.is_last));
                    self.client_receives(output);
                }
                Action::Server(ToServer::Send(outgoing)) => {
                    self.diary.push(format!(
                        "    {:?}: {}",
                        outgoing.post,
                        String::from_utf8_lossy(&outgoing.bytes)
                    ));
                    self.network_takes(outgoing);
                }
                Action::Server(ToServer::Abort(post)) => {
                    self.server.hang_up(|exchange| exchange.post == post)
                }
                Action::Server(ToServer::Close) => self.server.is_closed = true,
                Action::Start(job) => self.jobs.push(job),
                Action::Stop(job) => _ = self.stopped.insert(job),
                Action::Server(ToServer::UseRevision(_)) | Action::Warn(_) => {}
            }
        }
    }

    pub fn note(&mut self, what: String) {
        self.diary.push(what);
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.random.u32(0..count) == 0
    }

    fn daemon_finishes_a_job(&mut self) -> bool {
        let Some(index) = self.random.choice(0..self.jobs.len()) else { return false };
        let job = self.jobs.swap_remove(index);
        let mut message = messages_in(&job.message.bytes()).remove(0);
        let reply = |result: Value| json!({ "id": message["id"], "result": result }).to_string().into();
        let output = match job.work {
            Work::Store => JobOutput::ForClient(reply(json!({ "stub": true }))),
            Work::Call if self.stopped.contains(&job.id) && self.one_in(2) => {
                JobOutput::ForClient(reply("stopped".into()))
            }
            Work::Call if message["params"]["name"] == "explore" => {
                JobOutput::ForClient(reply("page".into()))
            }
            Work::Call => {
                message["params"]["expanded"] = true.into();
                JobOutput::ForServer(message.to_string().into())
            }
        };
        self.feed(format!("the job for {} finishes", message["id"]), Event::Finished(job.id, output));
        true
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.diary.join("\n"));
        }
    }
}

pub fn messages_in(frame: &[u8]) -> Vec<Value> {
    match serde_json::from_slice(frame) {
        Ok(Value::Array(messages)) => messages,
        Ok(message) => vec![message],
        Err(_) => Vec::new(),
    }
}

/// With white space that no serializer would give, so that a frame which was put together again shows.
pub fn spelt(messages: &[Value], is_batch: bool) -> String {
    let each: Vec<_> = messages.iter().map(|message| message.to_string().replace(':', " :")).collect();
    if is_batch { format!(" [ {} ]", each.join(" , ")) } else { format!("{} ", each[0]) }
}

/// What a transport makes of `frame`. A frame with [`bulk`] in it is over the limit.
pub fn received(frame: &str) -> Received<Frame> {
    let mut collector = Collector::new(&MessageLimit::Set(3000));
    collector.push(frame.as_bytes());
    collector.finish().map(Frame::parse)
}

pub fn bulk() -> Value {
    json!({ "bulk": "x".repeat(3000) })
}
