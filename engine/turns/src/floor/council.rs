//! The rules of a council: which step follows which, who takes it, and what the result is.

use serde::{Deserialize, Serialize};
use substrate_rooms::Name;

use super::{Progress, State};
use crate::council::{agree, largest_group};
use crate::{CouncilResult, CouncilStep, DecidedBy, Entry, Kind, Position, Stage, is_default};

/// A judge that fails gets one stand-in.
const MAX_JUDGES: usize = 2;

/// What has happened in the council under way.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Council {
    question: u64,
    /// How many seats the first round asked.
    asked: usize,
    /// Each seat's latest answer.
    answers: Vec<Position>,
    failed: Vec<Position>,
    revised: bool,
    judges: Vec<Name>,
    judgement: Option<Position>,
}

impl Council {
    pub fn is_plausible(&self, head: u64) -> bool {
        let positions = self.answers.iter().chain(&self.failed).chain(&self.judgement);
        positions.map(|it| it.seq).chain([self.question]).all(|seq| seq <= head)
    }
}

impl Stage {
    /// With no `seats`, a judge is the first seat that answered, and other steps ask all.
    pub(crate) fn of_council(step: CouncilStep, seats: Vec<Name>) -> Self {
        Self { blind: true, council: Some(step), seats, ..Self::default() }
    }
}

impl State {
    /// A council takes the moderator's turn, and the place of a round that it interrupts.
    pub(super) fn open_council(
        &mut self,
        entry: &Entry,
        seats: Vec<Name>,
        judge: Option<Name>,
        deep: bool,
    ) {
        if self.meeting.council_step().is_some() {
            self.drop_later_steps();
        }
        let revise = deep.then(|| Stage::of_council(CouncilStep::Revise, Vec::new()));
        let judge = Stage::of_council(CouncilStep::Judge, Vec::from_iter(judge));
        let meeting = &mut self.meeting;
        meeting.plan.splice(0..0, revise.into_iter().chain([judge]));
        meeting.round += u64::from(!meeting.due.is_empty());
        (meeting.rounds_left, meeting.until) = (2 + u32::from(deep), None);
        meeting.forget_reason();
        self.progress = Progress::default();
        self.council.question = entry.seq;
        let stage = self.begin_council(Stage::of_council(CouncilStep::Answer, seats));
        self.begin_round(entry.seq, Some(stage));
        self.meeting.hand_on(entry);
    }

    /// A planned council is asked what the moderator last said, or else the topic.
    pub(super) fn note_question(&mut self, entry: &Entry) {
        if self.meeting.plan.iter().any(|stage| stage.council.is_some()) {
            self.council.question = if entry.kind() == Kind::Message { entry.seq } else { 1 };
        }
    }

    pub(super) fn begin_council(&mut self, stage: Stage) -> Stage {
        self.council = Council { question: self.council.question, ..Council::default() };
        Stage { question: Some(self.council.question), ..stage }
    }

    /// Call it for each entry that ends a turn, before the floor moves.
    pub(super) fn note_position(&mut self, entry: &mut Entry) {
        let Some(step) = self.meeting.stage_of_turn().and_then(|stage| stage.council) else {
            return;
        };
        entry.derived.council = Some(step);
        let (council, seat) = (&mut self.council, self.meeting.floor.clone());
        let position =
            Position { seat, seq: entry.seq, conclusion: entry.derived.conclusion.clone() };
        let earlier = council.answers.iter().position(|it| it.seat == position.seat);
        // A seat that is removed and added again gets a second turn.
        let is_new = earlier.is_none() && council.failed.iter().all(|it| it.seat != position.seat);
        council.asked += usize::from(step == CouncilStep::Answer && is_new);
        match (step, earlier) {
            _ if entry.kind() != Kind::Message => council.failed.push(position),
            (CouncilStep::Judge, _) => council.judgement = Some(position),
            (_, Some(earlier)) => council.answers[earlier] = position,
            (_, None) => council.answers.push(position),
        }
        council.revised |= step == CouncilStep::Revise && entry.kind() == Kind::Message;
    }

