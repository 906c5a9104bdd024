//! Who may see a result. Every way in (socket, download, peer, archive) is judged here and nowhere else.

use ring::hmac;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use spill_proto::{Code, Id, Refusal};
use subtle::ConstantTimeEq;

use crate::clock::Time;
use crate::store::Record;

/// A subject, as digests: they have a fixed size, and keep people's names out of the store.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scope {
    purpose: [u8; 16],
    identity: Option<[u8; 16]>,
}

impl Scope {
    pub fn new(purpose: &str, identity: Option<&str>) -> Self {
        let hash = |text: &str| digest(&[text.as_bytes()]).to_le_bytes();
        Self { purpose: hash(purpose), identity: identity.map(hash) }
    }

    /// Whether a download with a token of this name can come out as this subject.
    pub fn is_reached_by(&self, token_name: &str, identities_trusted: bool) -> bool {
        self.purpose == Self::new(token_name, None).purpose && (self.identity.is_none() || identities_trusted)
    }
}

/// A uid, narrowed to a subject or not. It is both the owner of a result and the one who asks for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Party {
    pub uid: u32,
    pub scope: Option<Scope>,
}

impl Party {
    pub fn may_see(&self, owner: &Self, user_only: bool) -> bool {
        let shared = owner.scope.is_none() || owner.scope == self.scope;
        self.uid == owner.uid && (self.scope.is_none() || (shared && !user_only))
    }
}

/// The proof in a signed link. Each result has its own key, so any node that can serve it can check this.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ticket {
    /// Seconds since 1970.
    pub expires: u64,
    pub signature: u128,
}

impl Ticket {
    pub fn issue(record: &Record, expires: u64) -> Self {
        let key = hmac::Key::new(hmac::HMAC_SHA256, &record.link_key.to_le_bytes());
        let tag = hmac::sign(&key, format!("{} {expires}", record.id).as_bytes());
        Self { expires, signature: leading_bits(tag.as_ref()) }
    }

    pub fn query(&self) -> String {
        format!("expires={}&signature={:032x}", self.expires, self.signature)
    }

    /// Takes each number in one spelling only, so that no altered link works.
    pub fn in_query(query: &str) -> Option<Self> {
        let field = |name| query.split('&').find_map(|pair| pair.strip_prefix(name));
        let signature = u128::from_str_radix(field("signature=")?, 16).ok()?;
        let ticket = Self { expires: field("expires=")?.parse().ok()?, signature };
        ticket.query().split('&').all(|pair| query.split('&').any(|given| given == pair)).then_some(ticket)
    }

    pub fn has_expired(&self) -> bool {
        Time::now().seconds() >= self.expires
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    Party(Party),
    Link(Ticket),
}

impl Access {
    pub fn admits(&self, record: &Record) -> bool {
        match self {
            Self::Party(party) => party.may_see(&record.owner, record.label.user_only),
            Self::Link(ticket) => {
                let expected = Ticket::issue(record, ticket.expires).signature.to_le_bytes();
                !ticket.has_expired() && bool::from(expected.ct_eq(&ticket.signature.to_le_bytes()))
            }
        }
    }

    pub fn party(&self) -> Option<Party> {
        match self {
            Self::Party(party) => Some(*party),
            Self::Link(_) => None,
        }
    }
}

/// The one answer for an id that does not exist and for one that is someone else's.
pub fn not_found(id: Id) -> Refusal {
    Code::NotFound.because(format!("there is no result {id}. Check the id, or call the tool again"))
}

/// 128 bits of the SHA-256 of `parts`, joined.
pub fn digest(parts: &[&[u8]]) -> u128 {
    leading_bits(&parts.iter().fold(Sha256::new(), Sha256::chain_update).finalize())
}

pub fn random() -> u128 {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).expect("the kernel has random numbers");
    u128::from_le_bytes(bytes)
}

fn leading_bits(hash: &[u8]) -> u128 {
    u128::from_le_bytes(*hash.first_chunk().expect("a SHA-256 has 32 bytes"))
}
