//! Reads and writes the archive's objects.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::aws::AmazonS3;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt};
use serde::{Deserialize, Serialize};
use spill_proto::{Code, Id, Part, Refusal};

use super::layout::{Holding, Object, PIECE_BYTES};
use crate::access::Access;
use crate::clock::Time;
use crate::content::{self, Content, pieces};
use crate::settings::Launch;
use crate::store::{Lifetimes, Record, Snapshot, expired};
use crate::users::Users;

/// How long a listing of one result may take. Someone is often waiting for it.
const PATIENCE: Duration = Duration::from_secs(5);
const MAX_TROUBLE_BYTES: usize = 300;

pub struct Bucket {
    /// `None` in a daemon that was started without the keys.
    client: Option<AmazonS3>,
    prefix: Path,
}

/// The content of [`Object::Record`]. A new format is a new variant.
#[derive(Serialize, Deserialize)]
enum Stored {
    First { owner: String, record: Record },
}

/// Why the archive cannot be used. Every user can see it, so it names no result and no key.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Trouble(String);

impl From<object_store::Error> for Trouble {
    fn from(error: object_store::Error) -> Self {
        Self::new(&anyhow::Error::new(error).root_cause().to_string())
    }
}

impl Trouble {
    fn new(cause: &str) -> Self {
        // The rest of an S3 error document can quote the request, with its key id and session token.
        let code = cause.split_once("<Code>").and_then(|(_, rest)| rest.split('<').next());
        let start = cause.split('<').next().unwrap_or(cause);
        let mut cause = format!("{start}{}", code.unwrap_or_default()).replace(char::is_control, " ");
        let words = cause.split(|letter: char| !letter.is_ascii_alphanumeric());
        for id in words.filter_map(|word| word.parse().ok()).collect::<Vec<Id>>() {
            cause = cause.replace(id.as_str(), "ID");
        }
        cause.truncate(cause.floor_char_boundary(MAX_TROUBLE_BYTES));
        Self(cause)
    }
}

impl From<Trouble> for Refusal {
    fn from(trouble: Trouble) -> Self {
        Code::Unavailable.because(format!("cannot use the archive: {trouble}. Try again later"))
    }
}

impl Bucket {
    pub fn new(archive: &spill_config::Archive, launch: Launch) -> anyhow::Result<Self> {
        let prefix = Path::parse(&archive.prefix).context("`prefix`")?;
        // Results must still be stored. They are copied once a daemon has the keys.
        let keyless = launch == Launch::OnDemand && super::connect::lacks_variables(&archive.credentials);
        let client = (!keyless).then(|| super::connect::client(archive)).transpose()?;
        Ok(Self { client, prefix })
    }

    fn client(&self) -> Result<&AmazonS3, Trouble> {
        let advice = "the daemon was started without the AWS_ keys, which it never takes from a server. Run \
                      `spill stop` and `spilld --on-demand` where they are set, or put them in files";
        self.client.as_ref().ok_or_else(|| Trouble(advice.into()))
    }

    fn folder(&self, id: Id) -> Path {
        self.prefix.clone().join(id.as_str())
    }

    fn path(&self, id: Id, object: Object) -> Path {
        self.folder(id).join(object.to_string())
    }

    async fn put(&self, id: Id, object: Object, bytes: Bytes) -> Result<(), Trouble> {
        self.client()?.put(&self.path(id, object), bytes.into()).await?;
        Ok(())
    }

    /// Objects with other names than ours are left out, and so left alone.
    async fn list(&self, folder: &Path) -> Result<HashMap<Id, Holding>, Trouble> {
        let mut holdings = HashMap::<Id, Holding>::new();
        let mut listing = self.client()?.list(Some(folder));
        while let Some(listed) = listing.try_next().await? {
            let parts: Vec<_> = listed.location.prefix_match(&self.prefix).into_iter().flatten().collect();
            if let [id, name] = &parts[..]
                && let (Ok(id), Some(object)) = (id.as_ref().parse(), Object::parse(name.as_ref()))
            {
                holdings.entry(id).or_default().add(object);
            }
        }
        Ok(holdings)
    }

    pub async fn holdings(&self) -> Result<HashMap<Id, Holding>, Trouble> {
        self.list(&self.prefix).await
    }

    pub async fn holding(&self, id: Id) -> Result<Holding, Trouble> {
        Ok(promptly(self.list(&self.folder(id))).await?.remove(&id).unwrap_or_default())
    }

