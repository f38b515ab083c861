//! Reads what a request says: its invite and route, its arguments, its body, and what it accepts.

use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::http::header::{ACCEPT, CONTENT_TYPE, HOST};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName};
use serde_json::{Map, Value};
use substrate_kernel::Problem;

use crate::invite::Token;
use crate::room_api::arguments::bad;
use crate::room_api::table::Tool;

/// The longest text, with every byte escaped in JSON, and room to spare.
pub const MAX_BODY_BYTES: usize = 7 * substrate_turns::MAX_BODY_BYTES;
/// A remote seat also sends attachments, in Base64.
pub const MAX_SEAT_BYTES: usize = MAX_BODY_BYTES + substrate_turns::MAX_ATTACHED_BYTES / 3 * 4;
const BODY_PATIENCE: Duration = Duration::from_secs(120);
const MAX_FIELDS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResponseFormat {
    Text,
    Json,
    Html,
}

/// The token and the route of `/s/TOKEN/ROUTE`. The first page's route is empty.
pub fn place(path: &str) -> Option<(Token, &str)> {
    let rest = path.strip_prefix("/s/")?;
    let (token, route) = rest.split_once('/').unwrap_or((rest, ""));
    Some((Token::parse(token)?, route))
}

fn header(headers: &HeaderMap, name: HeaderName) -> &str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

/// The types of a header such as `Accept`, without their parameters.
fn types(header: &str) -> impl Iterator<Item = String> {
    header.split(',').map(|item| item.split(';').next().unwrap_or_default().trim().to_lowercase())
}

/// Clients list first what they like best.
pub fn response_format(headers: &HeaderMap) -> ResponseFormat {
    let known = types(header(headers, ACCEPT)).find_map(|kind| match kind.as_str() {
        "application/json" => Some(ResponseFormat::Json),
        "text/html" => Some(ResponseFormat::Html),
        "text/plain" | "text/markdown" => Some(ResponseFormat::Text),
        _ => None,
    });
    known.unwrap_or(ResponseFormat::Text)
}

pub fn sends_json(headers: &HeaderMap) -> bool {
    types(header(headers, CONTENT_TYPE)).any(|kind| kind == "application/json")
}

/// A browser that loads a URL before anyone asked for it says so.
pub fn is_prefetch(headers: &HeaderMap) -> bool {
    ["sec-purpose", "purpose", "x-purpose", "x-moz"].iter().any(|name| headers.contains_key(*name))
}

/// The scheme and host by which the client reached us. It is only ever told back to that client.
pub fn origin(headers: &HeaderMap) -> String {
    let first = |name| header(headers, name).split(',').next().unwrap_or_default().trim();
    let hosts = [first(HeaderName::from_static("x-forwarded-host")), first(HOST)];
    let host =
        hosts.into_iter().find(|host| host.parse::<Authority>().is_ok()).unwrap_or("localhost");
    let is_secure = first(HeaderName::from_static("x-forwarded-proto")) == "https";
    format!("{}://{host}", if is_secure { "https" } else { "http" })
}

/// A query string or a form. Bytes that are not UTF-8 are refused, where the usual parsers would
/// put other characters in their place.
pub fn fields(encoded: &[u8]) -> Result<Map<String, Value>, Problem> {
    let decode = |part: &[u8]| {
        let spaced: Vec<u8> =
            part.iter().map(|byte| if *byte == b'+' { b' ' } else { *byte }).collect();
        String::from_utf8(percent_encoding::percent_decode(&spaced).collect()).map_err(|_| {
            let hint = "Percent-encode the text's UTF-8 bytes: é is %C3%A9, and % itself is %25.";
            Problem::usage("bad_encoding", "An argument is not percent-encoded UTF-8.", hint)
        })
    };
    let mut fields = Map::new();
    for pair in encoded.split(|byte| *byte == b'&').filter(|pair| !pair.is_empty()) {
        let mut halves = pair.splitn(2, |byte| *byte == b'=');
        let mut half = || decode(halves.next().unwrap_or_default());
        let (name, value) = (half()?, half()?);
        // Assistants add these to the links that they follow.
        if name == "fresh" || name.starts_with("utm_") {
            continue;
        }
        add(
            &mut fields,
            if name == "timeout" { "timeout_seconds".into() } else { name },
            value.into(),
        )?;
    }
    Ok(fields)
}

