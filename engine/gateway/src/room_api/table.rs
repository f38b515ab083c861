//! The table of room tools. MCP's list and schemas, the URL routes, the checks on arguments and the
//! manual's reference all come from it.

use std::sync::LazyLock;

use substrate_turns::parameter::Shape::{Choice, Flag, Name, Number, Seconds, Text};
use substrate_turns::parameter::{Parameter, optional, required};
use substrate_turns::{ACTS, ActSpec, Remote, Who};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    Rooms,
    Status,
    Read,
    Attachment,
    Wait,
    Say,
    Pass,
    Vote,
    Hand,
    Search,
    Moderate,
    Fork,
    Export,
    Changes,
    Commit,
}

pub struct Tool {
    pub call: Call,
    pub name: &'static str,
    /// What follows the token in an invite URL.
    pub route: Option<&'static str>,
    pub effect: Effect,
    pub about: &'static str,
    /// Besides `room`, which an invite fixes.
    pub parameters: Vec<Parameter>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Reads,
    /// What any seat does, so a GET must be able to do it.
    Answers,
    /// Over HTTP it needs a POST.
    Changes,
}

pub const ROOM: Parameter = required("room", Text, "The room's name.");
const TURN: Parameter =
    required("turn", Number, "The turn that you were given. Sending again never posts twice.");

#[rustfmt::skip]
pub static TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(|| vec![
    Tool { call: Call::Rooms, name: "list_rooms", route: None, effect: Effect::Reads,
        about: "List the rooms, with who has the floor in each.",
        parameters: vec![optional("skip", Number, "Leave out this many rooms, to get a later page.")] },
    Tool { call: Call::Status, name: "room_status", route: Some("status"), effect: Effect::Reads,
        about: "Show a room's topic, seats, floor, turn, usage and who is there.",
        parameters: vec![] },
    Tool { call: Call::Read, name: "read_room", route: Some("read"), effect: Effect::Reads,
        about: "Read a page of a room's transcript. Each page says how to get the next.",
        parameters: vec![
            optional("after", Number, "Begin after this entry. By default, at the beginning."),
            optional("offset", Number, "Begin this many bytes into the first entry, when a page ended inside it."),
            optional("through", Number, "Stop after this entry."),
            optional("last", Number, "Only the last so many entries."),
            optional("decisions", Flag, "Only the decisions."),
            optional("passes", Flag, "Include passes."),
        ] },
    Tool { call: Call::Wait, name: "wait_for_turn", route: Some("wait"), effect: Effect::Reads,
        about: "Wait until it is your turn, and get the brief, the decisions and what you missed. If the time runs out first, call it again.",
        parameters: vec![optional("timeout_seconds", Seconds, "How long to wait at most.")] },
    Tool { call: Call::Say, name: "say", route: Some("say"), effect: Effect::Answers,
        about: "Post your message, which ends your turn. It is permanent.",
        parameters: answer("say") },
    Tool { call: Call::Pass, name: "pass", route: Some("pass"), effect: Effect::Answers,
        about: "Give up your turn, when you have nothing new to add. In a poll, abstain.",
        parameters: answer("pass") },
    Tool { call: Call::Vote, name: "vote", route: Some("vote"), effect: Effect::Answers,
        about: "Vote in the open poll, which ends your turn.",
        parameters: answer("vote") },
    Tool { call: Call::Hand, name: "raise_hand", route: Some("hand"), effect: Effect::Answers,
        about: "Show the moderator that you want the floor. Nothing is recorded.",
        parameters: vec![optional("raised", Flag, "False lowers your hand.")] },
    Tool { call: Call::Search, name: "search", route: Some("search"), effect: Effect::Reads,
        about: "Find the entries that hold a text, ignoring case.",
        parameters: vec![
            required("text", Text, "A word or phrase, taken literally."),
            optional("author", Name, "Only this participant's entries."),
            optional("skip", Number, "Leave out this many matches, to get a later page."),
        ] },
    Tool { call: Call::Moderate, name: "moderate", route: Some("moderate"), effect: Effect::Changes,
        about: "Steer the room. Only its moderator may. A budget with no limit lifts the budget.",
        parameters: moderate() },
    Tool { call: Call::Attachment, name: "read_attachment", route: Some("attachment"), effect: Effect::Reads,
        about: "Read a text, image or PDF that an entry attaches.",
        parameters: vec![
            required("entry", Number, "The entry's number."),
            optional("number", Number, "Which of its attachments. By default, the first."),
            optional("offset", Number, "Begin this many bytes into a text."),
        ] },
    Tool { call: Call::Fork, name: "fork_room", route: Some("fork"), effect: Effect::Changes,
        about: "Copy a room up to an entry, to try another path from there. The original stays as it is.",
        parameters: vec![
            required("new", Name, "The copy's name."),
            optional("at", Number, "The last entry to copy. By default, the room's last."),
        ] },
    Tool { call: Call::Export, name: "export_room", route: Some("export"), effect: Effect::Reads,
        about: "Make one document of a room, decisions first, and say where it is.",
        parameters: vec![optional("format", Choice(|| vec!["md", "html", "jsonl"]), "By default md.")] },
    Tool { call: Call::Changes, name: "room_changes", route: Some("changes"), effect: Effect::Reads,
        about: "Show the moderator what the room's turns changed in the project's files, as a diff.",
        parameters: vec![
            optional("seq", Number, "Only this entry's turn."),
            optional("offset", Number, "Begin this many bytes in, to get a later page."),
        ] },
    Tool { call: Call::Commit, name: "commit", route: Some("commit"), effect: Effect::Changes,
        about: "Commit just the room's changes to Git. Only its moderator may, with --control.",
        parameters: vec![
            optional("text", Text, "The message. By default, the room's topic."),
            optional("preview", Flag, "Only show what would be committed."),
        ] },
]);

