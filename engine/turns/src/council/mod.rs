//! A council: every seat answers one question alone, a majority settles it, and a judge is asked
//! only if there is none. `floor/council.rs` has the rules; these are the words that they use.

mod agreement;
mod conclusion;

use std::fmt;

pub(crate) use agreement::{agree, largest_group};
pub use conclusion::conclusion_of;
use serde::{Deserialize, Serialize};
use substrate_rooms::Name;

use crate::is_default;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CouncilStep {
    Answer,
    /// All criticise the anonymous answers, and revise their own.
    Revise,
    Judge,
}

/// What one seat did in a council.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Position {
    pub seat: Name,
    /// Its answer, or the entry that says why it gave none.
    pub seq: u64,
    pub conclusion: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DecidedBy {
    Majority,
    Judge,
    /// No seat answered, or no judge did.
    Nobody,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CouncilResult {
    /// The entry that asked.
    pub question: u64,
    pub decided_by: DecidedBy,
    /// How many seats were asked.
    pub asked: usize,
    /// One of the majority's, or the judge's.
    pub answer: Option<Position>,
    /// The seats whose own conclusion is the answer's.
    pub agreed: Vec<Name>,
    /// All other seats that answered.
    pub dissent: Vec<Position>,
    /// The turns, of any step, that brought no answer.
    #[serde(default, skip_serializing_if = "is_default")]
    pub failed: Vec<Position>,
    /// The seats saw each other's answers before these conclusions.
    #[serde(default, skip_serializing_if = "is_default")]
    pub revised: bool,
}

impl CouncilStep {
    /// What a seat is doing in it.
    pub fn doing(self) -> &'static str {
        match self {
            Self::Answer => "answering",
            Self::Revise => "revising",
            Self::Judge => "judging",
        }
    }
}

impl CouncilResult {
    pub fn conclusion(&self) -> Option<&str> {
        self.answer.as_ref()?.conclusion.as_deref()
    }
}

/// How it was reached. Only a majority of independent answers is ever told as "N of M agree".
impl fmt::Display for CouncilResult {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let agreed: Vec<_> = self.agreed.iter().map(Name::as_str).collect();
        let (asked, count, agreed) = (self.asked, agreed.len(), agreed.join(", "));
        match (self.decided_by, &self.answer) {
            (DecidedBy::Majority, _) if asked == 1 => write!(out, "Only {agreed} was asked."),
            (DecidedBy::Majority, _) => write!(out, "{count} of {asked} agree: {agreed}."),
            (DecidedBy::Judge, Some(Position { seat, .. })) => {
                let after = if self.revised { ", after a round of criticism" } else { "" };
                if count + self.dissent.len() == 1 {
                    let lone = self.dissent.first().map_or(&*agreed, |it| it.seat.as_str());
                    return write!(out, "Of {asked}, only {lone} answered. Judge: {seat}.");
                }
                write!(out, "No majority, so the judge chose{after}. Judge: {seat}.")?;
                if count == 0 { Ok(()) } else { write!(out, " Seats that concluded so: {agreed}.") }
            }
            _ if self.dissent.is_empty() => write!(out, "No seat answered."),
            _ => write!(out, "No majority, and no judge gave an answer."),
        }
    }
}

impl fmt::Display for Position {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.conclusion {
            Some(conclusion) => write!(out, "{} concluded: {conclusion}", self.seat),
            None => write!(out, "{} gave no conclusion", self.seat),
        }
    }
}
