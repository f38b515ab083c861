//! The ways into a room from outside the process: MCP, invite URLs and remote seats.

mod attachments;
mod blind;
mod clients;
mod conversation;
mod invites;
mod manual;
mod page;
mod page_agents;
mod page_routes;
mod paging;
mod remote;
mod requests;
mod room_tools;
mod urls;
mod watching;

use std::ops::Deref;
use std::process::Stdio;

use serde_json::Value;
use substrate_test_support::{Project, Running, eventually, project, text};
use substrate_turns::{Act, Entry, Seat, Space};

/// A project with the room `api`, in which chair has the floor and builder and critic follow.
struct Room(Project);

struct Server {
    _process: Running,
    url: String,
}

impl Room {
    fn new() -> Self {
        Self::with(&["--seats", "builder,critic"])
    }

    fn with(options: &[&str]) -> Self {
        let project = project!();
        project.json(
            &[&["new", "api", "--topic", "Drop XML?", "--moderator", "chair"], options].concat(),
        );
        Self(project)
    }

    fn seat(&self, name: &str) -> impl Seat + use<> {
        Space::find(&self.path()).unwrap().seat("api", name.parse().ok()).unwrap()
    }

    fn act(&self, name: &str, act: Act) -> Entry {
        self.seat(name).act(act.into()).unwrap()
    }

    /// Posts as whoever has the floor.
    fn speak(&self, text: &str) -> Entry {
        self.act(self.seat("chair").status().unwrap().floor.as_str(), Act::say(text))
    }

    fn head(&self) -> u64 {
        self.seat("chair").status().unwrap().head
    }

    fn last(&self) -> Entry {
        self.seat("chair").entry(self.head()).unwrap().unwrap()
    }

    /// Each entry after the opening as `author kind body`, once the room is known to verify.
    fn story(&self) -> Vec<String> {
        self.json(&["verify", "api"]);
        let entries = self.json_lines(&["read", "api", "--all", "--after", "1", "--as", "chair"]);
        let told =
            |entry: &Value| ["author", "kind", "body"].map(|field| text(&entry[field])).join(" ");
        entries.iter().map(|entry| told(entry).trim_end().to_owned()).collect()
    }

    fn until_present(&self, name: &str, activity: &str) {
        eventually(&format!("{name} is {activity}"), || {
            let presence = serde_json::to_value(self.seat("chair").presence().unwrap()).unwrap();
            let mut everyone = presence.as_array().unwrap().iter();
            everyone.any(|one| one["name"] == name && one["activity"] == activity).then_some(())
        });
    }

    fn serve(&self) -> Server {
        self.serve_at("http://127.0.0.1:0")
    }

    fn serve_at(&self, url: &str) -> Server {
        // Another test's connection may have been given the port for a moment.
        eventually("the server listens", || {
            let mut command = self.command(&["serve", "--listen", &url["http://".len()..]]);
            let (_process, url) = Running::ready(command.stderr(Stdio::null()))?;
            Some(Server { _process, url })
        })
    }

    fn invite(&self, seat: &str) -> String {
        text(&self.json(&["invite", "api", seat])["url"]).into()
    }
}

impl Deref for Room {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.0
    }
}

#[track_caller]
fn assert_has(whole: &str, part: &str) {
    assert!(whole.contains(part), "`{part}` is not in:\n{whole}");
}

/// The URL on the line that begins so.
#[track_caller]
fn url_after(page: &str, beginning: &str) -> Option<String> {
    let line = page.lines().find(|line| line.starts_with(beginning))?;
    line.split(' ').find(|word| word.starts_with("http")).map(Into::into)
}
