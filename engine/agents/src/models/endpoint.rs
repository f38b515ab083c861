//! Which model to ask, where it is, and which key may go there.
//!
//! A provider's own key goes only to that provider. Another server gets a key only when the user
//! names its variable.

use std::fmt;
use std::str::FromStr;

use reqwest::Url;
use substrate_text::did_you_mean;

use super::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provider {
    OpenAi,
    Anthropic,
    Gemini,
    Ollama,
}

impl Provider {
    pub const ALL: [Self; 4] = [Self::OpenAi, Self::Anthropic, Self::Gemini, Self::Ollama];

    pub fn name(self) -> &'static str {
        match self {
            Self::OpenAi => "openai",
            Self::Anthropic => "anthropic",
            Self::Gemini => "gemini",
            Self::Ollama => "ollama",
        }
    }

    fn key_variable(self) -> Option<&'static str> {
        match self {
            Self::OpenAi => Some("OPENAI_API_KEY"),
            Self::Anthropic => Some("ANTHROPIC_API_KEY"),
            Self::Gemini => Some("GEMINI_API_KEY"),
            Self::Ollama => None,
        }
    }

    fn home(self) -> &'static str {
        match self {
            Self::OpenAi => "https://api.openai.com",
            Self::Anthropic => "https://api.anthropic.com",
            Self::Gemini => "https://generativelanguage.googleapis.com",
            Self::Ollama => "http://127.0.0.1:11434",
        }
    }
}

/// `PROVIDER/MODEL`. The model's own name may hold more slashes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModelName {
    pub provider: Provider,
    pub model: String,
}

impl FromStr for ModelName {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self, Error> {
        let names = Provider::ALL.map(Provider::name);
        let wrong = |cause: &str, near: String| Error::Setting {
            message: format!("`{typed}` {cause}"),
            hint: format!("{near}Write PROVIDER/MODEL; the providers are {}.", names.join(", ")),
        };
        let (provider, model) = typed.trim().split_once('/').unwrap_or_default();
        if model.is_empty() {
            return Err(wrong("does not name both a provider and a model", String::new()));
        }
        match Provider::ALL.into_iter().find(|known| known.name().eq_ignore_ascii_case(provider)) {
            Some(provider) => Ok(Self { provider, model: model.into() }),
            None => Err(wrong("names an unknown provider", did_you_mean(provider, names))),
        }
    }
}

impl fmt::Display for ModelName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.provider.name(), self.model)
    }
}

/// A model and the way to it. It holds the name of a key's variable, never the key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    pub name: ModelName,
    base: Url,
    key_variable: Option<String>,
}

impl Endpoint {
    pub fn new(
        name: ModelName,
        base_url: Option<&str>,
        key_env: Option<&str>,
    ) -> Result<Self, Error> {
        let base = parse_base_url(base_url.unwrap_or(name.provider.home()))?;
        let own_key = name.provider.key_variable().filter(|_| base_url.is_none());
        if key_env.is_some_and(|variable| !is_variable_name(variable)) {
            // What was typed is not repeated: it is probably the key itself.
            return Err(Error::Setting {
                message: "The key's variable is not named in capitals, digits and `_`".into(),
                hint: "Give the variable's name, such as MY_API_KEY, and not the key.".into(),
            });
        }
        Ok(Self { name, base, key_variable: key_env.or(own_key).map(Into::into) })
    }

    pub(super) fn base_url(&self) -> &Url {
        &self.base
    }

    /// Whether this is the provider's own service, as opposed to a server that someone runs.
    pub fn is_hosted(&self) -> bool {
        let provider = self.name.provider;
        provider != Provider::Ollama && self.base.origin().ascii_serialization() == provider.home()
    }

