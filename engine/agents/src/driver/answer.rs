//! From an assignment to the request that answers it: one or more runs, under one time limit, in
//! one place.

use substrate_bus::Outcome;
use substrate_kernel::Usage;
use substrate_turns::{Act, Request, Work};

use super::outcome::{self, Conclusion};
use super::setup::{brief, council};
use super::threads::waiter::Interruption;
use super::turn::Turn;
use super::{coding, files, run};
use crate::briefing::{Judging, Window};
use crate::{Kind, Rights, StepReader};

/// A briefing that overflows is halved down to this many tokens.
const SMALLEST_RETRY: u64 = 512;

pub(super) fn think(mut turn: Turn) -> Result<Request, Interruption> {
    let (room, seat) = (turn.status.room.clone(), &turn.agent.name);
    tracing::info!(%room, %seat, kind = turn.agent.kind.name(), placement = ?turn.placement, "turn begins");
    let mut work = Work::default();
    let act = take_turn(&mut turn, &mut work);
    let how = match &act {
        Ok(act) => act.kind().to_string(),
        Err(Interruption::Failed(it) | Interruption::Problem(it)) => it.code.to_string(),
        Err(_) => "stopped".into(),
    };
    tracing::info!(%room, %seat, how, ms = turn.started.elapsed().as_millis(), "turn ends");
    let files = files::leave(&mut turn);
    let act = match act {
        Ok(act) => act,
        Err(Interruption::Failed(problem)) if turn.attempt().is_some() => {
            without_halt(outcome::failed(&problem))
        }
        Err(Interruption::Failed(problem)) => outcome::failed(&problem),
        Err(interruption) if files.changed.is_empty() => return Err(interruption),
        Err(interruption) => {
            let room = if turn.room.shared.is_local { turn.status.room.as_str() } else { "URL" };
            let see = format!("substrate changes {room} {}", turn.progress.first_run);
            turn.room.tell(format!("was stopped after changing files; see `{see}`"));
            return Err(interruption);
        }
    };
    let act = if turn.council().is_some() { council::answer_or_failure(act) } else { act };
    // After a pause the same turn goes on, and its entry will list them.
    if !matches!(act, Act::Halt { .. }) && work.patch.is_none() {
        work.list_files_of(files);
    }
    work.run = Some(turn.progress.run()).filter(|run| turn.store.record(run).exists());
    if let Some(run) = work.run.as_ref().filter(|_| turn.agent.rights().is_some()) {
        let mut reader = StepReader::new(turn.store.record(run), turn.room.shared.space.project());
        if let Ok(steps) = reader.catch_up() {
            (work.steps, work.tool_ms) = (steps.calls() as u64, steps.tool_ms);
        }
    }
    work.usage = Some(turn.progress.owed.usage).filter(|usage| *usage != Usage::ZERO);
    work.unseen = brief::unseen(&turn);
    work.duration_ms = Some(turn.started.elapsed().as_millis() as u64);
    Ok(Request { work, ..act.into() })
}

fn take_turn(turn: &mut Turn, work: &mut Work) -> Result<Act, Interruption> {
    turn.agent.check_presence().map_err(Interruption::Failed)?;
    let (left, owed) = (turn.status.budget.clone().unwrap_or_default(), turn.progress.owed.usage);
    let tokens = left.tokens.is_some_and(|left| left <= owed.total()).then_some("tokens");
    let dollars = left.usd.is_some_and(|left| left <= owed.known_cost()).then_some("dollars");
    if let Some(spent) = tokens.or(dollars).filter(|_| turn.progress.tries == 0) {
        let reason =
            format!("The budget of {spent} is spent, counting the turns that were stopped.");
        return Ok(Act::Halt { reason });
    }
    let attempt = turn.attempt().cloned();
    if let Some(attempt) = attempt.as_ref().filter(|attempt| !attempt.is_judging) {
        return coding::attempt::take_turn(turn, work, attempt, try_until_answered)
            .map(without_halt);
    }
    if matches!(turn.agent.kind, Kind::Check(_)) {
        return coding::check::take_turn(turn, work);
    }
    files::enter(turn)?;
    let recovered = run::recover(turn)?;
    match try_until_answered(turn, work, recovered)? {
        Act::Say { text, .. } if attempt.is_some() => {
            let judging = Judging::of(&turn.room.shared.space, &turn.status)?;
            work.prefers = judging.choice(&text);
            Ok(Act::say(judging.with_key(&text)))
        }
        act => Ok(if attempt.is_some() { without_halt(act) } else { act }),
    }
}

/// In an attempt, one seat's failure does not hold up the others.
fn without_halt(act: Act) -> Act {
    if let Act::Halt { reason } = act { Act::GiveUp { reason } } else { act }
}

fn try_until_answered(
    turn: &mut Turn,
    work: &mut Work,
    mut recovered: Option<Outcome>,
) -> Result<Act, Interruption> {
    let mut has_shrunk = false;
    loop {
        let outcome = recovered.take().map_or_else(|| run::start(turn), Ok)?;
        // Tools that have run must not run again.
        let may_write = turn.placement.rights >= Some(Rights::Write) || turn.tracker.is_some();
        let did_work = may_write && outcome.usage != Usage::ZERO;
        // A council's prompt is often far below its limit, and would be paid for again unchanged.
        let sent = Some(outcome.usage.input).filter(|sent| *sent > 0 && turn.council().is_some());
        let half = turn.progress.context.min(sent.unwrap_or(u64::MAX)) / 2;
        match outcome::conclude(&outcome, turn) {
            Conclusion::Answer { act, was_cut } => {
                if has_shrunk {
                    turn.cache.context = Some(turn.progress.context);
                }
                work.cut = was_cut;
                work.left_out = turn.left_out;
                return Ok(act);
            }
            Conclusion::NoVote => turn.progress.asks_again = true,
            Conclusion::Overflow(_) if half >= SMALLEST_RETRY && !did_work => {
                (turn.progress.context, has_shrunk) = (half, true);
            }
            Conclusion::Overflow(act) | Conclusion::Failed(act) => {
                if has_shrunk {
                    // Shrinking did not help, so the next turn gets the history back.
                    turn.cache.window = Window::default();
                }
                return Ok(act);
            }
        }
        files::await_resume(turn)?;
    }
}
