//! The HTTP client for a provider.

use super::failure::Failure;
use crate::base::{ToMessage, msg};
use crate::config::providers::Provider;
use crate::sys::http;

pub fn client(provider: &Provider) -> Result<reqwest::Client, Failure> {
    let url = reqwest::Url::parse(&provider.base_url).map_err(|error| {
        Failure::Other(msg!(
            "failure.bad_url",
            url = provider.base_url,
            error = error.to_string()
        ))
    })?;
    // A redirect would carry the key to another host.
    let builder = reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        // Any byte counts, so a keep-alive does too.
        .read_timeout(provider.silence);
    http::client(builder, &url).map_err(|problem| Failure::Other(problem.to_message()))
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
