//! `steadygate health`

use std::io::{self, Write};
use std::net::SocketAddr;
use std::time::Duration;

use futures_util::future::select_ok;

use super::CliError;
use super::serve::reachable;
use crate::config::Config;
use crate::upstream::root_cause;

const TIMEOUT: Duration = Duration::from_secs(2);

/// Asks the gateway on this machine whether it serves.
///
/// An image's health check is not given the gateway's flags, and so cannot know of `[tls]`. It asks
/// in both ways.
pub async fn run(config: &Config) -> Result<(), CliError> {
    let address = reachable(config.listen.0);
    let asked = select_ok(["http", "https"].map(|scheme| Box::pin(ask(scheme, address)))).await;
    let (url, _) = asked.map_err(|cause| {
        let cause = root_cause(&cause);
        CliError::Message(format!(
            "no gateway answers at {address}: {cause}; name its address with --listen"
        ))
    })?;
    Ok(writeln!(io::stdout(), "ok: {url}")?)
}

async fn ask(scheme: &str, address: SocketAddr) -> reqwest::Result<String> {
    // The certificate is for the host's name, and nothing secret is sent.
    let client = reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .tls_danger_accept_invalid_certs(true);
    let url = format!("{scheme}://{address}/healthz");
    client.timeout(TIMEOUT).build()?.get(&url).send().await?.error_for_status().map(|_| url)
}
