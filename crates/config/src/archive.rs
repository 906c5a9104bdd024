//! The `[archive]` table.

use std::net::IpAddr;
use std::path::PathBuf;

use http::Uri;

use crate::Error;
use crate::http::base_url;
use crate::table::Table;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Archive {
    pub bucket: String,
    pub prefix: String,
    /// `None` is Amazon S3.
    pub endpoint: Option<String>,
    pub region: String,
    pub credentials: Credentials,
}

/// Where the keys come from. No source falls back to another.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Credentials {
    Files {
        access_key_file: PathBuf,
        secret_key_file: PathBuf,
    },
    /// `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`.
    Environment,
    /// The role of the pod, container or virtual machine, which may mean asking its metadata service.
    Instance,
}

impl Archive {
    pub(crate) fn read(table: &mut Table) -> Result<Self, Error> {
        let bucket = |name: &str| {
            let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
            (!name.is_empty() && name.bytes().all(allowed)).then(|| name.to_owned())
        };
        let bucket = table.required("bucket", |table, key| table.parsed(key, "a bucket's name", bucket))?;
        let endpoint = base_url(table, "endpoint")?;
        if !table.bool("allow_http")?.unwrap_or_default() && endpoint.as_deref().is_some_and(is_exposed) {
            return Err(table.error("endpoint", "is not encrypted. Use https://, or set `allow_http = true`"));
        }
        Ok(Self {
            bucket,
            prefix: table.string("prefix")?.unwrap_or_else(|| "spill".into()),
            endpoint,
            region: table.string("region")?.unwrap_or_else(|| "us-east-1".into()),
            credentials: Credentials::read(table)?,
        })
    }
}

impl Credentials {
    fn read(table: &mut Table) -> Result<Self, Error> {
        let sources =
            [("files", None), ("environment", Some(&Self::Environment)), ("instance", Some(&Self::Instance))];
        match table.choice("credentials", &sources)?.flatten() {
            Some(source) => Ok(source.clone()),
            None => Ok(Self::Files {
                access_key_file: table.required("access_key_file", Table::path)?,
                secret_key_file: table.required("secret_key_file", Table::path)?,
            }),
        }
    }
}

/// Whether requests to `url` cross a network in the clear.
fn is_exposed(url: &str) -> bool {
    let loopback = |host: &str| {
        host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    };
    url.starts_with("http://") && !url.parse::<Uri>().is_ok_and(|uri| uri.host().is_some_and(loopback))
}
