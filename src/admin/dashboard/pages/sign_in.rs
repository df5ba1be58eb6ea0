//! `/admin/sign-in` and `/admin/sign-out`

use askama::Template;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect, Response};
use http::header::SET_COOKIE;
use http::{HeaderMap, StatusCode};
use serde::Deserialize;

use crate::access::{AdminTokens, refuse_other_sites};
use crate::admin::dashboard::{PostedForm, QueryParams, render};
use crate::admin::{AdminState, ApiError};

/// The sign-in form: the token, and the page to go to afterwards.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct SignInForm {
    token: String,
    next: String,
}

/// The page that asks for an admin token.
#[derive(Template)]
#[template(path = "sign-in.html")]
struct SignInPage<'a> {
    next: &'a str,
    was_wrong: bool,
}

pub(super) async fn show(
    State(admin): State<AdminState>,
    QueryParams(form): QueryParams<SignInForm>,
) -> Response {
    if admin.access.tokens.are_set() {
        render(&SignInPage { next: form.next(), was_wrong: false })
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
    let Some(cookie) = admin.access.tokens.sign_in(&form.token) else {
        let page = SignInPage { next: form.next(), was_wrong: true };
        return Ok((StatusCode::UNAUTHORIZED, render(&page)).into_response());
    };

    let cookie = cookie + if is_secure(&admin, &headers) { "; Secure" } else { "" };
    Ok(([(SET_COOKIE, cookie)], Redirect::to(form.next())).into_response())
}

pub(super) async fn sign_out(headers: HeaderMap) -> Result<Response, ApiError> {
    refuse_other_sites(&headers)?;
    Ok(([(SET_COOKIE, AdminTokens::sign_out())], Redirect::to("/admin/sign-in")).into_response())
}

/// Whether the browser speaks HTTPS, to the gateway or to a proxy before it.
pub(super) fn is_secure(admin: &AdminState, headers: &HeaderMap) -> bool {
    (admin.has_tls)() || headers.get("x-forwarded-proto").is_some_and(|scheme| scheme == "https")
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
