//! Entries in words, so that every interface tells an act the same way.
//!
//! The words include what participants wrote, such as a topic. Whoever shows them must escape them,
//! as for a body.

use std::fmt;

use substrate_kernel::Usd;

use crate::wording::refusal::list;
use crate::{Budget, CouncilStep, Entry, Kind, Meeting, Origin, Stage, Tally, Time, time};

impl Entry {
    /// What the author did, as a sentence without its full stop. `None` for a message, which speaks
    /// for itself. A body, where there is one, goes below it.
    pub fn headline(&self) -> Option<String> {
        let deed = self.details.in_words(&self.author)?;
        let reason = self.details.reason().map(|it| format!(": {}", it.trim_end_matches('.')));
        Some(format!("{} {deed}{}", self.author, reason.unwrap_or_default()))
    }

    /// A line for each file that it attaches.
    pub fn attachment_lines(&self) -> impl Iterator<Item = String> {
        self.attachments
            .iter()
            .zip(1..)
            .map(|(about, number)| format!("Attachment {number}: {about}"))
    }

    /// Short labels for the entry's heading, such as `blind` or `summary`.
    pub fn tags(&self) -> Vec<String> {
        let details = &self.details;
        let step = self.derived.council.filter(|_| self.kind().is_answer());
        let flags = [
            (self.derived.blind && step.is_none_or(|it| it == CouncilStep::Answer), "blind"),
            (step == Some(CouncilStep::Revise), "revised"),
            (step == Some(CouncilStep::Judge), "judge"),
            (self.derived.summary, "summary"),
            (self.work.cut, "cut"),
            (self.altered, "altered"),
        ];
        let mut tags: Vec<String> =
            flags.into_iter().filter(|flag| flag.0).map(|flag| flag.1.into()).collect();
        tags.extend(
            details.rounds().filter(|rounds| *rounds > 1).map(|rounds| format!("{rounds} rounds")),
        );
        tags.extend(self.derived.replaces.map(|seq| format!("replaces #{seq}")));
        let next = details.handover().and_then(|handover| handover.next.as_ref());
        tags.extend(next.map(|next| format!("{next} next")));
        tags.extend(details.until().map(|check| format!("until {check} passes")));
        // An attempt's own verdict is on the project before any patch.
        let when = if self.kind() == Kind::Attempt { " before" } else { "" };
        tags.extend(self.work.tags().into_iter().map(|tag| tag + when));
        tags.extend(self.outdated.then(|| "out of date".into()));
        tags
    }

    /// Sentences for below the entry: where a fork came from, a tally, the stage that begins, and why
    /// the room paused.
    pub fn notes(&self) -> Vec<String> {
        let Self { details, derived, .. } = self;
        let origin = details.origin().map(Origin::to_string);
        let roles =
            details.roles().iter().map(|role| format!("The role of {}: {}", role.seat, role.role));
        let tally = derived.tally.as_ref().map(Tally::to_string);
        let stage = derived.stage.as_ref().map(Stage::to_string);
        let doubt = "This entry could not be checked, and may not be what was said.";
        (self.unverified.then(|| doubt.to_owned()).into_iter())
            .chain(self.work.unseen_in_words().map(|words| format!("{} {words}.", self.author)))
            .chain(origin)
            .chain(roles)
            .chain(tally)
            .chain(derived.ranking.as_ref().map(ToString::to_string))
            .chain(stage)
            .chain(derived.outcome.clone())
            .collect()
    }
}

pub(crate) fn limits(
    turns: Option<u64>,
    tokens: Option<u64>,
    usd: Option<Usd>,
    time_ms: Option<u64>,
) -> String {
    let counted = |count: Option<u64>, unit| {
        count.map(|count| format!("{count} {unit}{}", if count == 1 { "" } else { "s" }))
    };
    let limits = [
        counted(turns, "turn"),
        counted(tokens, "token"),
        usd.map(|usd| usd.to_string()),
        time_ms.map(time::spell),
    ];
    list(&limits.into_iter().flatten().collect::<Vec<_>>())
}

impl Meeting {
    /// Such as `critic's briefing leaves out #2 to #31`, while that is so.
    pub fn what_is_left_out(&self) -> Option<String> {
        let (seat, last) = self.left_out.as_ref()?;
        let first = self.summary.map_or(2, |summary| summary + 1).min(*last);
        Some(format!("{seat}'s briefing leaves out #{first} to #{last}"))
    }

    /// Such as `3 turns, 4m 10s`, if there is a budget. Its clock stands still during a pause.
    pub fn budget_left(&self) -> Option<String> {
        let Budget { turns, tokens, usd, until } = self.budget.as_ref()?;
        let now = self.paused_at.unwrap_or_else(Time::now);
        Some(limits(*turns, *tokens, *usd, until.map(|until| until.since(now).as_secs() * 1000)))
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Forked from {} at #{}", self.room, self.seq)?;
        match self.redacted {
            0 => write!(formatter, "."),
            1 => write!(formatter, ", with text redacted in 1 place."),
            places => write!(formatter, ", with text redacted in {places} places."),
        }
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        if let Some(step) = self.council {
            let words = match step {
                CouncilStep::Answer => "Council: each seat answers alone, and ends with a line `ANSWER: …`.".into(),
                CouncilStep::Revise => "No majority: each seat criticises the answers, and revises its own `ANSWER: …`.".into(),
                CouncilStep::Judge => format!("No majority: {} judges, and ends with a line `ANSWER: …`.", list(&self.seats)),
            };
            return formatter.write_str(format!("{words} {}", self.prompt).trim_end());
        }
        match (self.prompt.as_str(), self.blind) {
            (question, _) if !self.options.is_empty() => {
                write!(formatter, "Poll: {question} Options: {}.", list(&self.options))
            }
            ("", _) => {
                write!(formatter, "Blind round: no seat sees another's answer until all are in.")
            }
            (prompt, true) => write!(formatter, "Blind round: {prompt}"),
            (prompt, false) => write!(formatter, "This round: {prompt}"),
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let count = |count: &crate::Count| match count.votes {
            0 => format!("{} 0", count.option),
            votes => format!("{} {votes} ({})", count.option, list(&count.voters)),
        };
        write!(
            formatter,
            "Tally: {}.",
            self.counts.iter().map(count).collect::<Vec<_>>().join("; ")
        )?;
        if !self.abstained.is_empty() {
            write!(formatter, " Abstained: {}.", list(&self.abstained))?;
        }
        Ok(())
    }
}
