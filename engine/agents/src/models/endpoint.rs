//! Which model to ask, where it is, and which key may go there.
//!
//! A provider's own key goes only to that provider. Another server gets a key only when the user
//! names its variable.

use std::fmt;
use std::str::FromStr;

use reqwest::Url;
use substrate_text::did_you_mean;

use super::provider::{self, Quirks, SELF_HOSTED};
use super::{Api, Effort, Error, PROVIDERS, Provider};

/// `PROVIDER/MODEL`. The model's own name may hold more slashes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModelName {
    pub provider: &'static Provider,
    pub model: String,
}

impl FromStr for ModelName {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self, Error> {
        let names = PROVIDERS.each_ref().map(|provider| provider.name);
        let wrong = |cause: &str, near: String| Error::Setting {
            message: format!("`{typed}` {cause}"),
            hint: format!("{near}Write PROVIDER/MODEL; the providers are {}.", names.join(", ")),
        };
        let (provider, model) = typed.trim().split_once('/').unwrap_or_default();
        if model.is_empty() {
            let near = maker(typed).filter(|_| provider.is_empty()).map(|maker| {
                let is_a_model = typed.contains(|c: char| c == '-' || c.is_ascii_digit());
                format!(
                    "Did you mean `{maker}/{}`? ",
                    if is_a_model { typed.trim() } else { "MODEL" }
                )
            });
            return Err(wrong(
                "does not name both a provider and a model",
                near.unwrap_or_default(),
            ));
        }
        match PROVIDERS.iter().find(|known| known.name.eq_ignore_ascii_case(provider)) {
            Some(provider) => Ok(Self { provider, model: model.into() }),
            None => {
                // `grok` is xAI's model, and one letter from Groq, so the model's name decides.
                let spelt_alike = Some(did_you_mean(provider, names)).filter(|it| !it.is_empty());
                let of = |name| maker(name).map(|maker| format!("Did you mean `{maker}`? "));
                let near = match maker(provider) {
                    Some("xai") if maker(model).is_none() => spelt_alike.or_else(|| of(provider)),
                    _ => of(provider).or(spelt_alike).or_else(|| of(model)),
                };
                Err(wrong("names an unknown provider", near.unwrap_or_default()))
            }
        }
    }
}

/// The provider that goes with the name of a company, or of a family of models.
pub(crate) fn maker(name: &str) -> Option<&'static str> {
    const MAKERS: [(&str, &[&str]); 6] = [
        ("openai", &["openai", "gpt", "chatgpt", "azure"]),
        ("anthropic", &["anthropic", "claude", "opus", "sonnet", "haiku"]),
        ("gemini", &["gemini", "google"]),
        ("deepseek", &["deepseek"]),
        ("mistral", &["mistral", "codestral", "devstral", "magistral"]),
        ("xai", &["xai", "grok"]),
    ];
    let name = name.trim().to_lowercase();
    let found = MAKERS.iter().find(|(_, starts)| starts.iter().any(|it| name.starts_with(it)));
    found.map(|(provider, _)| *provider)
}

impl fmt::Display for ModelName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.provider.name, self.model)
    }
}

/// A model and the way to it. It holds the name of a key's variable, never the key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    pub name: ModelName,
    pub api: Api,
    /// `None` leaves it to the model.
    pub effort: Option<Effort>,
    /// Whose server this is, which its address may tell better than the model's name does.
    server: &'static Provider,
    base: Url,
    key_variable: Option<String>,
}

impl Endpoint {
    pub fn new(
        name: ModelName,
        base_url: Option<&str>,
        key_env: Option<&str>,
    ) -> Result<Self, Error> {
        let base = parse_base_url(base_url.unwrap_or(name.provider.home))?;
        let own_key = name.provider.key_variable.filter(|_| base_url.is_none());
        if key_env.is_some_and(|variable| !is_variable_name(variable)) {
            // What was typed is not repeated: it is probably the key itself.
            return Err(Error::Setting {
                message: "The key's variable is not named in capitals, digits and `_`".into(),
                hint: "Give the variable's name, such as MY_API_KEY, and not the key.".into(),
            });
        }
        let server = match provider::at_host(base.host_str().unwrap_or_default()) {
            Some((server, _)) => server,
            None if name.provider.is_imitated => &SELF_HOSTED,
            None => name.provider,
        };
        let api = default_api(name.provider, server, &base);
        let key_variable = key_env.or(own_key).map(Into::into);
        Ok(Self { name, api, effort: None, server, base, key_variable })
    }

    /// Takes `--api` and `--effort` as they were typed.
    pub fn with(mut self, api: Option<&str>, effort: Option<&str>) -> Result<Self, Error> {
        self.api = api.map_or(Ok(self.api), str::parse)?;
        if self.api == Api::Responses && matches!(self.server.api, Api::Anthropic | Api::Gemini) {
            let message = format!("`{}` does not serve the Responses API", self.server.name);
            return Err(Error::setting(message, "Leave `api` out, or give a base URL."));
        }
        if let Some(typed) = effort {
            let provider =
                if self.server.name.is_empty() { self.name.provider } else { self.server };
            let who = format!("`{}`", provider.name);
            self.effort = Some(typed.parse::<Effort>()?.among(provider.efforts, &who)?);
        }
        Ok(self)
    }

    /// Whether this is a provider's service, as opposed to a server that someone runs.
    pub fn is_hosted(&self) -> bool {
        !self.server.domains.is_empty()
    }

    /// In tokens.
    pub fn default_context(&self) -> u64 {
        // Ollama's other routes can't set the context, and drop what does not fit its default.
        let is_fixed = self.server.api == Api::Ollama && self.api != Api::Ollama;
        if is_fixed { 4096 } else { self.server.context }
    }

