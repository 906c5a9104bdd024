//! What the daemon and a worker say to each other. Both are the same executable, so there is no version.

use serde::{Deserialize, Serialize};
use spill_proto::{Code, Id, Info, Page, Question, Refusal, frame};

#[derive(Serialize, Deserialize)]
pub enum Order {
    /// Comes with the descriptors of the result and of the other one, and gets an [`Answer`].
    Run(Box<Job>),
    /// Gets no answer.
    Forget(Id),
}

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub info: Info,
    pub other: Option<Info>,
    pub question: Question,
}

impl Order {
    /// An order is one packet, so that a `Forget` cannot land in the middle of a `Run`.
    pub fn packet(&self) -> Result<Vec<u8>, Refusal> {
        let too_long = |_| {
            let kib = frame::MAX_BODY >> 10;
            Code::Limit.because(format!("the query is longer than {kib} KiB. Shorten it."))
        };
        <[Vec<u8>; 1]>::try_from(frame::encode(self)).map(|[packet]| packet).map_err(too_long)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub result: Result<Page, Refusal>,
    /// Results that the worker no longer keeps warm.
    pub dropped: Vec<Id>,
}
