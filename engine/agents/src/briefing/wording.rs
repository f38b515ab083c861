//! What Substrate itself says in a briefing.

use substrate_kernel::ToolCall;
use substrate_turns::markup::{LEGEND, escape};
use substrate_turns::{Entry, Name, Role, Status, markup};

use crate::{Rights, rights};

/// Who is being briefed.
pub(crate) struct Persona<'a> {
    pub name: &'a Name,
    pub role: Option<&'a str>,
    pub tools: Option<Rights>,
    pub is_model: bool,
}

/// What this turn is for.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Ask {
    /// With the seats that it may name as next.
    Message(Vec<Name>),
    Summary,
    Vote(Vec<String>),
    /// After an answer that named no option.
    VoteAgain(Vec<String>),
}

impl Ask {
    pub fn of(status: &Status, me: &Name) -> Self {
        let is_extra = status.extra && status.floor == *me;
        match status.poll() {
            _ if is_extra && status.summarizing => Self::Summary,
            Some(poll) if !is_extra => Self::Vote(poll.options.clone()),
            // In a blind round it answers before anyone knows who will be left.
            _ if status.blind_since.is_some() || status.nominees().len() < 2 => {
                Self::Message(vec![])
            }
            _ => Self::Message(status.nominees().to_vec()),
        }
    }
}

/// What became of the turn that a session last took.
pub(crate) enum LastTurn<'a> {
    Posted(&'a Entry),
    /// It named no option of the poll.
    Unclear,
    Stopped,
}

impl LastTurn<'_> {
    pub(super) fn words(&self) -> String {
        let outcome = match self {
            Self::Posted(entry) => format!("Your answer is entry {}.\n{}", entry.seq, notes(entry)),
            Self::Unclear => "Your answer was not posted, as it was no clear vote.\n".into(),
            Self::Stopped => "Your last turn was stopped, and none of it was posted.\n".into(),
        };
        outcome + "Below is what you have missed. As before, PASS if you have nothing to add."
    }
}

/// For an agent that takes it as it works.
pub(crate) fn note_in_turn(note: &Entry) -> String {
    format!("Go on with your turn, and heed this note from the moderator:\n{}", markup::entry(note))
}

/// For one that was interrupted for it.
pub(crate) const AFTER_NOTE: &str = "The moderator interrupted you with the last entries above. \
    Heed them, and go on with your turn from where you were.\n";

/// The last few, each cut short. Nothing if there are none.
pub(super) fn calls_made(calls: &[ToolCall]) -> String {
    const MOST: usize = 20;
    const LONGEST: usize = 300;
    let line = |call: &ToolCall| {
        // A file's text would crowd out its path.
        let mut fields: Vec<_> = call.input.as_object().into_iter().flatten().collect();
        fields.sort_by_cached_key(|(_, value)| value.to_string().len());
        let fields: String =
            fields.iter().map(|(name, value)| format!(" {name}={value}")).collect();
        let line = one_line(&format!("{}{fields}", call.name));
        format!("- {}\n", &line[..line.floor_char_boundary(LONGEST)])
    };
    let lines: String = calls[calls.len().saturating_sub(MOST)..].iter().map(line).collect();
    if lines.is_empty() {
        return lines;
    }
    format!(
        "You made these tool calls before you were stopped, so some work may be half done:\n{lines}"
    )
}

pub(super) fn one_line(text: &str) -> String {
    escape(&text.replace('\n', " ")).into_owned()
}

fn list<T: ToString>(items: &[T]) -> String {
    one_line(&items.iter().map(T::to_string).collect::<Vec<_>>().join(", "))
}

pub(super) fn instructions(status: &Status, persona: &Persona, roles: &[Role]) -> String {
    let me = persona.name;
    let mut text = format!("You are {me}, in a meeting where one participant speaks at a time.\n");
    let given = roles.iter().find(|role| role.seat == *me).map(|role| role.role.as_str());
    for role in persona.role.into_iter().chain(given) {
        text += &format!("Your role: {}\n", escape(role.trim()));
    }
    text += &format!(
        "Topic: {}\nModerator: {}\nSeats: {}\n",
        one_line(&status.topic),
        status.moderator,
        list(&status.seats)
    );
    if let Some(tools) = persona.tools {
        text += &format!("During your turn you may {}.\n", rights::allowed(tools));
    }
    format!(
        "{text}\n{LEGEND}\nAnswer in Markdown with your own message alone: no tags, and no turns for \
         others. If you have nothing to add, answer PASS. If you can't go on without the moderator, \
         end with a question to @{}.",
        status.moderator
    )
}

