//! The tools inside this process, on a folder that exists: for seats, topologies and MCP clients.

use std::path::Path;

use substrate_durable::Scratch;
use substrate_durable::remove_tree;
use substrate_kernel::{Problem, ToolCall};
use substrate_text::OrLog;
use substrate_workspace::protection::Secrets;
use substrate_workspace::{Checkout, Origin};

use crate::cancel::Cancel;
use crate::environment::{Environment, Places};
use crate::error::{Error, Result};
use crate::outcome::Outcome;
use crate::policy::Policy;
use crate::tools::{Rights, Tool};

const SESSION: &str = "local";

/// One environment with one session, which last as long as this value. Secret files are hidden.
/// Its methods block.
pub struct Toolbox {
    environment: Environment,
    rights: Rights,
    folder: Scratch,
}

impl Toolbox {
    pub fn open(root: &Path, rights: Rights) -> Result<Self> {
        Self::with_policy(root, rights.policy())
    }

    /// Its commands see the checkout at the project's path.
    pub fn in_checkout(checkout: &Checkout, rights: Rights) -> Result<Self> {
        Self::new(&checkout.folder, rights.policy(), Some(checkout.origin.clone()))
    }

    pub fn with_policy(root: &Path, policy: Policy) -> Result<Self> {
        Self::new(root, policy, None)
    }

    fn new(root: &Path, policy: Policy, origin: Option<Origin>) -> Result<Self> {
        let rights = match (policy.process.allow_exec, policy.write_roots.is_empty()) {
            (true, _) => Rights::Exec,
            (false, false) => Rights::Write,
            (false, true) => Rights::Read,
        };
        let folder = Scratch::new()?;
        let places = Places {
            workspace: root,
            folder: folder.path(),
            lasts: false,
            private: folder.path(),
            origin,
        };
        Ok(Self {
            environment: Environment::open(places, policy, Secrets::Hidden)?,
            rights,
            folder,
        })
    }

    /// The tools to offer. A call to any other is refused by the policy.
    pub fn tools(&self) -> Vec<Tool> {
        self.rights.tools()
    }

    /// A call that changes things and repeats an earlier one's id gets the earlier result.
    pub fn call(&self, call: &ToolCall, cancel: &Cancel) -> Outcome {
        self.environment.call(SESSION, call, cancel)
    }

    /// Runs a well-formed call only if no other is running.
    pub fn try_call(&self, call: &ToolCall) -> Option<Outcome> {
        self.environment.try_call(SESSION, call)
    }
}

impl Drop for Toolbox {
    fn drop(&mut self) {
        self.environment.end();
        remove_tree(self.folder.path()).or_log("remove the tools' scratch folder");
    }
}

/// Runs a command in a real sandbox. Returns a line that says what works, or the cause and cure.
pub fn check_sandbox() -> std::result::Result<String, Problem> {
    let workspace = Scratch::new().map_err(Error::from)?;
    let input = serde_json::json!({"command": "echo \"Bash $BASH_VERSION\""});
    let call = ToolCall { id: "check".into(), name: Tool::Bash.name().into(), input };
    let outcome = Toolbox::open(workspace.path(), Rights::Exec)?.call(&call, &Cancel::default());
    outcome
        .error
        .map_or(Ok(format!("Commands run in a sandbox, with {}.", outcome.output.trim())), Err)
}
