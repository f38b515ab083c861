//! The producer for a coding agent, whichever protocol it speaks.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use substrate_bus::{BoxFuture, Effect, Failure, Job, Mistake, Producer, ProducerSpec};

use super::moderator::{ASKED, NOTE, RESPONDED};
use super::recall::AFRESH;
use super::{Meter, Workplace};
use crate::media::UNSEEN;
use crate::{Price, Rights, rights};

/// What a coding agent gets when it is stopped, or has answered, before it is killed.
pub(super) const TIME_TO_CLEAN_UP: Duration = Duration::from_secs(2);

/// What every coding agent is given.
#[derive(Deserialize)]
pub(super) struct Settings {
    #[serde(default = "rights::least")]
    pub tools: Rights,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    pub price: Option<Price>,
    #[serde(skip)]
    pub meter: Meter,
    #[serde(skip)]
    pub workplace: Workplace,
}

const KEYS: [&str; 4] = ["tools", "env", "price", "prompt"];

/// A way to talk to a coding agent. It is read from the keys that [`Settings`] leaves.
pub(super) trait Protocol: DeserializeOwned + Send + Sync + 'static {
    fn check(&self) -> Result<(), Mistake> {
        Ok(())
    }

    /// As [`Producer::touches`].
    fn touches(&self, settings: &Settings) -> Vec<String>;

    /// Has the agent answer the job's prompt.
    fn run(
        &self,
        settings: &Settings,
        job: &Job,
    ) -> impl Future<Output = Result<(), Failure>> + Send;
}

struct CodingAgent<P> {
    protocol: P,
    settings: Settings,
}

/// `most` is the limit on its rights.
pub(super) fn build<P: Protocol>(
    spec: &ProducerSpec,
    meter: &Meter,
    workplace: &Workplace,
    most: Rights,
) -> Result<Arc<dyn Producer>, Mistake> {
    let (protocol, asked): (P, Settings) = (spec.parse_except(&KEYS)?, spec.parse()?);
    protocol.check()?;
    let (meter, workplace) = (meter.clone(), workplace.clone());
    let settings = Settings { tools: asked.tools.min(most), meter, workplace, ..asked };
    Ok(Arc::new(CodingAgent { protocol, settings }))
}

impl<P: Protocol> Producer for CodingAgent<P> {
    fn effect(&self) -> Effect {
        Effect::SideEffect
    }

    fn touches(&self) -> Vec<String> {
        self.protocol.touches(&self.settings)
    }

    fn emits(&self) -> Option<Vec<String>> {
        Some(
            ["answer", "tool_call", "tool_result", "retry", AFRESH, NOTE, ASKED, RESPONDED, UNSEEN]
                .map(String::from)
                .into(),
        )
    }

    fn grace(&self) -> Duration {
        TIME_TO_CLEAN_UP
    }

    fn run(self: Arc<Self>, job: Job) -> BoxFuture<'static, Result<(), Failure>> {
        async move { self.protocol.run(&self.settings, &job).await }.boxed()
    }
}
