//! From what a moderator asks for to the entry that opens an attempt. Nothing is written until the
//! agents are known to be fit, and the check to start.

use substrate_kernel::Problem;
use substrate_turns::{Act, Entry, Kind, Name, Request, Seat, Space, Verdict, Work, parse_name};

use crate::checks::{Check, Checkouts};
use crate::{Agent, Error, Roster, rights};

pub struct NewAttempt {
    pub task: String,
    pub with: Vec<String>,
    pub check: Option<String>,
    pub judge: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Caller {
    /// A person at this machine, who may type a command as the check.
    Local,
    /// Over MCP or a URL. It can only name what the person has approved.
    Remote,
}

pub struct ReadyAttempt {
    space: Space,
    asked: NewAttempt,
    seats: Vec<Agent>,
    judge: Option<Agent>,
    check: Option<Check>,
    /// The check's verdict on the project as it is.
    before: Work,
}

impl NewAttempt {
    pub fn resolve(self, space: &Space, caller: Caller) -> Result<ReadyAttempt, Problem> {
        let roster = Roster::load(space)?;
        let agent = |typed: &String| roster.agent(&parse_name(typed.trim())?)?.if_approved();
        let seats: Vec<_> = self.with.iter().map(agent).collect::<Result<_, _>>()?;
        let judge = self.judge.as_ref().map(agent).transpose()?;
        seats.iter().try_for_each(|agent| agent.attempt_rights().map(drop))?;
        Checkouts::of(space)?;
        let check = self.check.as_deref().map(|typed| match caller {
            Caller::Local => Check::typed(space, typed),
            Caller::Remote => {
                let name = typed.trim().parse().map_err(|_| Error::RemoteCommand)?;
                crate::require_check(space, &name).and_then(|()| Check::named(space, &name))
            }
        });
        let (space, check) = (space.clone(), check.transpose()?);
        Ok(ReadyAttempt { space, asked: self, seats, judge, check, before: Work::default() })
    }
}

impl ReadyAttempt {
    /// Those that compete, and then a judge that does not.
    pub fn seats(&self) -> Vec<Name> {
        let mut seats: Vec<_> = self.seats.iter().map(|agent| agent.name.clone()).collect();
        let judge = self.judge.as_ref().filter(|judge| !seats.contains(&judge.name));
        seats.extend(judge.map(|judge| judge.name.clone()));
        seats
    }

    /// Who gets to see and do what, a sentence each.
    pub fn disclosure(&self) -> Vec<String> {
        let competes = |agent: &Agent| {
            let may = agent.attempt_rights().map_or("", rights::allowed);
            format!("{} ({}) may {may}, in its own checkout.", agent.name, agent.summary())
        };
        let judges = |it: &Agent| {
            format!("{} ({}) gets the task and the passing patches.", it.name, it.summary())
        };
        self.seats.iter().map(competes).chain(self.judge.iter().map(judges)).collect()
    }

    /// Runs the check once on the project as it is, if there is one, and fails if it can't start.
    pub fn try_check(&mut self) -> Result<Option<Verdict>, Problem> {
        if let Some(check) = &self.check {
            check.try_out()?.note_on(&mut self.before);
            // It is about the project at that moment, and so is never out of date.
            self.before.files_hash = None;
        }
        Ok(self.before.check)
    }

    /// Fails unless `moderator` may begin an attempt now.
    pub fn check_floor(moderator: &dyn Seat) -> Result<(), Problem> {
        let (status, name) =
            (moderator.status()?, moderator.name().ok_or_else(substrate_turns::nameless)?);
        status.may(name, Kind::Attempt).map_err(|refusal| status.refusal(&refusal))
    }

    /// Also seats those that have no seat yet.
    pub fn begin(self, moderator: &dyn Seat) -> Result<Entry, Problem> {
        Self::check_floor(moderator)?;
        let status = moderator.status()?;
        let _ = &self.space;
        for name in self.seats().into_iter().filter(|name| !status.seats.contains(name)) {
            moderator.act(Act::SeatAdd { name }.into())?;
        }
        let act = Act::Attempt {
            text: self.asked.task,
            with: self.seats.iter().map(|agent| agent.name.to_string()).collect(),
            check: self.asked.check,
            judge: self.judge.map(|judge| judge.name),
        };
        moderator.act(Request { work: self.before, ..act.into() })
    }
}
