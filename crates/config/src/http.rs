//! The `[http]` table.

use std::net::SocketAddr;
use std::path::PathBuf;

use http::{HeaderName, Uri};

use crate::Error;
use crate::table::Table;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Http {
    pub listen: Option<SocketAddr>,
    /// Without a trailing slash.
    pub public_base_url: Option<String>,
    pub tls: Option<KeyPair>,
    /// The header in which a trusted proxy names the person behind a request.
    pub identity_header: Option<HeaderName>,
    pub tokens: Vec<Token>,
}

/// PEM files: a certificate chain and its private key.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct KeyPair {
    pub cert_file: PathBuf,
    pub key_file: PathBuf,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Token {
    /// The purpose that subjects refer to.
    pub name: String,
    pub token_file: PathBuf,
    pub user: Option<String>,
}

impl Http {
    pub(crate) fn read(table: &mut Table) -> Result<Self, Error> {
        let listen = listen_address(table, "listen")?;
        let public_base_url = base_url(table, "public_base_url")?;
        let tls = match (table.path("cert_file")?, table.path("key_file")?) {
            (Some(cert_file), Some(key_file)) => Some(KeyPair { cert_file, key_file }),
            (None, None) => None,
            (Some(_), None) => return Err(table.error("cert_file", "needs `key_file` too")),
            (None, Some(_)) => return Err(table.error("key_file", "needs `cert_file` too")),
        };
        let encrypted = table.bool("tls_ends_in_front")?.unwrap_or_default() || tls.is_some();
        if !encrypted && listen.is_some_and(|address| !address.ip().to_canonical().is_loopback()) {
            let advice = "is not a loopback address, so tokens would cross the network in the clear. Set \
                          `cert_file` and `key_file`, or `tls_ends_in_front = true` if a proxy does TLS";
            return Err(table.error("listen", advice));
        }
        if public_base_url.is_some() && listen.is_none() {
            return Err(table.error("public_base_url", "needs `listen`, or nothing would answer there"));
        }
        Ok(Self {
            listen,
            public_base_url,
            tls,
            identity_header: table.parsed("identity_header", "a header name", |name| name.parse().ok())?,
            tokens: table.tables("token", Token::read)?,
        })
    }
}

impl Token {
    fn read(table: &mut Table) -> Result<Self, Error> {
        let plain = |name: &str| {
            let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
            (!name.is_empty() && name.bytes().all(allowed)).then(|| name.to_owned())
        };
        Ok(Self {
            name: table
                .required("name", |table, key| table.parsed(key, "letters, digits, - _ and .", plain))?,
            token_file: table.required("token_file", Table::path)?,
            user: table.name("user")?,
        })
    }
}

pub(crate) fn listen_address<'a>(table: &mut Table<'a>, key: &'a str) -> Result<Option<SocketAddr>, Error> {
    table.parsed(key, "an IP address and a port, such as \"127.0.0.1:8750\"", |text| text.parse().ok())
}

pub(crate) fn base_url<'a>(table: &mut Table<'a>, key: &'a str) -> Result<Option<String>, Error> {
    table.parsed(key, "an http:// or https:// URL with no password or query", |text| {
        let web = text.starts_with("http://") || text.starts_with("https://");
        let plain = text.parse::<Uri>().is_ok() && !text.contains(['@', '?', '#']);
        (web && plain).then(|| text.trim_end_matches('/').to_owned())
    })
}

#[cfg(test)]
mod tests {
    use crate::{Config, Unknown};

    fn parse(text: &str) -> Result<Config, String> {
        Config::parse(text, "c".as_ref(), Unknown::Refuse).map_err(|error| error.to_string())
    }

    #[test]
    fn plain_http_off_loopback_must_be_asked_for() {
        let open = "[http]\nlisten = \"0.0.0.0:80\"\n";
        assert!(parse(open).unwrap_err().starts_with("c:2: `http.listen` is not a loopback address"));
        assert!(parse(&format!("{open}tls_ends_in_front = true")).is_ok());
        assert!(parse(&format!("{open}cert_file = \"/c\"\nkey_file = \"/k\"")).is_ok());
        assert!(parse("[http]\nlisten = \"[::1]:80\"").is_ok());
    }

    #[test]
    fn a_mistake_in_the_daemons_tables_is_named_with_its_line() {
        let cluster = "[cluster]\nnode = \"a\"\nlisten = \"127.0.0.1:1\"\nca_file = \"/a\"\n\
                       cert_file = \"/c\"\nkey_file = \"/k\"\n";
        let peer = "[[cluster.peer]]\nnode = \"b\"\naddress = \"b:1\"\n";
        let archive = "[archive]\nbucket = \"b\"\n";
        for (text, complaint) in [
            ("[http]\n[[http.token]]\nname = \"ci\"", "c:2: `http.token.token_file` is missing"),
            (
                "[[http.token]]\nnmae = \"ci\"",
                "c:2: `http.token.nmae` is unknown; the nearest valid key is `name`",
            ),
            ("[http.token]\nname = \"ci\"", "c:1: `http.token` must be written as [[http.token]]"),
            ("[http]\npublic_base_url = \"a.example\"", "c:2: `http.public_base_url` must be an http"),
            ("[cluster]\nnode = \"Node-A\"", "c:2: `cluster.node` must be"),
            (&format!("{cluster}{peer}{peer}"), "c:7: `cluster.peer` lists the node `b` twice"),
            (&format!("{cluster}[cluster.users]\na = 1\nb = 1"), "c:7: `cluster.users` gives"),
            (archive, "c:1: `archive.access_key_file` is missing"),
            (
                &format!("{archive}endpoint = \"http://s3.example\""),
                "c:3: `archive.endpoint` is not encrypted",
            ),
        ] {
            let error = parse(text).unwrap_err();
            assert!(error.starts_with(complaint), "{error}");
        }
    }
}
