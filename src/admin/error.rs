//! The admin API's errors, which are in OpenAI's form.

use std::sync::Arc;

use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use http::StatusCode;
use http::header::WWW_AUTHENTICATE;

use crate::ledger::QueryError;
use crate::manage::ManageError;
use crate::reports::ReportError;
use crate::wire::ErrorReply;

/// An error of an admin route.
///
/// It is also put in the response's extensions, so that a browser can be shown a page instead.
#[derive(Clone)]
pub struct ApiError(pub Arc<ErrorReply>);

impl ApiError {
    pub fn new(status: StatusCode, code: &str, message: impl AsRef<str>) -> Self {
        ErrorReply::new(status, code, message).into()
    }

    pub fn invalid_query(message: impl AsRef<str>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid_query", message)
    }
}

impl From<ErrorReply> for ApiError {
    fn from(error: ErrorReply) -> Self {
        Self(Arc::new(error))
    }
}

impl From<ReportError> for ApiError {
    fn from(error: ReportError) -> Self {
        let (status, code, remedy) = match error {
            ReportError::Invalid(problem) => return Self::invalid_query(format!("{problem}.")),
            ReportError::NoSession(_) => (
                StatusCode::NOT_FOUND,
                "session_not_found",
                "/admin/api/sessions lists them, and /admin/api/me those of a key",
            ),
            ReportError::Ambiguous { .. } => {
                (StatusCode::CONFLICT, "session_ambiguous", "Add ?owner= with one of them")
            }
            ReportError::NoKey(_) => {
                (StatusCode::NOT_FOUND, "key_not_found", "/admin/api/keys lists them")
            }
            ReportError::WhichUpstream(_) => return Self::invalid_query(format!("{error}.")),
            ReportError::Store(_) => {
                (StatusCode::SERVICE_UNAVAILABLE, "store_unavailable", "Try again")
            }
        };
        Self::new(status, code, format!("{error}. {remedy}."))
    }
}

impl From<ManageError> for ApiError {
    fn from(error: ManageError) -> Self {
        let (status, code) = match error {
            ManageError::Invalid(_) => (StatusCode::BAD_REQUEST, "invalid_terms"),
            ManageError::NoKey(_) => (StatusCode::NOT_FOUND, "key_not_found"),
            ManageError::NoBudget(_) => (StatusCode::NOT_FOUND, "budget_not_found"),
            ManageError::KeyExists(_) => (StatusCode::CONFLICT, "key_exists"),
            ManageError::KeyRevoked(_) => (StatusCode::CONFLICT, "key_revoked"),
            ManageError::FleetNode | ManageError::SecretLost(_) | ManageError::Store(_) => {
                (StatusCode::SERVICE_UNAVAILABLE, "store_unavailable")
            }
        };
        Self::new(status, code, format!("{error}."))
    }
}

impl From<QueryError> for ApiError {
    fn from(cause: QueryError) -> Self {
        ReportError::Store(cause).into()
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let challenge =
            (self.0.status == StatusCode::UNAUTHORIZED).then_some([(WWW_AUTHENTICATE, "Bearer")]);
        (self.0.status, challenge, Extension(self.clone()), Json(self.0.in_openai_form()))
            .into_response()
    }
}
