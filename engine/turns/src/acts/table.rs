//! The table of acts: each one's name, arguments and help, and who may do it where. The command
//! line, MCP, the URL routes and the manual are made from it, and the screens are tested against it.

use serde_json::{Map, Value};
use substrate_kernel::Problem;

use super::act::{Act, Request};
use super::parameter::Shape::{Count, Dollars, Duration, Flag, Name, Number, Numbers, Text, Texts};
use super::parameter::{Parameter, optional, required};

pub struct ActSpec {
    /// The `action` of its [`Act`]. `seat_add` is typed `substrate seat add`.
    pub name: &'static str,
    pub about: &'static str,
    /// Named as the act's fields.
    pub parameters: &'static [Parameter],
    pub by: Who,
    pub remote: Remote,
    /// Whether it runs commands or changes files here. Over MCP and URLs, it then needs `--control`.
    pub needs_control: fn(&Act) -> bool,
    /// The end of its `--help`, with examples.
    pub help: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Who {
    /// Over MCP and URLs, it is a tool of its own.
    Holder,
    /// Over MCP and URLs, it is an action of `moderate`.
    Moderator,
    /// Any participant, in or out of turn. It has no tool, so that an agent speaks only in its turn.
    Participant,
}

/// Whether it is offered over MCP and URLs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Remote {
    Yes,
    /// The request must name its turn, since sending it twice would otherwise act twice.
    WithTurn,
    /// The server first does its work on the project's files, which the act then records.
    ByServer,
    /// It needs this machine's files.
    No,
}

const NEXT: Parameter = optional(
    "next",
    Name,
    "The moderator, to hand the floor back; or a seat, where the order is nominated.",
);
const ROUNDS: Parameter =
    optional("rounds", Number, "For the moderator: how many rounds run before the floor returns.");
const UNTIL: Parameter = optional(
    "until",
    Name,
    "For the moderator: run rounds until this check passes, five at most unless `rounds` says.",
);
const SEAT: Parameter = required("name", Name, "The seat's name.").positional("NAME");
const REQUEST: Parameter = required("seq", Number, "The entry with the request.").positional("SEQ");

/// What most rows have.
const MODERATE: ActSpec = ActSpec {
    name: "",
    about: "",
    parameters: &[],
    by: Who::Moderator,
    remote: Remote::Yes,
    needs_control: |_| false,
    help: "",
};
const ANSWER: ActSpec = ActSpec { by: Who::Holder, remote: Remote::WithTurn, ..MODERATE };

