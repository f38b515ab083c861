//! Responses: what they all carry, and how a failure is told to each kind of client.

use axum::body::Body;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use substrate_kernel::{Class, Problem};
use substrate_turns::{MediaType, Upload};

use super::rate_limit::TOO_FREQUENT;
use super::request::ResponseFormat;
use crate::invite::NO_INVITE;
use crate::room_api::rights::{NO_CONTROL, READ_ONLY};
use crate::room_api::transport::Transport;
use crate::wire::Failure;

pub const TEXT: &str = "text/plain; charset=utf-8";
pub const HTML: &str = "text/html; charset=utf-8";

/// Each page has a secret in its address, and other people's words in its body.
const ALWAYS: [(&str, &str); 6] = [
    ("cache-control", "no-store"),
    ("referrer-policy", "no-referrer"),
    ("x-robots-tag", "noindex, nofollow"),
    ("x-content-type-options", "nosniff"),
    ("vary", "Accept"),
    (
        "content-security-policy",
        "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'",
    ),
];

pub fn guarded(mut response: Response) -> Response {
    for (name, value) in ALWAYS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

pub fn of_type(kind: &'static str, body: impl Into<Body>) -> Response {
    ([(header::CONTENT_TYPE, kind)], body.into()).into_response()
}

/// An attachment as it is. A text is never given a type that a browser would run.
pub fn file(upload: &Upload) -> Response {
    let kind = upload.about().media_type;
    let mut response =
        of_type(if kind.is_text() { TEXT } else { kind.as_str() }, upload.content().to_vec());
    if kind == MediaType::Pdf {
        // The content policy keeps a browser's own viewer from starting.
        let saved = HeaderValue::from_static("attachment; filename=\"attachment.pdf\"");
        response.headers_mut().insert(header::CONTENT_DISPOSITION, saved);
    }
    response
}

pub fn json(value: &impl Serialize) -> Response {
    let line = serde_json::to_string(value).expect("answers have string keys") + "\n";
    of_type("application/json", line)
}

pub fn status_of(problem: &Problem) -> StatusCode {
    match (&*problem.code, problem.class) {
        (NO_INVITE | "no_such_route", _) => StatusCode::NOT_FOUND,
        ("wrong_method", _) => StatusCode::METHOD_NOT_ALLOWED,
        ("too_large", _) => StatusCode::PAYLOAD_TOO_LARGE,
        (TOO_FREQUENT, _) => StatusCode::TOO_MANY_REQUESTS,
        ("not_moderator" | "not_seated" | READ_ONLY | NO_CONTROL, _) => StatusCode::FORBIDDEN,
        (_, Class::Refused) => StatusCode::CONFLICT,
        (_, Class::Usage) => StatusCode::BAD_REQUEST,
        (_, Class::Failed | Class::TimedOut | Class::Damaged) => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

/// Some fetchers hide the body of anything but a 200, so a guest's plain GET gets that.
pub fn failure(problem: Problem, response_format: ResponseFormat, is_fetch: bool) -> Response {
    let status = status_of(&problem);
    let is_softened =
        is_fetch && response_format != ResponseFormat::Json && problem.code != NO_INVITE;
    let mut response = match response_format {
        ResponseFormat::Json => json(&Failure::from(problem)),
        _ => of_type(TEXT, Transport::tell(&problem) + "\n"),
    };
    if status == StatusCode::TOO_MANY_REQUESTS {
        response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
    }
    if !is_softened {
        *response.status_mut() = status;
    }
    response
}
