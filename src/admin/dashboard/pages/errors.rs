//! Gives a browser a page in place of an error's JSON.

use askama::Template;
use axum::body::{Body, Bytes};
use axum::extract::Request;
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use http::header::ACCEPT;
use http::{Method, StatusCode};

use super::{MAX_FORM_LEN, sign_in};
use crate::admin::ApiError;
use crate::admin::dashboard::{link, render};
use crate::admin::input::read_body;

/// The page that shows an error to a browser.
#[derive(Template)]
#[template(path = "error.html")]
struct ErrorPage<'a> {
    title: &'a str,
    message: &'a str,
}

pub(in crate::admin) async fn show_errors(request: Request, next: Next) -> Response {
    let accepts = request.headers().get(ACCEPT).and_then(|accepts| accepts.to_str().ok());
    if !accepts.is_some_and(|it| it.contains("text/html")) {
        return next.run(request).await;
    }

    // A form is kept, to be sent again if the sign-in has expired.
    let (head, body) = request.into_parts();
    let uri = head.uri.to_string();
    let (form, body) = if head.method == Method::POST {
        let form = read_body(body, MAX_FORM_LEN).await.unwrap_or_default();
        (form.clone(), Body::from(form))
    } else {
        (Bytes::new(), body)
    };

    let response = next.run(Request::from_parts(head, body)).await;
    let Some(ApiError(error)) = response.extensions().get() else { return response };
    if error.status != StatusCode::UNAUTHORIZED {
        let title = error.status.canonical_reason().unwrap_or_default();
        return (error.status, render(&ErrorPage { title, message: &error.message }))
            .into_response();
    }

    // Only a form from one of our own pages gets as far as a 401.
    match url::form_urlencoded::parse(&form).find(|(name, _)| name == "usd") {
        Some((_, usd)) => sign_in::before_setting_cap(&uri, &usd),
        None => Redirect::to(&link("/admin/sign-in", [("next", &*uri)])).into_response(),
    }
}
