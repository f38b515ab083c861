//! Answers one request: who may ask, which operation it names, and the status of a failure.

use std::convert::Infallible;
use std::sync::Arc;
use std::task::Poll;

use axum::body::Body;
use axum::http::{HeaderMap, Method, Request, StatusCode, header};
use axum::response::{IntoResponse, Response};
use hyper::body::Incoming;
use serde_json::json;
use substrate_kernel::{Class, Problem};
use tokio::sync::watch;

use super::token::Token;
use super::{bodies, openapi};
use crate::Host;
use crate::broker::nats::Relay;
use crate::operation::Operation;
use crate::request::check_size;

/// For how long a relay waits for a worker, in milliseconds.
const WAIT_HEADER: &str = "substrate-wait-ms";
const DEFAULT_WAIT_MS: u64 = 330_000;

/// What answers the requests.
pub enum Backend {
    Local(Arc<Host>),
    Relay(Box<Relay>),
}

pub(super) struct Api {
    pub backend: Backend,
    pub token: Token,
    /// Each attached client has a receiver.
    pub clients: watch::Sender<()>,
}

impl Api {
    pub async fn answer(&self, request: Request<Incoming>) -> Response {
        let answer = self.route(request).await.unwrap_or_else(|problem| {
            (status_of(&problem), json!({"error": problem}).to_string()).into_response()
        });
        ([(header::CONTENT_TYPE, "application/json")], answer).into_response()
    }

    /// An answer that never ends, and is dropped when its client closes the connection.
    fn attach(&self) -> Response {
        let client = self.clients.subscribe();
        let silence = futures::stream::poll_fn(move |_| {
            let _attached = &client;
            Poll::<Option<Result<String, Infallible>>>::Pending
        });
        Body::from_stream(silence).into_response()
    }

    async fn route(&self, request: Request<Incoming>) -> Result<Response, Problem> {
        let (head, body) = request.into_parts();
        refuse_web_pages(&head.headers)?;
        if head.uri.path() == "/health" && matches!(head.method, Method::GET | Method::HEAD) {
            return Ok(r#"{"status":"ok"}"#.into_response());
        }
        self.token.check(&head.headers)?;
        let operation = match (&head.method, head.uri.path().strip_prefix("/v1/")) {
            (&Method::POST, Some(name)) => Operation::named(name)?,
            (&Method::GET, None) if head.uri.path() == "/openapi.json" => {
                return Ok(openapi::document().to_string().into_response());
            }
            (&Method::GET, None) if head.uri.path() == "/attach" => return Ok(self.attach()),
            _ => {
                let message = format!("There is no route {} {}.", head.method, head.uri.path());
                return Err(Problem::usage("unknown_operation", message, "See /openapi.json."));
            }
        };
        let number = |name: &str| head.headers.get(name)?.to_str().ok()?.parse::<u64>().ok();
        check_size(number("content-length").unwrap_or(0))?;
        match &self.backend {
            // Each connection has its own thread, so blocking holds up no one else.
            Backend::Local(host) => {
                let request = bodies::receive(body, operation.spool(host)).await?;
                bodies::send(operation.run(host, request)?)
            }
            Backend::Relay(relay) => {
                let request = bodies::receive(body, Vec::new()).await?;
                let wait_ms = number(WAIT_HEADER).unwrap_or(DEFAULT_WAIT_MS);
                Ok(relay.submit(operation.name, &request, wait_ms).await?.into_response())
            }
        }
    }
}

/// Browsers add these headers, and a page can't take them off.
fn refuse_web_pages(headers: &HeaderMap) -> Result<(), Problem> {
    let is_from_a_site = headers.get("sec-fetch-site").is_some_and(|site| site != "none");
    if headers.contains_key(header::ORIGIN) || is_from_a_site {
        let (message, hint) = ("Web pages may not use the host.", "Call it from a program.");
        return Err(Problem::new(Class::Refused, "web_page", message, hint));
    }
    Ok(())
}

/// By the code, as that is all that survives a broker.
fn status_of(problem: &Problem) -> StatusCode {
    match &*problem.code {
        "unauthorized" => StatusCode::UNAUTHORIZED,
        "web_page" => StatusCode::FORBIDDEN,
        "unknown_operation" => StatusCode::NOT_FOUND,
        "environment_exists" | "environment_elsewhere" | "target_in_use" => StatusCode::CONFLICT,
        "too_large" => StatusCode::PAYLOAD_TOO_LARGE,
        "no_answer" => StatusCode::GATEWAY_TIMEOUT,
        code if code.ends_with("not_found") => StatusCode::NOT_FOUND,
        code if code.starts_with("bad_") => StatusCode::BAD_REQUEST,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    }
}
