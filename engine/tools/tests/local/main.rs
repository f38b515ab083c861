//! The tools, used inside one process on scratch folders.

mod commands;
mod files;
mod search;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use substrate_kernel::ToolCall;
use substrate_tools::{Cancel, Outcome, Policy, Toolbox};
use tempfile::TempDir;

/// A workspace inside a scratch folder, so that there is an outside to try for.
struct Bench {
    tools: Toolbox,
    root: PathBuf,
    scratch: TempDir,
}

impl Bench {
    fn new() -> Self {
        Self::with(json!({"process": {"allowExec": true}}))
    }

    fn with(policy: Value) -> Self {
        let scratch = TempDir::new().unwrap();
        let root = scratch.path().join("project");
        std::fs::create_dir(&root).unwrap();
        let policy: Policy = serde_json::from_value(policy).unwrap();
        Self { tools: Toolbox::with_policy(&root, policy).unwrap(), root, scratch }
    }

    fn call(&self, name: &str, input: Value) -> Outcome {
        self.tools.call(&call(name, input), &Cancel::default())
    }

    #[track_caller]
    fn ok(&self, name: &str, input: Value) -> String {
        let outcome = self.call(name, input);
        assert!(!outcome.is_error, "{outcome:?}");
        outcome.output
    }

    /// The code of the error that the call must give.
    #[track_caller]
    fn refusal(&self, name: &str, input: Value) -> String {
        let outcome = self.call(name, input);
        assert!(outcome.is_error, "{outcome:?}");
        outcome.error.unwrap().code.into()
    }

    fn bash(&self, command: &str) -> Outcome {
        self.call("Bash", json!({"command": command}))
    }

    fn put(&self, path: &str, contents: impl AsRef<[u8]>) {
        put(&self.root, path, contents);
    }

    #[track_caller]
    fn text(&self, path: &str) -> String {
        std::fs::read_to_string(self.root.join(path)).unwrap()
    }
}

fn call(name: &str, input: Value) -> ToolCall {
    ToolCall { id: uuid::Uuid::new_v4().to_string(), name: name.into(), input }
}

fn put(root: &Path, path: &str, contents: impl AsRef<[u8]>) {
    let path = root.join(path);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, contents).unwrap();
}
