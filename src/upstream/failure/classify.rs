//! The class of what an upstream says, by its status or its words.

use http::StatusCode;

use super::Class;
use crate::wire::Reported;

/// Types and codes of errors inside a 200 that blame the request.
const BLAMES_REQUEST: [&str; 12] = [
    "invalid_",
    "bad_request",
    "badrequest",
    "authentication",
    "permission",
    "not_found",
    "too_large",
    "context_length",
    "context_size",
    "content_filter",
    "_policy",
    "unsupported",
];

/// Types, codes and words of those that blame the moment.
const BLAMES_MOMENT: [&str; 9] = [
    "overload",
    "server_error",
    "server error",
    "api_error",
    "internal",
    "unavailable",
    "rate_limit",
    "slow_down",
    "timeout",
];

pub fn class_of_status(status: StatusCode) -> Class {
    match status.as_u16() {
        408 | 429 | 502 | 503 | 520..=523 | 527 | 529 | 530 => Class::Transient,
        500 | 504 | 524..=526 => Class::Doubtful,
        _ => Class::Final,
    }
}

pub fn class_in_band(error: &Reported) -> Class {
    let mentions = |marks: &[&str], text: &str| {
        let text = text.to_lowercase();
        marks.iter().any(|mark| text.contains(mark))
    };
    let by_name = error.names().find_map(|name| {
        let blames_request = mentions(&BLAMES_REQUEST, name).then_some(Class::Final);
        blames_request.or(mentions(&BLAMES_MOMENT, name).then_some(Class::Transient))
    });
    match (error.status(), by_name) {
        (Some(status), _) if status.is_client_error() => class_of_status(status),
        (_, Some(class)) => class,
        (Some(_), None) => Class::Transient,
        (None, None) if mentions(&BLAMES_MOMENT, &error.message) => Class::Transient,
        // Nothing says whose fault it is.
        (None, None) => Class::Doubtful,
    }
}
