//! One question to a model, from the first try to a whole answer.

use std::time::Duration;

use futures::StreamExt;
use serde_json::Value;
use substrate_kernel::Usage;

use super::draft::Draft;
use super::transport::{Events, redact};
use super::{Answer, Connections, Endpoint, Error, Provider, Request};

const TRIES: u32 = 5;
/// A server that broke off and then vanished is probably restarting, which takes a while.
const TRIES_FOR_A_RESTART: u32 = 8;
/// That API demands a limit.
const ANTHROPIC_MAX_TOKENS: u64 = 16_384;
const FIRST_WAIT: Duration = Duration::from_millis(500);
/// A server that asks for a longer wait is out of quota rather than busy.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Text(String),
    Reasoning(String),
    /// The pieces so far are void: the call starts over after `wait`.
    Retry {
        attempt: u32,
        reason: String,
        wait: Duration,
    },
    Done(Answer),
}

pub struct Call<'a> {
    connections: &'a Connections,
    endpoint: &'a Endpoint,
    key: Option<String>,
    request: Request,
    attempt: u32,
    was_cut: bool,
    wait: Option<Duration>,
    events: Option<Events>,
    draft: Draft,
    spent: Option<Usage>,
}

impl<'a> Call<'a> {
    pub fn new(
        connections: &'a Connections,
        endpoint: &'a Endpoint,
        mut request: Request,
    ) -> Result<Self, Error> {
        if request.turns().is_empty() {
            return Err(Error::Setting {
                message: "There is nothing to ask the model".into(),
                hint: "Give it a prompt that is not blank.".into(),
            });
        }
        if endpoint.name.provider == Provider::Anthropic {
            request.max_tokens.get_or_insert(ANTHROPIC_MAX_TOKENS);
        }
        if !endpoint.is_hosted() {
            request.escape_template_tokens();
        }
        let (key, draft) = (endpoint.key()?, Draft::default());
        Ok(Self {
            connections,
            endpoint,
            key,
            request,
            attempt: 1,
            was_cut: false,
            wait: None,
            events: None,
            draft,
            spent: None,
        })
    }

    /// What the server counted for a stream that reached its end, even if that was an error.
    pub fn spent(&self) -> Option<Usage> {
        self.spent
    }

    /// Call it until it gives [`Step::Done`] or an error.
    pub async fn next(&mut self) -> Result<Step, Error> {
        if let Some(wait) = self.wait.take() {
            tokio::time::sleep(wait).await;
        }
        let error = match self.advance().await {
            Ok(step) => return Ok(step),
            Err(error) => error,
        };
        (self.events, self.draft) = (None, Draft::default());
        let wait = match error {
            Error::Busy { retry_after: Some(wait), .. } => wait,
            _ => (FIRST_WAIT * (1 << (self.attempt - 1))).mul_f64(rand::random_range(0.75..1.0)),
        };
        let is_cut = matches!(error, Error::Cut(_));
        let tries = if self.was_cut && !is_cut { TRIES_FOR_A_RESTART } else { TRIES };
        self.was_cut |= is_cut;
        if !error.is_worth_retrying() || self.attempt >= tries || wait > LONGEST_WAIT {
            return Err(error);
        }
        self.attempt += 1;
        self.wait = Some(wait);
        Ok(Step::Retry { attempt: self.attempt, reason: error.to_string(), wait })
    }

    async fn advance(&mut self) -> Result<Step, Error> {
        let key = self.key.as_deref();
        let events = match &mut self.events {
            Some(events) => events,
            none => none.insert(self.connections.open(self.endpoint, key, &self.request).await?),
        };
        loop {
            if let Some(step) = self.draft.news.pop_front() {
                return Ok(step);
            }
            let event = if self.draft.ended { None } else { events.next().await.transpose()? };
            let Some(event) = event else {
                let draft = std::mem::take(&mut self.draft);
                self.spent = draft.usage.filter(|_| draft.ended);
                return draft.finish(self.request.max_tokens).map(Step::Done);
            };
            match event.trim() {
                "" => {}
                "[DONE]" => self.draft.ended = true,
                text => {
                    let event: Value = serde_json::from_str(text)
                        .map_err(|_| Error::Cut("an event is not whole JSON".into()))?;
                    if !event["error"].is_null() {
                        return Err(Error::from_server(None, &redact(text, key), None));
                    }
                    (self.endpoint.name.provider.dialect().read)(&mut self.draft, &event);
                }
            }
        }
    }
}
