//! `/admin/sign-in` and `/admin/sign-out`

use askama::Template;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect, Response};
use http::header::SET_COOKIE;
use http::{HeaderMap, StatusCode};
use serde::Deserialize;

use crate::access::{self, refuse_other_sites};
use crate::admin::dashboard::{DescribedQuery, PostedForm, QueryParams, render};
use crate::admin::{AdminState, ApiError};

const OWN_PAGE: &str = "/admin/me";

/// The sign-in form: the token, and the page to go to afterwards.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct SignInForm {
    token: String,
    next: String,
    /// A cap that was being set when the sign-in turned out to have expired.
    usd: Option<String>,
}

impl DescribedQuery for SignInForm {
    const EXPECTED: &str = "next takes the page to go to";
}

/// The page that asks for an admin token or a gateway key.
#[derive(Template)]
#[template(path = "sign-in.html")]
struct SignInPage<'a> {
    next: &'a str,
    pending_cap: Option<&'a str>,
    was_wrong: bool,
}

pub(super) async fn show(
    State(admin): State<AdminState>,
    headers: HeaderMap,
    QueryParams(form): QueryParams<SignInForm>,
) -> Response {
    if admin.access.tokens.are_set() || form.next().starts_with(OWN_PAGE) {
        render(&SignInPage { next: form.next(), pending_cap: None, was_wrong: false })
    } else if admin.access.has_dead_key_cookie(&headers).await {
        // With that cookie, the next page would only send the browser back here.
        let sign_out = [(SET_COOKIE, access::sign_out(&admin.ledger.salt()))];
        (sign_out, Redirect::to(form.next())).into_response()
    } else {
        Redirect::to(form.next()).into_response()
    }
}

pub(super) async fn submit(
    State(admin): State<AdminState>,
    headers: HeaderMap,
    PostedForm(form): PostedForm<SignInForm>,
) -> Result<Response, ApiError> {
    refuse_other_sites(&headers)?;
    let secure = if is_secure(&admin, &headers) { "; Secure" } else { "" };
    if let Some(cookie) = admin.access.sign_in_with_key(&form.token).await {
        let next =
            Some(form.next()).filter(|it| it.starts_with("/admin/sessions/")).unwrap_or(OWN_PAGE);
        return Ok(([(SET_COOKIE, cookie + secure)], Redirect::to(next)).into_response());
    }

    let Some(cookie) = admin.access.tokens.sign_in(&form.token, &admin.ledger.salt()) else {
        let page =
            SignInPage { next: form.next(), pending_cap: form.usd.as_deref(), was_wrong: true };
        return Ok((StatusCode::UNAUTHORIZED, render(&page)).into_response());
    };

    // After a 307 the browser posts this form again, and so the cap, to the session's page.
    let has_cap = form.usd.is_some() && form.next().starts_with("/admin/sessions/");
    let redirect = if has_cap { Redirect::temporary } else { Redirect::to };
    // A token has no page of its own.
    let next = Some(form.next()).filter(|it| !it.starts_with(OWN_PAGE)).unwrap_or("/admin/");
    Ok(([(SET_COOKIE, cookie + secure)], redirect(next)).into_response())
}

/// The page for a form that was to set a cap at `uri`. No link can lead to it.
pub(super) fn before_setting_cap(uri: &str, usd: &str) -> Response {
    render(&SignInPage { next: uri, pending_cap: Some(usd), was_wrong: false })
}

pub(super) async fn sign_out(
    State(admin): State<AdminState>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    refuse_other_sites(&headers)?;
    Ok(([(SET_COOKIE, access::sign_out(&admin.ledger.salt()))], Redirect::to("/admin/sign-in"))
        .into_response())
}

/// Whether the browser speaks HTTPS, to the gateway or to a proxy before it.
pub(super) fn is_secure(admin: &AdminState, headers: &HeaderMap) -> bool {
    // Behind a proxy that says nothing of TLS, a form's origin still does.
    let says_https = |name| headers.get(name).is_some_and(|it| it.as_bytes().starts_with(b"https"));
    (admin.has_tls)() || says_https("x-forwarded-proto") || says_https("origin")
}

impl SignInForm {
    /// Where to redirect after signing in: never another site, nor a route that goes upstream.
    fn next(&self) -> &str {
        let path = self.next.split('?').next().unwrap_or_default();
        let path = path.to_ascii_lowercase().replace("%2e", ".");
        let is_ours =
            path.starts_with("/admin/") && !path.split(['/', '\\']).any(|step| step == "..");

        if is_ours && self.next.bytes().all(|byte| byte.is_ascii_graphic()) {
            &self.next
        } else {
            "/admin/"
        }
    }
}
