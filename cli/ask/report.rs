//! What `ask` prints: before it sends, who receives what, and then the result.

use serde_json::json;
use substrate_agents::{Agent, why_failed};
use substrate_kernel::{Problem, Usage};
use substrate_text::escape_line;
use substrate_themes::Role;
use substrate_turns::{
    CouncilResult, DecidedBy, Entry, LocalSeat, Name, Position, Query, Status, transcript,
};

use super::home::Home;
use super::panel::Panel;
use crate::context::Context;
use crate::output::{self, Outcome};
use crate::rooms::Printer;

/// On standard error, with `--json` too, as it is for the person and not for their script.
pub fn recipients(home: &Home, panel: &Panel, agents: &[Agent], what: &[String]) {
    let names = agents.iter().map(|agent| agent.name.as_str().chars().count());
    let width = names.max().unwrap_or(0);
    let mut lines = panel.lineup.notes.clone();
    lines.push(format!("Sending {} to:", what.join(", ")));
    for agent in agents {
        let mut about = vec![agent.recipient()];
        if !panel.asked.contains(&agent.name) {
            about.push("only as the judge".into());
        }
        about.extend(match (agent.check_presence(), &home.project) {
            (Err(problem), _) => Some(format!("it will fail: {problem}")),
            _ if !agent.reads_files() => None,
            (_, Some(project)) => Some(format!("it can read {}", project.display())),
            (_, None) => Some("it runs in an empty folder".into()),
        });
        lines.push(format!("  {:width$}  {}", agent.name.as_str(), about.join("; ")));
    }
    lines.iter().for_each(|line| output::note(escape_line(line)));
}

/// A seat's own line in an error.
pub fn cause(seat: &Name, reason: &str) -> String {
    format!("\n  {seat}: {}", escape_line(reason))
}

/// A council's result, with the entries that it names.
struct Report<'a> {
    home: &'a Home,
    status: &'a Status,
    result: &'a CouncilResult,
    entries: Vec<Entry>,
}

/// It fails if no answer stands, though what was said is still printed.
pub fn result(context: &Context, home: &Home, moderator: &LocalSeat, status: &Status) -> Outcome {
    let ended = || {
        let hint = format!("`substrate read {}` shows what was said.", status.room);
        Problem::failed("no_answer", "The room was ended before there was an answer.", hint)
    };
    let result = status.council_result.as_ref().ok_or_else(ended)?;
    let since = Query::range(result.question + 1, status.head).with_passes(true);
    let entries: Vec<_> = transcript(moderator, since).collect::<Result<_, _>>()?;
    if entries.iter().any(|entry| entry.kind() == substrate_turns::Kind::Council) {
        return Err(ended());
    }
    let report = Report { home, status, result, entries };
    let printed = match context.json {
        true => output::json(&report.json()),
        false if result.answer.is_none() && result.dissent.is_empty() => Ok(()),
        false => report.print(&mut Printer::new(context)),
    };
    report.failure().map_or(printed, Err)
}

