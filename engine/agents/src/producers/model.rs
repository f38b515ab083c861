//! The `model` kind: one question to a model.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::FutureExt;
use serde::Deserialize;
use serde_json::{Value, json};
use substrate_bus::{BoxFuture, Effect, Failure, Job, Mistake, Producer, ProducerSpec};
use substrate_kernel::{Block, ChatMessage, Message, Payload, Problem, Role};
use substrate_tools::{Rights, Tool};

use super::child::check_length;
use super::meter::Meter;
use super::moderator::{self, Moderator, NOTE};
use crate::media::UNSEEN;
use crate::models::{
    Answer, Api, CacheLifetime, Call, Connections, Effort, Endpoint, Error, Request, Step,
    ToolSchema,
};
use crate::pricing::{Price, Pricing};

/// The event for an answer that a note overtook, and that is not posted.
pub(crate) const OUTDATED: &str = "outdated_answer";

/// The run's `--model`, `--base-url`, `--key-env`, `--api`, `--effort` and `--price`.
#[derive(Clone)]
pub(super) struct Defaults {
    model: Option<String>,
    base_url: Option<String>,
    key_env: Option<String>,
    api: Option<String>,
    effort: Option<String>,
    price: Option<Price>,
    connections: Arc<Connections>,
}

impl Defaults {
    pub fn new(options: &BTreeMap<String, String>) -> Self {
        let [model, base_url, key_env, api, effort] =
            ["model", "base_url", "key_env", "api", "effort"].map(|it| options.get(it).cloned());
        let price = options.get("price").and_then(|price| price.parse().ok());
        Self { model, base_url, key_env, api, effort, price, connections: Arc::default() }
    }

    fn endpoint<N, R, M, T, C>(&self, own: &Settings<N, R, M, T, C>) -> Result<Endpoint, Error> {
        let model = if own.model == "default" { self.model.as_ref() } else { Some(&own.model) };
        let model = model.ok_or_else(|| {
            let hint = "Add `--model PROVIDER/MODEL`, or name a model in the topology.";
            Error::setting("No model was given", hint)
        })?;
        // The run's key belongs to the run's server, and never follows a producer to another.
        let is_same_server = own.base_url.is_none() && self.serves(model);
        let [key_env, api, effort] =
            [(&own.key_env, &self.key_env), (&own.api, &self.api), (&own.effort, &self.effort)]
                .map(|(own, runs)| own.as_deref().or(runs.as_deref().filter(|_| is_same_server)));
        // A run that names no model has no server, so its API and effort are for every model.
        let [api, effort] = [(api, &self.api), (effort, &self.effort)]
            .map(|(chosen, runs)| chosen.or(runs.as_deref().filter(|_| self.model.is_none())));
        let base_url = own.base_url.as_deref().or(self.base_url.as_deref());
        Endpoint::new(model.parse()?, base_url, key_env)?.with(api, effort)
    }

    /// The run's price is that of its own model, or of every model if it names none.
    fn price(&self, own: &Settings) -> Option<Price> {
        let is_runs =
            own.model == "default" || self.model.as_ref().is_none_or(|it| *it == own.model);
        own.price.or(self.price.filter(|_| is_runs))
    }

    /// Whether `model` is asked at the same server as the run's own.
    fn serves(&self, model: &str) -> bool {
        let provider = |name: &str| name.split('/').next().map(str::to_lowercase);
        self.base_url.is_some() || self.model.as_deref().and_then(provider) == provider(model)
    }
}

/// The type parameters are `Value` until the templates are rendered, since each may be one.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings<
    Number = u64,
    Real = f64,
    Messages = Vec<Said>,
    Tools = Offer,
    Cache = CacheLifetime,
