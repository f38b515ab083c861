//! The client's side of the NATS broker. It stands where a host would, so the SDKs need no NATS
//! client of their own.

use std::time::Duration;

use futures::StreamExt;
use serde_json::{Map, Value};
use substrate_text::OrLog;

use super::{ANY_HOST, Connection, REPLY_TO, broker, subject_of};
use crate::broker::{Answer, Order, RETRY_EVERY, Reply};
use crate::error::{Error, Result};
use crate::request::{new_id, read_json};

pub struct Relay(Connection);

impl Relay {
    pub async fn connect(address: &str) -> Result<Self> {
        Connection::open(address).await.map(Self)
    }

    pub async fn submit(&self, operation: &str, body: &[u8], wait_ms: u64) -> Reply {
        let completed = (operation == "createEnvironment").then(|| with_ids(body)).transpose()?;
        let body = read_json("request", completed.as_deref().unwrap_or(body))?;
        let order = Order { operation: operation.into(), body, wait_ms };
        let mut queued = None;
        let asking = async {
            loop {
                match self.ask(&order, &mut queued).await {
                    Err(Error::Broker(_)) => tokio::time::sleep(RETRY_EVERY).await,
                    answered => return answered?,
                }
                Connection::prepare(self.0.client.clone()).await.or_log("set the broker up again");
            }
        };
        if let Ok(reply) = tokio::time::timeout(order.wait(), asking).await {
            return reply;
        }
        // Nobody waits for it now, so a worker that comes later must not start it.
        if let Some(sequence) = queued {
            self.0.calls.delete_message(sequence).await.or_log("withdraw a call");
        }
        Err(Error::NoAnswer(wait_ms).into())
    }

    /// One try. It fails when the connection breaks, since the reply may have been lost with it.
    async fn ask(&self, order: &Order<'_>, queued: &mut Option<u64>) -> Result<Reply> {
        let nats = &self.0;
        if let Some(earlier) = queued.take() {
            nats.calls.delete_message(earlier).await.or_log("withdraw a call");
        }
        let connection = nats.connections();
        let home = match order.environment_id() {
            Some(environment) => nats.home_of(&environment).await?,
            None => None,
        };
        let inbox = nats.client.new_inbox();
        let mut replies = nats.client.subscribe(inbox.clone()).await.map_err(broker)?;
        let json = serde_json::to_vec(order).expect("an order is JSON already");
        let (mut headers, payload) = nats.pack(json).await?;
        headers.insert(REPLY_TO, inbox);
        let subject = home.map_or(ANY_HOST.into(), |host| subject_of(&host));
        let sent = nats.jetstream.publish_with_headers(subject, headers.clone(), payload.into());
        *queued = Some(sent.await.map_err(broker)?.await.map_err(broker)?.sequence);

        let reconnected = async {
            while nats.connections() == connection {
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
        };
        let answered = async {
            let message = replies.next().await.ok_or_else(|| broker("the connection closed"))?;
            let json = nats.unpack(&message).await?;
            nats.discard(message.headers.as_ref()).await;
            nats.discard(Some(&headers)).await;
            Ok(Answer::decode(&json))
        };
        tokio::select! {
            reply = answered => reply,
            () = reconnected => Err(broker("the connection was lost")),
        }
    }
}

/// A worker claims an environment by its id, and a repeat is known by the request's.
fn with_ids(body: &[u8]) -> Result<Vec<u8>> {
    let mut request: Map<String, Value> = read_json("request", body)?;
    for key in ["environmentId", "requestId"] {
        if request.get(key).is_none_or(Value::is_null) {
            request.insert(key.into(), new_id().into());
        }
    }
    Ok(Value::Object(request).to_string().into_bytes())
}
