//! The NATS JetStream broker, for workers on other machines.
//!
//! Requests wait in a work queue: on `substrate.calls.any` until a worker has claimed their
//! environment for its host, and on `substrate.calls.host.ID` from then on. A key-value bucket
//! holds those claims. Replies go straight to the client's inbox.

mod relay;
mod worker;

use std::sync::atomic::Ordering;
use std::time::Duration;

use async_nats::jetstream::object_store::{self, ObjectStore};
use async_nats::jetstream::{self, kv, stream};
use async_nats::{Client, ConnectOptions, HeaderMap, Message, ServerAddr};
use percent_encoding::percent_decode_str;
use substrate_text::OrLog;
use tokio::io::AsyncReadExt;

pub use self::relay::Relay;
pub use self::worker::Worker;
use crate::error::{Error, Result};
use crate::request::{MAX_REQUEST_BYTES, check_id, new_id};

const STREAM: &str = "SUBSTRATE_CALLS";
const HOMES: &str = "substrate-homes";
const ANY_HOST: &str = "substrate.calls.any";
const REPLY_TO: &str = "Substrate-Reply-To";
/// Names the object that stands in for a payload above the server's limit.
const OBJECT: &str = "Substrate-Object";
const HEADER_ROOM: usize = 1024;
const KEPT_FOR: Duration = Duration::from_secs(25 * 60 * 60);

pub fn is_address(broker: &str) -> bool {
    broker.starts_with("nats://") || broker.starts_with("tls://")
}

#[derive(Clone)]
struct Connection {
    client: Client,
    jetstream: jetstream::Context,
    calls: stream::Stream,
    homes: kv::Store,
    objects: ObjectStore,
}

impl Connection {
    /// Credentials come from the address, or from the file that `NATS_CREDS` names.
    async fn open(address: &str) -> Result<Self> {
        let server: ServerAddr = address.parse().map_err(broker)?;
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let mut options = match (server.username().map(decoded), server.password().map(decoded)) {
            (Some(user), Some(password)) => ConnectOptions::with_user_and_password(user, password),
            (Some(token), None) => ConnectOptions::with_token(token),
            _ => ConnectOptions::new(),
        };
        if let Some(file) = std::env::var_os("NATS_CREDS") {
            options = options.credentials_file(file).await.map_err(broker)?;
        }
        Self::prepare(options.name("substrate").connect(server).await.map_err(broker)?).await
    }

    /// Makes what is missing on the server, as all is after it has lost its storage.
    async fn prepare(client: Client) -> Result<Self> {
        let jetstream = jetstream::new(client.clone());
        let calls = stream::Config {
            name: STREAM.into(),
            subjects: vec!["substrate.calls.>".into()],
            retention: stream::RetentionPolicy::WorkQueue,
            max_age: KEPT_FOR,
            ..Default::default()
        };
        let calls = jetstream.get_or_create_stream(calls).await.map_err(broker)?;
        // A bucket is a stream of this shape. The library's own call to make one asks for account
        // details in a form that servers before 2.10 don't give.
        let homes = stream::Config {
            name: format!("KV_{HOMES}"),
            subjects: vec![format!("$KV.{HOMES}.>")],
            max_messages_per_subject: 1,
            discard: stream::DiscardPolicy::New,
            allow_rollup: true,
            deny_delete: true,
            ..Default::default()
        };
        jetstream.get_or_create_stream(homes).await.map_err(broker)?;
        let homes = jetstream.get_key_value(HOMES).await.map_err(broker)?;
        let bucket = "substrate-large".into();
        let objects = object_store::Config { bucket, max_age: KEPT_FOR, ..Default::default() };
        let objects = match jetstream.get_object_store(&objects.bucket).await {
            Ok(objects) => objects,
            Err(_) => jetstream.create_object_store(objects).await.map_err(broker)?,
        };
        Ok(Self { client, jetstream, calls, homes, objects })
    }

    /// Goes up at each reconnection, when a message in flight may have been lost.
    fn connections(&self) -> u64 {
        self.client.statistics().connects.load(Ordering::Relaxed)
    }

    /// The host that has claimed an environment.
    async fn home_of(&self, environment: &str) -> Result<Option<String>> {
        check_id("environment", environment)?;
        let host = self.homes.get(environment).await.map_err(broker)?;
        Ok(host.map(|host| String::from_utf8_lossy(&host).into()))
    }

    async fn pack(&self, json: Vec<u8>) -> Result<(HeaderMap, Vec<u8>)> {
        let mut headers = HeaderMap::new();
        if json.len() + HEADER_ROOM <= self.client.max_payload() {
            return Ok((headers, json));
        }
        let name = new_id();
        self.objects.put(name.as_str(), &mut json.as_slice()).await.map_err(broker)?;
        headers.insert(OBJECT, name);
        Ok((headers, Vec::new()))
    }

    async fn unpack(&self, message: &Message) -> Result<Vec<u8>> {
        let Some(name) = header(message.headers.as_ref(), OBJECT) else {
            return Ok(message.payload.to_vec());
        };
        let (object, mut json) = (self.objects.get(name).await.map_err(broker)?, Vec::new());
        object.take(MAX_REQUEST_BYTES).read_to_end(&mut json).await.map_err(broker)?;
        Ok(json)
    }

    /// Removes a message's object, if it has one. One that is left behind expires.
    async fn discard(&self, headers: Option<&HeaderMap>) {
        if let Some(name) = header(headers, OBJECT) {
            self.objects.delete(name).await.or_log("delete an object from the broker");
        }
    }
}

fn subject_of(host: &str) -> String {
    format!("substrate.calls.host.{host}")
}

fn header<'a>(headers: Option<&'a HeaderMap>, name: &'static str) -> Option<&'a str> {
    Some(headers?.get(name)?.as_str())
}

fn broker(error: impl ToString) -> Error {
    Error::Broker(error.to_string())
}