fn answer(name: &str) -> Vec<Parameter> {
    parameters(ActSpec::named(name).expect("each answer is in the table of acts"))
}

/// The acts that are actions of `moderate`.
pub fn actions() -> impl Iterator<Item = &'static ActSpec> {
    ACTS.iter().filter(|act| act.by == Who::Moderator && act.remote != Remote::No)
}

/// What a caller gives for an act: the required first, and the turn if it must be named.
pub fn parameters(act: &ActSpec) -> Vec<Parameter> {
    let turn = (act.remote == Remote::WithTurn).then_some(TURN);
    let mut parameters: Vec<_> = act.parameters.iter().copied().chain(turn).collect();
    parameters.sort_by_key(|parameter| !parameter.required);
    parameters
}

/// The parameters of all the actions, each once.
fn moderate() -> Vec<Parameter> {
    let mut all = vec![
        required("action", Choice(|| actions().map(|act| act.name).collect()), "What to do."),
        optional("turn", Number, "The room's current turn. Sending again never acts twice."),
    ];
    for parameter in actions().flat_map(|act| act.parameters) {
        match all.iter_mut().find(|known| known.name == parameter.name) {
            Some(known) if known.about != parameter.about => known.about = "As the action says.",
            Some(_) => {}
            None => all.push(Parameter { required: false, ..*parameter }),
        }
    }
    all
}

/// Such as `decide(text, cites?)`.
pub fn signature(act: &ActSpec) -> String {
    let spell = |each: Parameter| format!("{}{}", each.name, if each.required { "" } else { "?" });
    let names: Vec<_> = parameters(act).into_iter().map(spell).collect();
    format!("{}({})", act.name, names.join(", "))
}

impl Call {
    pub fn tool(self) -> &'static Tool {
        TOOLS.iter().find(|tool| tool.call == self).expect("each call is in the table")
    }
}

impl Tool {
    pub fn named(name: &str) -> Option<&'static Self> {
        TOOLS.iter().find(|tool| tool.name == name)
    }

    pub fn at(route: &str) -> Option<&'static Self> {
        TOOLS.iter().find(|tool| tool.route == Some(route))
    }

    /// The `room` parameter, for a caller who can reach more than one.
    pub fn room(&self) -> Option<Parameter> {
        match self.call {
            Call::Rooms => None,
            Call::Search => Some(optional("room", Text, "Only this room. By default, all.")),
            _ => Some(ROOM),
        }
    }
}
