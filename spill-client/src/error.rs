use std::io;
use std::path::PathBuf;

use spill_proto::{CLIENT_PROTOCOLS, Code, Id, Refusal, Versions};

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The daemon said no, and why.
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(
        "no spilld is listening at {} ({cause}). Start one with `spilld`, or `systemctl start spilld.socket`",
        socket.display()
    )]
    NoDaemon { socket: PathBuf, cause: io::Error },
    /// Something keeps this process from the socket, whether or not a daemon listens there.
    #[error(
        "this process may not connect to {} ({cause}). A sandbox may be blocking Unix sockets, or the socket \
         may be another user's",
        socket.display()
    )]
    Unreachable { socket: PathBuf, cause: io::Error },
    #[error("spilld did not start: {0}")]
    Start(String),
    #[error(
        "spilld {version} speaks protocol {} to {}, and spill-client {} speaks {} to {}. Upgrade the older one",
        protocols.min, protocols.max, crate::VERSION, CLIENT_PROTOCOLS.min, CLIENT_PROTOCOLS.max
    )]
    Mismatch { version: String, protocols: Versions },
    #[error("the connection to spilld was lost: {0}")]
    Lost(io::Error),
    #[error("spilld did not answer in time")]
    TimedOut,
    #[error("spilld sent something unexpected: {0}")]
    Protocol(String),
    /// A writer's verdict. What arrived stays readable under the id.
    #[error("result {id} is incomplete: {reason}")]
    Incomplete { id: Id, reason: String },
    #[error("the call was cancelled")]
    Cancelled,
    #[error(transparent)]
    Config(#[from] spill_config::Error),
    /// From a file of the caller's.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Error {
    /// The error as a model is told it: every fault is `unavailable`.
    pub fn into_refusal(self) -> Refusal {
        match self {
            Self::Refused(refusal) => refusal,
            Self::Unreachable { .. } | Self::Start(_) | Self::Mismatch { .. } | Self::Config(_) => {
                Code::Unavailable.because(format!("{self}. Tell the user: trying again will not help"))
            }
            fault => Code::Unavailable.because(format!("{fault}. Try again shortly, or tell the user")),
        }
    }

    pub(crate) fn unexpected_reply() -> Self {
        Self::Protocol("the reply does not fit the request".into())
    }
}

pub type Result<T, E = Error> = std::result::Result<T, E>;
