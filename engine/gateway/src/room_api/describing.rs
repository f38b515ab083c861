//! A room's state, and what to do next, in words for a model.

use substrate_text::escape_line;
use substrate_turns::{Name, Need, Phase, Presence, Status, Time};

use super::page::{Page, Pinned};
use super::table::Call;
use super::transport::{Argument, BLANK, Transport, safe};

/// From this many unread entries on, a reader is also told how to skip to the end.
const LONG_WAY: u64 = 50;
const RECENT: u64 = 10;

/// Each sentence stands on its own line, so that no punctuation follows a URL.
pub struct Describer<'a> {
    pub transport: &'a Transport,
    pub status: &'a Status,
}

impl Describer<'_> {
    pub fn step(&self, call: Call, arguments: &[Argument]) -> String {
        self.transport.step(Some(&self.status.room), call, arguments)
    }

    pub fn heading(&self) -> String {
        let status = self.status;
        let you = status.you.as_ref().map(|you| format!("You are {you}. ")).unwrap_or_default();
        format!(
            "Room {}. Topic: {}\n{you}Moderator: {}. Seats: {}.\n",
            status.room,
            line(&status.topic),
            status.moderator,
            names(&status.seats),
        )
    }

    pub fn floor(&self) -> String {
        let Status { meeting, next, your_turn, .. } = self.status;
        let (floor, turn, round) = (&meeting.floor, meeting.turn, meeting.round);
        let reason = meeting.reason.as_ref().map(|reason| format!(" {}", line(reason)));
        let state = match meeting.status {
            Phase::Ended => "The room has ended.".into(),
            Phase::Paused => format!("The room is paused in turn {turn}; {floor} has the floor."),
            Phase::Active if *your_turn => format!("It is your turn: turn {turn}, round {round}."),
            Phase::Active => format!("{floor} has the floor in turn {turn}; {next} is next."),
        };
        state + &reason.unwrap_or_default()
    }

    /// What only a look at the status asks for.
    pub fn details(&self, presence: &[Presence]) -> String {
        let status = self.status;
        let there = presence.iter().map(|Presence { name, activity, hand }| {
            format!("{name} {}{}", activity.word(), if *hand { " (hand raised)" } else { "" })
        });
        let lines = [
            Some(format!("Entries: {}. Decisions: {}.", status.head, status.decisions.len())),
            Some(format!("Present: {}.", there.collect::<Vec<_>>().join(", "))),
            status.stage.as_ref().map(ToString::to_string),
            status.tally.as_ref().map(ToString::to_string),
            status.usage.map(|usage| format!("Used: {}.", usage.tokens_and_cost())),
            status.budget_left().map(|left| format!("Budget left: {left}.")),
        ];
        lines.into_iter().flatten().map(|words| line(&words) + "\n").collect()
    }

    /// The floor, and what the reader can do about it.
    pub fn next(&self) -> String {
        let status = self.status;
        let you = status.you.as_ref().and_then(|you| status.participant(you));
        let advice = match status.status {
            Phase::Ended => "There is nothing more to do here.".into(),
            _ if you.is_none() => "You have no seat here, so you can only read.".into(),
            _ if status.your_turn => self.how_to_answer(),
            Phase::Paused if you == Some(&status.moderator) => {
                format!("To go on, {}", self.step(Call::Moderate, &[("action", &"resume")]))
            }
            _ if let Some(open) = status.request.filter(|_| you == Some(&status.moderator)) => {
                let step = self.step(Call::Moderate, &[("action", &"refuse"), ("seq", &open.seq)]);
                let others =
                    if open.needs == Need::Reply { "`reply`" } else { "`allow` and `reply`" };
                let asks = open.needs.in_words();
                format!(
                    "It {asks} in entry {}. There is also {others}; to refuse, {step}",
                    open.seq
                )
            }
            _ => format!("To wait for your turn, {}", self.step(Call::Wait, &[])),
        };
        format!("{}\n{advice}", self.floor())
    }

    /// What is asked of this turn, beyond the topic.
    pub fn tasks(&self) -> Vec<String> {
        let status = self.status;
        let summary = "Write a summary that can stand in for all that was said so far.";
        let tasks = [
            status.stage_of_turn().map(|stage| line(&stage.to_string())),
            status.retrying.map(|seq| format!("Your answer will replace entry {seq}.")),
            status.summarizing.then(|| summary.into()),
            status.question.map(|seq| format!("Answer the question in entry {seq}.")),
        ];
        tasks.into_iter().flatten().collect()
    }

    fn how_to_answer(&self) -> String {
        let status = self.status;
        let turn: Argument = ("turn", &status.turn);
        let mut lines = self.tasks();
        lines.extend(status.deadline().map(|deadline| {
            format!("You are skipped in {} seconds.", deadline.since(Time::now()).as_secs())
        }));
        if !status.nominees().is_empty() {
            lines.push(format!(
                "With `next` you may pick who follows: {}.",
                names(status.nominees())
            ));
        }

        let is_poll = status.is_voting();
        let (answer, otherwise) = match is_poll {
            true => (self.step(Call::Vote, &[turn, ("option", &BLANK)]), "abstain"),
            false => (self.step(Call::Say, &[turn, ("text", &BLANK)]), "pass"),
        };
        let pass = self.step(Call::Pass, &[turn]);
        if !self.transport.is_urls() {
            lines.push(format!("To answer, {answer}\nTo {otherwise}, {pass}"));
            return lines.join("\n");
        }
        if is_poll {
            lines
                .push(format!("To vote, add an option, then &text= and your reason, and {answer}"));
        } else {
            lines.push(format!("To answer, add your text, percent-encoded, and {answer}"));
            lines.push(
                "If that URL gets too long, send the text in N parts, with &part=1&of=N, then \
                 &part=2&of=N and so on. They are joined exactly as sent."
                    .into(),
            );
        }
        lines.push(format!("To {otherwise}, add the word yes and {pass}"));
        lines.join("\n")
    }

    /// How to get the page after this one. `same` are the arguments that stay.
    pub fn read_on(&self, page: &Page, same: &[Argument]) -> String {
        let mut arguments: Vec<Argument> = vec![("after", &page.cursor)];
        arguments.extend((page.offset > 0).then_some(("offset", &page.offset as _)));
        arguments.extend(same);
        let mut advice = format!(
            "There is more that you have not seen. To read on, {}",
            self.step(Call::Read, &arguments)
        );
        if same.is_empty() && self.status.head.saturating_sub(page.cursor) > LONG_WAY {
            let (head, step) = (self.status.head, self.step(Call::Read, &[("last", &RECENT)]));
            advice = format!("The last entry is {head}. To skip to the end, {step}\n{advice}");
        }
        advice
    }

    /// How to get what the pinned entries had no space for.
    pub fn rest_of(&self, pinned: &Pinned) -> Vec<String> {
        let cut = pinned.entries.iter().filter_map(|piece| {
            let (seq, offset) = (piece.entry.seq, piece.rest()?);
            let place: [Argument; 3] =
                [("after", &(seq - 1)), ("offset", &offset), ("through", &seq)];
            Some(format!("For the rest of entry {seq}, {}", self.step(Call::Read, &place)))
        });
        let decisions = (pinned.decisions_left_out > 0).then(|| {
            let step = self.step(Call::Read, &[("decisions", &true)]);
            format!("For {} earlier decisions, {step}", pinned.decisions_left_out)
        });
        cut.chain(decisions).collect()
    }
}

pub fn line(words: &str) -> String {
    safe(&escape_line(words))
}

fn names(names: &[Name]) -> String {
    names.iter().map(Name::as_str).collect::<Vec<_>>().join(", ")
}
