//! The HTTP client for a provider.

use super::failure::{Failure, root_cause, with_hint};
use crate::base::msg;
use crate::config::providers::Provider;
use std::time::Duration;

pub fn client(provider: &Provider) -> Result<reqwest::Client, Failure> {
    let url = reqwest::Url::parse(&provider.base_url).map_err(|error| {
        Failure::Other(msg!(
            "failure.bad_url",
            url = provider.base_url,
            error = error.to_string()
        ))
    })?;
    // A redirect would carry the key to another host.
    let mut builder = reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(Duration::from_secs(20))
        // Any byte counts, so a keep-alive does too.
        .read_timeout(provider.silence);
    if matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")) {
        builder = builder.no_proxy();
    }
    if url.scheme() == "http" {
        builder = builder.tls_certs_only([]);
    }
    builder.build().map_err(|error| {
        Failure::Other(with_hint(
            msg!("failure.no_https", cause = root_cause(&error)),
            msg!("hint.install_certificates"),
        ))
    })
}

/// A body over `limit` bytes is cut there.
pub async fn download(
    provider: &Provider,
    request: reqwest::RequestBuilder,
    limit: usize,
) -> Result<String, Failure> {
    let broke = |error| Failure::of_transport(provider, &error);
    let mut response = request.send().await.map_err(broke)?;
    let mut body = Vec::new();
    while body.len() <= limit
        && let Some(chunk) = response.chunk().await.map_err(broke)?
    {
        body.extend(chunk);
    }
    let body = String::from_utf8_lossy(&body).into_owned();
    if !response.status().is_success() {
        return Err(Failure::of_status(
            provider,
            response.status().as_u16(),
            response.headers(),
            &body,
        ));
    }
    Ok(body)
}

/// Chooses the cryptography for every HTTP client of the process, the MCP client's and the
/// browser's too. Building a client before this panics.
#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, but aws-lc takes far longer to build"
)]
pub fn install_tls() {
    // This fails only if the choice is already made.
    let _ = rustls::crypto::ring::default_provider().install_default();
}
