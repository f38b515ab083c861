//! `substrate ask`, and councils in ordinary rooms.

mod attached;
mod command;
mod own;
mod protocol;

use std::ops::Deref;

use serde_json::Value;
use substrate_test_support::mock_model::{Reply, Request, Server, text};
use substrate_test_support::{Project, project};

const QUESTION: &str = "What does it cost?";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    Answer,
    Revise,
    Judge,
}

fn step(request: &Request) -> Step {
    match request.text() {
        prompt if prompt.contains("Criticise each") => Step::Revise,
        prompt if prompt.contains("and what stays in dispute") => Step::Judge,
        _ => Step::Answer,
    }
}

/// An empty folder, and the models `alpha`, `beta`, `gamma` and `delta` on one server.
struct Asker {
    project: Project,
    server: Server,
}

impl Deref for Asker {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

impl Asker {
    fn new(script: impl Fn(&str, Step) -> Reply + Send + Sync + 'static) -> Self {
        let server = Server::start(move |it| script(it.body["model"].as_str().unwrap(), step(it)));
        Self { project: project!(), server }
    }

    /// The first three conclude so, and a judge concludes `7`.
    fn concluding(conclusions: [&'static str; 3]) -> Self {
        Self::new(move |model, step| {
            let place = ["alpha", "beta", "gamma"].iter().position(|it| *it == model);
            match (step, place) {
                (Step::Answer, Some(place)) => {
                    text(format!("Reason {place}.\n\n{}", conclusions[place]))
                }
                (Step::Revise, Some(place)) => text(format!("Revised {place}.\n\nANSWER: 7")),
                _ => text("The rate stays in dispute.\n\nANSWER: 7"),
            }
        })
    }

    fn arguments<'a>(&'a self, more: &[&'a str]) -> Vec<&'a str> {
        let with = "openai/alpha,openai/beta,openai/gamma";
        [&["ask", QUESTION, "--with", with, "--base-url", &self.server.url], more].concat()
    }

    #[track_caller]
    fn ask(&self, more: &[&str]) -> Value {
        self.json(&self.arguments(more))
    }

    fn prompts(&self, wanted: Step) -> Vec<String> {
        let requests = self.server.requests().into_iter().filter(|it| step(it) == wanted);
        requests.map(|request| request.body["messages"].to_string()).collect()
    }
}
