//! The table of room tools. MCP's list and schemas, the URL routes, the checks on arguments and the
//! manual's reference all come from it.

use Shape::{Choice, Flag, Name, Number, Numbers, Seconds, Text, Texts};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    Rooms,
    Status,
    Read,
    Wait,
    Say,
    Pass,
    Vote,
    Hand,
    Search,
    Moderate,
    Fork,
    Export,
}

pub struct Tool {
    pub call: Call,
    pub name: &'static str,
    /// What follows the token in an invite URL.
    pub route: Option<&'static str>,
    pub effect: Effect,
    pub about: &'static str,
    /// Besides `room`, which an invite fixes.
    pub parameters: &'static [Parameter],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Reads,
    /// What any seat does, so a GET must be able to do it.
    Answers,
    /// Over HTTP it needs a POST.
    Changes,
}

pub struct Parameter {
    pub name: &'static str,
    pub shape: Shape,
    pub required: bool,
    pub about: &'static str,
}

#[derive(Clone, Copy)]
pub enum Shape {
    Text,
    Name,
    Number,
    Seconds,
    Flag,
    Texts,
    Numbers,
    Choice(fn() -> Vec<&'static str>),
}

/// One of the moderator's acts, with the parameters of `moderate` that it needs and that it allows.
pub struct Action {
    pub name: &'static str,
    pub needs: &'static [&'static str],
    pub allows: &'static [&'static str],
    pub about: &'static str,
}

const fn required(name: &'static str, shape: Shape, about: &'static str) -> Parameter {
    Parameter { name, shape, required: true, about }
}

const fn optional(name: &'static str, shape: Shape, about: &'static str) -> Parameter {
    Parameter { name, shape, required: false, about }
}

pub const ROOM: Parameter = required("room", Text, "The room's name.");
const TURN: Parameter =
    required("turn", Number, "The turn that you were given. Sending again never posts twice.");
const NEXT: Parameter = optional("next", Name, "Who speaks next, where the order is nominated.");
const ROUNDS: Parameter =
    optional("rounds", Number, "Moderator only: how many rounds run before the floor returns.");

