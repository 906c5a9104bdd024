//! TLS, for downloads and between nodes.

/// Chooses the cryptography for all TLS in this process. Calling it again does nothing.
pub fn install_tls_provider() {
    #[allow(
        deprecated,
        reason = "ring has no post-quantum key exchange, but the alternative needs CMake to build"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
}
