//! The worker's side of the NATS broker. A request is acknowledged only after its reply has gone
//! out, so the server hands a dead worker's requests to the next one.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use async_nats::jetstream::consumer::pull;
use async_nats::jetstream::message::Info;
use async_nats::jetstream::{AckKind, Message};
use futures::StreamExt;
use substrate_kernel::Problem;
use substrate_text::OrLog;

use super::{ANY_HOST, Connection, REPLY_TO, broker, header, subject_of};
use crate::broker::{Answer, Order, RETRY_EVERY, Reply, Upstream};
use crate::error::{Error, Result};
use crate::request::{Listing, read_json};

const ACK_WAIT: Duration = Duration::from_secs(4);
/// How far this machine's clock may be ahead of the server's.
const CLOCK_SLACK: Duration = Duration::from_secs(300);
const PROGRESS_EVERY: Duration = Duration::from_secs(1);

pub struct Worker {
    nats: Connection,
    host: Box<dyn Upstream>,
    host_id: String,
}

impl Worker {
    /// Waits for the host, since the worker's subject is named after it.
    pub async fn connect(address: &str, host: impl Upstream) -> std::result::Result<Self, Problem> {
        let nats = Connection::open(address).await?;
        let host_id = listing(&host).await?.host_id;
        let worker = Self { nats, host: Box::new(host), host_id };
        worker.claim_known().await?;
        Ok(worker)
    }

    /// Never ends: whatever breaks, it starts again.
    pub async fn serve(self) {
        let worker = Arc::new(self);
        loop {
            worker.take_requests().await.or_log("take requests from the broker");
            tokio::time::sleep(RETRY_EVERY).await;
            if Connection::prepare(worker.nats.client.clone()).await.is_ok() {
                let _ = tokio::time::timeout(ACK_WAIT, worker.claim_known()).await;
            }
        }
    }

    /// The hosts know where each environment is. The server only remembers it, and may forget.
    async fn claim_known(&self) -> std::result::Result<(), Problem> {
        for environment in listing(&*self.host).await?.environment_ids {
            self.claim(&environment).await?;
        }
        Ok(())
    }

    /// Returns the host that has the environment, which is ours unless another was first.
    async fn claim(&self, environment: &str) -> Result<String> {
        if let Some(host) = self.nats.home_of(environment).await? {
            return Ok(host);
        }
        let _ = self.nats.homes.create(environment, self.host_id.clone().into()).await;
        self.nats.home_of(environment).await?.ok_or_else(|| broker("a claim was not stored"))
    }

    /// Until the connection breaks.
    async fn take_requests(self: &Arc<Self>) -> Result<()> {
        let connection = self.nats.connections();
        let own =
            self.requests(format!("host-{}", self.host_id), subject_of(&self.host_id)).await?;
        let mut requests =
            futures::stream::select(own, self.requests("any".into(), ANY_HOST.into()).await?);
        while self.nats.connections() == connection {
            if let Ok(next) = tokio::time::timeout(RETRY_EVERY * 2, requests.next()).await {
                let message = next.ok_or_else(|| broker("the queue closed"))?.map_err(broker)?;
                tokio::spawn(Arc::clone(self).handle(message));
            }
        }
        Ok(())
    }

    async fn requests(&self, name: String, filter_subject: String) -> Result<pull::Stream> {
        let durable_name = Some(name.clone());
        let config =
            pull::Config { durable_name, filter_subject, ack_wait: ACK_WAIT, ..Default::default() };
        let consumer =
            self.nats.calls.get_or_create_consumer(&name, config).await.map_err(broker)?;
        // Asking for few at a time spreads new environments over the workers.
        consumer.stream().max_messages_per_batch(2).messages().await.map_err(broker)
    }

    async fn handle(self: Arc<Self>, message: Message) {
        let progress = async {
            loop {
                tokio::time::sleep(PROGRESS_EVERY).await;
                message.ack_with(AckKind::Progress).await.or_log("report progress to the broker");
            }
        };
        let answered = tokio::select! {
            answered = self.answer(&message) => answered,
            never = progress => never,
        };
        // A request that fails this often has lost its object, and its client has asked anew.
        let is_hopeless = message.info().is_ok_and(|info| info.delivered > 100);
        let again = AckKind::Nak(Some(RETRY_EVERY * 5));
        message
            .ack_with(if answered.is_ok() || is_hopeless { AckKind::Ack } else { again })
            .await
            .or_log("acknowledge a request");
    }

    async fn answer(&self, message: &Message) -> Result<()> {
        let Some(inbox) = header(message.headers.as_ref(), REPLY_TO) else { return Ok(()) };
        let json = self.nats.unpack(message).await?;
        let reply = match Order::read(&json) {
            Ok(order) if is_abandoned(&order, message) => return Ok(()),
            Ok(order) => match self.other_home(&order, message).await? {
                Some(host) => return self.pass_on(message, &host).await,
                None => self.carry_out(&order).await,
            },
            Err(error) => Err(error.into()),
        };
        let (headers, payload) = self.nats.pack(Answer::encode(reply)).await?;
        let client = &self.nats.client;
        client.publish_with_headers(inbox.to_owned(), headers, payload.into()).await.map_err(broker)
    }

    /// The host that must answer in place of ours. A new environment is claimed here.
    async fn other_home(&self, order: &Order<'_>, message: &Message) -> Result<Option<String>> {
        if message.subject.as_str() != ANY_HOST {
            return Ok(None);
        }
        // While our host is down, a request for any host is better off with another worker.
        self.host.submit("getEnvironment", "{}").await.map(drop).ok_or(Error::NoAnswer(0))?;
        let home = match order.environment_id() {
            Some(id) if order.operation == "createEnvironment" => Some(self.claim(&id).await?),
            Some(id) => self.nats.home_of(&id).await?,
            None => None,
        };
        Ok(home.filter(|host| *host != self.host_id))
    }

    async fn pass_on(&self, message: &Message, host: &str) -> Result<()> {
        let (headers, payload) =
            (message.headers.clone().unwrap_or_default(), message.payload.clone());
        let sent = self.nats.jetstream.publish_with_headers(subject_of(host), headers, payload);
        sent.await.map_err(broker)?.await.map(drop).map_err(broker)
    }

    async fn carry_out(&self, order: &Order<'_>) -> Reply {
        let reply = order.carry_out(&*self.host, || true).await;
        // A claim that outlives its environment does no harm: the id goes to the same host again.
        if order.operation == "destroyEnvironment"
            && reply.is_ok()
            && let Some(id) = order.environment_id()
        {
            self.nats.homes.purge(id).await.or_log("forget an environment's host");
        }
        reply
    }
}

/// A relay withdraws what it stops waiting for, but not when it is killed.
fn is_abandoned(order: &Order, message: &Message) -> bool {
    let age = |info: Info| SystemTime::from(info.published).elapsed().ok();
    message.info().ok().and_then(age).is_some_and(|age| age > order.wait() + CLOCK_SLACK)
}

async fn listing(host: &dyn Upstream) -> std::result::Result<Listing, Problem> {
    loop {
        if let Some(reply) = host.submit("listEnvironments", "{}").await {
            return Ok(read_json("reply from the host", &reply?)?);
        }
        tokio::time::sleep(RETRY_EVERY).await;
    }
}
