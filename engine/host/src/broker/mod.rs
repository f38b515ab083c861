//! Brokers carry requests to a worker, which hands them to its host and carries the reply back.
//!
//! They deliver at least once. That is safe because a host answers a repeated request as it
//! answered the first, so a broker keeps no record that has to survive.

pub mod directory;
pub mod nats;

use std::time::{Duration, Instant};

use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use substrate_kernel::Problem;

use crate::error::{Error, Result};
use crate::operation::Operation;
use crate::request::read_json;

const RETRY_EVERY: Duration = Duration::from_millis(100);
const MAX_WAIT_MS: u64 = 25 * 60 * 60 * 1000;

/// A host's answer: its JSON, or its refusal.
pub type Reply = std::result::Result<Vec<u8>, Problem>;

/// A worker's line to its host.
pub trait Upstream: Send + Sync + 'static {
    /// `None` when the host could not be reached, or went away before it answered.
    fn submit<'a>(&'a self, operation: &'a str, body: &'a str) -> BoxFuture<'a, Option<Reply>>;
}

/// A request as a broker carries it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Order<'a> {
    operation: String,
    #[serde(borrow)]
    body: &'a RawValue,
    /// For how long the client waits. After that, the request is not started.
    wait_ms: u64,
}

/// A reply as a broker carries it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Answer<'a> {
    #[serde(borrow)]
    Result(&'a RawValue),
    Error(Problem),
}

impl<'a> Order<'a> {
    fn read(json: &'a [u8]) -> Result<Self> {
        let order: Self = read_json("broker message", json)?;
        Operation::named(&order.operation)?;
        Ok(order)
    }

    fn wait(&self) -> Duration {
        Duration::from_millis(self.wait_ms.min(MAX_WAIT_MS))
    }

    fn environment_id(&self) -> Option<String> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Address {
            environment_id: Option<String>,
        }
        serde_json::from_str::<Address>(self.body.get()).ok()?.environment_id
    }

    /// Tries until the host answers, so a host that restarts loses nothing.
    async fn carry_out(&self, host: &dyn Upstream, is_wanted: impl Fn() -> bool) -> Reply {
        let started = Instant::now();
        while is_wanted() && started.elapsed() < self.wait() {
            if let Some(reply) = host.submit(&self.operation, self.body.get()).await {
                return reply;
            }
            tokio::time::sleep(RETRY_EVERY).await;
        }
        Err(Error::NoAnswer(self.wait_ms).into())
    }
}

impl Answer<'_> {
    fn encode(reply: Reply) -> Vec<u8> {
        let json = reply.as_deref().map_err(Problem::clone);
        let parsed = json.and_then(|json| Ok(read_json("reply from the host", json)?));
        let answer = parsed.map_or_else(Answer::Error, Answer::Result);
        serde_json::to_vec(&answer).expect("an answer is JSON already")
    }

    fn decode(json: &[u8]) -> Reply {
        match read_json("reply from a worker", json)? {
            Answer::Result(result) => Ok(result.get().into()),
            Answer::Error(problem) => Err(problem),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use rand::prelude::*;
    use tempfile::SpooledData;

    use super::*;

    /// Damaged messages go all the way to a real host.
    #[test]
    fn no_message_panics() {
        let scratch = tempfile::tempdir().unwrap();
        let host = crate::Host::open(scratch.path()).unwrap();
        let place = r#""environmentId":"e","sessionId":"s""#;
        let call = |name: &str, input: &str| {
            format!(r#"{{{place},"id":"1","name":"{name}","input":{input}}}"#)
        };
        let artifact = r#"{"checksum":"sha256:0","bytes":4,"data":"AA\/AA\u0041=="}"#;
        let seeds = [
            ("createEnvironment", r#"{"environmentId":"e","policy":{"maxOutputBytes":9}}"#.into()),
            ("createEnvironment", r#"{"ttlMs":99,"policy":{"readRoots":["a/b"]}}"#.into()),
            ("createSession", format!("{{{place}}}")),
            ("call", call("Write", r#"{"path":"a/b","content":"é日本\n語 and more"}"#)),
            ("call", call("Edit", r#"{"path":"a/b","oldString":"é","newString":"e"}"#)),
            ("call", call("Read", r#"{"path":"a/b","offset":1,"limit":2}"#)),
            ("call", call("Glob", r#"{"pattern":"a/**/{b,[c-d]}*"}"#)),
            ("call", call("Grep", r#"{"pattern":"(a|é)+\\b"}"#)),
            ("exportWorkspace", r#"{"environmentId":"e"}"#.into()),
            ("materializeArtifact", format!(r#"{{"artifact":{artifact},"directory":"/"}}"#)),
            ("listEffects", format!(r#"{{{place},"cursor":0}}"#)),
        ];
        let pieces =
            ["\"", "{", "[", "}", "\\", "-", "0", "18446744073709551615", "é", "\0", "null"];
        let (mut random, mut answered) = (StdRng::seed_from_u64(8), 0);
        for round in 0..5000 {
            let (operation, body) = &seeds[round % seeds.len()];
            let body = body.replace(r#""id":"1""#, &format!(r#""id":"{round}""#));
            let mut json =
                format!(r#"{{"operation":"{operation}","waitMs":5,"body":{body}}}"#).into_bytes();
            for _ in 0..random.random_range(0..3) * usize::from(round >= seeds.len()) {
                let start = random.random_range(0..json.len());
                let end = (start + random.random_range(0..3)).min(json.len());
                json.splice(start..end, pieces.choose(&mut random).unwrap().bytes());
            }
            let run = |order: Order| {
                let operation = Operation::named(&order.operation)?;
                let mut request = operation.spool(&host);
                request.write_all(order.body.get().as_bytes()).unwrap();
                let SpooledData::InMemory(reply) = operation.run(&host, request)? else {
                    unreachable!("no reply here is large")
                };
                Ok(reply.into_inner())
            };
            let reply = Order::read(&json).and_then(run).map_err(Problem::from);
            answered += usize::from(Answer::decode(&Answer::encode(reply)).is_ok());
            let _ = Answer::decode(&json);
        }
        assert!(answered > 1000, "only {answered} reached the host");
    }
}
