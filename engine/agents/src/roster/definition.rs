//! One agent as `agents.yaml` describes it, and the check that its keys fit together.

use std::time::Duration;

use serde::de::IntoDeserializer;
use serde::{Deserialize, Deserializer, Serialize};
use substrate_text::quantity;

use crate::models::Endpoint;
use crate::{Error, Preset, Price, Rights};

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(10 * 60);
const LONGEST_TIME_LIMIT: Duration = Duration::from_secs(7 * 24 * 60 * 60);
const DEFAULT_TOOL_CALLS: u32 = 50;
/// Below this, a briefing has no room for a transcript.
const SMALLEST_CONTEXT: u64 = 1024;

/// Every key is optional; those that are present decide the [`Kind`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Definition {
    #[serde(deserialize_with = "in_any_case")]
    pub preset: Option<Preset>,
    pub command: Option<Words>,
    pub acp: Option<Words>,
    /// A command whose exit status is a verdict.
    pub check: Option<Words>,
    /// A command that makes a checkout ready for use.
    pub setup: Option<Words>,
    pub topology: Option<String>,
    pub model: Option<String>,
    #[serde(alias = "base-url")]
    pub base_url: Option<String>,
    #[serde(alias = "key-env")]
    pub key_env: Option<String>,
    pub api: Option<String>,
    pub effort: Option<String>,
    pub price: Option<Price>,
    pub role: Option<String>,
    #[serde(deserialize_with = "in_any_case")]
    pub tools: Option<Rights>,
    /// Runs an ACP agent, a command or a topology's commands outside their sandbox.
    pub unconfined: Option<bool>,
    /// A coding agent keeps no session, and gets a full briefing for each turn.
    pub fresh: Option<bool>,
    /// The user's own MCP servers that a preset may use.
    #[serde(deserialize_with = "one_or_more")]
    pub mcp: Option<Vec<String>>,
    #[serde(alias = "max-calls")]
    pub max_calls: Option<u32>,
    pub context: Option<u64>,
    #[serde(alias = "max-tokens")]
    pub max_tokens: Option<u64>,
    pub temperature: Option<f64>,
    pub timeout: Option<String>,
}

fn in_any_case<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    written: D,
) -> Result<Option<T>, D::Error> {
    let word = Option::<String>::deserialize(written)?;
    word.map(|word| T::deserialize(word.to_lowercase().into_deserializer())).transpose()
}

/// A list of names, or one text with commas between them.
fn one_or_more<'de, D: Deserializer<'de>>(written: D) -> Result<Option<Vec<String>>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "write a name, or a list of names")]
    enum Names {
        One(String),
        More(Vec<String>),
    }
    Ok(Option::deserialize(written)?.map(|names| match names {
        Names::One(text) => text.split(',').map(|name| name.trim().into()).collect(),
        Names::More(names) => names,
    }))
}

/// A command: a list of words, or one line that is split as a shell would, without expansions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "serde_json::Value")]
pub struct Words(pub Vec<String>);

impl TryFrom<serde_json::Value> for Words {
    type Error = String;

    fn try_from(written: serde_json::Value) -> Result<Self, String> {
        use serde_json::Value;
        let word = |word| match word {
            Value::String(word) => Ok(word),
            Value::Number(number) if !number.is_f64() => Ok(number.to_string()),
            other => Err(format!("put `{other}` in quotes, to make it a word of the command")),
        };
        let words = match written {
            Value::Array(words) => words.into_iter().map(word).collect::<Result<_, _>>()?,
            line => shell_words::split(&word(line)?).map_err(|error| error.to_string())?,
        };
        if words.is_empty() { Err("the command is empty".into()) } else { Ok(Self(words)) }
    }
}

#[derive(Clone, Debug)]
pub enum Kind {
    Model(Endpoint),
    Preset(Preset),
    Command(Vec<String>),
    Acp(Vec<String>),
    Check(Vec<String>),
    Setup(Vec<String>),
    /// Its name or file, and the model that its producers call `default`.
    Topology(String, Option<Endpoint>),
}

impl Kind {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Model(_) => "model",
            Self::Preset(_) => "preset",
            Self::Command(_) => "command",
            Self::Acp(_) => "acp",
            Self::Check(_) => "check",
            Self::Setup(_) => "setup",
            Self::Topology(..) => "topology",
        }
    }

    pub fn endpoint(&self) -> Option<&Endpoint> {
        match self {
            Self::Model(endpoint) | Self::Topology(_, Some(endpoint)) => Some(endpoint),
            _ => None,
        }
    }

    /// In tokens. A guess that is too large costs one refused request; the briefing then shrinks.
    pub(crate) fn default_context(&self) -> u64 {
        match (self, self.endpoint()) {
            (_, Some(endpoint)) => endpoint.default_context(),
            (Self::Preset(_) | Self::Acp(_), _) => 100_000,
            _ => 32_768,
        }
    }
}