    pub fn key(&self) -> Result<Option<String>, Error> {
        let Some(variable) = &self.key_variable else { return Ok(None) };
        let key = std::env::var(variable).unwrap_or_default();
        // A key pasted from a file often brings its line end along.
        let key = key.trim();
        if key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::NoKey { variable: variable.clone() });
        }
        Ok(Some(key.into()))
    }

    /// The URL of a route. People give base URLs with and without the API's version.
    pub(super) fn route(&self, version: &str, route: &[&str]) -> Url {
        let given: Vec<_> = self.base.path().split('/').filter(|part| !part.is_empty()).collect();
        let mut path = given.strip_suffix(route).unwrap_or(&given);
        if self.name.provider == Provider::Ollama {
            path = path.strip_suffix(&["v1"]).unwrap_or(path);
        }
        let has_version = match self.name.provider {
            // Compatible servers put the routes under any prefix.
            Provider::OpenAi => !path.is_empty(),
            _ => path.last().is_some_and(|last| *last == version || *last == "v1"),
        };
        let mut url = self.base.clone();
        url.set_path(&path.join("/"));
        url.path_segments_mut()
            .expect("an HTTP URL has a path")
            .pop_if_empty()
            .extend((!has_version).then_some(version))
            .extend(route);
        url
    }
}

/// All that a user should know before agreeing to a call.
impl fmt::Display for Endpoint {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "the model {} at {}", self.name, self.base.as_str().trim_end_matches('/'))?;
        self.key_variable.iter().try_for_each(|name| write!(out, ", with the key in {name}"))
    }
}

fn is_variable_name(name: &str) -> bool {
    let allowed = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_';
    !name.is_empty() && name.chars().all(allowed)
}

fn parse_base_url(typed: &str) -> Result<Url, Error> {
    let url = Url::parse(typed.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let Some(url) = url else {
        return Err(Error::Setting {
            message: "The base URL is not an http:// or https:// address".into(),
            hint: "Write it in full, such as http://127.0.0.1:8080/v1.".into(),
        });
    };
    let names_a_secret = |name: &str| {
        ["key", "token", "secret"].iter().any(|word| name.to_lowercase().contains(word))
    };
    if !url.username().is_empty()
        || url.password().is_some()
        || url.query_pairs().any(|(name, _)| names_a_secret(&name))
    {
        return Err(Error::Setting {
            message: "The base URL holds a password or a key, which would be written to disk"
                .into(),
            hint: "Put the key in an environment variable, and name it with `--key-env`.".into(),
        });
    }
    Ok(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn endpoint(name: &str, base_url: Option<&str>, key_env: Option<&str>) -> Endpoint {
        Endpoint::new(name.parse().unwrap(), base_url, key_env).unwrap()
    }

    #[test]
    fn a_providers_key_goes_to_another_server_only_when_named() {
        assert_eq!(
            endpoint("openai/m", None, None).key_variable.as_deref(),
            Some("OPENAI_API_KEY")
        );
        assert_eq!(endpoint("openai/m", Some("http://h"), None).key_variable.as_deref(), None);
        assert_eq!(
            endpoint("openai/m", Some("http://h"), Some("K")).key_variable.as_deref(),
            Some("K")
        );
    }

    #[test]
    fn a_base_url_means_the_same_however_it_is_written() {
        let url = |name, base, version, route: &[&str]| {
            endpoint(name, Some(base), None).route(version, route).to_string()
        };
        for base in ["http://h", "http://h/", "http://h/v1/", "http://h/v1/chat/completions"] {
            let url = url("openai/m", base, "v1", &["chat", "completions"]);
            assert_eq!(url, "http://h/v1/chat/completions");
        }
        for base in ["http://h/proxy", "http://h/proxy/v1"] {
            assert_eq!(url("anthropic/m", base, "v1", &["messages"]), "http://h/proxy/v1/messages");
        }
        for base in ["http://h", "http://h/v1", "http://h/api"] {
            assert_eq!(url("ollama/m", base, "api", &["chat"]), "http://h/api/chat");
        }
    }

    #[test]
    fn a_secret_in_a_setting_is_refused_and_not_repeated() {
        let name: ModelName = "OpenAI/org/model".parse().unwrap();
        for (base, key_env) in [
            ("http://me:hunter2@h", None),
            ("http://h/?api_key=hunter2", None),
            ("http://h", Some("sk-hunter2")),
        ] {
            let error = Endpoint::new(name.clone(), Some(base), key_env).unwrap_err();
            assert!(!format!("{error} {}", error.hint()).contains("hunter2"));
        }
    }

    #[test]
    fn a_misspelt_provider_gets_a_suggestion() {
        let error = "antropic/m".parse::<ModelName>().unwrap_err();
        assert!(error.hint().contains("`anthropic`?"));
    }
}
