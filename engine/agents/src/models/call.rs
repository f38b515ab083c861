//! One question to a model, from the first try to a whole answer.

use std::time::Duration;

use futures::StreamExt;
use serde_json::Value;
use substrate_kernel::{Block, Problem, Usage};

use super::apis::attachments::Attachments;
use super::draft::Draft;
use super::transport::{Events, KnownQuirks, redact};
use super::{Answer, Api, Connections, Effort, Endpoint, Error, Request, Step, blocks};
use crate::media::Media;

const TRIES: u32 = 5;
/// A server that broke off and then vanished is probably restarting, which takes a while.
const TRIES_FOR_A_RESTART: u32 = 8;
const FIRST_WAIT: Duration = Duration::from_millis(500);
/// How long the token counts may take to follow the end of the answer.
const WAIT_FOR_COUNTS: Duration = Duration::from_secs(10);
/// How often a server may ask for another request to go on with one answer.
const MOST_CONTINUATIONS: u32 = 64;
/// The fields that a request can do without, each with how a server that refuses it names it.
const OPTIONAL_FIELDS: [(&str, &str); 3] = [
    ("temperature", "temperature"),
    ("include", "encrypted"),
    ("stream_options", "stream_options"),
];

pub struct Call<'a> {
    connections: &'a Connections,
    endpoint: &'a Endpoint,
    key: Option<String>,
    request: Request,
    attachments: Attachments,
    /// The request's own limit. The one that is sent may be its soft limit, or a default.
    max_tokens: Option<u64>,
    known_quirks: KnownQuirks,
    attempt: u32,
    continuations: u32,
    was_cut: bool,
    wait: Option<Duration>,
    events: Option<Events>,
    draft: Draft,
    answer: Option<Answer>,
    spent: Option<Usage>,
}

impl<'a> Call<'a> {
    pub fn new(
        connections: &'a Connections,
        endpoint: &'a Endpoint,
        mut request: Request,
    ) -> Result<Self, Error> {
        let mut known_quirks = connections.known_quirks(endpoint);
        let attachments =
            Attachments::convert(&mut request.messages, endpoint, &known_quirks.refused_files);
        blocks::prepare(&mut request.messages, endpoint.api)?;
        if request.turns().is_empty() {
            let hint = "Give it a prompt that is not blank.";
            return Err(Error::setting("There is nothing to ask the model", hint));
        }
        if !endpoint.is_hosted() {
            request.escape_template_tokens();
        }
        known_quirks.thinks |=
            endpoint.effort.map_or(endpoint.is_hosted(), |it| it != Effort::None);
        Ok(Self {
            connections,
            endpoint,
            key: endpoint.key()?,
            max_tokens: request.max_tokens,
            request,
            attachments,
            known_quirks,
            attempt: 1,
            continuations: 0,
            was_cut: false,
            wait: None,
            events: None,
            draft: Draft::default(),
            answer: None,
            spent: None,
        })
    }

    /// What the server counted for the last try, if that reached its end, even as an error.
    pub fn spent(&self) -> Option<Usage> {
        self.spent
    }

    /// The attachments that the model was not sent, each with the reason.
    pub(crate) fn left_out(&self) -> &[(Media, String)] {
        &self.attachments.left_out
    }

    /// Sits out the wait of a [`Step::Retry`], as `next` would.
    pub async fn wait(&mut self) {
        if let Some(wait) = self.wait.take() {
            self.spent = None;
            tokio::time::sleep(wait).await;
        }
    }

    /// Call it until it gives [`Step::Done`] or an error.
    pub async fn next(&mut self) -> Result<Step, Error> {
        if let Some(answer) = self.answer.take() {
            return Ok(Step::Done(answer));
        }
        self.wait().await;
        let error = match self.advance().await {
            Ok(step) => return Ok(step),
            Err(error) => error,
        };
        // A server's own words may quote the prompt, so only the code is logged.
        tracing::info!(model = %self.endpoint.name, attempt = self.attempt, code = %Problem::from(error.clone()).code, "model call failed");
        (self.events, self.draft) = (None, Draft::default());
        let (wait, reason) = match self.adapt(&error) {
            Some(change) => (Duration::ZERO, format!("{error}. {change}.")),
            None if self.endpoint.effort.is_some() && error.refuses_effort() => {
                return Err(Error::EffortRefused(error.to_string()));
            }
            None if self.attachments.leave_out_for(&error, &mut self.request.messages) => {
                (Duration::ZERO, format!("{error}. It is asked again with fewer attachments."))
            }
            None => (self.wait_after(&error).ok_or_else(|| error.clone())?, error.to_string()),
        };
        self.attempt += 1;
        tracing::info!(model = %self.endpoint.name, wait_ms = wait.as_millis(), "model call will be retried");
        self.wait = Some(wait);
        Ok(Step::Retry { attempt: self.attempt, reason, wait })
    }