#[rustfmt::skip]
pub static TOOLS: [Tool; 12] = [
    Tool { call: Call::Rooms, name: "list_rooms", route: None, effect: Effect::Reads,
        about: "List the rooms, with who has the floor in each.",
        parameters: &[optional("skip", Number, "Leave out this many rooms, to get a later page.")] },
    Tool { call: Call::Status, name: "room_status", route: Some("status"), effect: Effect::Reads,
        about: "Show a room's topic, seats, floor, turn, usage and who is there.",
        parameters: &[] },
    Tool { call: Call::Read, name: "read_room", route: Some("read"), effect: Effect::Reads,
        about: "Read a page of a room's transcript. Each page says how to get the next.",
        parameters: &[
            optional("after", Number, "Begin after this entry. By default, at the beginning."),
            optional("offset", Number, "Begin this many bytes into the first entry, when a page ended inside it."),
            optional("through", Number, "Stop after this entry."),
            optional("last", Number, "Only the last so many entries."),
            optional("decisions", Flag, "Only the decisions."),
            optional("passes", Flag, "Include passes."),
        ] },
    Tool { call: Call::Wait, name: "wait_for_turn", route: Some("wait"), effect: Effect::Reads,
        about: "Wait until it is your turn, and get the brief, the decisions and what you missed. If the time runs out first, call it again.",
        parameters: &[optional("timeout_seconds", Seconds, "How long to wait at most.")] },
    Tool { call: Call::Say, name: "say", route: Some("say"), effect: Effect::Answers,
        about: "Post your message, which ends your turn. It is permanent.",
        parameters: &[required("text", Text, "Your own words, in Markdown."), TURN, NEXT, ROUNDS] },
    Tool { call: Call::Pass, name: "pass", route: Some("pass"), effect: Effect::Answers,
        about: "Give up your turn, when you have nothing new to add. In a poll, abstain.",
        parameters: &[TURN, NEXT, ROUNDS] },
    Tool { call: Call::Vote, name: "vote", route: Some("vote"), effect: Effect::Answers,
        about: "Vote in the open poll, which ends your turn.",
        parameters: &[required("option", Text, "One of the poll's options."), TURN, optional("text", Text, "Your reason.")] },
    Tool { call: Call::Hand, name: "raise_hand", route: Some("hand"), effect: Effect::Answers,
        about: "Show the moderator that you want the floor. Nothing is recorded.",
        parameters: &[optional("raised", Flag, "False lowers your hand.")] },
    Tool { call: Call::Search, name: "search", route: Some("search"), effect: Effect::Reads,
        about: "Find the entries that hold a text, ignoring case.",
        parameters: &[
            required("text", Text, "A word or phrase, taken literally."),
            optional("author", Name, "Only this participant's entries."),
            optional("skip", Number, "Leave out this many matches, to get a later page."),
        ] },
    Tool { call: Call::Moderate, name: "moderate", route: Some("moderate"), effect: Effect::Changes,
        about: "Steer the room. Only its moderator may.",
        parameters: &[
            required("action", Choice(|| ACTIONS.iter().map(|action| action.name).collect()), "What to do."),
            optional("turn", Number, "The room's current turn. Sending again never acts twice."),
            optional("to", Name, "Who gets an extra turn."),
            optional("topic", Text, "The new topic."),
            optional("text", Text, "The question of a redirect, or the decision."),
            optional("name", Name, "The seat to add or remove."),
            optional("question", Text, "The poll's question."),
            optional("options", Texts, "The poll's options."),
            optional("cites", Numbers, "The entries that the decision rests on."),
            optional("turns", Number, "The budget in turns."),
            optional("tokens", Number, "The budget in tokens."),
            optional("usd", Text, "The budget in US dollars, such as 2.50."),
            optional("time", Text, "The budget in time, such as 30m."),
            optional("by", Name, "Who writes the summary."),
        ] },
    Tool { call: Call::Fork, name: "fork_room", route: Some("fork"), effect: Effect::Changes,
        about: "Copy a room up to an entry, to try another path from there. The original stays as it is.",
        parameters: &[
            required("new", Name, "The copy's name."),
            optional("at", Number, "The last entry to copy. By default, the room's last."),
        ] },
    Tool { call: Call::Export, name: "export_room", route: Some("export"), effect: Effect::Reads,
        about: "Make one document of a room, decisions first, and say where it is.",
        parameters: &[optional("format", Choice(|| vec!["md", "html", "jsonl"]), "By default md.")] },
];

#[rustfmt::skip]
pub static ACTIONS: [Action; 12] = [
    Action { name: "pause", needs: &[], allows: &[], about: "nobody speaks until you resume" },
    Action { name: "resume", needs: &[], allows: &[], about: "go on after a pause" },
    Action { name: "redirect", needs: &["turn"], allows: &["to", "topic", "text"],
        about: "give a seat an extra turn, change the topic, or with neither take the floor" },
    Action { name: "skip", needs: &["turn"], allows: &[], about: "the holder loses this turn" },
    Action { name: "seat_add", needs: &["name"], allows: &[], about: "add a seat" },
    Action { name: "seat_remove", needs: &["name"], allows: &[], about: "remove a seat" },
    Action { name: "blind", needs: &[], allows: &[], about: "in the round after your next turn, no seat sees another's answer" },
    Action { name: "poll", needs: &["question", "options"], allows: &[], about: "on your turn, open a round of votes" },
    Action { name: "decide", needs: &["text"], allows: &["cites"], about: "record a decision" },
    Action { name: "budget", needs: &[], allows: &["turns", "tokens", "usd", "time"], about: "pause when a limit is reached; with none, lift the budget" },
    Action { name: "summarize", needs: &["by"], allows: &[], about: "ask a seat for a summary that stands in for the history" },
    Action { name: "end", needs: &[], allows: &[], about: "close the room for good" },
];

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

impl Action {
    /// Such as `decide(text, cites?)`.
    pub fn signature(&self) -> String {
        let optional = self.allows.iter().map(|name| format!("{name}?"));
        let names: Vec<_> = self.needs.iter().map(ToString::to_string).chain(optional).collect();
        format!("{}({})", self.name, names.join(", "))
    }
}
