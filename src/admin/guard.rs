//! Who may use which route below `/admin`.

use axum::extract::{MatchedPath, Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use http::StatusCode;

use super::AdminState;
use super::error::ApiError;

/// The routes that are for a key's holder, and show nothing of anyone else's.
const OWN_ROUTES: [&str; 5] = [
    "/admin/me",
    "/admin/api/me",
    "/admin/api/me/sessions/{id}",
    "/admin/api/me/sessions/{id}/requests",
    "/admin/api/me/sessions/{id}/why",
];

/// The one page that a holder shares with the operator.
const SESSION_PAGE: &str = "/admin/sessions/{id}";

/// The name of the key with which a request was admitted. Its handler shows only that owner's.
#[derive(Clone, Debug)]
pub struct KeyHolder(pub String);

/// Puts the request's [`KeyHolder`], or else its role, into its extensions.
pub(super) async fn authorize(
    State(admin): State<AdminState>,
    mut request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let route = request.extensions().get().map_or("", MatchedPath::as_str);
    let only_reads = request.method().is_safe();
    let is_own_route = OWN_ROUTES.contains(&route);
    if !is_own_route && !admin.access.is_signed_in_with_key(request.headers()) {
        let role = admin.access.admit_admin(request.headers(), only_reads)?;
        request.extensions_mut().insert(role);
        return Ok(next.run(request).await);
    }

    let key = admin.access.key_holder(request.headers()).await?;
    if matches!(route, "/admin" | "/admin/") {
        return Ok(Redirect::to("/admin/me").into_response());
    } else if !only_reads || !(is_own_route || route == SESSION_PAGE) {
        return Err(own_only());
    }
    request.extensions_mut().insert(KeyHolder(key.name));
    Ok(next.run(request).await)
}

impl KeyHolder {
    /// The owner whose sessions a request may see, where it `asked` for this one's.
    pub fn confine(
        holder: Option<&Self>,
        asked: Option<String>,
    ) -> Result<Option<String>, ApiError> {
        match holder {
            Some(Self(name)) if asked.as_ref().is_some_and(|asked| asked != name) => {
                Err(own_only())
            }
            Some(Self(name)) => Ok(Some(name.clone())),
            None => Ok(asked),
        }
    }
}

fn own_only() -> ApiError {
    let message =
        "a gateway key shows only its own spend, and changes nothing. This takes an admin token.";
    ApiError::new(StatusCode::FORBIDDEN, "own_spend_only", message)
}
