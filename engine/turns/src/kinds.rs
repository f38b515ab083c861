//! The kinds of entries: the fields that each has, who may write it, and how it is told.
//!
//! Every match on a kind here is exhaustive, so that a new kind has to answer each question.

use std::fmt;

use serde::{Deserialize, Serialize};
use strum::EnumDiscriminants;
use substrate_kernel::Usd;
use substrate_rooms::Name;

use crate::wording::headline::limits;
use crate::wording::refusal::list;
use crate::{Order, Origin, Stage, is_default};

/// An entry's kind, with the front matter that only this kind has. Files have the fields in this
/// order.
#[serde_with::apply(
    Option => #[serde(default, skip_serializing_if = "is_default")],
    Vec => #[serde(default, skip_serializing_if = "is_default")],
)]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, EnumDiscriminants)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[strum_discriminants(name(Kind), derive(Hash, Serialize, Deserialize))]
#[strum_discriminants(serde(rename_all = "snake_case"))]
pub enum Details {
    Open(Box<Opening>),
    Message(Handover),
    Pass(Handover),
    Vote {
        option: String,
    },
    Pause {
        /// Why `system` did it.
        reason: Option<String>,
    },
    Resume,
    /// For the agents that are at work.
    Note,
    Request {
        needs: Need,
    },
    Response {
        request: u64,
        ruling: Ruling,
        /// Why `system` refused.
        reason: Option<String>,
    },
    Redirect {
        topic: Option<String>,
        /// Who gets an extra turn.
        to: Option<Name>,
        /// Who gets one after that.
        also: Vec<Name>,
    },
    Retry {
        /// The entry that the answer will replace.
        retries: u64,
        /// Who answers. The writer fills it in, if the moderator named nobody.
        to: Option<Name>,
    },
    /// `Derived::replaces` names the message.
    Amend,
    Skip {
        /// Whose turn it took. The rules fill it in.
        seat: Option<Name>,
        /// Why `system` did it.
        reason: Option<String>,
    },
    Seat {
        #[serde(flatten)]
        change: SeatChange,
    },
    End,
    Blind,
    Poll {
        options: Vec<String>,
    },
    Council {
        /// Who answers, if not all seats do.
        seats: Vec<Name>,
        judge: Option<Name>,
        #[serde(default, skip_serializing_if = "is_default")]
        deep: bool,
    },
    Decision {
        cites: Vec<u64>,
    },
    Budget {
        turns: Option<u64>,
        tokens: Option<u64>,
        usd: Option<Usd>,
        time_ms: Option<u64>,
    },
    Summarize {
        to: Name,
    },
    Revert {
        /// The entry whose changes to the workspace were undone.
        reverts: u64,
    },
    Attempt(Box<Attempt>),
    Adopt {
        /// The entry whose patch was applied to the project.
        adopts: u64,
    },
}

/// What a room begins with.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Opening {
    pub topic: String,
    pub seats: Vec<Name>,
    pub roles: Vec<Role>,
    pub order: Order,
    pub deadline_ms: Option<u64>,
    /// The rounds that a template has planned.
    pub plan: Vec<Stage>,
    pub origin: Option<Origin>,
    pub rounds: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Role {
    pub seat: Name,
    pub role: String,
}

/// Who competes at a task, and what decides between them.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub with: Vec<Name>,
    /// The name of a check, or a command. No driver runs one that its user has not approved.
    pub checked_by: Option<String>,
    pub judge: Option<Name>,
}

/// What the holder of the floor says about the turns that follow.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Handover {
    /// How many rounds pass before the floor returns. Only the moderator may say.
    pub rounds: Option<u32>,
    /// Whom the holder nominated. The moderator then gets the floor before the round goes on.
    pub next: Option<Name>,
    /// The check whose passing ends those rounds early.
    pub until: Option<Name>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SeatChange {
    Add(Name),
    Remove(Name),
}

/// What the holder asks of the moderator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Need {
    Reply,
    Edit,
    Command,
    /// A command that has the network too.
    Network,
}

