//! Builds the S3 client. It calls nothing yet.

use std::time::Duration;

use anyhow::{Context, Result};
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey};
use object_store::{ClientOptions, RetryConfig};
use spill_config::{Archive, Credentials};

use crate::settings::read_secret;

const KEY_ID: &str = "AWS_ACCESS_KEY_ID";
const SECRET_KEY: &str = "AWS_SECRET_ACCESS_KEY";
const SESSION_TOKEN: &str = "AWS_SESSION_TOKEN";
/// How a pod or a container is told where its role's keys are.
const ROLE_VARIABLES: [(&str, AmazonS3ConfigKey); 5] = [
    ("AWS_WEB_IDENTITY_TOKEN_FILE", AmazonS3ConfigKey::WebIdentityTokenFile),
    ("AWS_ROLE_ARN", AmazonS3ConfigKey::RoleArn),
    ("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", AmazonS3ConfigKey::ContainerCredentialsRelativeUri),
    ("AWS_CONTAINER_CREDENTIALS_FULL_URI", AmazonS3ConfigKey::ContainerCredentialsFullUri),
    ("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", AmazonS3ConfigKey::ContainerAuthorizationTokenFile),
];

/// The environment variables that this source of keys reads.
pub fn variables(credentials: &Credentials) -> Vec<&'static str> {
    match credentials {
        Credentials::Files { .. } => Vec::new(),
        Credentials::Environment => vec![KEY_ID, SECRET_KEY, SESSION_TOKEN],
        Credentials::Instance => ROLE_VARIABLES.map(|(name, _)| name).into(),
    }
}

pub fn lacks_variables(credentials: &Credentials) -> bool {
    *credentials == Credentials::Environment && [KEY_ID, SECRET_KEY].map(std::env::var_os).contains(&None)
}

pub fn client(archive: &Archive) -> Result<AmazonS3> {
    crate::tls::install_tls_provider();
    let plain = archive.endpoint.as_ref().is_some_and(|endpoint| endpoint.starts_with("http://"));
    let options = ClientOptions::new()
        .with_allow_http(plain)
        .with_no_system_certificates(plain && archive.credentials != Credentials::Instance)
        .with_connect_timeout(Duration::from_secs(2))
        .with_timeout(Duration::from_secs(60));
    let mut builder = AmazonS3Builder::new()
        .with_bucket_name(&archive.bucket)
        .with_region(&archive.region)
        .with_client_options(options)
        // Not every S3-compatible store has it.
        .with_disable_bulk_delete(true)
        // The background tasks try again themselves, and a reader wants a quick answer.
        .with_retry(RetryConfig {
            max_retries: 1,
            retry_timeout: Duration::from_secs(3),
            ..Default::default()
        });
    if let Some(endpoint) = &archive.endpoint {
        builder = builder.with_endpoint(endpoint);
    }
    Ok(with_credentials(builder, &archive.credentials)?.build()?)
}

/// A builder without keys asks the metadata service, so only `Instance` may leave it so.
fn with_credentials(builder: AmazonS3Builder, credentials: &Credentials) -> Result<AmazonS3Builder> {
    let variable = |name: &str| std::env::var(name).ok().with_context(|| format!("{name} is not set"));
    let optional = |builder: AmazonS3Builder, (name, key)| match variable(name) {
        Ok(value) => builder.with_config(key, value),
        Err(_) => builder,
    };
    Ok(match credentials {
        Credentials::Files { access_key_file, secret_key_file } => builder
            .with_access_key_id(read_secret(access_key_file)?)
            .with_secret_access_key(read_secret(secret_key_file)?),
        Credentials::Environment => optional(builder, (SESSION_TOKEN, AmazonS3ConfigKey::Token))
            .with_access_key_id(variable(KEY_ID)?)
            .with_secret_access_key(variable(SECRET_KEY)?),
        Credentials::Instance => ROLE_VARIABLES.into_iter().fold(builder, optional),
    })
}
