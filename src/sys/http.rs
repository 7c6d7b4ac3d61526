//! What the HTTP clients of providers and forges have in common.

use crate::base::{Problem, Result, msg};
use std::time::Duration;

/// Completes `builder` for the server at `url`.
pub fn client(builder: reqwest::ClientBuilder, url: &reqwest::Url) -> Result<reqwest::Client> {
    let mut builder = builder.connect_timeout(Duration::from_secs(20));
    if matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")) {
        builder = builder.no_proxy();
    }
    if url.scheme() == "http" {
        builder = builder.tls_certs_only([]);
    }
    builder.build().map_err(|error| {
        Problem::new(msg!("failure.no_https", cause = root_cause(&error)))
            .hint(msg!("hint.install_certificates"))
    })
}

pub fn root_cause(mut error: &(dyn std::error::Error + 'static)) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}
