//! What spill clients and the `spilld` daemon say to each other. This crate does no I/O.
//!
//! A connection is a `SOCK_SEQPACKET` socket that carries one operation at a time: a [`Request`], then one
//! [`Reply`]. Descriptors travel with the first packet of a reply. [`frame`] turns both into packets.
//!
//! postcard is not self-describing, so within a protocol version no type here may change, except that an
//! enum may gain variants at its end. `Hello`, `Stop` and their replies never change at all.
//!
//! ```
//! use spill_proto::{Request, frame};
//!
//! let mut decoder = frame::Decoder::new(frame::MAX_REQUEST);
//! let packet = &frame::encode(&Request::Stop)[0];
//! assert_eq!(decoder.push(packet), Ok(Some(Request::Stop)));
//! ```

pub mod cut;
pub mod frame;
mod id;
mod message;
mod policy;
mod query;
mod question;
mod refusal;
mod result;
mod status;

pub use id::{Id, InvalidId};
pub use message::{CLIENT_PROTOCOLS, PROTOCOLS, Part, Reply, Request, Versions, WriterKind};
pub use policy::{OnError, Policy, Settings, ToolRule};
pub use query::{Image, Op, Page, Query};
pub use question::{Grep, InvalidLines, Lines, Operation, Question};
pub use refusal::{Code, Refusal};
pub use result::{Caller, Format, Info, Label, State, Subject};
pub use status::{ArchiveStatus, Saving, Status};
