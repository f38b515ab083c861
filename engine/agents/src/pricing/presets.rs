//! Which model a coding agent runs on, and whether a subscription covers its work.

use std::env;
use std::path::PathBuf;

use serde_json::Value;

use super::{Price, Pricing};
use crate::Preset;

const MAX_SETTINGS_BYTES: u64 = 1 << 20;

impl Preset {
    /// As far as it can be known before the agent runs.
    pub(crate) fn pricing(self, model: Option<&str>, given: Option<Price>) -> Pricing {
        let (provider, (usual_model, is_notional)) = match self {
            // It says both when it starts.
            Self::Claude => ("anthropic", (None, false)),
            Self::Codex => ("openai", codex_settings()),
            Self::Gemini => ("gemini", gemini_settings()),
        };
        let model = model.map(String::from).or(usual_model).map(|model| (provider, model));
        Pricing { given, model, is_summed: true, is_notional }
    }
}

impl Pricing {
    /// Claude Code's first event names its model, by which a turn that is stopped is priced.
    pub(crate) fn learn(&mut self, event: &Value) {
        const OTHER_BILLS: [&str; 4] = [
            "ANTHROPIC_AUTH_TOKEN",
            "CLAUDE_CODE_USE_BEDROCK",
            "CLAUDE_CODE_USE_FOUNDRY",
            "CLAUDE_CODE_USE_VERTEX",
        ];
        if event["type"] == "system" && event["subtype"] == "init" {
            let model = event["model"].as_str().map(|model| model.trim_end_matches("[1m]"));
            self.model = model.map(|model| ("anthropic", model.into()));
            self.is_notional = event["apiKeySource"] == "none" && !OTHER_BILLS.iter().any(is_set);
        }
    }
}

/// Its model, and whether it is signed in with ChatGPT. Its output tells neither.
fn codex_settings() -> (Option<String>, bool) {
    let home = Preset::Codex.home().unwrap_or_default();
    let config = read(home.join("config.toml"));
    let setting = |key: &str| {
        let top = config.lines().take_while(|line| !line.trim_start().starts_with('['));
        let (_, value) = top.filter_map(|it| it.split_once('=')).find(|it| it.0.trim() == key)?;
        value.split(['"', '\'']).nth(1).map(String::from)
    };
    let login: Value = serde_json::from_str(&read(home.join("auth.json"))).unwrap_or_default();
    let is_billed = is_set(&"CODEX_API_KEY")
        || login["auth_mode"] == "apikey"
        || login["auth_mode"].is_null() && login["OPENAI_API_KEY"].is_string()
        || setting("model_provider").is_some_and(|provider| provider != "openai");
    // A profile may name another model.
    (setting("model").filter(|_| setting("profile").is_none()), !is_billed)
}

/// Its model, and whether it is signed in with a Google account.
fn gemini_settings() -> (Option<String>, bool) {
    let text = read(Preset::Gemini.home().unwrap_or_default().join("settings.json"));
    let settings: Value = serde_json::from_str(&text).unwrap_or_default();
    let model = env::var("GEMINI_MODEL").ok();
    // The file may have comments, which JSON does not allow.
    let is_signed_in = text.contains("\"oauth-personal\"");
    (model.or_else(|| settings["model"]["name"].as_str().map(String::from)), is_signed_in)
}

fn read(path: PathBuf) -> String {
    substrate_text::read_file(&path, MAX_SETTINGS_BYTES).unwrap_or_default()
}

fn is_set(variable: &&str) -> bool {
    env::var_os(variable).is_some_and(|value| !value.is_empty())
}
