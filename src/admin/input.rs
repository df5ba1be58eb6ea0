//! Extractors for what a client sends. axum's own would refuse in a programmer's words, and have no
//! timeout.

use std::error::Error;

use axum::body::{Body, Bytes, to_bytes};
use axum::extract::{Form, FromRequest, FromRequestParts, Query, Request};
use http::request::Parts;
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use super::{ApiError, MAX_BODY_WAIT};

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