impl Report<'_> {
    fn entry(&self, position: &Position) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.seq == position.seq)
    }

    fn text(&self, position: &Position) -> &str {
        self.entry(position).map_or("", |entry| &entry.body)
    }

    fn reason(&self, position: &Position) -> String {
        self.entry(position).map(|it| why_failed(&self.home.space, it)).unwrap_or_default()
    }

    /// For each seat that went without an attachment, the first entry that says so.
    fn went_without(&self) -> Vec<&Entry> {
        let mut told: Vec<&Entry> = Vec::new();
        for entry in self.entries.iter().filter(|it| !it.work.unseen.is_empty()) {
            let is_same =
                |it: &&Entry| it.author == entry.author && it.work.unseen == entry.work.unseen;
            if !told.iter().any(is_same) {
                told.push(entry);
            }
        }
        told
    }

    /// The seats whose text, of those that are printed, lacks its end.
    fn cut_short(&self) -> Vec<&Name> {
        let printed = self.result.answer.iter().chain(&self.result.dissent);
        let cut = printed.filter(|it| self.entry(it).is_some_and(|entry| entry.work.cut));
        cut.map(|it| &it.seat).collect()
    }

    /// The turns in which an agent ran.
    fn calls(&self) -> usize {
        self.entries
            .iter()
            .filter(|it| it.derived.council.is_some() && it.work.run.is_some())
            .count()
    }

    fn usage(&self) -> Usage {
        let spent = self.entries.iter().take_while(|entry| entry.derived.result.is_none());
        spent.filter_map(|entry| entry.work.usage).sum()
    }

    fn json(&self) -> serde_json::Value {
        let (result, usage) = (self.result, self.usage());
        let dissent = result.dissent.iter().map(
            |it| json!({"seat": it.seat, "conclusion": it.conclusion, "answer": self.text(it)}),
        );
        let failed =
            result.failed.iter().map(|it| json!({"seat": it.seat, "reason": self.reason(it)}));
        let unseen = self.went_without().into_iter();
        let unseen = unseen.map(|it| json!({"seat": it.author, "attachments": it.work.unseen}));
        let judge = result.answer.as_ref().filter(|_| result.decided_by == DecidedBy::Judge);
        json!({
            "room": self.status.room,
            "space": self.home.space.path().to_string_lossy(),
            "answer": result.answer.as_ref().map(|it| self.text(it)),
            "conclusion": result.conclusion(),
            "decided_by": result.decided_by,
            "judge": judge.map(|it| &it.seat),
            "asked": result.asked,
            "agreed": result.agreed,
            "dissent": dissent.collect::<Vec<_>>(),
            "failed": failed.collect::<Vec<_>>(),
            "unseen": unseen.collect::<Vec<_>>(),
            "cut": self.cut_short(),
            "calls": self.calls(),
            "usage": usage,
            "cost_usd": (!usage.is_unpriced()).then(|| usage.known_cost()),
        })
    }

    /// The summary comes last, where it is still in view after long answers.
    fn print(&self, printer: &mut Printer) -> Outcome {
        let result = self.result;
        if let Some(answer) = &result.answer {
            printer.markdown(self.text(answer), "")?;
            printer.text("\n")?;
        }
        for position in &result.dissent {
            let label = if result.answer.is_some() { "Dissent: " } else { "" };
            printer.line(Role::Warning, &format!("{label}{position}"))?;
            printer.markdown(self.text(position), "  ")?;
            printer.text("\n")?;
        }
        if let Some(conclusion) = result.conclusion() {
            printer.line(Role::EntryDecision, &format!("Conclusion: {conclusion}"))?;
        }
        printer.line(Role::EntryAct, &result.to_string())?;
        for position in &result.failed {
            let line = format!("{} failed: {}", position.seat, self.reason(position));
            printer.line(Role::Error, &line)?;
        }
        for seat in self.cut_short() {
            printer.line(Role::Warning, &format!("The answer of {seat} was cut short."))?;
        }
        for entry in self.went_without() {
            let words = entry.work.unseen_in_words().unwrap_or_default();
            printer.line(Role::Warning, &format!("{} {words}.", entry.author))?;
        }
        let (calls, usage, room) = (self.calls(), self.usage(), &self.status.room);
        let calls = format!("{calls} call{}", if calls == 1 { "" } else { "s" });
        let cost = match usage.total() {
            0 => "no tokens or cost reported".into(),
            _ => usage.tokens_and_cost(),
        };
        printer.line(Role::EntryDetail, &format!("{calls}, {cost}."))?;
        printer.line(Role::EntryDetail, &format!("Open it: substrate tui {room}"))?;
        printer.flush()
    }

    fn failure(&self) -> Option<Problem> {
        let result = Some(self.result).filter(|result| result.answer.is_none())?;
        let causes = result.failed.iter().map(|it| cause(&it.seat, &self.reason(it)));
        let message = format!("{result}{}", causes.collect::<String>());
        Some(match result.dissent.is_empty() {
            true => {
                Problem::failed("no_answer", message, "Mend that, or name others with `--with`.")
            }
            false => Problem::failed("no_judge", message, "Ask again, with another `--judge`."),
        })
    }
}
