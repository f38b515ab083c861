//! The coding agents whose command lines Substrate knows.

use std::path::PathBuf;
use std::{env, fmt};

use serde::{Deserialize, Serialize};

use crate::models::{Effort, Error};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Preset {
    Claude,
    Codex,
    Gemini,
}

impl Preset {
    pub const ALL: [Self; 3] = [Self::Claude, Self::Codex, Self::Gemini];

    pub fn program(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
        }
    }

    /// The argument that sets how much it thinks.
    pub(crate) fn effort_argument(self, typed: &str) -> Result<String, Error> {
        let (flag, levels) = match self {
            Self::Claude => ("--effort=", &Effort::ALL[Effort::Low as usize..]),
            Self::Codex => ("--config=model_reasoning_effort=", &Effort::ALL[..]),
            Self::Gemini => ("", &[][..]),
        };
        let effort = typed.parse::<Effort>()?.among(levels, &self.to_string())?;
        Ok(format!("{flag}{}", effort.name()))
    }

    /// The folder of the user's own settings for it.
    pub(crate) fn home(self) -> Option<PathBuf> {
        let given = |name| env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
        let usual = |name| Some(env::home_dir()?.join(name));
        match self {
            Self::Claude => given("CLAUDE_CONFIG_DIR").or_else(|| usual(".claude")),
            Self::Codex => given("CODEX_HOME").or_else(|| usual(".codex")),
            Self::Gemini => Some(given("GEMINI_CLI_HOME").or_else(env::home_dir)?.join(".gemini")),
        }
    }
}

impl fmt::Display for Preset {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
        })
    }
}
