//! Extractors for what a browser sends. axum's own would refuse in plain text, and have no timeout.

use axum::extract::{Form, FromRequest, FromRequestParts, Query, Request};
use http::request::Parts;
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use crate::admin::{ApiError, MAX_BODY_WAIT};

/// An extractor for a URL's query.
pub struct QueryParams<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for QueryParams<T> {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let query = Query::try_from_uri(&request.uri);
        query
            .map(|Query(params)| Self(params))
            .map_err(|it| ApiError::invalid_query(it.body_text()))
    }
}

/// An extractor for a posted form.
pub struct PostedForm<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for PostedForm<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &S) -> Result<Self, ApiError> {
        match timeout(MAX_BODY_WAIT, Form::from_request(request, state)).await {
            Ok(Ok(Form(posted))) => Ok(Self(posted)),
            Ok(Err(rejection)) => Err(ApiError::invalid_query(rejection.body_text())),
            Err(_) => Err(ApiError::invalid_query("the form took too long to arrive.")),
        }
    }
}
