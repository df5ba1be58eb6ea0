//! Extractors for what a client sends. axum's own would refuse in a programmer's words, and have no
//! timeout.

use std::error::Error;

use axum::body::{Body, Bytes, to_bytes};
use axum::extract::{Form, FromRequest, FromRequestParts, Path, Query, Request};
use http::StatusCode;
use http::request::Parts;
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use super::{ApiError, MAX_BODY_WAIT};

const MAX_JSON_LEN: usize = 128 << 10;

/// A query whose parameters can be told in a sentence.
pub trait DescribedQuery: DeserializeOwned {
    /// Such as `page takes a whole number`.
    const EXPECTED: &str;
}

/// An extractor for a URL's query.
pub struct QueryParams<T>(pub T);

impl<T: DescribedQuery, S: Sync> FromRequestParts<S> for QueryParams<T> {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let Ok(Query(params)) = Query::try_from_uri(&request.uri) else {
            let message =
                format!("the URL's query cannot be read: {}, each at most once.", T::EXPECTED);
            return Err(ApiError::invalid_query(message));
        };
        Ok(Self(params))
    }
}

/// An extractor for a posted form.
pub struct PostedForm<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for PostedForm<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &S) -> Result<Self, ApiError> {
        match timeout(MAX_BODY_WAIT, Form::from_request(request, state)).await {
            Ok(Ok(Form(posted))) => Ok(Self(posted)),
            Ok(Err(_)) => Err(ApiError::invalid_query(
                "the form is too long, or lacks a field. Send it from its page.",
            )),
            Err(_) => Err(ApiError::invalid_query("the form took too long to arrive.")),
        }
    }
}

/// A body of at most `max_len` bytes.
pub async fn read_body(body: Body, max_len: usize) -> Result<Bytes, Box<dyn Error + Send + Sync>> {
    Ok(timeout(MAX_BODY_WAIT, to_bytes(body, max_len)).await??)
}

/// `example` is of a body that would do. An empty one counts as `{}`.
pub async fn read_json<T: DeserializeOwned>(
    body: Body,
    code: &str,
    example: &str,
) -> Result<T, ApiError> {
    let read = read_body(body, MAX_JSON_LEN).await.and_then(|body| {
        let json = if body.is_empty() { b"{}" } else { &body[..] };
        let mut reader = serde_json::Deserializer::from_slice(json);
        let value = serde_path_to_error::deserialize(&mut reader)?;
        Ok(reader.end().map(|()| value)?)
    });
    read.map_err(|problem| {
        ApiError::new(
            StatusCode::BAD_REQUEST,
            code,
            format!("the body must be like {example}: {problem}."),
        )
    })
}

/// An extractor for the session's id, the key's name or the tag in the path. `Path` alone would
/// refuse in plain text.
pub struct PathName(pub String);

impl<S: Send + Sync> FromRequestParts<S> for PathName {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let path = Path::from_request_parts(request, state).await;
        path.map(|Path(name)| Self(name))
            .map_err(|_| ApiError::invalid_query("the name in the path is not UTF-8."))
    }
}
