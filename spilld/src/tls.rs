//! TLS, for downloads and between nodes.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::ClientCertVerifier;
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use spill_config::KeyPair;

use crate::settings::read_text;

/// Chooses the cryptography for the TLS that libraries set up in this process. Calling it again does nothing.
pub fn install_tls_provider() {
    let _ = provider().install_default();
}

#[allow(
    deprecated,
    reason = "ring has no post-quantum key exchange, but the alternative needs CMake to build"
)]
fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// For a server that asks its clients for no certificate.
pub fn server(pair: &KeyPair) -> Result<Arc<ServerConfig>> {
    server_with(pair, WebPkiClientVerifier::no_client_auth())
}

/// For a node that shows `pair` in both roles, and trusts only the authorities in `ca_file`.
pub fn mutual(pair: &KeyPair, ca_file: &Path) -> Result<(Arc<ServerConfig>, ClientConfig)> {
    let mut roots = RootCertStore::empty();
    for certificate in certificates(ca_file)? {
        roots.add(certificate).with_context(|| format!("cannot trust {}", ca_file.display()))?;
    }
    let roots = Arc::new(roots);
    let server = server_with(
        pair,
        WebPkiClientVerifier::builder_with_provider(roots.clone(), provider().into()).build()?,
    )?;
    let client = ClientConfig::builder_with_provider(provider().into())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots);
    Ok((server, client.with_client_auth_cert(certificates(&pair.cert_file)?, key(&pair.key_file)?)?))
}

fn server_with(pair: &KeyPair, clients: Arc<dyn ClientCertVerifier>) -> Result<Arc<ServerConfig>> {
    let KeyPair { cert_file, key_file } = pair;
    let builder =
        ServerConfig::builder_with_provider(provider().into()).with_safe_default_protocol_versions()?;
    let config = builder
        .with_client_cert_verifier(clients)
        .with_single_cert(certificates(cert_file)?, key(key_file)?)
        .with_context(|| format!("cannot use {} with the key {}", cert_file.display(), key_file.display()))?;
    Ok(Arc::new(config))
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let text = read_text(file)?;
    let chain: Vec<_> = CertificateDer::pem_slice_iter(text.as_bytes())
        .collect::<Result<_, _>>()
        .with_context(|| format!("{} is not valid PEM", file.display()))?;
    ensure!(!chain.is_empty(), "{} holds no PEM certificate", file.display());
    Ok(chain)
}

fn key(file: &Path) -> Result<PrivateKeyDer<'static>> {
    // The parser's own complaint may quote a line of the key.
    let key = PrivateKeyDer::from_pem_slice(read_text(file)?.as_bytes()).ok();
    key.with_context(|| format!("{} holds no unencrypted PEM private key", file.display()))
}
