//! What a call returns, and the record of what it did.

use chrono::{SecondsFormat, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use substrate_kernel::Problem;

use crate::error::Error;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Outcome {
    /// The call's id.
    pub id: String,
    /// The text to hand to a model. On an error it ends with the cause and the cure.
    pub output: String,
    pub is_error: bool,
    /// The output is not the whole or exact text, and a note in it says why.
    pub truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<ProblemSchema>")]
    pub error: Option<Problem>,
    /// From List and Glob.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paths: Option<Vec<String>>,
    /// From Bash, unless the command was stopped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stdout: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stderr: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub effects: Vec<Effect>,
}

/// An error, with what to do about it.
#[derive(JsonSchema)]
#[schemars(rename = "Problem")]
pub struct ProblemSchema {
    pub code: String,
    pub message: String,
    pub hint: String,
}

impl Outcome {
    pub(crate) fn text(output: String) -> Self {
        Self { output, ..Self::default() }
    }

    /// Adds a line of our own after the tool's output.
    pub(crate) fn say(&mut self, line: &str) {
        if !self.output.is_empty() && !self.output.ends_with('\n') {
            self.output.push('\n');
        }
        self.output.push_str(line);
    }

    pub(crate) fn mark_cut(&mut self, why: &str) {
        self.truncated = true;
        self.say(&format!("[{why}]"));
    }

    pub(crate) fn fail(&mut self, error: impl Into<Problem>) {
        let problem = error.into();
        self.say(&format!("{} {}", problem.message, problem.hint));
        self.is_error = true;
        self.error = Some(problem);
    }
}

impl From<Error> for Outcome {
    fn from(error: Error) -> Self {
        let mut outcome = Self::default();
        outcome.fail(error);
        outcome
    }
}

/// One thing that a call did: ran a command, or changed a file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Effect {
    pub session_id: String,
    pub call_id: String,
    pub tool: String,
    /// When the call started, in RFC 3339.
    pub at: String,
    pub kind: EffectKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// From the top of the workspace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// `sha256:` and the hash of the file's contents, or of a link's target.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum EffectKind {
    #[default]
    Ran,
    Created,
    Modified,
    Deleted,
    /// A crash cut the call short. A command's changes to files follow as effects of their own.
    Interrupted,
}

/// In RFC 3339, as records have it.
pub fn now() -> String {
    Utc::now().to_rfc3339_opts(SecondsFormat::Millis, true)
}