/// Two values for one name are refused, unless one is the blank that a printed URL left.
pub fn add(fields: &mut Map<String, Value>, name: String, value: Value) -> Result<(), Problem> {
    match fields.get(&name) {
        Some(known) if value == "" || *known == value => {}
        Some(known) if known != "" => {
            return Err(bad(format!("`{name:.40}` is given twice."), "Give it once.".into()));
        }
        _ if fields.len() == MAX_FIELDS => {
            return Err(bad(
                "There are too many arguments.".into(),
                "In a text, write & as %26.".into(),
            ));
        }
        _ => _ = fields.insert(name, value),
    }
    Ok(())
}

pub async fn body(body: Body) -> Result<Bytes, Problem> {
    body_within(body, MAX_BODY_BYTES).await
}

pub async fn body_within(body: Body, limit: usize) -> Result<Bytes, Problem> {
    let too_large = || {
        let message = "The request is too large: a text may have 1 MiB.";
        Problem::usage("too_large", message, "Shorten it.")
    };
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    match tokio::time::timeout(BODY_PATIENCE, axum::body::to_bytes(body, limit)).await {
        // The only other failure is a broken connection, which nobody is left to hear of.
        Ok(read) => read.map_err(|_| too_large()),
        Err(_) => {
            Err(Problem::usage("too_slow", "The body did not arrive in time.", "Send it again."))
        }
    }
}

/// A body that is the text itself. Clients such as curl call any body a form, so one that looks like
/// arguments could be either, and is refused: an entry cannot be taken back.
pub fn bare_text(headers: &HeaderMap, body: &[u8], tool: &Tool) -> Result<String, Problem> {
    let (kind, text) =
        (types(header(headers, CONTENT_TYPE)).next().unwrap_or_default(), text(body)?);
    let is_parameter = |name: &str| tool.parameters.iter().any(|parameter| parameter.name == name);
    let is_form = || {
        text.split('&')
            .any(|field| field.split_once('=').is_some_and(|(name, _)| is_parameter(name)))
    };
    let is_json = || {
        serde_json::from_str::<Map<_, _>>(&text)
            .is_ok_and(|all| all.keys().any(|name| is_parameter(name)))
    };
    if kind.starts_with("multipart/") || !kind.starts_with("text/") && (is_form() || is_json()) {
        let hint = "Send the text alone. With Content-Type: text/plain any body is taken as it is, \
            and with application/json it is an object of arguments.";
        return Err(Problem::usage(
            "bad_body",
            "The body looks like fields, but it would be posted as the text.",
            hint,
        ));
    }
    Ok(text)
}

fn text(body: &[u8]) -> Result<String, Problem> {
    substrate_text::decode(body).map(Into::into).map_err(|error| {
        Problem::usage("bad_encoding", format!("The body cannot be read: {error}."), error.hint())
    })
}

pub fn json<T: serde::de::DeserializeOwned>(body: &[u8]) -> Result<T, Problem> {
    serde_json::from_str(&text(body)?).map_err(|error| {
        let hint = "Send an object of arguments, or send the text itself as text/plain.";
        bad(format!("The JSON is not what was expected: {:.200}.", error.to_string()), hint.into())
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use serde_json::json;

    use super::*;

    #[test]
    fn a_printed_blank_gives_way_to_a_value() {
        let read = fields(b"fresh=1&text=&turn=5&text=a+b%2B%C3%A9&utm_source=chat").unwrap();
        assert_eq!(Value::from(read), json!({"text": "a b+é", "turn": "5"}));
        assert_eq!(fields(b"text=a&text=b").unwrap_err().message, "`text` is given twice.");
        assert_eq!(fields(b"text=caf%E9").unwrap_err().code, "bad_encoding");
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_text_comes_through(text in ".*") {
            let query = form_urlencoded::Serializer::new(String::new()).append_pair("text", &text).finish();
            prop_assert_eq!(&fields(query.as_bytes()).unwrap()["text"], &Value::from(text));
        }

        #[test]
        fn nothing_panics(query in "[%&=+a-f0-9é/s]{0,60}", bytes: Vec<u8>) {
            let _ = (fields(query.as_bytes()), fields(&bytes), place(&format!("/s/{query}")));
            let _ = json::<Value>(&bytes);
        }
    }
}
