//! A room's state in words.

use substrate_kernel::Usage;
use substrate_text::escape_line;
use substrate_turns::{Activity, Entry, Need, Phase, Presence, Status, Time};

use crate::table::columns;

/// What an act did, and where that leaves the floor.
pub fn receipt(entry: &Entry, status: Option<&Status>) -> String {
    let deed = entry.headline().unwrap_or_else(|| format!("{} spoke", entry.author));
    let lines = [format!("#{} {deed}.", entry.seq)].into_iter().chain(entry.notes());
    let floor = status.filter(|status| status.status == Phase::Active).map(floor);
    lines.chain(floor).map(|line| escape_line(&line).into_owned()).collect::<Vec<_>>().join("\n")
}

pub fn floor(status: &Status) -> String {
    let Status { room, meeting, .. } = status;
    match meeting.status {
        Phase::Active => format!("{} has the floor (turn {}).", meeting.floor, meeting.turn),
        Phase::Paused => format!("{room} is paused, and {} has the floor.", meeting.floor),
        Phase::Ended => format!("{room} has ended."),
    }
}

/// What a transcript does not show: answers that are withheld, and what a hidden pass brought about.
pub fn footnotes(status: &Status) -> Vec<String> {
    let blind = status.blind_since.map(|_| {
        "A blind round is under way: only its author and the moderator see an answer.".into()
    });
    let reason =
        status.reason.as_ref().map(|reason| format!("{} {}", escape_line(reason), floor(status)));
    blind.into_iter().chain(reason).collect()
}

/// What ends the output of `wait`. It does not repeat the `notes` of the entry above it.
pub fn prompt(status: &Status, notes: &[String], by_invite: bool) -> String {
    if !status.your_turn {
        return floor(status);
    }
    // The URL is a secret, and names the seat itself.
    let (room, you) = if by_invite {
        ("URL", String::new())
    } else {
        (status.room.as_str(), format!(" --as {}", status.floor))
    };
    let answer =
        if status.is_voting() { format!("vote {room} OPTION") } else { format!("say {room} TEXT") };
    let mut lines = circumstances(status);
    lines.retain(|line| notes.iter().all(|note| escape_line(note) != *line));
    lines.push(format!(
        "It is your turn. Answer with `substrate {answer}{you} --turn {}`, or `pass`.",
        status.turn
    ));
    lines.join("\n")
}

/// What is special about this turn.
fn circumstances(status: &Status) -> Vec<String> {
    let lines = [
        status.reason.clone(),
        status.stage.as_ref().map(ToString::to_string),
        status
            .blind_next
            .then(|| "The round after the moderator's next turn will be blind.".into()),
        status.question.map(|seq| format!("The question for this turn is in #{seq}.")),
        status.retrying.map(|seq| format!("This turn is another try at #{seq}.")),
        status.what_is_left_out().map(|words| format!("{words}; `summarize` can sum that up.")),
        status.summarizing.then(|| "This turn is for a summary of the room so far.".into()),
        status.deadline().map(|deadline| {
            format!("This turn is skipped in {} s.", deadline.since(Time::now()).as_secs())
        }),
        request(status),
        budget(status),
    ];
    lines.into_iter().flatten().map(|line| escape_line(&line).into_owned()).collect()
}

/// The open request, and how to respond to it.
pub fn request(status: &Status) -> Option<String> {
    let (open, Status { room, meeting, .. }) = (status.request?, status);
    let rest = format!("{room} {}", open.seq);
    let commands = match open.needs {
        Need::Reply => format!("`substrate reply {rest} TEXT --as {}`, or", meeting.moderator),
        _ => format!("`substrate allow {rest} --as {}`, `reply` or", meeting.moderator),
    };
    let asks = open.needs.in_words();
    Some(format!("{} {asks} in #{}. Respond with {commands} `refuse`.", meeting.floor, open.seq))
}

pub fn budget(status: &Status) -> Option<String> {
    status.budget_left().map(|left| format!("Left of the budget: {left}."))
}

pub fn tokens(usage: Usage) -> String {
    let (about, total, cost) = (usage.about(), usage.total(), usage.cost());
    format!("{about}{total} tokens ({} in, {} out), {cost}", usage.input, usage.output)
}

pub fn status(status: &Status, presence: &[Presence]) -> String {
    let used = status.usage.map(|usage| format!(" · {}", tokens(usage))).unwrap_or_default();
    let heading = format!(
        "{}  {}\n{} · round {} · turn {} · last entry #{}{used}\n",
        status.room,
        escape_line(&status.topic),
        status.status,
        status.round,
        status.turn,
        status.head
    );
    let open = status.status != Phase::Ended;
    let row = |Presence { name, activity, hand }: &Presence| {
        let holds = open && *name == status.floor;
        let activity = match activity {
            Activity::Failed { reason, .. } => format!("failed: {reason}"),
            Activity::Queued { reason } => format!("queued: {reason}"),
            other => other.word().into(),
        };
        let used = status.usage_of(name);
        let facts = [
            (*name == status.moderator).then(|| "moderator".into()),
            holds.then(|| "has the floor".into()),
            (open && *name == status.next).then(|| "next".into()),
            open.then_some(activity),
            hand.then(|| "hand up".into()),
            (used.total() > 0).then(|| used.tokens_and_cost()),
        ];
        vec![
            format!("{} {name}", if holds { '▶' } else { ' ' }),
            facts.into_iter().flatten().collect::<Vec<_>>().join(" · "),
        ]
    };
    let seats = columns(&[], presence.iter().map(row).collect());
    [heading, seats].into_iter().chain(circumstances(status)).collect::<Vec<_>>().join("\n")
}

/// A row of the list of rooms.
#[derive(serde::Serialize)]
pub struct Listed {
    #[serde(flatten)]
    pub status: Status,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub archived: bool,
}

pub fn room_table(rooms: &[Listed]) -> String {
    let row = |Listed { status, archived }: &Listed| {
        let floor =
            if status.status == Phase::Ended { String::new() } else { status.floor.to_string() };
        vec![
            status.room.to_string(),
            if *archived { "archived".into() } else { status.status.to_string() },
            floor,
            status.head.to_string(),
            status.topic.clone(),
        ]
    };
    columns(&["ROOM", "STATUS", "FLOOR", "ENTRIES", "TOPIC"], rooms.iter().map(row).collect())
}
