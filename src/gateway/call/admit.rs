//! The phase that finds out who is calling, and refuses what may not go upstream at all.

use http::{HeaderMap, StatusCode};

use crate::access::{Access, Caller};
use crate::gateway::agent_run::AgentRun;
use crate::gateway::request_url::RequestUrl;
use crate::gateway::respond;
use crate::upstream::Upstreams;
use crate::wire::ErrorReply;

/// Once escaped and joined to an upstream's base, a URL must still fit in the 64 KiB that `http`
/// allows.
const MAX_URL_LEN: usize = 16 << 10;

/// Authenticates the caller, and refuses a request that may not go upstream at all.
pub async fn admit(
    access: &Access,
    upstreams: &Upstreams,
    run: Option<&AgentRun>,
    headers: &mut HeaderMap,
    url: &RequestUrl,
) -> Result<Caller, ErrorReply> {
    respond::refuse_websocket(headers)?;

    if url.path.len() + url.query.as_deref().map_or(0, str::len) > MAX_URL_LEN {
        let message =
            format!("the URL is over the limit of {MAX_URL_LEN} bytes. Send a shorter one.");
        return Err(ErrorReply::new(StatusCode::URI_TOO_LONG, "url_too_long", message));
    }

    let token = run.and_then(|run| run.check_token(url));
    let mut caller = access.authenticate(headers, url.query.as_deref(), token.is_some()).await?;
    caller.extra_base = token.and_then(|token| token.extra_base);

    if let Some(upstream) = upstreams.default_upstream().filter(|_| caller.has_provider_key) {
        let message = format!(
            "this is an Anthropic or OpenAI key, and the default upstream, {}, is neither, so it \
            was not sent. Start the gateway with --upstream https://api.anthropic.com or \
            --upstream https://api.openai.com.",
            upstream.settings.url
        );
        return Err(ErrorReply::new(StatusCode::BAD_REQUEST, "upstream_not_chosen", message));
    }

    if upstreams.any_has_own_key() && url.has_dot_segment() {
        let message = "a path may hold no `.` or `..` segment while an upstream has its own key.";
        return Err(ErrorReply::new(
            StatusCode::BAD_REQUEST,
            "not_allowed_with_upstream_key",
            message,
        ));
    }
    Ok(caller)
}