    /// Changes the request, if that would cure the error, and says how.
    fn adapt(&mut self, error: &Error) -> Option<String> {
        let change = if *error == Error::LimitSpent && self.soft_limit().is_some() {
            self.known_quirks.thinks = true;
            "It is asked again without that limit".into()
        } else {
            let refused = &mut self.known_quirks.refused_fields;
            let mut fields = OPTIONAL_FIELDS.iter().filter(|(field, _)| !refused.contains(field));
            let (field, _) = fields.find(|(_, word)| error.refuses(word))?;
            refused.push(field);
            format!("It is asked again without `{field}`")
        };
        self.connections.learn(self.endpoint, self.known_quirks.clone());
        Some(change)
    }

    /// `None` if no other try is due.
    fn wait_after(&mut self, error: &Error) -> Option<Duration> {
        let is_cut = matches!(error, Error::Cut(_));
        let tries = if self.was_cut && !is_cut { TRIES_FOR_A_RESTART } else { TRIES };
        self.was_cut |= is_cut;
        (error.is_worth_retrying() && self.attempt < tries).then(|| match error {
            Error::Busy { retry_after: Some(wait), .. } => *wait,
            _ => (FIRST_WAIT * (1 << (self.attempt - 1))).mul_f64(rand::random_range(0.75..1.0)),
        })
    }

    fn soft_limit(&self) -> Option<u64> {
        self.request
            .soft_max_tokens
            .filter(|_| self.max_tokens.is_none() && !self.known_quirks.thinks)
    }

    async fn open(&mut self) -> Result<Events, Error> {
        let (endpoint, quirks) = (self.endpoint, self.endpoint.quirks());
        for block in self.request.messages.iter_mut().flat_map(|message| &mut message.content) {
            if let Block::ImageUrl { url, .. } = block
                && !quirks.takes_image_urls
            {
                *block = self.connections.fetch_image(url).await?;
            }
        }
        let demanded = (endpoint.api == Api::Anthropic).then_some(quirks.default_limit);
        self.request.max_tokens = self.max_tokens.or(self.soft_limit()).or(demanded);
        let mut body = (super::apis::dialect(endpoint.api).body)(endpoint, &self.request);
        if let Some(fields) = body.as_object_mut() {
            fields.retain(|name, _| !self.known_quirks.refused_fields.contains(&name.as_str()));
            fields.extend(self.draft.take_continuation());
        }
        self.connections.open(endpoint, self.key.as_deref(), &body).await
    }

    async fn advance(&mut self) -> Result<Step, Error> {
        loop {
            if let Some(step) = self.draft.news.pop_front() {
                return Ok(step);
            }
            if self.events.is_none() {
                self.events = Some(self.open().await?);
            }
            if self.read_event().await? {
                continue;
            }
            if self.draft.continuation.is_none() || self.continuations == MOST_CONTINUATIONS {
                return self.finish();
            }
            (self.events, self.continuations) = (None, self.continuations + 1);
        }
    }

    /// False at the end of the stream.
    async fn read_event(&mut self) -> Result<bool, Error> {
        let Some(events) = self.events.as_mut().filter(|_| !self.draft.ended) else {
            return Ok(false);
        };
        // Once the model has said why it stopped, the answer is whole, however the stream ends.
        let is_whole = self.draft.stop.is_some();
        let event = if is_whole {
            let event = tokio::time::timeout(WAIT_FOR_COUNTS, events.next()).await;
            event.ok().flatten().and_then(Result::ok)
        } else {
            events.next().await.transpose()?
        };
        let Some(text) = event.as_deref().map(str::trim) else { return Ok(false) };
        match serde_json::from_str::<Value>(text) {
            Ok(event) if !event["error"].is_null() || event["type"] == "error" => {
                return Err(Error::from_server(None, &redact(text, self.key.as_deref()), None));
            }
            Ok(event) => (super::apis::dialect(self.endpoint.api).read)(&mut self.draft, &event),
            Err(_) if text.is_empty() => {}
            Err(_) if text == "[DONE]" => self.draft.ended = self.endpoint.api == Api::Chat,
            Err(_) if is_whole => return Ok(false),
            Err(_) => return Err(Error::Cut("an event is not whole JSON".into())),
        }
        Ok(true)
    }

    fn finish(&mut self) -> Result<Step, Error> {
        let mut draft = std::mem::take(&mut self.draft);
        let shown = std::mem::take(&mut draft.shown);
        self.spent = draft.spent();
        let answer = draft.finish(self.request.max_tokens)?;
        tracing::info!(model = %self.endpoint.name, tokens = self.spent.as_ref().map(Usage::total), truncated = answer.truncated, "model answered");
        if answer.truncated && answer.has_thought() && self.soft_limit().is_some() {
            return Err(Error::LimitSpent);
        }
        // Only an answer shows that those files were the cause.
        if !self.attachments.left_out.is_empty() {
            let hashes = self.left_out().iter().map(|(media, _)| media.about.sha256.clone());
            self.known_quirks.refused_files = hashes.collect();
            self.connections.learn(self.endpoint, self.known_quirks.clone());
        }
        let text = answer.message.text();
        if text == shown {
            return Ok(Step::Done(answer));
        }
        self.answer = Some(answer);
        Ok(Step::Revised(text))
    }
}
