//! Real git, and formatters, at work in a project while Substrate runs there.

mod committing;
mod formatters;
mod interleaved;
mod local_files;
mod merging;
mod removing;
mod running;

use std::fs;
use std::ops::Deref;

use serde_json::Value;
use substrate_test_support::{Project, Ran, Running, eventually, project, text};

/// A repository with the room `r`, which `chair` moderates. The tag `before` has no space.
struct Repo(Project);

impl Deref for Repo {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.0
    }
}

impl Repo {
    /// The room is not committed yet.
    fn new(options: &[&str]) -> Self {
        let repo = Self(project!());
        let settings = "[user]\nname = Test\nemail = test@example.com\n[gc]\nauto = 0\n";
        repo.write("../home/.gitconfig", settings);
        repo.write("work.txt", "First\n");
        repo.sh("git init -qb main; git add -A; git commit -qm before; git tag before");
        repo.json(&[&["new", "r", "--topic", "XML?", "--as", "chair"], options].concat());
        repo
    }

    /// With the one seat `a`, and the room committed.
    fn committed() -> Self {
        let repo = Self::new(&["--seats", "a"]);
        repo.commit();
        repo
    }

    #[track_caller]
    fn sh(&self, script: &str) -> String {
        self.try_sh(script).ok()
    }

    fn try_sh(&self, script: &str) -> Ran {
        self.shell(script).env("GIT_EDITOR", "true").output().unwrap().into()
    }

    #[track_caller]
    fn commit(&self) {
        self.sh("git add -A; git commit -qm work");
    }

    #[track_caller]
    fn assert_clean(&self) {
        assert_eq!(self.sh("git status --porcelain"), "");
    }

    #[track_caller]
    fn status(&self) -> Value {
        self.json(&["status", "r"])
    }

    /// As whoever has the floor.
    #[track_caller]
    fn say(&self, said: &str) -> Value {
        self.json(&["say", "r", "--as", text(&self.status()["floor"]), "--", said])
    }

    #[track_caller]
    fn say_all(&self, said: &[&str]) {
        said.iter().for_each(|said| _ = self.say(said));
    }

    /// The messages of a room that verifies.
    #[track_caller]
    fn bodies(&self, room: &str) -> Vec<String> {
        self.json(&["verify", room]);
        let entries = self.json_lines(&["read", room]);
        let messages = entries.iter().filter(|entry| entry["kind"] == "message");
        messages.map(|entry| text(&entry["body"]).into()).collect()
    }

    /// The agent notes each turn that it begins in `turns`, beside the project, and then runs `script`.
    fn add_agent(&self, name: &str, script: &str) {
        let script = format!("cat > $HOME/briefing; echo {name} >> $HOME/turns; {script}");
        self.json(&["agent", "add", name, "--", "sh", "-c", &script]);
    }

    fn in_home(&self, name: &str) -> String {
        fs::read_to_string(self.home().join(name)).unwrap_or_default()
    }

    fn turns_begun(&self) -> usize {
        self.in_home("turns").lines().count()
    }

    /// Its output goes to the file `log`, beside the project.
    fn attend(&self, log: &str) -> Running {
        let file = fs::File::create(self.home().join(log)).unwrap();
        let driver = Running(self.command(&["attend", "r"]).stdout(file).spawn().unwrap());
        self.until_told(log, "\n");
        driver
    }

    #[track_caller]
    fn until_told(&self, log: &str, words: &str) {
        eventually(&format!("{log} has {words:?}"), || {
            self.in_home(log).contains(words).then_some(())
        });
    }

    #[track_caller]
    fn until_floor_is_back(&self) {
        self.json(&["wait", "r", "--as", "chair", "--timeout", "120s"]);
    }
}

/// An agent's way to wait until the test makes the file `go`, beside the project.
const UNTIL_GO: &str = "while [ -d $HOME -a ! -e $HOME/go ]; do sleep 0.02; done";

fn entry_path(seq: u64) -> String {
    format!(".substrate/rooms/r/entries/{seq:06}.md")
}

#[track_caller]
fn assert_contains(text: String, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}
