//! The pages below `/admin/`, rendered from `web/templates/`, which escape all text.

mod caveats;
mod chart;
mod input;
mod keys;
mod overview;
mod pager;
mod session;
mod sessions;
mod sign_in;
mod story;
mod timeframe;
mod upstreams;
mod words;

use askama::Template;
use axum::Router;
use axum::body::Body;
use axum::extract::{DefaultBodyLimit, FromRequestParts, Request};
use axum::middleware::Next;
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use http::StatusCode;
use http::header::{ACCEPT, CONTENT_DISPOSITION, CONTENT_TYPE};
use http::request::Parts;
use input::{PostedForm, QueryParams};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use pager::Pager;

use super::{Admin, ApiError};
use crate::access::AdminRole;
use crate::moment;
use crate::reports::csv;

const MAX_FORM_LEN: usize = 8 << 10;

pub(super) fn pages() -> Router<Admin> {
    Router::new()
        .route("/admin", get(Redirect::temporary("/admin/")))
        .route("/admin/", get(overview::show))
        .route("/admin/sessions", get(sessions::show))
        .route("/admin/sessions/{id}", get(session::show).post(session::set_cap))
        .route("/admin/keys", get(keys::show))
        .layer(DefaultBodyLimit::max(MAX_FORM_LEN))
}

/// What is served to someone who has not signed in.
pub(super) fn entrance() -> Router<Admin> {
    let asset = |kind: &'static str, text: &'static str| get(([(CONTENT_TYPE, kind)], text));
    Router::new()
        .route("/admin/sign-in", get(sign_in::show).post(sign_in::submit))
        .route("/admin/sign-out", post(sign_in::leave))
        .route("/admin/style.css", asset("text/css", include_str!("../../web/style.css")))
        .route("/admin/live.js", asset("text/javascript", include_str!("../../web/live.js")))
        .route("/admin/icon.svg", asset("image/svg+xml", include_str!("../../web/icon.svg")))
        .layer(DefaultBodyLimit::max(MAX_FORM_LEN))
}

/// Gives a browser a page in place of an error's JSON.
pub(super) async fn show_errors(request: Request, next: Next) -> Response {
    #[derive(Template)]
    #[template(path = "error.html")]
    struct Page<'a> {
        title: &'a str,
        message: &'a str,
    }

    let accepts = request.headers().get(ACCEPT).and_then(|accepts| accepts.to_str().ok());
    let (is_browser, uri) =
        (accepts.is_some_and(|it| it.contains("text/html")), request.uri().to_string());
    let response = next.run(request).await;
    match response.extensions().get::<ApiError>().filter(|_| is_browser) {
        None => response,
        Some(ApiError(error)) if error.status == StatusCode::UNAUTHORIZED => {
            Redirect::to(&link("/admin/sign-in", [("next", &*uri)])).into_response()
        }
        Some(ApiError(error)) => {
            let page = Page {
                title: error.status.canonical_reason().unwrap_or_default(),
                message: &error.message,
            };
            (error.status, render(&page)).into_response()
        }
    }
}

/// What every page has around it.
struct PageFrame {
    now: ZonedDateTime,
    /// `None` where no sign-in is needed.
    role: Option<AdminRole>,
    notice: Option<&'static str>,
    warnings: Vec<String>,
}

impl PageFrame {
    fn zone(&self) -> String {
        moment::zone_name(&self.now)
    }

    fn may_write(&self) -> bool {
        self.role != Some(AdminRole::Reader)
    }
}

impl FromRequestParts<Admin> for PageFrame {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, admin: &Admin) -> Result<Self, ApiError> {
        Ok(Self {
            now: Timestamp::now().to_zoned_datetime(TimeZone::system()),
            role: request.extensions.get().copied().filter(|_| admin.access.tokens.are_set()),
            notice: admin.notice,
            warnings: caveats::of_stores(&admin.readings().await),
        })
    }
}

fn render(page: &impl Template) -> Response {
    page.render().map(Html).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR).into_response()
}

/// Empty values are left out.
fn link<'a>(path: &str, pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let pairs = pairs.into_iter().filter(|(_, value)| !value.is_empty());
    let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
    if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") }
}

fn download(name: &str, body: impl Into<Body>) -> Response {
    let headers = [
        (CONTENT_TYPE, "text/csv; charset=utf-8".to_owned()),
        (CONTENT_DISPOSITION, format!(r#"attachment; filename="{name}.csv""#)),
    ];
    (headers, body.into()).into_response()
}

fn csv_table(header: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let header = header.iter().map(|name| (*name).to_owned()).collect();
    csv::BOM.to_owned() + &csv::rows([header].into_iter().chain(rows))
}