> {
    model: String,
    base_url: Option<String>,
    key_env: Option<String>,
    api: Option<String>,
    effort: Option<String>,
    price: Option<Price>,
    system: Option<Value>,
    briefing: Option<Briefing>,
    /// Stored runs have it. The briefing itself now says which entries are the model's own.
    #[serde(rename = "seat")]
    _seat: Option<String>,
    messages: Option<Messages>,
    prompt: Option<Value>,
    tools: Option<Tools>,
    schema: Option<Value>,
    max_tokens: Option<Number>,
    soft_max_tokens: Option<Number>,
    temperature: Option<Real>,
    context: Option<Number>,
    cache: Option<Cache>,
    /// It is a seat by itself, so it hears the moderator's notes and may ask them.
    #[serde(default)]
    moderated: bool,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a briefing is text, or a list of messages")]
enum Briefing {
    Text(String),
    Messages(Vec<Said>),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Said {
    role: Role,
    content: Content,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a message's content is text, or a list of blocks")]
enum Content {
    Text(String),
    Blocks(Vec<Block>),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "`tools` is read, write or exec, or a list of schemas")]
enum Offer {
    /// Substrate's own tools, for a `tool` producer to run.
    Level(Rights),
    Schemas(Vec<ToolSchema>),
}

impl Offer {
    fn into_schemas(self) -> Vec<ToolSchema> {
        let describe = |tool: &Tool| ToolSchema {
            name: tool.name().into(),
            description: tool.description().into(),
            input_schema: tool.schema().into(),
        };
        match self {
            Self::Level(rights) => rights.tools().iter().map(describe).collect(),
            Self::Schemas(schemas) => schemas,
        }
    }
}

impl Settings {
    /// `mail` comes just before the prompt.
    fn into_request(self, mail: &[Message]) -> Request {
        // A prompt that is one `{{ }}` keeps its type, so it may be a number or a list.
        let message = |role, value: Value| match value {
            Value::String(text) => ChatMessage::new(role, text),
            other => ChatMessage::new(role, other.to_string()),
        };
        let briefing = self.briefing.map(|briefing| match briefing {
            Briefing::Text(text) => vec![Said { role: Role::User, content: Content::Text(text) }],
            Briefing::Messages(messages) => messages,
        });
        let said =
            briefing.into_iter().chain(self.messages).flatten().map(|said| match said.content {
                Content::Text(text) => ChatMessage::new(said.role, text),
                Content::Blocks(content) => ChatMessage { role: said.role, content },
            });
        let system = self.system.map(|system| message(Role::System, system));
        let prompt = self.prompt.map(|prompt| message(Role::User, prompt));
        Request {
            messages: system
                .into_iter()
                .chain(said)
                .chain(mail.iter().map(as_chat))
                .chain(prompt)
                .collect(),
            tools: self.tools.map(Offer::into_schemas).unwrap_or_default(),
            max_tokens: self.max_tokens,
            soft_max_tokens: self.soft_max_tokens,
            temperature: self.temperature,
            schema: self.schema,
            context: self.context,
            cache: self.cache.unwrap_or_default(),
        }
    }
}

/// Whatever role its sender claims, the model hears it from a user.
fn as_chat(message: &Message) -> ChatMessage {
    let (text, images) = match &message.payload {
        Payload::Chat(chat) => (chat.text(), &*chat.content),
        Payload::Data(Value::String(text)) => (text.clone(), &[][..]),
        Payload::Data(data) => (data.to_string(), &[][..]),
        other => (json!(other).to_string(), &[][..]),
    };
    let mut chat = ChatMessage::new(Role::User, format!("Message from {}: {text}", message.sender));
    let is_image = |block: &&Block| matches!(block, Block::Image { .. } | Block::ImageUrl { .. });
    chat.content.extend(images.iter().filter(is_image).cloned());
    chat
}

struct Model {
    defaults: Defaults,
    touches: String,
    meter: Meter,
    moderator: Option<Moderator>,
}

pub(super) fn build(
    spec: &ProducerSpec,
    defaults: &Defaults,
    meter: &Meter,
    moderator: &Moderator,
) -> Result<Arc<dyn Producer>, Mistake> {
    let mut settings = spec.parse::<Settings<Value, Value, Value, Value, Value>>()?;
    if settings.prompt.is_none() && settings.messages.is_none() && settings.briefing.is_none() {
        return Err(Mistake::new("A model has nothing to answer.", "Add `prompt` or `messages`."));
    }
    let is_template = |text: &str| text.contains("{{") || text.contains("{%");
    let mistake = |key, error: Error| Mistake::new(format!("{error}."), error.hint()).at(key);
    settings.api.take_if(|typed| is_template(typed));
    settings.effort.take_if(|typed| is_template(typed));
    let Settings { model, base_url, key_env, api, effort, .. } = &settings;
    api.as_deref().map(str::parse::<Api>).transpose().map_err(|it| mistake("api", it))?;
    effort.as_deref().map(str::parse::<Effort>).transpose().map_err(|it| mistake("effort", it))?;
    let (base_url, key_env) = (base_url.as_deref(), key_env.as_deref());
    let is_open = [Some(model.as_str()), base_url, key_env]
        .into_iter()
        .flatten()
        .any(|text| is_template(text) || text == "default" && defaults.model.is_none());
    let touches = if is_open {
        let base_url = base_url.or(defaults.base_url.as_deref()).unwrap_or("its provider");
        let key = key_env.or(defaults.key_env.as_deref());
        let key = key.map(|variable| format!(", with the key in {variable}")).unwrap_or_default();
        format!("the model {model} at {base_url}{key}")
    } else {
        defaults.endpoint(&settings).map_err(|error| mistake("model", error))?.to_string()
    };
    let moderator = settings.moderated.then(|| moderator.clone());
    Ok(Arc::new(Model { defaults: defaults.clone(), touches, meter: meter.clone(), moderator }))
}

impl Producer for Model {
    fn effect(&self) -> Effect {
        Effect::Model
    }

    fn touches(&self) -> Vec<String> {
        vec![self.touches.clone()]
    }

    fn emits(&self) -> Option<Vec<String>> {
        let in_turn = self.moderator.iter().flat_map(|_| [NOTE, OUTDATED]);
        Some(["answer", "retry", UNSEEN].into_iter().chain(in_turn).map(String::from).collect())
    }

    fn run(self: Arc<Self>, job: Job) -> BoxFuture<'static, Result<(), Failure>> {
        async move { self.ask(&job).await }.boxed()
    }
}

impl Model {
    /// A note goes with the next request. If the turn would end before that, the model is asked again.
    async fn ask(&self, job: &Job) -> Result<(), Failure> {
        let (mail, mut added) = (job.unread(), Vec::new());
        loop {
            for note in self.moderator.iter().flat_map(Moderator::take_notes) {
                let message = ChatMessage::new(Role::User, &note);
                job.emit(NOTE, json!({"text": note, "message": message})).await?;
                added.push(message);
            }
            let Some(answer) = self.call(job, &mail, &added).await? else { continue };
            let Answer { message, truncated, .. } = answer;
            let calls: Vec<_> = message.tool_calls().collect();
            if calls.is_empty() && self.has_notes() {
                job.retract().await?;
                if !message.text().trim().is_empty() {
                    job.emit(OUTDATED, json!({"message": message})).await?;
                    added.push(message);
                }
                continue;
            }
            let mut answer =
                json!({"text": message.text(), "tool_calls": calls, "message": message});
            if truncated {
                answer["truncated"] = true.into();
            }
            return job.emit("answer", answer).await;
        }
    }

    fn has_notes(&self) -> bool {
        self.moderator.as_ref().is_some_and(Moderator::has_notes)
    }

    /// `None` if a note came while it waited to try again, as the next try should carry that.
    async fn call(
        &self,
        job: &Job,
        mail: &[Message],
        added: &[ChatMessage],
    ) -> Result<Option<Answer>, Failure> {
        let settings: Settings = job.settings()?;
        let endpoint = self.defaults.endpoint(&settings).map_err(Problem::from)?;
        let pricing = Pricing::of_model(&endpoint.name, self.defaults.price(&settings));
        let may_ask = self.moderator.as_ref().is_some_and(Moderator::offers_tools);
        let more_tools = match settings.tools {
            Some(Offer::Level(rights)) if may_ask => moderator::tools::schemas(rights),
            _ => Vec::new(),
        };
        let (mut request, name) = (settings.into_request(mail), endpoint.name.to_string());
        request.messages.extend_from_slice(added);
        request.tools.extend(more_tools);
        let mut call_meter = self.meter.open(job, request.bytes(), pricing);
        let call = Call::new(&self.defaults.connections, &endpoint, request);
        let mut call = call.map_err(Problem::from)?;
        let (mut written, mut is_thinking) = (0, false);
        let answer = loop {
            let step = match call.next().await {
                Ok(step) => step,
                Err(error) => break Err(Problem::from(error)),
            };
            match step {
                Step::Text(piece) => {
                    call_meter.hear(piece.len());
                    written += piece.len();
                    check_length(written)?;
                    job.delta(&piece).await?;
                }
                Step::Reasoning(piece) => {
                    call_meter.hear(piece.len());
                    if !std::mem::replace(&mut is_thinking, true) {
                        job.progress("thinking").await?;
                    }
                }
                Step::Revised(text) => {
                    check_length(text.len())?;
                    if written > 0 {
                        job.retract().await?;
                    }
                    job.delta(&text).await?;
                }
                Step::Retry { attempt, reason, wait } => {
                    call_meter.settle(&name, call.spent()).await?;
                    if std::mem::take(&mut written) > 0 {
                        job.retract().await?;
                    }
                    let wait_ms = wait.as_millis() as u64;
                    let retry = json!({"attempt": attempt, "reason": reason, "wait_ms": wait_ms});
                    job.emit("retry", retry).await?;
                    call.wait().await;
                    if self.has_notes() {
                        return Ok(None);
                    }
                }
                Step::Done(answer) => break Ok(answer),
            }
        };
        for call in answer.iter().flat_map(|answer| answer.message.tool_calls()) {
            call_meter.hear(call.input.to_string().len());
        }
        call_meter.finish(&name, call.spent()).await?;
        let answer = answer?;
        for (media, reason) in call.left_out() {
            media.report_unseen(job, reason).await?;
        }
        Ok(Some(answer))
    }
}
