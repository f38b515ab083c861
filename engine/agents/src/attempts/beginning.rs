//! From what a moderator asks for to the entry that opens an attempt. No entry is written until the
//! agents are known to be fit, and the check to start.

use substrate_kernel::Problem;
use substrate_turns::{
    Act, Entry, Kind, Name, Request, Seat, Space, Status, Verdict, Work, parse_name,
};

use crate::checks::{Check, Checkouts};
use crate::{Agent, Choosing, Error, Lineup, Roster, rights};

const UNMOUNTED: &str = "Checkouts can't be mounted at the project's path here, so with an editable \
    install the check would test your files and not the patch. Give each checkout its own: \
    `substrate agent add install --setup -- uv sync`.";

#[derive(Default)]
pub struct NewAttempt {
    pub task: String,
    /// In a room, none stands for all seats that may change files.
    pub with: Vec<String>,
    pub check: Option<String>,
    pub judge: Option<String>,
    pub choosing: Choosing,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Caller {
    /// A person at this machine, who may name any model, and type a command as the check.
    Local,
    /// Over MCP or a URL. It can only name what the person has approved.
    Remote,
}

pub struct ReadyAttempt {
    space: Space,
    asked: NewAttempt,
    lineup: Lineup,
    seats: Vec<Agent>,
    judge: Option<Agent>,
    check: Option<Check>,
    /// The check's verdict on the project as it is.
    before: Option<Verdict>,
}

impl NewAttempt {
    /// `None` for any other act.
    pub fn of(act: Act) -> Option<Self> {
        let Act::Attempt { text, with, check, judge } = act else { return None };
        let judge = judge.map(|judge| judge.to_string());
        Some(Self { task: text, with, check, judge, ..Self::default() })
    }

    /// For a room that is yet to be made.
    pub fn in_new_room(self, space: &Space) -> Result<ReadyAttempt, Problem> {
        let mut lineup = Lineup::choose(space, &self.with, &self.choosing)?;
        let seats = lineup.seats();
        let judge = self.judge.as_ref().map(|it| lineup.find_or_add(space, it, &self.choosing));
        let agent = |seat: &Name| lineup.agent(space, seat);
        let judge = judge.transpose()?.as_ref().map(agent).transpose()?;
        let seats = seats.iter().map(agent).collect::<Result<_, _>>()?;
        self.ready(space, lineup, seats, judge, Caller::Local)
    }

    pub fn in_room(
        self,
        space: &Space,
        moderator: &dyn Seat,
        caller: Caller,
    ) -> Result<ReadyAttempt, Problem> {
        let status = may_begin(moderator)?;
        let roster = Roster::for_room(space, &status.room)?;
        let mut lineup = Lineup::of_room(space, &status.room)?;
        if lineup.away.is_some() {
            return Err(Error::NoProject(status.room).into());
        }
        lineup.limit_time(self.choosing.timeout.as_deref())?;
        let mut agent = |typed: &String| match caller {
            Caller::Remote => roster.agent(&parse_name(typed.trim())?)?.if_approved(),
            Caller::Local => {
                let seat = lineup.find_or_add(space, typed.trim(), &self.choosing)?;
                lineup.agent(space, &seat)
            }
        };
        let named = self.with.iter().filter(|typed| !typed.trim().is_empty());
        let mut seats: Vec<_> = named.map(&mut agent).collect::<Result<_, _>>()?;
        let judge = self.judge.as_ref().map(agent).transpose()?;
        if seats.is_empty() {
            let seated = status.seats.iter().flat_map(|seat| roster.agent(seat)?.if_approved());
            seats.extend(seated.filter(|it| it.definition.tools >= Some(crate::Rights::Write)));
        }
        self.ready(space, lineup, seats, judge, caller)
    }

    fn ready(
        self,
        space: &Space,
        lineup: Lineup,
        seats: Vec<Agent>,
        judge: Option<Agent>,
        caller: Caller,
    ) -> Result<ReadyAttempt, Problem> {
        if self.task.trim().is_empty() {
            return Err(Problem::usage("empty", "The task is empty.", "Put it in a few words."));
        }
        seats.iter().try_for_each(|agent| agent.attempt_rights().map(drop))?;
        // One that can start is enough: the others are named when they fail.
        let present = seats.iter().map(Agent::check_presence).reduce(|first, next| first.or(next));
        present.ok_or(Error::NobodyToAttempt)??;
        if let Some(judge) = &judge {
            let is_briefed = !matches!(judge.kind, crate::Kind::Check(_) | crate::Kind::Setup(_));
            is_briefed.then_some(()).ok_or_else(|| Error::CannotJudge(judge.name.clone()))?;
        }
        Checkouts::of(space)?;
        let check = self.check.as_deref().map(|typed| match caller {
            Caller::Local => Check::typed(space, typed),
            Caller::Remote => {
                Check::named(space, &typed.trim().parse().or(Err(Error::RemoteCommand))?)
            }
        });
        let (space, check) = (space.clone(), check.transpose()?);
        Ok(ReadyAttempt { space, asked: self, lineup, seats, judge, check, before: None })
    }
}

impl ReadyAttempt {
    /// Those that compete, and then a judge that does not.
    pub fn seats(&self) -> Vec<Name> {
        let mut seats = Vec::new();
        for agent in self.seats.iter().chain(&self.judge) {
            if !seats.contains(&agent.name) {
                seats.push(agent.name.clone());
            }
        }
        seats
    }

    /// Who gets to see and do what, a line each.
    pub fn disclosure(&self) -> Vec<String> {
        let competes = |agent: &Agent| {
            let may = agent.attempt_rights().map_or("", rights::allowed);
            format!("{}: {}. In its own checkout, it may {may}.", agent.name, agent.recipient())
        };
        let judges = |judge: &Agent| {
            format!(
                "{}: {}. As the judge, it reads the passing patches.",
                judge.name,
                judge.recipient()
            )
        };
        let each = self.seats.iter().map(competes).chain(self.judge.iter().map(judges));
        let warning =
            self.check.iter().filter(|it| it.may_miss_patches()).map(|_| UNMOUNTED.into());
        self.lineup.notes.iter().cloned().chain(each).chain(warning).collect()
    }

    /// Runs the check once on the project as it is, if there is one, and fails if it can't start.
    /// Also gives its output in short.
    pub fn try_check(&mut self) -> Result<Option<(Verdict, String)>, Problem> {
        let tried = self.check.as_ref().map(Check::try_out).transpose()?;
        self.before = tried.as_ref().map(|(verdict, _)| *verdict);
        Ok(tried)
    }

    /// Also seats those that have no seat yet.
    pub fn begin(self, moderator: &dyn Seat) -> Result<Entry, Problem> {
        let status = may_begin(moderator)?;
        self.lineup.save(&self.space, &status.room)?;
        for name in self.seats().into_iter().filter(|name| !status.seats.contains(name)) {
            moderator.act(Act::SeatAdd { name }.into())?;
        }
        let act = Act::Attempt {
            text: self.asked.task,
            with: self.seats.iter().map(|agent| agent.name.to_string()).collect(),
            check: self.asked.check,
            judge: self.judge.map(|judge| judge.name),
        };
        moderator
            .act(Request { work: Work { check: self.before, ..Work::default() }, ..act.into() })
    }
}

fn may_begin(moderator: &dyn Seat) -> Result<Status, Problem> {
    let name = moderator.name().ok_or_else(substrate_turns::nameless)?;
    let status = moderator.status()?;
    status.may(name, Kind::Attempt).map_err(|refusal| status.refusal(&refusal))?;
    Ok(status)
}
