//! The providers, one row each. All that is particular to one is in its row.

use super::Api;
use super::Effort::{self, High, Low, Max, Medium, Minimal, XHigh};

#[derive(Debug, PartialEq, Eq)]
pub struct Provider {
    pub name: &'static str,
    /// The server that is asked when no base URL is given.
    pub home: &'static str,
    /// The domains of its hosted service, each with the path of OpenAI's routes there.
    pub(super) domains: &'static [(&'static str, &'static str)],
    pub key_variable: Option<&'static str>,
    pub api: Api,
    /// A seat's default, in tokens. Every current model of the provider has at least this much.
    pub context: u64,
    pub efforts: &'static [Effort],
    /// Other servers speak its API. Where none does, a base URL leads to it by another way.
    pub(super) is_imitated: bool,
    pub(super) quirks: Quirks,
}

/// How a server departs from the plain form of its API.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Quirks {
    /// The name of the output limit in Chat Completions.
    pub limit_field: &'static str,
    /// The output limit for Anthropic's API, which demands one.
    pub default_limit: u64,
    /// Without `stream_options`, it would not count tokens. Others count anyway, and lack it.
    pub needs_stream_options: bool,
    /// It can hold an answer to a schema, and not merely to JSON.
    pub takes_schemas: bool,
    /// It fetches an image that is given by its URL.
    pub takes_image_urls: bool,
    /// In Chat Completions, a PDF is a `document_url` and not a `file`.
    pub takes_document_urls: bool,
    /// Thinking is turned off by a `thinking` field, and not by an effort.
    pub has_thinking_switch: bool,
    /// With tools, every one of the model's own messages must have a `reasoning_content`.
    pub demands_reasoning: bool,
    /// Its models whose names begin like this are cached only if a request has `cache_control`.
    pub caches_when_asked: Option<&'static str>,
    /// It sends requests with the same `prompt_cache_key` to the same cache.
    pub takes_cache_key: bool,
}

const PLAIN: Quirks = Quirks {
    limit_field: "max_tokens",
    default_limit: 16_384,
    needs_stream_options: true,
    takes_schemas: true,
    takes_image_urls: true,
    takes_document_urls: false,
    has_thinking_switch: false,
    demands_reasoning: false,
    caches_when_asked: None,
    takes_cache_key: false,
};

/// A server that someone runs, and of which nothing is known.
pub(super) const SELF_HOSTED: Provider = Provider { domains: &[], context: 32_768, ..HOSTED };

/// What a row leaves unsaid. It also stands for the services that have no name of their own here.
const HOSTED: Provider = Provider {
    name: "",
    home: "",
    domains: &[
        ("api.cerebras.ai", "v1"),
        ("api.deepinfra.com", "v1/openai"),
        ("api.fireworks.ai", "inference/v1"),
        ("api.moonshot.ai", "v1"),
        ("api.together.ai", "v1"),
        ("api.together.xyz", "v1"),
        ("api.z.ai", "api/paas/v4"),
    ],
    key_variable: None,
    api: Api::Chat,
    context: 128_000,
    efforts: &Effort::ALL,
    is_imitated: false,
    quirks: PLAIN,
};

pub static PROVIDERS: [Provider; 9] = [
    Provider {
        name: "openai",
        home: "https://api.openai.com",
        domains: &[
            ("api.openai.com", "v1"),
            ("openai.azure.com", "openai/v1"),
            ("openai.azure.us", "openai/v1"),
            ("cognitiveservices.azure.com", "openai/v1"),
            ("api.cognitive.microsoft.com", "openai/v1"),
            ("services.ai.azure.com", "openai/v1"),
        ],
        key_variable: Some("OPENAI_API_KEY"),
        api: Api::Responses,
        is_imitated: true,
        quirks: Quirks { limit_field: "max_completion_tokens", takes_cache_key: true, ..PLAIN },
        ..HOSTED
    },
    Provider {
        name: "anthropic",
        home: "https://api.anthropic.com",
        domains: &[("api.anthropic.com", "v1")],
        key_variable: Some("ANTHROPIC_API_KEY"),
        api: Api::Anthropic,
        efforts: &[Effort::None, Low, Medium, High, XHigh, Max],
        is_imitated: true,
        quirks: Quirks { default_limit: 64_000, ..PLAIN },
        ..HOSTED
    },
    Provider {
        name: "gemini",
        home: "https://generativelanguage.googleapis.com",
        domains: &[("generativelanguage.googleapis.com", "v1beta/openai")],
        key_variable: Some("GEMINI_API_KEY"),
        api: Api::Gemini,
        efforts: &[Effort::None, Minimal, Low, Medium, High, XHigh],
        is_imitated: true,
        ..HOSTED
    },
    Provider {
        name: "ollama",
        home: "http://127.0.0.1:11434",
        domains: &[],
        api: Api::Ollama,
        context: 16_384,
        efforts: &[Effort::None, Low, Medium, High, Max],
        quirks: Quirks { takes_image_urls: false, ..PLAIN },
        ..HOSTED
    },
    Provider {
        name: "openrouter",
        home: "https://openrouter.ai/api/v1",
        domains: &[("openrouter.ai", "api/v1")],
        key_variable: Some("OPENROUTER_API_KEY"),
        quirks: Quirks { caches_when_asked: Some("anthropic/"), ..PLAIN },
        ..HOSTED
    },
    Provider {
        name: "deepseek",
        home: "https://api.deepseek.com",
        domains: &[("api.deepseek.com", "")],
        key_variable: Some("DEEPSEEK_API_KEY"),
        quirks: Quirks {
            takes_schemas: false,
            has_thinking_switch: true,
            demands_reasoning: true,
            ..PLAIN
        },
        ..HOSTED
    },
    Provider {
        name: "groq",
        home: "https://api.groq.com/openai/v1",
        domains: &[("api.groq.com", "openai/v1")],
        key_variable: Some("GROQ_API_KEY"),
        efforts: &[Effort::None, Low, Medium, High],
        quirks: Quirks {
            limit_field: "max_completion_tokens",
            needs_stream_options: false,
            ..PLAIN
        },
        ..HOSTED
    },
    Provider {
        name: "mistral",
        home: "https://api.mistral.ai",
        domains: &[("mistral.ai", "v1")],
        key_variable: Some("MISTRAL_API_KEY"),
        quirks: Quirks { needs_stream_options: false, takes_document_urls: true, ..PLAIN },
        ..HOSTED
    },
    Provider {
        name: "xai",
        home: "https://api.x.ai",
        domains: &[("api.x.ai", "v1")],
        key_variable: Some("XAI_API_KEY"),
        efforts: &[Effort::None, Low, Medium, High, XHigh],
        quirks: Quirks { limit_field: "max_completion_tokens", ..PLAIN },
        ..HOSTED
    },
];

/// The service that a host belongs to, and the path of OpenAI's routes there.
pub(super) fn at_host(host: &str) -> Option<(&'static Provider, &'static str)> {
    let is_within = |domain: &str| {
        host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    };
    PROVIDERS.iter().chain([&HOSTED]).find_map(|provider| {
        let (_, path) = provider.domains.iter().find(|(domain, _)| is_within(domain))?;
        Some((provider, *path))
    })
}
