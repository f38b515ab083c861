//! What a producer is given: its input, and the log as its only way to reach anyone.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;

use minijinja::Value;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use substrate_kernel::{Actor, Message, Payload, Secrets, Target, Topic, Usage};
use substrate_text::cut;
use tokio::sync::{Mutex, Semaphore};
use tokio_util::sync::CancellationToken;

use super::inbox::{Envelope, Inbox};
use super::signal::Signal;
use crate::data::MAX_DATA_BYTES;
use crate::event::{Spent, emission, refusal};
use crate::template::{Template, Variables};
use crate::{Body, Data, DataError, Failure, Record, Seq, kind};

/// How many events an instance may have on their way; then `emit` waits. A large one counts as
/// several, so this bounds bytes too.
const WINDOW: usize = 1024;
const BYTES_PER_SHARE: usize = 4096;

/// What all jobs of one run have in common.
pub(super) struct RunContext {
    pub id: String,
    pub record: Record,
    pub folder: PathBuf,
    pub scratch: Option<Arc<substrate_durable::Scratch>>,
    /// `run` and `python`, for its settings.
    pub variables: Variables,
    pub secrets: Secrets,
    pub signals: Sender<Signal>,
    pub pausing: AtomicBool,
}

/// One instance of a producer. Cheap to clone.
#[derive(Clone)]
pub struct Job(Arc<Inner>);

struct Inner {
    context: Arc<RunContext>,
    actor: Actor,
    start: Seq,
    input: Value,
    settings: Arc<Template>,
    window: Arc<Semaphore>,
    mail: Inbox,
    answers: Inbox,
    one_question: Mutex<()>,
    /// The end of its streamed text, while that may be the start of an API key.
    held: parking_lot::Mutex<String>,
    stopped: CancellationToken,
}

impl Job {
    pub(super) fn new(
        context: Arc<RunContext>,
        actor: Actor,
        start: Seq,
        input: Value,
        settings: Arc<Template>,
    ) -> Self {
        Self(Arc::new(Inner {
            context,
            actor,
            start,
            input,
            settings,
            window: Arc::new(Semaphore::new(WINDOW)),
            mail: Inbox::default(),
            answers: Inbox::default(),
            one_question: Mutex::new(()),
            held: Default::default(),
            stopped: CancellationToken::new(),
        }))
    }

    /// Its address, such as `reviewer/2`.
    pub fn actor(&self) -> &Actor {
        &self.0.actor
    }

    /// Its `started` event. With the run's id, this names the instance for good, across resumes.
    pub fn start(&self) -> Seq {
        self.0.start
    }

    pub fn run_id(&self) -> &str {
        &self.0.context.id
    }

    pub fn record(&self) -> &Record {
        &self.0.context.record
    }

    /// Where commands run.
    pub fn folder(&self) -> &Path {
        &self.0.context.folder
    }

    /// At replay level 3a and in a demo, an empty folder that tools must use in place of the real workspace.
    pub fn scratch(&self) -> Option<&Path> {
        self.0.context.scratch.as_ref().map(|scratch| scratch.path())
    }

