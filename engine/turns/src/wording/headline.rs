//! Entries in words, so that every interface tells an act the same way.
//!
//! The words include what participants wrote, such as a topic. Whoever shows them must escape them,
//! as for a body.

use std::fmt;

use substrate_kernel::Usd;

use crate::wording::refusal::list;
use crate::{Budget, Entry, Kind, Meeting, Origin, Stage, Tally, Time, time};

impl Entry {
    /// What the author did, as a sentence without its full stop. `None` for a message, which speaks
    /// for itself. A body, where there is one, goes below it.
    pub fn headline(&self) -> Option<String> {
        let details = &self.details;
        let named =
            |name: &Option<crate::Name>| name.as_ref().map(ToString::to_string).unwrap_or_default();
        let topic = details.topic.as_deref().unwrap_or_default();
        let deed = match self.kind {
            Kind::Message => return None,
            Kind::Open => format!("opened the room on “{topic}”, with {}", list(&details.seats)),
            Kind::Pass => "passed".into(),
            Kind::Vote => format!("voted for {}", details.option.as_deref().unwrap_or_default()),
            Kind::Pause => "paused the room".into(),
            Kind::Resume => "resumed the room".into(),
            Kind::Redirect => {
                let retitled =
                    details.topic.as_ref().map(|topic| format!("changed the topic to “{topic}”"));
                let moved = details.to.as_ref().map(|to| {
                    if *to == self.author {
                        "took the floor".into()
                    } else {
                        format!("gave the floor to {to}")
                    }
                });
                retitled.into_iter().chain(moved).collect::<Vec<_>>().join(" and ")
            }
            Kind::Skip => format!("skipped {}", named(&details.seat)),
            Kind::Seat if details.add.is_some() => format!("gave {} a seat", named(&details.add)),
            Kind::Seat => format!("removed the seat of {}", named(&details.remove)),
            Kind::End => "ended the room".into(),
            Kind::Blind => "called for a blind round".into(),
            Kind::Poll => format!("opened a poll, with the options {}", list(&details.options)),
            Kind::Decision if details.cites.is_empty() => "recorded a decision".into(),
            Kind::Decision => {
                let cites: Vec<_> = details.cites.iter().map(|seq| format!("#{seq}")).collect();
                format!("recorded a decision, citing {}", list(&cites))
            }
            Kind::Budget => {
                match limits(details.turns, details.tokens, details.usd, details.time_ms) {
                    limits if limits.is_empty() => "lifted the budget".into(),
                    limits => format!("set a budget of {limits}"),
                }
            }
            Kind::Summarize => format!("asked {} for a summary", named(&details.to)),
            Kind::Revert => {
                format!("reverted the changes of #{}", details.reverts.unwrap_or_default())
            }
        };
        let reason =
            details.reason.as_ref().map(|reason| format!(": {}", reason.trim_end_matches('.')));
        Some(format!("{} {deed}{}", self.author, reason.unwrap_or_default()))
    }

    /// Short labels for the entry's heading, such as `blind` or `summary`.
    pub fn tags(&self) -> Vec<String> {
        let details = &self.details;
        let flags = [
            (details.blind, "blind"),
            (details.summary, "summary"),
            (self.work.cut, "cut"),
            (self.altered, "altered"),
        ];
        let mut tags: Vec<String> =
            flags.into_iter().filter(|flag| flag.0).map(|flag| flag.1.into()).collect();
        tags.extend(
            details.rounds.filter(|rounds| *rounds > 1).map(|rounds| format!("{rounds} rounds")),
        );
        tags.extend(details.next.as_ref().map(|next| format!("{next} next")));
        tags
    }

    /// Sentences for below the entry: where a fork came from, a tally, the stage that begins, and why
    /// the room paused.
    pub fn notes(&self) -> Vec<String> {
        let details = &self.details;
        let origin = details.origin.as_ref().map(Origin::to_string);
        let roles =
            details.roles.iter().map(|role| format!("The role of {}: {}", role.seat, role.role));
        let tally = details.tally.as_ref().map(Tally::to_string);
        let stage = details.stage.as_ref().map(Stage::to_string);
        let doubt = "This entry could not be checked, and may not be what was said.";
        (self.unverified.then(|| doubt.to_owned()).into_iter())
            .chain(origin)
            .chain(roles)
            .chain(tally)
            .chain(stage)
            .chain(details.outcome.clone())
            .collect()
    }
}

fn limits(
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
    /// Such as `3 turns, 4m 10s`, if there is a budget. Its clock stands still during a pause.
    pub fn budget_left(&self) -> Option<String> {
        let Budget { turns, tokens, usd, until } = self.budget.as_ref()?;
        let now = self.paused_at.unwrap_or_else(Time::now);
        Some(limits(*turns, *tokens, *usd, until.map(|until| until.since(now).as_secs() * 1000)))
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Forked from {} at #{}.", self.room, self.seq)
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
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