    /// Whether a request's `cache` has any effect there.
    pub(crate) fn caches_when_asked(&self) -> bool {
        let family = self.quirks().caches_when_asked;
        self.api == Api::Anthropic || family.is_some_and(|it| self.name.model.starts_with(it))
    }

    pub(super) fn quirks(&self) -> &'static Quirks {
        &self.server.quirks
    }

    /// As `base_url` and `key_env` would give them.
    pub(crate) fn server_and_key(&self) -> (&str, Option<&str>) {
        (self.base.as_str(), self.key_variable.as_deref())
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
        let given = segments(self.base.path());
        let mut path = given.strip_suffix(route).unwrap_or(&given);
        if self.api == Api::Ollama {
            path = path.strip_suffix(&["v1"]).unwrap_or(path);
        }
        let has_version = path.last().is_some_and(|last| *last == version || *last == "v1");
        self.url(
            &[path, if has_version { &[] } else { std::slice::from_ref(&version) }].concat(),
            route,
        )
    }

    /// The same for OpenAI's routes, which servers put under any prefix.
    pub(super) fn openai_route(&self, route: &[&str]) -> Url {
        let given = segments(self.base.path());
        let routes: [&[&str]; 2] = [&["chat", "completions"], &["responses"]];
        let path = routes.iter().find_map(|route| given.strip_suffix(*route)).unwrap_or(&given);
        // A URL that ends in the route is complete. Ollama's own routes are under `/api`.
        let is_bare = given.is_empty() || self.server.api == Api::Ollama && given == ["api"];
        let known = provider::at_host(self.base.host_str().unwrap_or_default());
        let usual = segments(known.map_or("v1", |(_, path)| path));
        self.url(if is_bare { &usual } else { path }, route)
    }

    fn url(&self, path: &[&str], route: &[&str]) -> Url {
        let mut url = self.base.clone();
        url.set_path(&path.join("/"));
        url.path_segments_mut().expect("an HTTP URL has a path").pop_if_empty().extend(route);
        url
    }
}

fn segments(path: &str) -> Vec<&str> {
    path.split('/').filter(|part| !part.is_empty()).collect()
}

fn default_api(named: &Provider, server: &Provider, base: &Url) -> Api {
    let path = segments(base.path());
    match path.last().copied() {
        _ if !named.api.is_openai() => named.api,
        Some("responses") => Api::Responses,
        Some("completions") => Api::Chat,
        // Azure's older addresses, one for each deployment, have no other route.
        _ if path.contains(&"deployments") || !server.api.is_openai() => Api::Chat,
        _ => server.api,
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

    #[test]
    fn a_wrong_name_is_told_the_provider_that_was_meant() {
        for (typed, meant) in [
            ("opnai/x", "openai"),
            ("claude/opus", "anthropic"),
            ("google/x", "gemini"),
            ("grok/grok-4", "xai"),
            ("grok/llama-3", "groq"),
            ("gpt-5", "openai/gpt-5"),
            ("claude", "anthropic/MODEL"),
        ] {
            let error = format!("{:?}", typed.parse::<ModelName>().unwrap_err());
            assert!(error.contains(&format!("Did you mean `{meant}`?")), "{error}");
        }
    }

    fn endpoint(name: &str, base_url: Option<&str>, key_env: Option<&str>) -> Endpoint {
        Endpoint::new(name.parse().unwrap(), base_url, key_env).unwrap()
    }

    fn address(name: &str, base_url: Option<&str>) -> String {
        let endpoint = endpoint(name, base_url, None);
        (crate::models::apis::dialect(endpoint.api).url)(&endpoint).into()
    }

    #[test]
    fn each_provider_has_its_address() {
        for (name, expected) in [
            ("openai/m", "https://api.openai.com/v1/responses"),
            ("openrouter/org/m", "https://openrouter.ai/api/v1/chat/completions"),
            ("deepseek/m", "https://api.deepseek.com/chat/completions"),
            ("groq/m", "https://api.groq.com/openai/v1/chat/completions"),
            ("mistral/m", "https://api.mistral.ai/v1/chat/completions"),
            ("xai/m", "https://api.x.ai/v1/chat/completions"),
        ] {
            assert_eq!(address(name, None), expected);
            assert!(endpoint(name, None, None).is_hosted());
        }
    }

    #[test]
    fn a_hosted_service_is_known_by_its_address() {
        for (base, route) in [
            ("https://eu.api.openai.com", "/v1/responses"),
            ("https://api.openai.com/v1/chat/completions", ""),
            ("https://mine.openai.azure.com", "/openai/v1/responses"),
            ("https://mine.services.ai.azure.com/openai/v1", "/responses"),
            ("https://mine.openai.azure.com/openai/deployments/m", "/chat/completions"),
            ("https://openrouter.ai/api/v1", "/chat/completions"),
            ("https://generativelanguage.googleapis.com/v1beta/openai", "/chat/completions"),
            ("https://api.together.xyz/v1", "/chat/completions"),
        ] {
            let found = endpoint("openai/m", Some(base), None);
            assert_eq!(address("openai/m", Some(base)), format!("{base}{route}"));
            assert_eq!((found.is_hosted(), found.default_context()), (true, 128_000), "{base}");
            assert_eq!(found.key_variable, None);
        }
        for base in ["https://notopenrouter.ai", "https://vm.cloudapp.azure.com", "http://h:8080"] {
            let found = endpoint("openai/m", Some(base), None);
            assert_eq!((found.is_hosted(), found.api), (false, Api::Chat), "{base}");
        }
        assert!(!endpoint("ollama/m", None, None).is_hosted());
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
            assert_eq!(address("openai/m", Some(base)), "http://h/v1/chat/completions");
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
