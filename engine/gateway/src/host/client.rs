//! A worker's client for its host.

use std::time::Duration;

use futures::future::BoxFuture;
use parking_lot::RwLock;
use reqwest::{StatusCode, Url};
use serde::Deserialize;
use substrate_kernel::Problem;
use substrate_tools::broker::{Reply, Upstream};

use super::token;
use crate::is_loopback;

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
        let client = Self {
            http: http.build().map_err(|error| unusable(&error))?,
            base,
            token: RwLock::default(),
        };
        client.renew_token();
        Ok(client)
    }

    /// A host on this machine has a new token after each restart.
    fn renew_token(&self) -> String {
        let is_local = is_loopback(self.base.as_str())
            || matches!(self.base.host_str(), Some("0.0.0.0" | "[::]"));
        let local =
            self.base.port_or_known_default().filter(|_| is_local).and_then(token::of_local);
        let token = local.or_else(token::given).unwrap_or_default();
        self.token.write().clone_from(&token);
        token
    }

    async fn post(
        &self,
        operation: &str,
        body: &str,
        token: &str,
    ) -> Option<(StatusCode, Vec<u8>)> {
        let request = self.http.post(self.base.join(operation).ok()?).bearer_auth(token);
        let response = request.body(body.to_owned()).send().await.ok()?;
        Some((response.status(), response.bytes().await.ok()?.into()))
    }
}

impl Upstream for HostClient {
    fn submit<'a>(&'a self, operation: &'a str, body: &'a str) -> BoxFuture<'a, Option<Reply>> {
        #[derive(Deserialize)]
        struct Refusal {
            error: Problem,
        }
        Box::pin(async move {
            let (status, json) = loop {
                let token = self.token.read().clone();
                let answer = self.post(operation, body, &token).await;
                // A host may also hang up on a wrong token, before it has read the whole request.
                let is_accepted =
                    answer.as_ref().is_some_and(|it| it.0 != StatusCode::UNAUTHORIZED);
                if is_accepted || self.renew_token() == token {
                    break answer?;
                }
            };
            let strange = |_| {
                let message = format!("{} answered {status}, and is no tool host.", self.base);
                Problem::failed("bad_host", message, "Check the worker's `--host`.")
            };
            let refusal =
                || serde_json::from_slice(&json).map_or_else(strange, |it: Refusal| it.error);
            Some(if status.is_success() { Ok(json) } else { Err(refusal()) })
        })
    }
}