pub static ACTS: &[ActSpec] = &[
    ActSpec {
        name: "say",
        about: "Post a message, on your turn",
        parameters: &[
            required("text", Text, "Your own words, in Markdown.").positional("TEXT"),
            ROUNDS,
            NEXT,
            UNTIL,
        ],
        help: "Examples:
  substrate say api \"Two clients still send XML.\" --as critic
  substrate say api --file findings.md --as critic --turn 11
  git diff | substrate say api \"Is this safe?\" --attach - --attach DESIGN.md --as chair
  substrate say api \"Fix the median bug.\" --until tests --as chair
  git log -1 | substrate say api --as scribe",
        ..ANSWER
    },
    ActSpec {
        name: "pass",
        about: "Give up your turn; in a poll, abstain",
        parameters: &[ROUNDS, NEXT, UNTIL],
        help: "Examples:
  substrate pass api --as critic
  substrate pass api --as chair --rounds 3",
        ..ANSWER
    },
    ActSpec {
        name: "vote",
        about: "Vote in a poll, on your turn",
        parameters: &[
            required("option", Text, "One of the poll's options.").positional("OPTION"),
            optional("text", Text, "Your reason.").positional("REASON"),
        ],
        help: "Example:\n  substrate vote api drop \"Only 3% of traffic is XML.\" --as critic",
        ..ANSWER
    },
    ActSpec {
        name: "pause",
        about: "Stop all turns; the holder keeps the floor",
        help: "Example:\n  substrate pause api --as chair",
        ..MODERATE
    },
    ActSpec {
        name: "resume",
        about: "Go on after a pause",
        help: "Example:\n  substrate resume api --as chair",
        ..MODERATE
    },
    ActSpec {
        name: "redirect",
        about: "Take the floor, lend it to a seat for one turn, or change the topic",
        parameters: &[
            optional(
                "to",
                Name,
                "Who gets an extra turn. By default you, unless there is a topic.",
            ),
            optional("also", Texts, "More seats to ask, after that one."),
            optional("topic", Text, "The new topic."),
            optional("text", Text, "The question for that turn.").positional("TEXT"),
        ],
        remote: Remote::WithTurn,
        help: "After the extra turn, the floor goes back to whoever was interrupted.

Examples:
  substrate redirect api --as chair
  substrate redirect api --to critic \"Which clients?\" --as chair
  substrate redirect api --to critic --also scout \"Any objection?\" --as chair
  substrate redirect api --topic \"When do we drop XML?\" --as chair",
        ..MODERATE
    },
    ActSpec {
        name: "retry",
        about: "Ask for a turn again; the new answer replaces the old one",
        parameters: &[
            required("seq", Number, "The answer, pass or skip.").positional("SEQ"),
            optional("with", Name, "Who answers instead. It need not have a seat."),
        ],
        remote: Remote::WithTurn,
        help: "An agent is briefed with the room as it was before that turn, and with any corrections since.
This command runs it, unless another process does, and prints its answer. Both answers stay on record.

Examples:
  substrate retry api 12 --as chair
  substrate retry api 12 --with codex --as chair
  substrate retry api 12 --with ollama/qwen3 --as chair",
        ..MODERATE
    },
    ActSpec {
        name: "amend",
        about: "Correct a message of your own, in or out of turn",
        parameters: &[
            required("seq", Number, "Your message.").positional("SEQ"),
            required("text", Text, "All that it should say.").positional("TEXT"),
        ],
        by: Who::Participant,
        help: "Later briefings hold only the correction. Both stay on record.

Example:
  substrate amend api 11 \"Three clients still send XML.\" --as chair",
        ..MODERATE
    },
    ActSpec {
        name: "skip",
        about: "Take this turn from the seat that holds the floor",
        remote: Remote::WithTurn,
        help: "Example:\n  substrate skip api --as chair",
        ..MODERATE
    },
    ActSpec {
        name: "steer",
        about: "Send a note to the agent that is at work, without ending its turn",
        parameters: &[required("text", Text, "What it should know.").positional("TEXT")],
        remote: Remote::WithTurn,
        help: "Example:\n  substrate steer api \"Leave the v1 routes alone.\" --as chair",
        ..MODERATE
    },
    ActSpec {
        name: "allow",
        about: "Let an agent make the one call that it asked for, in a sandbox",
        parameters: &[REQUEST],
        needs_control: |_| true,
        help: "Example:\n  substrate allow api 12 --as chair",
        ..MODERATE
    },
    ActSpec {
        name: "refuse",
        about: "Turn down an agent's request, or leave its question to itself",
        parameters: &[REQUEST],
        help: "Example:\n  substrate refuse api 12 --as chair",
        ..MODERATE
    },
    ActSpec {
        name: "reply",
        about: "Answer an agent's question, or turn down its request in your own words",
        parameters: &[REQUEST, required("text", Text, "Your answer.").positional("TEXT")],
        help: "Example:\n  substrate reply api 12 \"Use the staging schema.\" --as chair",
        ..MODERATE
    },
    ActSpec {
        name: "seat_add",
        about: "Add a seat, last in the order",
        parameters: &[SEAT],
        help: "Example:\n  substrate seat add api scout --as chair",
        ..MODERATE
    },
    ActSpec {
        name: "seat_remove",
        about: "Remove a seat; its entries stay",
        parameters: &[SEAT],
        help: "Example:\n  substrate seat remove api scout --as chair",
        ..MODERATE
    },
    ActSpec {
        name: "blind",
        about: "Make the round after your next turn blind: no seat sees another's answer",
        help: "The answers are shown once all are in.

Example:
  substrate blind api --as chair
  substrate say api \"How long would the migration take?\" --as chair",
        ..MODERATE
    },
    ActSpec {
        name: "poll",
        about: "Use your turn for a blind round of votes",
        parameters: &[
            required("question", Text, "What is voted on.").positional("QUESTION"),
            required("options", Texts, "What the seats can vote for."),
        ],
        help: "Example:\n  substrate poll api \"Drop XML in v2?\" --options drop,keep --as chair",
        ..MODERATE
    },
    ActSpec {
        name: "council",
        about: "Use your turn to ask each seat alone; the majority's answer, or a judge's, is the decision",
        parameters: &[
            required("text", Text, "The question.").positional("QUESTION"),
            optional("seats", Texts, "Who answers. By default all seats."),
            optional("judge", Name, "Who decides without a majority. By default the first seat."),
            optional("deep", Flag, "Before the judge, all criticise the answers and revise."),
        ],
        help: "It is what `substrate ask` does, in a room of yours.

Example:
  substrate council api \"Can v2 drop XML?\" --judge critic --as chair",
        ..MODERATE
    },
    ActSpec {
        name: "decide",
        about: "Record a decision",
        parameters: &[
            required("text", Text, "What was decided.").positional("TEXT"),
            optional("cites", Numbers, "The entries that it rests on."),
        ],
        help: "Example:\n  substrate decide api \"v2 drops XML in June.\" --cites 11,14 --as chair",
        ..MODERATE
    },
    ActSpec {
        name: "budget",
        about: "Pause the room once it has used so many turns, tokens, dollars or minutes",
        parameters: &[
            optional("turns", Number, "How many turns may be taken."),
            optional("tokens", Count, "How many tokens driven seats may use, such as 50k."),
            optional(
                "usd",
                Dollars,
                "How many US dollars driven seats may spend; each must have a known price.",
            ),
            optional("time", Duration, "How long the room may be active, such as 30m."),
        ],
        help: "It counts from now. Without a limit, it shows what is left and what was used.

Examples:
  substrate budget api --turns 20 --tokens 50k --time 30m --as chair
  substrate budget api --usd 5 --as chair
  substrate budget api",
        ..MODERATE
    },
    ActSpec {
        name: "summarize",
        about: "Ask a seat for a summary, to stand in for the history in briefings",
        parameters: &[required("by", Name, "Who writes it.")],
        help: "Example:\n  substrate summarize api --by scribe --as chair",
        ..MODERATE
    },
    ActSpec {
        name: "end",
        about: "End a room for good; it stays readable",
        help: "Example:\n  substrate end api --as chair",
        ..MODERATE
    },
    ActSpec {
        name: "revert",
        about: "Take back what a turn changed, after showing it",
        parameters: &[required("seq", Number, "The entry that ended or stopped the turn.")],
        remote: Remote::No,
        help: "Examples:
  substrate revert api 12 --as chair
  substrate revert api 12 --as chair --undo --yes

What you have changed since stays. It is refused if that is in the same lines.",
        ..MODERATE
    },
    ActSpec {
        name: "attempt",
        about: "Have agents try a task in private checkouts, and rank the patches",
        parameters: &[
            required("text", Text, "The task.").positional("TASK"),
            optional("with", Texts, "The agents that compete. By default, the seats that may write."),
            optional("check", Text, "The name of an approved check, to run on each patch."),
            optional("judge", Name, "A seat that reviews the passing patches anonymously."),
        ],
        remote: Remote::ByServer,
        needs_control: |_| true,
        help: "Your files do not change until you adopt a patch. It exits with 1 when there is no best patch.

Examples:
  substrate attempt \"Fix the median bug\" --with claude,codex --check \"pytest -q\"
  substrate attempt \"Speed up the parser\" --with a,b,c --check tests --judge critic --adopt
  substrate attempt \"Do as we decided\" --with a,b --room api --as chair",
        ..MODERATE
    },
    ActSpec {
        name: "adopt",
        about: "Apply an attempt's patch to your files, after showing it",
        parameters: &[required("seq", Number, "The entry that has the patch.")],
        remote: Remote::ByServer,
        needs_control: |_| true,
        help: "Example:
  substrate adopt try-fix-the-median-3f2a9c 4 --as chair

It is merged with what you have changed since. On a conflict, nothing changes.",
        ..MODERATE
    },
];

