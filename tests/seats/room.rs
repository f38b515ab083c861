//! A scratch project with one room, `r`, which `chair` moderates.

use std::fs::Permissions;
use std::ops::Deref;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use substrate_test_support::mock_model::Server;
use substrate_test_support::{Project, Running, eventually, project};

pub struct Room(Project);

impl Deref for Room {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.0
    }
}

impl Room {
    pub fn new(seats: &str) -> Self {
        Self::with(&["--seats", seats])
    }

    pub fn with(options: &[&str]) -> Self {
        let room = Self(project!());
        room.json(
            &[&["new", "r", "--topic", "Drop XML?", "--moderator", "chair"], options].concat(),
        );
        room
    }

    pub fn add(&self, name: &str, options: &[&str]) -> Value {
        self.json(&[&["agent", "add", name], options].concat())
    }

    pub fn add_script(&self, name: &str, script: &str) {
        self.add(name, &["--", "sh", "-c", script]);
    }

    pub fn add_model(&self, name: &str, provider: &str, server: &Server, options: &[&str]) {
        // Where several providers share an API, the name says whose SDK is to check the requests.
        let has_own_api = ["openai", "anthropic", "gemini", "ollama"].contains(&provider);
        let model = if has_own_api { "mock".into() } else { format!("{provider}-mock") };
        let model = format!("{provider}/{model}");
        self.add(name, &[&["--model", &model, "--base-url", &server.url], options].concat());
    }

    pub fn attend(&self) -> Running {
        Running::quiet(self.command(&["attend", "r"]))
    }

    /// As on a machine where bubblewrap does not work.
    pub fn without_sandbox(&self, arguments: &[&str]) -> Command {
        let broken =
            self.write("../broken/bwrap", "#!/bin/sh\necho 'No new namespace' >&2; exit 1\n");
        std::fs::set_permissions(&broken, Permissions::from_mode(0o755)).unwrap();
        let folder = broken.parent().unwrap().display();
        let mut command = self.command(arguments);
        command.env("PATH", format!("{folder}:{}", std::env::var("PATH").unwrap()));
        command
    }

    /// An act of the moderator's, such as `["say", "Go."]`.
    #[track_caller]
    pub fn chair(&self, act: &[&str]) -> Value {
        self.json(&[&[act[0], "r", "--as", "chair"], &act[1..]].concat())
    }

    pub fn status(&self) -> Value {
        self.json(&["status", "r"])
    }

    /// All of them, as the moderator sees them.
    pub fn entries(&self) -> Vec<Value> {
        self.json_lines(&["read", "r", "--all", "--as", "chair"])
    }

    /// Waits for entry `seq`.
    pub fn entry(&self, seq: u64) -> Value {
        let path = self.path().join(format!(".substrate/rooms/r/entries/{seq:06}.md"));
        eventually(&format!("entry {seq} is written"), || path.exists().then_some(()));
        self.entries().swap_remove(seq as usize - 1)
    }

    /// Says `text`, and returns what follows until the floor is back or the room pauses.
    pub fn round(&self, text: &str) -> Vec<Value> {
        self.after(&["say", text])
    }

    pub fn after(&self, act: &[&str]) -> Vec<Value> {
        let seq = self.chair(act)["seq"].as_u64().unwrap();
        self.settle();
        self.entries().split_off(seq as usize)
    }

    pub fn settle(&self) -> Value {
        let is_settled =
            |status: &Value| status["floor"] == "chair" || status["status"] != "active";
        eventually("the floor is back", || Some(self.status()).filter(is_settled))
    }

    /// Waits until a script has written the file, with its line end.
    pub fn file(&self, name: &str) -> String {
        let read = || std::fs::read_to_string(self.path().join(name)).ok();
        eventually(&format!("{name} is written"), || read().filter(|text| text.ends_with('\n')))
    }

    pub fn events(&self, run: &Value) -> Vec<Value> {
        let record = self.read(&format!(".substrate/runs/{}/record.jsonl", run.as_str().unwrap()));
        record
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap()["event"].take())
            .collect()
    }

    /// The room verifies, and each run that an entry names replays without running anything.
    #[track_caller]
    pub fn assert_sound(&self) {
        self.run(&["verify", "r"]).ok();
        for entry in self.entries() {
            for (run, level) in
                entry["run"].as_str().iter().flat_map(|run| ["1", "2", "3b"].map(|it| (run, it)))
            {
                self.run(&["replay", run, "--level", level]).ok();
            }
        }
    }

    /// Pauses during a turn, which keeps its answer between the record and the room. The seat's
    /// script must make the file `runs`, and answer once there is a file `go`.
    pub fn hold_an_answer(&self) {
        self.chair(&["say", "Go."]);
        self.file("runs");
        self.chair(&["pause"]);
        self.write("go", "");
        eventually("it answers", || {
            self.stored(".substrate/runs").contains("\"answer\",\"sender").then_some(())
        });
    }

    /// The contents of every file under `folder`, joined.
    pub fn stored(&self, folder: &str) -> String {
        fn walk(path: &Path) -> String {
            match path.read_dir() {
                Ok(children) => children.map(|child| walk(&child.unwrap().path())).collect(),
                Err(_) => String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into(),
            }
        }
        walk(&self.path().join(folder))
    }
}

/// Waits until the process whose id a script wrote has ended.
pub fn wait_for_death(id: &str) {
    eventually(&format!("process {id} has ended"), || {
        let state =
            Command::new("ps").args(["-o", "stat=", "-p", id.trim()]).output().unwrap().stdout;
        matches!(state.trim_ascii().first(), None | Some(b'Z')).then_some(())
    });
}

/// A script's way to wait until the test makes a file.
pub fn until(file: &str) -> String {
    format!("while [ ! -e {file} ]; do sleep 0.02; done")
}