impl Need {
    /// To follow the name of whoever asks.
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Reply => "asks a question",
            Self::Edit => "asks to change a file",
            Self::Command => "asks to run a command",
            Self::Network => "asks to run a command with the network",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ruling {
    Allow,
    Refuse,
    /// Words, which allow nothing.
    Reply,
}

/// What holds for every entry of one kind.
pub(crate) struct Traits {
    pub by: Authority,
    /// It settles who speaks next.
    pub moves_floor: bool,
    /// Whose turns it stops, if they are under way.
    pub stops: Stops,
    /// The same act can be meant twice in one turn, as when a room is paused, resumed and paused
    /// again. Otherwise the second is taken for a retry.
    pub can_recur: bool,
    /// It undoes something that a coding agent may remember, whose session must then start anew.
    pub ends_sessions: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Authority {
    /// The holder of the floor, whose turn it ends.
    Holder,
    /// The holder, whose turn goes on.
    HolderInMidTurn,
    Participant,
    Moderator,
    ModeratorOrSystem,
}

pub(crate) enum Stops {
    Nobody,
    Holder,
    RemovedSeat,
    Everyone,
}

impl Kind {
    pub(crate) fn traits(self) -> Traits {
        let moderators = Traits {
            by: Authority::Moderator,
            moves_floor: false,
            stops: Stops::Nobody,
            can_recur: true,
            ends_sessions: false,
        };
        match self {
            Self::Message | Self::Pass | Self::Vote => {
                Traits { by: Authority::Holder, moves_floor: true, ..moderators }
            }
            Self::Open | Self::Resume | Self::Blind | Self::Budget | Self::Adopt => moderators,
            Self::Note => Traits { can_recur: false, ..moderators },
            Self::Request => Traits { by: Authority::HolderInMidTurn, ..moderators },
            Self::Response => {
                Traits { by: Authority::ModeratorOrSystem, can_recur: false, ..moderators }
            }
            Self::Pause => Traits { by: Authority::ModeratorOrSystem, ..moderators },
            Self::Skip => Traits {
                by: Authority::ModeratorOrSystem,
                moves_floor: true,
                stops: Stops::Holder,
                ..moderators
            },
            Self::Amend => Traits { by: Authority::Participant, ..moderators },
            Self::Redirect | Self::Retry | Self::Summarize => {
                Traits { moves_floor: true, stops: Stops::Everyone, ..moderators }
            }
            Self::Seat => Traits { stops: Stops::RemovedSeat, ..moderators },
            Self::End => {
                Traits { moves_floor: true, stops: Stops::Everyone, can_recur: false, ..moderators }
            }
            Self::Poll | Self::Council | Self::Attempt => {
                Traits { moves_floor: true, ..moderators }
            }
            Self::Decision => {
                Traits { by: Authority::ModeratorOrSystem, can_recur: false, ..moderators }
            }
            Self::Revert => Traits { can_recur: false, ends_sessions: true, ..moderators },
        }
    }

