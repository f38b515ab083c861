//! What each of the page's buttons does, and which fields of its one form it takes.

use std::collections::BTreeMap;

use serde_json::{Map, Value};
use substrate_kernel::Problem;
use substrate_turns::parameter::Shape;
use substrate_turns::{ActSpec, Request};

pub struct Button {
    /// The `call` in its address.
    call: &'static str,
    act: &'static str,
    /// Each field, and the act's parameter that it gives.
    pub fields: &'static [(&'static str, &'static str)],
}

const fn button(
    call: &'static str,
    act: &'static str,
    fields: &'static [(&'static str, &'static str)],
) -> Button {
    Button { call, act, fields }
}

/// The entry that a button is about. It stands in the button's address.
const SEQ: (&str, &str) = ("seq", "seq");

const BUTTONS: &[Button] = &[
    button("say", "say", &[("draft", "text"), ("next", "next")]),
    button("pass", "pass", &[("next", "next")]),
    button("vote", "vote", &[("option", "option"), ("reason", "text")]),
    button("pause", "pause", &[]),
    button("resume", "resume", &[]),
    button("skip", "skip", &[]),
    button("take", "redirect", &[]),
    button("ask", "redirect", &[("to", "to"), ("question", "text")]),
    button("poll", "poll", &[("poll", "question"), ("options", "options")]),
    button("council", "council", &[("council", "text")]),
    button("steer", "steer", &[("note", "text")]),
    button("allow", "allow", &[SEQ]),
    button("refuse", "refuse", &[SEQ]),
    button("reply", "reply", &[SEQ, ("reply", "text")]),
    button("retry", "retry", &[SEQ]),
    button("adopt", "adopt", &[SEQ]),
    button("decide", "decide", &[("decision", "text")]),
    button("end", "end", &[]),
];

/// The fields that hold someone's own words.
pub const TEXTS: [&str; 9] =
    ["draft", "reason", "question", "poll", "options", "council", "note", "reply", "decision"];

impl Button {
    pub fn named(call: &str) -> Option<&'static Self> {
        BUTTONS.iter().find(|button| button.call == call)
    }

    /// It names no turn.
    pub fn request(&self, typed: &BTreeMap<String, String>) -> Result<Request, Problem> {
        let act = ActSpec::named(self.act).expect("each button is for an act");
        let mut arguments = Map::new();
        for parameter in act.parameters {
            let field = self.fields.iter().find(|(_, gives)| *gives == parameter.name);
            let text = field.and_then(|(field, _)| typed.get(*field));
            let value = match (text.filter(|text| !text.trim().is_empty()), parameter.shape) {
                (None, _) if parameter.required => return Err(missing(parameter.name)),
                (None, _) => continue,
                (Some(lines), Shape::Texts) => list(lines),
                (Some(text), _) => text.as_str().into(),
            };
            arguments.insert(parameter.name.into(), parameter.read(value)?);
        }
        act.request(arguments)
    }
}

/// One item on each line. A single line is split at its commas.
fn list(text: &str) -> Value {
    let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    if let [line] = lines[..] { line.into() } else { lines.into() }
}

fn missing(parameter: &str) -> Problem {
    let message = match parameter {
        "option" => "Choose an option first.".into(),
        "seq" => "The form names no entry.".into(),
        _ => format!("Write the {parameter} first."),
    };
    Problem::usage("bad_argument", message, "")
}