    pub fn input<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        typed(&self.0.input)
            .map_err(|cause| Failure::new("bad_input", format!("its input does not fit: {cause}")))
    }

    /// Its input, or `{prompt}` in its place if the producer has the setting `prompt`.
    pub fn prompted_input<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        let mut settings: serde_json::Map<_, _> = self.settings()?;
        let Some(prompt) = settings.remove("prompt") else { return self.input() };
        // A prompt that is one `{{ }}` keeps its type.
        let prompt = prompt.as_str().map_or_else(|| prompt.to_string(), String::from);
        T::deserialize(json!({"prompt": prompt}))
            .map_err(|cause| Failure::new("bad_input", cause.to_string()))
    }

    /// The producer's settings, with their templates filled in from `input` and `run`.
    pub fn settings<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        let variables =
            Variables { input: self.0.input.clone(), ..self.0.context.variables.clone() };
        let filled = self.0.settings.evaluate(&Arc::new(variables));
        filled
            .and_then(|filled| typed(&filled))
            .map_err(|cause| Failure::new("bad_settings", cause))
    }

    /// Waits only while too many of its events are on their way. It fails once the job is stopped.
    /// An event that can't be recorded, or breaks its type, becomes a `refused` event.
    pub async fn emit(&self, kind: &str, data: impl Serialize) -> Result<(), Failure> {
        let data = Data::new(&data);
        self.emit_data(kind, data).await
    }

    pub(crate) async fn emit_data(
        &self,
        kind: &str,
        data: Result<Data, DataError>,
    ) -> Result<(), Failure> {
        let data = match data {
            Ok(data) if kind == kind::DELTA => match self.blank_delta(data) {
                Some(data) => Ok(data),
                None => return Ok(()),
            },
            Ok(data) if kind == kind::ANSWER => Ok(self.blank(self.blank_answer(data))),
            data => data.map(|data| self.blank(data)),
        };
        let size = data.as_ref().map_or(0, Data::size);
        let kind = self.0.context.secrets.blank(kind).into();
        self.offer(emission(self.actor(), kind, data), size).await
    }

    /// Puts a `refused` event on the log in the place of one of this kind.
    pub(crate) async fn refuse(&self, kind: &str, cause: String) -> Result<(), Failure> {
        self.offer(refusal(self.actor(), kind, &self.0.context.secrets.blank(&cause)), 0).await
    }

    pub(crate) fn python(&self) -> &Value {
        &self.0.context.variables.python
    }

    /// Stops the whole run as a failure of its own record would: where it can be resumed.
    pub(crate) async fn abort_run(&self, error: crate::Error) {
        let _ = self.0.context.signals.send(Signal::Abort(error));
        self.cancelled().await;
    }

    /// Streams a piece of text.
    pub async fn delta(&self, text: &str) -> Result<(), Failure> {
        if text.is_empty() { Ok(()) } else { self.emit(kind::DELTA, Text { text }).await }
    }

    /// Withdraws the text streamed so far, as before a second try.
    pub async fn retract(&self) -> Result<(), Failure> {
        self.emit(kind::DELTA, json!({"text": "", "retract": true})).await
    }

    /// Reports what a model call cost. Do so before the answer.
    pub async fn usage(&self, model: &str, usage: Usage) -> Result<(), Failure> {
        self.emit(kind::USAGE, Spent { model: model.into(), usage }).await
    }

    /// To add fields beside `text`, emit `kind::ANSWER` yourself.
    pub async fn answer(&self, text: &str) -> Result<(), Failure> {
        self.emit(kind::ANSWER, Text { text }).await
    }

    /// Tells the followers of the run's progress topic how far it has got.
    pub async fn progress(&self, text: &str) -> Result<(), Failure> {
        let topic = Topic::progress(self.run_id()).map_err(|error| error.to_string())?;
        self.send(topic, Payload::Data(json!({"text": text}))).await
    }

    /// To one instance, to a producer's instances, or to a topic's followers. It waits in a mailbox
    /// for one that has yet to start. If it can never arrive, it becomes a `refused` event.
    pub async fn send(&self, target: impl Into<Target>, payload: Payload) -> Result<(), Failure> {
        self.post(Message::new(self.actor().clone(), target, payload)).await
    }

    pub async fn reply(&self, to: &Message, payload: Payload) -> Result<(), Failure> {
        self.post(to.reply(self.actor().clone(), payload)).await
    }

    /// Sends a message that has a correlation id or metadata. Its sender is always this job.
    pub async fn post(&self, message: Message) -> Result<(), Failure> {
        let data = Data::new(&Message { sender: self.actor().clone(), ..message });
        let data = data.map(|data| self.blank(data));
        match data.as_ref().ok().and_then(|data| Some((data.parse()?, data.size()))) {
            Some((message, size)) => self.offer(Body::Message(message), size).await,
            None => self.emit_data(kind::MESSAGE, data).await,
        }
    }

    /// The next message in its inbox.
    pub async fn receive(&self) -> Message {
        self.0.mail.take().await
    }

    /// Empties its inbox without waiting.
    pub fn unread(&self) -> Vec<Message> {
        std::iter::from_fn(|| self.0.mail.next())
            .map(|it| Arc::unwrap_or_clone(it.message))
            .collect()
    }

    /// The answer to a `question` event that it has emitted.
    pub(crate) async fn next_answer(&self) -> Message {
        self.0.answers.take().await
    }

    /// Asks a person, and waits. When all that runs is asking, the run pauses and its process may
    /// exit; the resume starts this job over, and hands it the answers that it already had.
    pub async fn ask(&self, question: &str) -> Result<String, Failure> {
        let _turn = self.0.one_question.lock().await;
        self.emit(kind::QUESTION, Text { text: question }).await?;
        match self.next_answer().await.payload {
            Payload::Chat(answer) => Ok(answer.text()),
            _ => Err("the answer is not text".into()),
        }
    }

    /// Completes when the job is cancelled or times out, or its run stops. Only a producer with a
    /// `grace` needs this: any other is simply dropped.
    pub async fn cancelled(&self) {
        self.0.stopped.cancelled().await;
    }

    /// After `cancelled`: whether the run only pauses, so that this job may be started again.
    pub fn is_pausing(&self) -> bool {
        self.0.context.pausing.load(Ordering::Acquire)
    }

    async fn offer(&self, body: Body, size: usize) -> Result<(), Failure> {
        let stopped = || Failure::new("cancelled", "it was stopped");
        let shares = WINDOW.min(1 + size / BYTES_PER_SHARE) as u32;
        let Ok(share) = self.0.window.clone().acquire_many_owned(shares).await else {
            // Lets a loop that ignores this error be dropped all the same.
            tokio::task::yield_now().await;
            return Err(stopped());
        };
        if [kind::ANSWER, kind::QUESTION].contains(&body.kind()) {
            self.release_held();
        }
        let signal = Signal::Offer { start: self.0.start, body, share: Some(share) };
        self.0.context.signals.send(signal).map_err(|_| stopped())
    }

    /// Reports how the producer returned.
    pub(super) fn done(&self, outcome: Result<(), Failure>) {
        let blank = |text: &str| self.0.context.secrets.blank_excerpt(&cut(text, 8000));
        let body = match outcome {
            Ok(()) => Body::Finished,
            Err(it) => {
                let failure =
                    Failure::new(blank(&it.code), blank(&it.message)).hint(blank(&it.hint));
                Body::Failed(
                    Failure { traceback: it.traceback.as_deref().map(blank), ..failure }.into(),
                )
            }
        };
        self.release_held();
        self.send_now(body);
    }

    fn blank(&self, data: Data) -> Data {
        match data.json().map(|json| self.0.context.secrets.blank(json)) {
            Ok(Cow::Owned(json)) => Data::from_json(&json).unwrap_or_default(),
            _ => data,
        }
    }

    /// Keys of well-known forms go from an answer's words. Its tool calls stay as they are.
    fn blank_answer(&self, data: Data) -> Data {
        let secrets = &self.0.context.secrets;
        let holds_key = data.json().is_ok_and(|json| secrets.find(json).is_some());
        let Some(mut fields) = holds_key.then(|| data.value().ok()).flatten() else { return data };
        let blank = |holder: &mut serde_json::Value| {
            if let Some(serde_json::Value::String(text)) = holder.get_mut("text") {
                *text = secrets.blank_answer(text).into_owned();
            }
        };
        blank(&mut fields);
        let blocks = fields.pointer_mut("/message/content").and_then(|it| it.as_array_mut());
        blocks.into_iter().flatten().filter(|block| block["type"] == "text").for_each(blank);
        Data::new(&fields).unwrap_or_default()
    }

    /// A key can be split between pieces. `None` when all of this one is held back.
    fn blank_delta(&self, data: Data) -> Option<Data> {
        let secrets = &self.0.context.secrets;
        let Some(mut fields) = data.value().ok().filter(|fields| fields["text"].is_string()) else {
            return Some(self.blank(data));
        };
        let (mut held, retracts) = (self.0.held.lock(), fields["retract"] == true);
        if retracts {
            held.clear();
        }
        let text = secrets.blank_piece(&mut held, fields["text"].as_str()?);
        if fields["text"] == text {
            return Some(self.blank(data));
        }
        fields["text"] = text.into();
        (retracts || fields["text"] != "")
            .then(|| self.blank(Data::new(&fields).unwrap_or_default()))
    }

    /// The stream has stopped there, so it was no key, or one that was cut short.
    fn release_held(&self) {
        let text = std::mem::take(&mut *self.0.held.lock());
        if !text.is_empty() {
            let text = self.0.context.secrets.blank_excerpt(&text);
            self.send_now(emission(
                self.actor(),
                kind::DELTA.into(),
                Data::new(&Text { text: &text }),
            ));
        }
    }

    fn send_now(&self, body: Body) {
        // When the run is over, nobody needs to know.
        let _ =
            self.0.context.signals.send(Signal::Offer { start: self.0.start, body, share: None });
    }

    pub(super) fn deliver(&self, envelope: Envelope) {
        if envelope.is_answer { &self.0.answers } else { &self.0.mail }.put(envelope);
    }

    pub(super) fn stop(&self) {
        self.0.stopped.cancel();
        self.0.window.close();
        self.0.mail.clear();
    }

    pub(crate) fn shared_scratch(&self) -> Option<Arc<substrate_durable::Scratch>> {
        self.0.context.scratch.clone()
    }
}

#[derive(Serialize)]
struct Text<'a> {
    text: &'a str,
}

fn typed<T: DeserializeOwned>(value: &Value) -> Result<T, String> {
    let data = Data::from_expression(value, MAX_DATA_BYTES).map_err(|error| error.to_string())?;
    let json = data.json().map_err(|error| error.to_string())?;
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json)).map_err(
        |error| {
            let cause = error.to_string();
            cause.rsplit_once(" at line ").map_or(&*cause, |(cause, _)| cause).into()
        },
    )
}