impl ActSpec {
    pub fn named(name: &str) -> Option<&'static Self> {
        ACTS.iter().find(|act| act.name == name)
    }

    /// `None` for what only Substrate itself does.
    pub fn of(act: &Act) -> Option<&'static Self> {
        Self::named(serde_json::to_value(act).expect("an act is JSON")["action"].as_str()?)
    }

    /// `arguments` have been read by their parameters, and may include `turn`.
    pub fn request(&self, mut arguments: Map<String, Value>) -> Result<Request, Problem> {
        for parameter in self.parameters.iter().filter(|each| matches!(each.shape, Duration)) {
            let length = arguments.remove(parameter.name);
            arguments.extend(length.map(|length| (format!("{}_ms", parameter.name), length)));
        }
        arguments.insert("action".into(), self.name.into());
        serde_json::from_value(arguments.into()).map_err(|error| {
            let message = format!("An argument is wrong: {error}.");
            Problem::usage("bad_argument", message, "Correct it.")
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::parameter::Shape;
    use super::*;

    /// Only Substrate itself does these.
    const UNLISTED: [&str; 3] = ["request", "give_up", "halt"];

    #[test]
    fn every_act_has_a_row() {
        // serde lists the variants when it meets one that it does not know.
        let error = serde_json::from_value::<Act>(json!({ "action": "" })).unwrap_err().to_string();
        let mut variants: Vec<_> = error.split('`').skip(3).step_by(2).collect();
        let mut rows: Vec<_> = ACTS.iter().map(|act| act.name).chain(UNLISTED).collect();
        variants.sort_unstable();
        rows.sort_unstable();
        assert_eq!(variants, rows);
    }

    #[test]
    fn every_parameter_reaches_its_act() {
        for act in ACTS {
            let example = |parameter: &Parameter| {
                let typed = match parameter.shape {
                    Shape::Choice(choices) => choices()[0],
                    _ => "1",
                };
                (parameter.name.to_owned(), parameter.read(typed.into()).unwrap())
            };
            let arguments: Map<_, _> = act.parameters.iter().map(example).collect();
            let whole = act.request(arguments.clone());
            assert!(whole.is_ok(), "{}: {whole:?}", act.name);
            for parameter in act.parameters {
                let mut fewer = arguments.clone();
                fewer.remove(parameter.name);
                let without = act.request(fewer);
                assert_ne!(without, whole, "{} ignores {}", act.name, parameter.name);
                assert!(parameter.required || without.is_ok(), "{}: {without:?}", act.name);
            }
        }
    }
}