    /// What the holder does with a turn.
    pub fn is_answer(self) -> bool {
        self.traits().by == Authority::Holder
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl Details {
    /// What `author` did, to follow their name. `None` for a message, which speaks for itself.
    pub(crate) fn in_words(&self, author: &Name) -> Option<String> {
        Some(match self {
            Self::Message(_) => return None,
            Self::Open(opening) => {
                format!("opened the room on “{}”, with {}", opening.topic, list(&opening.seats))
            }
            Self::Pass(_) => "passed".into(),
            Self::Vote { option } => format!("voted for {option}"),
            Self::Pause { .. } => "paused the room".into(),
            Self::Resume => "resumed the room".into(),
            Self::Note => "sent a note".into(),
            Self::Request { needs } => needs.in_words().into(),
            Self::Response { request, ruling, .. } => match ruling {
                Ruling::Allow => format!("allowed #{request}, once"),
                Ruling::Refuse => format!("refused #{request}"),
                Ruling::Reply => format!("replied to #{request}"),
            },
            Self::Redirect { topic, to, also } => {
                let retitled = topic.iter().map(|topic| format!("changed the topic to “{topic}”"));
                let moved = to.iter().map(|to| match to == author {
                    _ if !also.is_empty() => format!("gave the floor to {to}, {}", list(also)),
                    true => "took the floor".into(),
                    false => format!("gave the floor to {to}"),
                });
                retitled.chain(moved).collect::<Vec<_>>().join(" and ")
            }
            Self::Retry { retries, to } => {
                format!("asked {} to try #{retries} again", to.as_ref().map_or("", Name::as_str))
            }
            Self::Amend => "made a correction".into(),
            Self::Skip { seat, .. } => {
                format!("skipped {}", seat.as_ref().map_or("", Name::as_str))
            }
            Self::Seat { change: SeatChange::Add(name) } => format!("gave {name} a seat"),
            Self::Seat { change: SeatChange::Remove(name) } => {
                format!("removed the seat of {name}")
            }
            Self::End => "ended the room".into(),
            Self::Blind => "called for a blind round".into(),
            Self::Poll { options } => format!("opened a poll, with the options {}", list(options)),
            Self::Council { seats, .. } if seats.is_empty() => "asked each seat alone".into(),
            Self::Council { seats, .. } => format!("asked {}, each alone", list(seats)),
            Self::Decision { cites } if cites.is_empty() => "recorded a decision".into(),
            Self::Decision { cites } => {
                let cites: Vec<_> = cites.iter().map(|seq| format!("#{seq}")).collect();
                format!("recorded a decision, citing {}", list(&cites))
            }
            &Self::Budget { turns, tokens, usd, time_ms } => {
                match limits(turns, tokens, usd, time_ms) {
                    limits if limits.is_empty() => "lifted the budget".into(),
                    limits => format!("set a budget of {limits}"),
                }
            }
            Self::Summarize { to } => format!("asked {to} for a summary"),
            Self::Revert { reverts } => format!("reverted the changes of #{reverts}"),
            Self::Attempt(attempt) => {
                let check = attempt.checked_by.iter().map(|it| format!(", checked by {it}"));
                let judge = attempt.judge.iter().map(|it| format!(", judged by {it}"));
                let terms: String = check.chain(judge).collect();
                format!("asked {} for an attempt{terms}", list(&attempt.with))
            }
            Self::Adopt { adopts } => format!("adopted the patch of #{adopts}"),
        })
    }

    pub fn opening(&self) -> Option<&Opening> {
        if let Self::Open(opening) = self { Some(opening) } else { None }
    }

    /// The roles that an opening entry gives out.
    pub fn roles(&self) -> &[Role] {
        self.opening().map_or(&[], |opening| &opening.roles)
    }

    /// Where a fork's opening entry says that it came from.
    pub fn origin(&self) -> Option<&Origin> {
        self.opening()?.origin.as_ref()
    }

    pub fn handover(&self) -> Option<&Handover> {
        if let Self::Message(it) | Self::Pass(it) = self { Some(it) } else { None }
    }

    /// How many rounds follow a turn of the moderator's, if the entry says.
    pub fn rounds(&self) -> Option<u32> {
        self.opening().map_or_else(|| self.handover()?.rounds, |opening| opening.rounds)
    }

    /// The check that those rounds wait for.
    pub fn until(&self) -> Option<&Name> {
        self.handover()?.until.as_ref()
    }

    /// Why `system` skipped, paused or refused.
    pub fn reason(&self) -> Option<&str> {
        match self {
            Self::Pause { reason } | Self::Skip { reason, .. } | Self::Response { reason, .. } => {
                reason.as_deref()
            }
            _ => None,
        }
    }

    pub fn removed_seat(&self) -> Option<&Name> {
        if let Self::Seat { change: SeatChange::Remove(name) } = self { Some(name) } else { None }
    }
}