    /// Begins the council's next step, and says whether there was one. If not, it has its result.
    pub(super) fn continue_council(&mut self, ended: CouncilStep, entry: &mut Entry) -> bool {
        let Council { answers, asked, judgement, .. } = &self.council;
        // The entry keeps who agreed, so the comparison can change without changing any replay.
        let compare = || match judgement {
            Some(judged) => {
                let agrees =
                    |it: &&Position| agree(it.conclusion.as_deref(), judged.conclusion.as_deref());
                answers.iter().filter(agrees).map(|it| it.seat.clone()).collect()
            }
            None => {
                let group = largest_group(answers.iter().map(|it| it.conclusion.as_deref()));
                group.into_iter().map(|place| answers[place].seat.clone()).collect()
            }
        };
        let agreed = match ended == CouncilStep::Answer || judgement.is_some() {
            true => entry.derived.agreed.get_or_insert_with(compare).clone(),
            false => Vec::new(),
        };
        if judgement.is_some() {
            self.conclude(DecidedBy::Judge, judgement.clone(), agreed, entry);
        } else if agreed.len() * 2 > *asked {
            let answer = answers.iter().find(|it| agreed.contains(&it.seat)).cloned();
            self.conclude(DecidedBy::Majority, answer, agreed, entry);
        } else if let Some(stage) = self.next_step(ended) {
            self.meeting.rounds_left = self.meeting.rounds_left.max(1);
            entry.derived.stage = Some(stage.clone());
            self.begin_round(entry.seq, Some(stage));
            return true;
        } else {
            self.conclude(DecidedBy::Nobody, None, Vec::new(), entry);
        }
        false
    }

    fn next_step(&mut self, ended: CouncilStep) -> Option<Stage> {
        let (meeting, council) = (&mut self.meeting, &mut self.council);
        let mut stage = match meeting.plan.first().and_then(|stage| stage.council) {
            _ if council.answers.is_empty() || council.judges.len() >= MAX_JUDGES => return None,
            Some(CouncilStep::Revise | CouncilStep::Judge) => meeting.plan.remove(0),
            _ if ended == CouncilStep::Judge => {
                meeting.rounds_left = meeting.rounds_left.saturating_add(1);
                Stage::of_council(CouncilStep::Judge, Vec::new())
            }
            _ => return None,
        };
        let has_failed = |seat: &Name| council.failed.iter().any(|it| it.seat == *seat);
        let answered = council.answers.iter().map(|it| it.seat.clone());
        let (sound, doubtful): (Vec<_>, Vec<_>) = answered.partition(|seat| !has_failed(seat));
        let mut able = (std::mem::take(&mut stage.seats).into_iter().chain(sound).chain(doubtful))
            .filter(|seat| meeting.seats.contains(seat) && !council.judges.contains(seat));
        if stage.council == Some(CouncilStep::Judge) {
            stage.seats = vec![able.next()?];
            council.judges.extend(stage.seats.clone());
        } else {
            stage.seats = Some(able.collect::<Vec<_>>()).filter(|able| !able.is_empty())?;
        }
        stage.question = Some(council.question);
        stage.answers = council.answers.iter().map(|it| it.seq).collect();
        Some(stage)
    }

    fn conclude(
        &mut self,
        decided_by: DecidedBy,
        answer: Option<Position>,
        agreed: Vec<Name>,
        entry: &mut Entry,
    ) {
        self.drop_later_steps();
        let Council { question, asked, answers, failed, revised, .. } =
            std::mem::take(&mut self.council);
        self.council.question = question;
        let dissent = answers.into_iter().filter(|it| !agreed.contains(&it.seat)).collect();
        let result =
            CouncilResult { question, decided_by, asked, answer, agreed, dissent, failed, revised };
        self.meeting.owes_decision = result.answer.is_some();
        if result.answer.is_none() {
            self.meeting.return_early(entry, &result.to_string());
        }
        self.meeting.council_result = Some(result);
    }

    /// The planned steps of this council that will not be needed.
    fn drop_later_steps(&mut self) {
        let meeting = &mut self.meeting;
        let is_later = |stage: &&Stage| stage.council.is_some_and(|it| it != CouncilStep::Answer);
        let count = meeting.plan.iter().take_while(is_later).count();
        meeting.plan.drain(..count);
        meeting.rounds_left = meeting.rounds_left.saturating_sub(count as u32);
    }
}
