//! The configuration with its user names, tokens and keys looked up. A reload replaces it whole.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use nix::unistd::{Uid, User};
use sha2::{Digest, Sha256};
use spill_config::Config;
use spill_proto::{Caller, Policy};
use subtle::ConstantTimeEq;

use crate::access::{Party, Scope};
use crate::archive::Bucket;
use crate::cluster::Peers;
use crate::store::{Limits, MIB, Record};
use crate::tls;
use crate::users::Users;

#[derive(Clone)]
pub struct Settings {
    pub config: Config,
    trusted: Vec<u32>,
    pub tokens: Vec<Token>,
    pub http_tls: Option<Arc<rustls::ServerConfig>>,
    pub peers: Option<Arc<Peers>>,
    pub bucket: Option<Arc<Bucket>>,
    pub users: Users,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Token {
    pub name: String,
    pub uid: u32,
    /// `None` while its file is missing or empty, which revokes it.
    hash: Option<[u8; 32]>,
}

/// How the daemon came to run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Launch {
    /// No user is the obvious owner of a token.
    System,
    ByUser,
    /// Whoever needed it may have had no keys for the archive, or none that are the archive's to use.
    OnDemand,
}

pub fn own_uid() -> u32 {
    Uid::effective().as_raw()
}

/// Root and the daemon's own user, who could reach the store's files anyway.
pub fn is_administrator(uid: u32) -> bool {
    uid == 0 || uid == own_uid()
}

pub fn uid_of(user: &str) -> Result<u32> {
    if let Ok(uid) = user.parse() {
        return Ok(uid);
    }
    Ok(User::from_name(user)?.with_context(|| format!("there is no user {user:?}"))?.uid.as_raw())
}

pub fn read_text(file: &Path) -> Result<String> {
    let text = std::fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
    Ok(text.trim_start_matches('\u{feff}').into())
}

/// The one line in a file that holds a token or a key.
pub fn read_secret(file: &Path) -> Result<String> {
    let text = read_text(file)?;
    let secret = text.trim();
    ensure!(!secret.is_empty(), "{} is empty", file.display());
    let one_word = secret.bytes().all(|byte| byte.is_ascii_graphic());
    ensure!(one_word, "{} must hold one word of printable ASCII, and nothing else", file.display());
    Ok(secret.into())
}

fn hash_of(token_file: &Path) -> Result<[u8; 32]> {
    Ok(Sha256::digest(read_secret(token_file)?).into())
}

impl Settings {
    pub fn resolve(config: Config, launch: Launch) -> Result<Self> {
        let trusted = config.spill.store.trusted_users.iter().map(|user| uid_of(user));
        let trusted = trusted.collect::<Result<_>>().context("`spill.trusted_users`")?;
        let mut tokens: Vec<Token> = Vec::new();
        for token in &config.http.tokens {
            let which = || format!("the `http.token` named {}", token.name);
            let uid = match &token.user {
                Some(user) => uid_of(user).with_context(which)?,
                None if launch == Launch::System => {
                    bail!("{} needs a `user` under the system daemon", which())
                }
                None => own_uid(),
            };
            let hash = Some(hash_of(&token.token_file).with_context(which)?);
            if let Some(twin) = tokens.iter().find(|other| other.hash == hash) {
                bail!("{} has the same secret as {}. Give each its own", which(), twin.name);
            }
            tokens.push(Token { name: token.name.clone(), uid, hash });
        }
        let bucket = config.archive.as_ref().map(|archive| Bucket::new(archive, launch));
        Ok(Self {
            http_tls: config.http.tls.as_ref().map(tls::server).transpose().context("[http]")?,
            peers: config.cluster.as_ref().map(Peers::new).transpose().context("[cluster]")?.map(Arc::new),
            bucket: bucket.transpose().context("[archive]")?.map(Arc::new),
            users: Users::new(config.cluster.as_ref())?,
            config,
            trusted,
            tokens,
        })
    }

    /// These settings with the token files read again, if any has changed.
    pub fn with_fresh_tokens(&self) -> Option<Self> {
        let fresh = self.tokens.iter().zip(&self.config.http.tokens).map(|(token, source)| {
            let hash = hash_of(&source.token_file);
            match &hash {
                Ok(hash) if token.hash != Some(*hash) => tracing::info!("token {} has changed", token.name),
                Err(error) if token.hash.is_some() => {
                    tracing::warn!("token {} is revoked: {error:#}", token.name)
                }
                _ => {}
            }
            Token { hash: hash.ok(), ..token.clone() }
        });
        let tokens: Vec<_> = fresh.collect();
        (tokens != self.tokens).then(|| Self { tokens, ..self.clone() })
    }

