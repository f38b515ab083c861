//! A worker's client for its host.

use std::time::Duration;

use crate::broker::{Reply, Upstream};
use futures::future::BoxFuture;
use parking_lot::RwLock;
use reqwest::{StatusCode, Url};
use serde::Deserialize;
use substrate_kernel::Problem;

use super::token;
use substrate_server::http::is_loopback;

/// Room for the longest output, twice, with every byte escaped in JSON.
const MAX_ANSWER_BYTES: u64 = 1 << 30;

pub struct HostClient {
    http: reqwest::Client,
    base: Url,
    token: RwLock<String>,
}

impl HostClient {
    pub fn new(base_url: &str) -> Result<Self, Problem> {
        let unusable = |cause: &dyn std::fmt::Display| {
            let hint = "Give the URL that `substrate host` printed, such as http://127.0.0.1:8765.";
            Problem::usage("bad_host", format!("Can't use the host `{base_url}`: {cause}."), hint)
        };
        let base = format!("{}/v1/", base_url.trim_end_matches('/'));
        let base = Url::parse(&base).map_err(|error| unusable(&error))?;
        if !matches!(base.scheme(), "http" | "https") {
            return Err(unusable(&"it is no HTTP URL"));
        }
        let http = reqwest::Client::builder().no_proxy().connect_timeout(Duration::from_secs(5));
        let http = if base.scheme() == "http" { http.tls_certs_only([]) } else { http };
        let http = http.build().map_err(|error| unusable(&error))?;
        let client = Self { http, base, token: RwLock::default() };
        client.change_token(&[]);
        Ok(client)
    }

    /// False when none is left to try. A host on this machine has a new token after each restart,
    /// and one that was killed leaves its file to whatever takes the port next, such as a tunnel.
    fn change_token(&self, tried: &[String]) -> bool {
        let is_local = is_loopback(self.base.as_str())
            || matches!(self.base.host_str(), Some("0.0.0.0" | "[::]"));
        let local =
            self.base.port_or_known_default().filter(|_| is_local).and_then(token::of_local);
        let next = local.into_iter().chain(token::given()).find(|token| !tried.contains(token));
        next.map(|token| *self.token.write() = token).is_some()
    }

    /// `None` when the host can't be reached. An answer that is too long comes without its body.
    async fn post(
        &self,
        operation: &str,
        body: &str,
        token: &str,
    ) -> Option<(StatusCode, Option<Vec<u8>>)> {
        let request = self.http.post(self.base.join(operation).ok()?).bearer_auth(token);
        let mut response = request.body(body.to_owned()).send().await.ok()?;
        let (status, promised, mut json) =
            (response.status(), response.content_length(), Vec::new());
        while promised.unwrap_or(json.len() as u64) <= MAX_ANSWER_BYTES {
            let Some(chunk) = response.chunk().await.ok()? else {
                return Some((status, Some(json)));
            };
            json.extend_from_slice(&chunk);
        }
        Some((status, None))
    }
}

impl Upstream for HostClient {
    fn submit<'a>(&'a self, operation: &'a str, body: &'a str) -> BoxFuture<'a, Option<Reply>> {
        #[derive(Deserialize)]
        struct Refusal {
            error: Problem,
        }
        Box::pin(async move {
            let mut tried = Vec::new();
            let (status, json) = loop {
                let token = self.token.read().clone();
                let answer = self.post(operation, body, &token).await;
                tried.push(token);
                // A host may also hang up on a wrong token, before it has read the whole request.
                let is_accepted =
                    answer.as_ref().is_some_and(|it| it.0 != StatusCode::UNAUTHORIZED);
                if is_accepted || !self.change_token(&tried) {
                    break answer?;
                }
            };
            let strange = |answer: &str| {
                let message = format!("{} answered {answer}, and is no tool host.", self.base);
                Problem::failed("bad_host", message, "Check the worker's `--host`.")
            };
            let Some(json) = json else { return Some(Err(strange("with over 1 GiB"))) };
            let strange = |_| strange(&status.to_string());
            let refusal =
                || serde_json::from_slice(&json).map_or_else(strange, |it: Refusal| it.error);
            Some(if status.is_success() { Ok(json) } else { Err(refusal()) })
        })
    }
}
