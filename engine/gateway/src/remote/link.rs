//! One request to the server behind an invite URL. No error from here holds the URL's secret.

use std::time::Duration;

use reqwest::header::ACCEPT;
use reqwest::{Client, StatusCode, Url, redirect};
use serde::Serialize;
use serde::de::DeserializeOwned;
use substrate_kernel::Problem;
use substrate_server::http::is_loopback;

use crate::invite::Token;
use crate::wire::{Ask, Failure, HOLD_MS};

/// The code of a failure that may pass by itself.
pub const UNREACHABLE: &str = "unreachable";

const CONNECT_PATIENCE: Duration = Duration::from_secs(5);
/// A server that is silent for longer than it ever holds a request is gone.
const SILENCE: Duration = Duration::from_millis(HOLD_MS + 10_000);
const MAX_ANSWER_BYTES: usize = 64 << 20;
const BUSY_PAUSE: Duration = Duration::from_millis(100);
const BUSY_TRIES: usize = 50;

pub struct Link {
    client: Client,
    endpoint: Url,
}

/// Whether this was given in place of a room's name, which never holds a slash.
pub fn is_invite(room: &str) -> bool {
    room.contains("://")
}

impl Link {
    /// Takes any URL that an invite's pages print, with whatever a chat program wrapped it in.
    pub fn to(typed: &str) -> Result<Self, Problem> {
        let endpoint =
            endpoint(typed.trim().trim_matches(['<', '>', '.', ','])).ok_or_else(|| {
                let hint =
                    "It ends in /s/ and 32 letters and digits; check that all of it was copied.";
                Problem::usage("bad_url", "That is not an invite URL.", hint)
            })?;
        let mut builder = Client::builder()
            .connect_timeout(CONNECT_PATIENCE)
            .read_timeout(SILENCE)
            .redirect(redirect::Policy::none());
        if endpoint.scheme() == "http" {
            // Loading the system's certificates would take longer than the rest of a command.
            builder = builder.tls_certs_only([]);
        }
        if is_loopback(endpoint.as_str()) {
            builder = builder.no_proxy();
        }
        let client = builder.build().map_err(|error| {
            let message = format!("Could not set up a connection: {}.", cause(&error));
            Problem::failed("tls", message, "Check the system's certificates and proxy settings.")
        })?;
        Ok(Self { client, endpoint })
    }

    pub async fn ask<T: DeserializeOwned>(&self, ask: &Ask) -> Result<T, Problem> {
        self.post("seat", ask).await
    }

    /// To one of the routes after the invite URL.
    pub async fn post<T: DeserializeOwned>(
        &self,
        route: &str,
        sent: &impl Serialize,
    ) -> Result<T, Problem> {
        let (mut status, mut body) = self.exchange(route, sent).await?;
        for _ in 0..BUSY_TRIES {
            if status != StatusCode::TOO_MANY_REQUESTS {
                break;
            }
            tokio::time::sleep(BUSY_PAUSE).await;
            (status, body) = self.exchange(route, sent).await?;
        }
        let answer = match status {
            StatusCode::OK => serde_json::from_slice(&body).map(Ok),
            _ => serde_json::from_slice::<Failure>(&body).map(|failure| Err(failure.into())),
        };
        // Whatever else answers is a tunnel or proxy that has no server behind it just now.
        answer
            .unwrap_or_else(|_| Err(self.unreachable(&format!("something else answered {status}"))))
    }

    async fn exchange(
        &self,
        route: &str,
        sent: &impl Serialize,
    ) -> Result<(StatusCode, Vec<u8>), Problem> {
        let broken = |error: reqwest::Error| self.unreachable(&cause(&error.without_url()));
        let url = self.endpoint.join(route).expect("a route is one word");
        let request = self.client.post(url).header(ACCEPT, "application/json");
        let mut response = request.json(sent).send().await.map_err(broken)?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(broken)? {
            if body.len() + chunk.len() > MAX_ANSWER_BYTES {
                // Asking again would bring the same.
                let problem = self.unreachable("its answer is over 64 MiB");
                return Err(Problem { code: "bad_answer".into(), ..problem });
            }
            body.extend(chunk);
        }
        Ok((response.status(), body))
    }

    fn unreachable(&self, cause: &str) -> Problem {
        let origin = self.endpoint.origin().ascii_serialization();
        let hint =
            "Check the network, and ask the room's host whether `substrate serve` is running.";
        Problem::failed(
            UNREACHABLE,
            format!("The room at {origin} cannot be reached: {cause}."),
            hint,
        )
    }
}

fn endpoint(typed: &str) -> Option<Url> {
    let mut url = Url::parse(typed).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    let (prefix, rest) = url.path().rsplit_once("/s/")?;
    let path = format!("{prefix}{}/seat", Token::parse(rest.split('/').next()?)?.path());
    url.set_path(&path);
    url.set_query(None);
    Some(url)
}

/// The innermost error is the one that says what happened.
fn cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_url_of_an_invite_leads_to_its_seat() {
        let invite = format!("https://example.org/s/rooms/s/{}", "0f".repeat(16));
        for typed in
            [invite.clone(), format!(" <{invite}/>.\r\n"), format!("{invite}/wait?fresh=1")]
        {
            assert_eq!(Link::to(&typed).unwrap().endpoint.as_str(), format!("{invite}/seat"));
        }
        for typed in [&invite[..invite.len() - 1], "http://", &invite.replace("https", "file")] {
            assert_eq!(Link::to(typed).err().unwrap().code, "bad_url");
        }
    }
}