    pub fn trusts(&self, uid: u32) -> bool {
        is_administrator(uid) || self.trusted.contains(&uid)
    }

    /// The token with this SHA-256. Every token is compared, each in constant time.
    pub fn token(&self, credential: &[u8; 32]) -> Option<&Token> {
        let matches = |token: &&Token| token.hash.is_some_and(|hash| hash.ct_eq(credential).into());
        self.tokens.iter().filter(matches).fold(None, |first, token| first.or(Some(token)))
    }

    /// The one mapping from a caller to a subject, for the socket and for downloads alike.
    pub fn party(&self, uid: u32, caller: &Caller) -> Party {
        let scope = match caller {
            Caller::Owner => None,
            Caller::Subject(subject) => Some(Scope::new(&subject.purpose, subject.identity.as_deref())),
            Caller::Http { credential, identity } => {
                // A token's name cannot hold a colon, so these purposes are never a token's.
                let purpose = match self.token(credential).filter(|token| token.uid == uid) {
                    Some(token) => token.name.clone(),
                    None if identity.is_some() => "http:verified".into(),
                    None => format!("http:{credential:02x?}"),
                };
                Some(Scope::new(&purpose, identity.as_deref()))
            }
        };
        Party { uid, scope }
    }

    /// Where `caller` can download the result, if there is a token for that.
    pub fn url(&self, caller: &Caller, record: &Record) -> Option<String> {
        let http = &self.config.http;
        let base = http.public_base_url.as_ref().filter(|_| !record.label.user_only)?;
        let accepted = |token: &Token| {
            let reaches = |scope: Scope| scope.is_reached_by(&token.name, http.identity_header.is_some());
            token.hash.is_some() && token.uid == record.owner.uid && record.owner.scope.is_none_or(reaches)
        };
        let usable = match caller {
            Caller::Http { credential, .. } => self.token(credential).is_some_and(accepted),
            _ => self.tokens.iter().any(accepted),
        };
        usable.then(|| format!("{base}/spill/{}", record.id))
    }

    /// Empty outside a cluster.
    pub fn node(&self) -> &str {
        self.config.cluster.as_ref().map_or("", |cluster| &cluster.node)
    }

    pub fn for_clients(&self) -> spill_proto::Settings {
        let spill = &self.config.spill;
        spill_proto::Settings {
            policy: spill.policy.clone(),
            ttl: spill.store.ttl,
            keep_alive: spill.store.keep_alive,
            max_file_bytes: Limits::from(&spill.store).largest_result(),
            public_base_url: self.config.http.public_base_url.clone(),
        }
    }

    pub fn log(&self) {
        let (policy, store, http) = (&self.config.spill.policy, &self.config.spill.store, &self.config.http);
        tracing::info!(
            threshold_bytes = policy.threshold_bytes.unwrap_or(Policy::DEFAULT_THRESHOLD_BYTES),
            preview_bytes = policy.preview_bytes.unwrap_or(Policy::DEFAULT_PREVIEW_BYTES),
            max_inline_media_bytes = policy.max_inline_media_bytes.unwrap_or(Policy::DEFAULT_MAX_INLINE_MEDIA_BYTES),
            spill_media = policy.spill_media.unwrap_or_default(),
            on_error = %format!("{:?}", policy.on_error.unwrap_or_default()).to_lowercase(),
            tool_rules = policy.tools.len(),
            ttl = %humantime::format_duration(store.ttl),
            max_age = %humantime::format_duration(store.max_age),
            keep_alive = store.keep_alive,
            gc_interval = %humantime::format_duration(store.gc_interval),
            max_file_mib = store.max_file_bytes / MIB,
            max_total_mib = store.max_total_bytes / MIB,
            min_free_mib = store.min_free_bytes / MIB,
            max_entries = store.max_entries,
            max_connections = store.max_connections,
            max_writers = store.max_writers,
            trusted_users = ?store.trusted_users,
            "settings in effect:"
        );
        let names: Vec<_> = self.tokens.iter().map(|token| &token.name).collect();
        match (http.listen, &http.identity_header) {
            (None, _) => tracing::info!("downloads are off"),
            (Some(_), _) if names.is_empty() => {
                tracing::info!("downloads are authorised by signed link only")
            }
            (Some(_), None) => {
                tracing::info!(
                    ?names,
                    "downloads are authorised per token: all who hold one see the same results"
                );
            }
            (Some(_), Some(header)) => {
                tracing::info!(
                    ?names,
                    "downloads are authorised per token and per person, as named in {header}"
                );
            }
        }
    }
}
