//! The commands about what is behind a seat or a turn: runs, changed files, agents and invites.

use ratatui::text::Line;
use substrate_kernel::Problem;

use substrate_themes::{Role, Theme};
use substrate_turns::{Entry, parse_name};

use super::RoomScreen;
use super::asking::answer;
use crate::app::{Cx, Outcome};
use crate::dialogs::{Item, Pager, Picker};
use crate::host::Approval;
use crate::session::Action;
use crate::{diff, fit, replay};

fn has_changes(entry: &Entry) -> bool {
    entry.work.has_files()
}

fn sentences(role: Role, sentences: &[String], width: usize, theme: &Theme) -> Vec<Line<'static>> {
    let rows = |text: &String| [fit::paragraph(role, text, width, theme), vec![Line::default()]];
    sentences.iter().flat_map(rows).flatten().collect()
}

impl RoomScreen {
    pub(super) fn open_run(&self, argument: &str, cx: &mut Cx) -> Outcome {
        let entry =
            self.meant_entry(argument, "run behind it", |entry| entry.work.run.is_some())?;
        let run = entry.work.run.unwrap_or_default();
        let record = cx.host.record_of(self.session.space()?, &run, self.session.is_moderator());
        if !record.exists() {
            let hint = "Runs stay on the machine that made them, and those of a blind round open when it is over.";
            return Err(Problem::usage(
                "no_run",
                format!("The run behind #{} is not here.", entry.seq),
                hint,
            ));
        }
        replay::open_run(record, cx)
    }

    pub(super) fn replay(&self, cx: &mut Cx) -> Outcome {
        match self.live.as_ref().filter(|live| live.is_current) {
            Some(live) => replay::open_run(live.graph.record().clone(), cx),
            None => replay::open_room(
                self.session.place.seat.clone(),
                self.session.place.space.clone(),
                cx,
            ),
        }
    }

    pub(super) fn show_diff(&self, argument: &str, cx: &mut Cx) -> Outcome {
        let entry = self.meant_entry(argument, "changed files", has_changes)?;
        let text = cx.host.diff(self.session.space()?, &entry)?;
        let title = format!("Changes of #{}", entry.details.reverts.unwrap_or(entry.seq));
        cx.open(diff::pager(title, None, text));
        Ok(())
    }

    pub(super) fn offer_revert(&self, argument: &str, cx: &mut Cx) -> Outcome {
        let entry = self.meant_entry(argument, "changed files", has_changes)?;
        let revert = self.session.preview_revert(&entry, &*cx.host)?;
        let (verb, done) = match revert.is_undo {
            true => ("put them back", "The turn's changes are back."),
            false => ("revert", "The turn's changes are reverted."),
        };
        let warning = "This is what will be done to your files. /revert again undoes it.";
        let pager = diff::pager(revert.question(entry.seq), Some(warning), revert.diff.clone());
        let place = self.session.place.clone();
        cx.open(pager.asking(verb, move |cx| {
            cx.host.revert(
                place.space.as_ref().expect("it was previewed"),
                &entry,
                &revert,
                &*place.seat,
            )?;
            cx.tell(done);
            Ok(())
        }));
        Ok(())
    }

    pub(super) fn invite(&self, seat: &str, cx: &mut Cx) -> Outcome {
        let seat = parse_name(seat)?;
        let (url, notes) = self.session.invite(&seat, &*cx.host)?;
        let shown = url.clone();
        let pager = Pager::new(format!("Invite for {seat}"), move |width, theme| {
            let mut rows = vec![Line::default()];
            rows.extend(sentences(Role::Accent, std::slice::from_ref(&shown), width, theme));
            rows.extend(sentences(Role::Muted, &notes, width, theme));
            rows
        });
        cx.open(pager.copying(move || url.clone()));
        Ok(())
    }

    /// One question for each agent, the first on top.
    pub(super) fn ask_for_trust(&self, name: &str, cx: &mut Cx) -> Outcome {
        for approval in self.session.approvals(name, &*cx.host)?.into_iter().rev() {
            let Approval { name, disclosure, approve } = approval;
            let pager = Pager::new(format!("Let {name} run?"), move |width, theme| {
                let origin = ["This definition is in the project's agents.yaml, and you have not approved it as it stands.".to_owned()];
                [
                    sentences(Role::Muted, &origin, width, theme),
                    sentences(Role::Text, &disclosure, width, theme),
                ]
                .concat()
            });
            cx.open(pager.asking("approve", move |cx| {
                approve().map(|()| cx.tell(format!("{name} may run.")))
            }));
        }
        Ok(())
    }

    pub(super) fn pick_agent(&self, cx: &mut Cx) -> Outcome {
        let agents = self.session.unseated_agents(&*cx.host)?;
        let items = agents
            .into_iter()
            .map(|agent| Item::new(agent.name.to_string(), &agent.name).detail(agent.about));
        cx.open(Picker::new("Seat an agent", items, |name, _, cx| answer(Action::Agent, name, cx)));
        Ok(())
    }
}