pub(super) fn gap(status: &Status, left_out: u64, pinned: &[u64]) -> String {
    let why = match status.summary {
        Some(summary) if summary == left_out + 1 => "the summary that follows stands in for them",
        _ => "they do not fit your context",
    };
    let old = status.decisions.iter().filter(|seq| **seq <= left_out);
    let lost = match old.filter(|seq| !pinned.contains(seq)).count() {
        0 => String::new(),
        count => format!(" That includes the {count} oldest decisions."),
    };
    let but = if pinned.len() > 1 { ", but for those above" } else { "" };
    format!("[Entries 2 to {left_out} are left out{but}: {why}.{lost}]")
}

/// For attached images and PDFs that do not go with the briefing. Nothing if there are none.
pub(super) fn not_shown(names: &[String]) -> String {
    match names {
        [] => String::new(),
        _ => format!("These attachments can't be shown to you: {}.\n", list(names)),
    }
}

/// The lines of the instructions that a seat knows in another form, such as a new topic.
pub(super) fn changes(known: &str, instructions: &str) -> String {
    let changed = instructions.lines().filter(|line| known.lines().all(|old| old != *line));
    changed.map(|line| format!("This has changed. {line}\n")).collect()
}

/// Without this, a small model copies out the transcript.
const CLOSING: &str = "Now write your own message, in your own words.";

fn opening(me: &Name) -> String {
    format!("That was the transcript. It is your turn, {me}.")
}

/// The cue of a turn with nothing special about it.
pub(super) fn usual_cue(me: &Name) -> String {
    format!("{}\n{CLOSING}", opening(me))
}

pub(super) fn cue(status: &Status, persona: &Persona, ask: &Ask) -> String {
    let me = persona.name;
    let mut lines = vec![opening(me)];
    let has_floor = status.floor == *me;
    if status.blind_since.is_some() {
        lines.push("This round is blind: you can't see the other seats' answers yet.".into());
        if persona.tools > Some(Rights::Read) {
            lines.push("Change no files in this turn.".into());
        }
    }
    if let Some(seq) = status.question.filter(|_| has_floor) {
        lines.push(format!("Answer what the moderator asks in entry {seq}."));
    }
    let stage = status.stage.as_ref().filter(|_| !(status.extra && has_floor));
    let prompt = stage.map(|stage| one_line(&stage.prompt)).filter(|prompt| !prompt.is_empty());
    match ask {
        Ask::Summary => lines.push(
            "Summarise the meeting so far: the positions and who holds them, what was settled, and \
             what is open. Your summary will stand in for everything before it."
                .into(),
        ),
        Ask::Message(nominees) => {
            lines.extend(prompt.map(|prompt| format!("This round: {prompt}")));
            if !nominees.is_empty() {
                let names = list(nominees);
                lines.push(format!("To choose who is next, end with a line `NEXT: name`, one of: {names}."));
            }
        }
        Ask::Vote(options) | Ask::VoteAgain(options) => {
            lines.push(format!("Poll: {}", prompt.unwrap_or_default()));
            lines.push(format!("Options: {}", list(options)));
            lines.push(match ask {
                Ask::VoteAgain(_) if persona.is_model => {
                    "Answer in JSON, with your `choice` and a short `reason`.".into()
                }
                Ask::VoteAgain(_) => "Answer with one of the options, and no other word.".into(),
                _ => "Put one option alone on the first line, and your reason below it. PASS abstains."
                    .into(),
            });
        }
    }
    if matches!(ask, Ask::Message(_) | Ask::Summary) {
        lines.push(CLOSING.into());
    }
    lines.join("\n")
}

/// What came with an entry, such as a tally, a line each.
pub(super) fn notes(entry: &Entry) -> String {
    entry.notes().iter().map(|note| format!("[{}]\n", markup::escape(note))).collect()
}