impl Definition {
    /// Also checks every other key.
    pub fn kind(&self) -> Result<Kind, Error> {
        let endpoint = |model: &String| -> Result<Endpoint, Error> {
            let endpoint =
                Endpoint::new(model.parse()?, self.base_url.as_deref(), self.key_env.as_deref())?;
            Ok(endpoint.with(self.api.as_deref(), self.effort.as_deref())?)
        };
        let of = |words: &Option<Words>, kind: fn(_) -> Kind| words.clone().map(|it| kind(it.0));
        let programs = [
            of(&self.command, Kind::Command),
            of(&self.acp, Kind::Acp),
            of(&self.check, Kind::Check),
            of(&self.setup, Kind::Setup),
        ];
        let programs: Vec<_> = programs.into_iter().flatten().collect();
        let kind = match (self.preset, &programs[..], &self.topology, &self.model) {
            (Some(preset), [], None, _) => Kind::Preset(preset),
            (None, [program], None, None) => program.clone(),
            (None, [], Some(topology), model) => {
                Kind::Topology(topology.clone(), model.as_ref().map(endpoint).transpose()?)
            }
            (None, [], None, Some(model)) => Kind::Model(endpoint(model)?),
            _ => {
                return Err(Error::definition(
                    "It must be exactly one kind of agent",
                    "Give one of `--model`, `--preset`, `--topology` and `-- COMMAND`; in agents.yaml, \
                     one of `model`, `preset`, `topology`, `command`, `acp`, `check` and `setup`.",
                ));
            }
        };
        let is_model = matches!(kind, Kind::Model(_));
        let is_unbriefed = matches!(kind, Kind::Check(_) | Kind::Setup(_));
        let misplaced = [
            ("tools", self.tools.is_some() && is_unbriefed),
            ("role", self.role.is_some() && is_unbriefed),
            ("context", self.context.is_some() && is_unbriefed),
            ("unconfined", self.unconfined.is_some() && self.setup.is_some()),
            ("base_url", self.base_url.is_some() && kind.endpoint().is_none()),
            ("key_env", self.key_env.is_some() && kind.endpoint().is_none()),
            ("api", self.api.is_some() && kind.endpoint().is_none()),
            ("effort", self.effort.is_some() && kind.endpoint().is_none() && self.preset.is_none()),
            ("price", self.price.is_some() && (self.command.is_some() || is_unbriefed)),
            ("unconfined", self.unconfined.is_some() && (is_model || self.preset.is_some())),
            ("fresh", self.fresh.is_some() && self.preset.is_none() && self.acp.is_none()),
            ("mcp", self.mcp.is_some() && self.preset.is_none()),
            ("max_tokens", self.max_tokens.is_some() && !is_model),
            ("temperature", self.temperature.is_some() && !is_model),
            ("max_calls", self.max_calls.is_some() && !(is_model && self.tools.is_some())),
        ];
        if let Some((key, _)) = misplaced.into_iter().find(|(_, misplaced)| *misplaced) {
            let cause = format!("`{key}` would have no effect on this {}", kind.name());
            return Err(Error::definition(cause, "Leave it out."));
        }
        if let Some((preset, effort)) = self.preset.zip(self.effort.as_deref()) {
            preset.effort_argument(effort)?;
        }
        // A name becomes part of the agent's rules for permissions.
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
        let mut servers = self.mcp.iter().flatten();
        if let Some(name) = servers.find(|name| name.is_empty() || !name.chars().all(is_plain)) {
            let hint =
                "Give the name that the agent's own `mcp list` shows: letters, digits and `_-.`.";
            return Err(Error::definition(
                format!("`{name}` is not the name of an MCP server"),
                hint,
            ));
        }
        let context = self.context.unwrap_or(kind.default_context());
        if context < SMALLEST_CONTEXT + self.max_tokens.unwrap_or(0).min(context) {
            let least = self.max_tokens.unwrap_or(0).saturating_add(SMALLEST_CONTEXT);
            let hint = format!("Give it a `context` of at least {least} tokens.");
            return Err(Error::definition("Its context leaves no room for a briefing", hint));
        }
        if self.max_tokens == Some(0) || self.temperature.is_some_and(|t| !(0.0..=2.0).contains(&t))
        {
            let hint = "`max_tokens` is at least 1, and `temperature` is from 0 to 2.";
            return Err(Error::definition("A number is out of range", hint));
        }
        self.time_limit()?;
        Ok(kind)
    }

    pub(crate) fn time_limit(&self) -> Result<Duration, Error> {
        let Some(typed) = &self.timeout else { return Ok(DEFAULT_TIME_LIMIT) };
        let limit = quantity::duration(typed);
        limit.filter(|limit| !limit.is_zero() && *limit <= LONGEST_TIME_LIMIT).ok_or_else(|| {
            let hint = "Write a time of up to a week, such as `90s` or `15m`.";
            Error::definition(format!("`{typed}` is not a time limit"), hint)
        })
    }

    pub(crate) fn tool_call_limit(&self) -> u32 {
        self.max_calls.unwrap_or(DEFAULT_TOOL_CALLS)
    }

    /// Only the keys that are set.
    pub fn to_json(&self) -> serde_json::Value {
        crate::models::without_nulls(serde_json::json!(self))
    }
}