    /// `None` both for a result that is not there and for one that `access` may not see.
    pub async fn find(&self, id: Id, access: &Access, users: &Users) -> Result<Option<Snapshot>, Refusal> {
        let (holding, stored) = tokio::try_join!(self.holding(id), promptly(self.stored(id)))?;
        let Some(Stored::First { owner, mut record }) = stored.filter(|_| !holding.is_removed()) else {
            return Ok(None);
        };
        record.owner.uid = users.uid_of(&owner);
        if record.id != id || !access.admits(&record) {
            return Ok(None);
        }
        if holding.has_lapsed(Time::now()) {
            return Err(expired(&record));
        }
        Ok(Some(Snapshot { record, expires: holding.until }))
    }

    async fn stored(&self, id: Id) -> Result<Option<Stored>, Trouble> {
        let bytes = match self.client()?.get(&self.path(id, Object::Record)).await {
            Err(object_store::Error::NotFound { .. }) => return Ok(None),
            got => got?.bytes().await?,
        };
        let unreadable = |_| Trouble("a record is damaged, or is from a newer spilld".into());
        postcard::from_bytes(&bytes).map(Some).map_err(unreadable)
    }

    pub fn read(self: &Arc<Self>, id: Id, part: Part, size: u64) -> Content {
        let bucket = self.clone();
        let pieces = stream::iter(0..size.div_ceil(PIECE_BYTES)).then(move |index| {
            let bucket = bucket.clone();
            async move {
                Ok::<_, Trouble>(bucket.client()?.get(&bucket.path(id, Object::Piece(part, index))).await?)
            }
        });
        let chunks = pieces.map_ok(|piece| piece.into_stream().map_err(Trouble::from)).try_flatten();
        Content::Chunks(chunks.map_err(io::Error::other).boxed())
    }

    /// Says whether `file` could be read to the end.
    pub async fn write(&self, id: Id, part: Part, file: &File, size: u64) -> Result<bool, Trouble> {
        for (index, piece) in (0..).zip(pieces(0..size, PIECE_BYTES)) {
            let Ok(bytes) = content::read(file, piece) else { return Ok(false) };
            self.put(id, Object::Piece(part, index), bytes).await?;
        }
        Ok(true)
    }

    pub async fn write_record(&self, record: &Record, users: &Users) -> Result<(), Trouble> {
        let stored = Stored::First { owner: users.name_of(record.owner.uid), record: record.clone() };
        self.put(record.id, Object::Record, postcard::to_stdvec(&stored).unwrap_or_default().into()).await
    }

    pub async fn keep_until(&self, id: Id, time: Time) -> Result<(), Trouble> {
        self.put(id, Object::Until(time), Bytes::new()).await
    }

    /// Restarts the `ttl` in the background, unless that would add little.
    pub fn renew_after_read(self: &Arc<Self>, snapshot: &Snapshot, lifetimes: Lifetimes) {
        let until = Record { renewed: Time::now(), ..snapshot.record.clone() }.expires(lifetimes);
        if until > snapshot.expires + lifetimes.ttl / 64 {
            let (bucket, id) = (self.clone(), snapshot.record.id);
            tokio::spawn(async move {
                if let Err(trouble) = bucket.keep_until(id, until).await {
                    tracing::warn!(%id, "cannot renew a result in the archive: {trouble}");
                }
            });
        }
    }

    pub async fn withdraw(&self, id: Id, lifetimes: Lifetimes) -> Result<(), Trouble> {
        promptly(self.put(id, Object::Removed(Time::now() + lifetimes.max_age), Bytes::new())).await?;
        self.tidy(id).await
    }

    pub async fn tidy(&self, id: Id) -> Result<(), Trouble> {
        for object in self.holding(id).await?.waste(Time::now()) {
            match self.client()?.delete(&self.path(id, object)).await {
                // Another node is at it too.
                Err(object_store::Error::NotFound { .. }) => {}
                deleted => deleted?,
            }
        }
        Ok(())
    }
}

async fn promptly<T>(work: impl Future<Output = Result<T, Trouble>>) -> Result<T, Trouble> {
    tokio::time::timeout(PATIENCE, work).await.unwrap_or_else(|_| Err(Trouble("it does not answer".into())))
}

#[cfg(test)]
mod tests {
    use super::Trouble;

    #[test]
    fn trouble_names_no_result_and_no_key() {
        let document = "400 Bad Request: <?xml?>\n<Error><Code>ExpiredToken</Code><Token-0>secret</Token-0>";
        assert_eq!(Trouble::new(document).0, "400 Bad Request: ExpiredToken");
        assert_eq!(Trouble::new("GET /spill/0123456789abcdefghjka/record").0, "GET /spill/ID/record");
    }
}
