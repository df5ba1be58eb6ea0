//! The pages below `/admin/`, rendered from `web/templates/`, which escape all text.

mod budget_use;
mod caveats;
mod chart;
mod describe;
mod key_form;
mod pager;
mod pages;
mod rejections;
mod session_row;
mod timeframe;
mod upstreams;

use askama::Template;
use axum::body::Body;
use axum::extract::FromRequestParts;
use axum::response::{Html, IntoResponse, Response};
use http::StatusCode;
use http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use http::request::Parts;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use pager::Pager;
pub(super) use pages::{public_routes, routes, show_errors};

use super::guard::KeyHolder;
use super::input::{DescribedQuery, PathName, PostedForm, QueryParams};
use super::{AdminState, ApiError};
use crate::access::AdminRole;
use crate::moment;
use crate::reports::words;

/// What the layout around every page needs: the time, the viewer's role and the banners.
struct PageFrame {
    now: ZonedDateTime,
    /// `None` where no sign-in is needed.
    role: Option<AdminRole>,
    /// Set for one who has signed in with a gateway key.
    holder: Option<KeyHolder>,
    notice: Option<&'static str>,
    warnings: Vec<String>,
}

impl PageFrame {
    fn zone(&self) -> String {
        moment::zone_name(&self.now)
    }

    fn may_write(&self) -> bool {
        self.role != Some(AdminRole::Reader) && self.holder.is_none()
    }
}

impl FromRequestParts<AdminState> for PageFrame {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, admin: &AdminState) -> Result<Self, ApiError> {
        let holder: Option<KeyHolder> = request.extensions.get().cloned();
        let warnings =
            if holder.is_some() { Vec::new() } else { caveats::of_stores(&admin.readings().await) };
        Ok(Self {
            now: Timestamp::now().to_zoned_datetime(TimeZone::system()),
            role: request.extensions.get().copied().filter(|_| admin.access.tokens.are_set()),
            notice: admin.notice,
            holder,
            warnings,
        })
    }
}

fn render(page: &impl Template) -> Response {
    page.render().map(Html).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR).into_response()
}

/// Builds a URL from a path and query parameters. Empty values are left out.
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
