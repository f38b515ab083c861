//! The commands of a room. A row is all that the full screen and plain mode know of a command: its
//! name, keys and help, and then its `Handler`.

use substrate_turns::{Act, Kind, Name, Status, cited, parse_name};

use super::handler::{Call, Handler, Run, Subject, View, act, full_screen, respond};
use super::handlers::{
    again, attachments, attempts, changes, commands, council, requests, seats, tidying,
};
use super::response::{Movement, Responded, Response, ScreenCommand};
use super::{Session, parse};
use crate::Host;
use crate::commands::{Action as _, commands};

commands! {
    pub enum Action in "room", "In a room", handled by Handler {
        Complete { name: "complete", keys: "tab", hint: "complete", about: "Complete a typed command", key_only: true }
            => full_screen(ScreenCommand::Complete);
        Allow { name: "allow", takes: "[ENTRY]", keys: "enter", hint: "review", about: "Read an agent's request, and allow it once" }
            => respond(requests::allow).writing(Kind::Response).when(Session::is_asked_to_allow);
        Refuse { name: "refuse", takes: "[ENTRY]", keys: "ctrl+g", hint: "refuse", about: "Turn down an agent's request or question" }
            => act(Kind::Response, requests::refuse);
        Reply { name: "reply", takes: "[TEXT]", about: "Answer an agent's question or request in words" }
            => act(Kind::Response, requests::reply).prompting("Reply", "What should it know?");
        Send { name: "send", keys: "enter", hint: "send", about: "Send the draft, or run a typed command", key_only: true }
            => full_screen(ScreenCommand::Send);
        Pass { name: "pass", about: "Give up your turn" }
            => act(Kind::Pass, |words| words.bare(Act::PASS));
        Vote { name: "vote", takes: "[OPTION] [REASON]", about: "Vote in the open poll" }
            => act(Kind::Vote, parse::vote).choosing("Vote for", parse::poll_options);
        Hand { name: "hand", about: "Raise your hand for the floor, or lower it" }
            => respond(commands::toggle_hand).when(|it| it.is_open() && it.is_seated() && !it.is_moderator() && !it.status.your_turn);
        Next { name: "next", takes: "[NAME] [TEXT]", about: "Speak or pass, and name who is next" }
            => act(Kind::Pass, parse::next).choosing("Who is next?", |status| spelt(status.nominees())).when(|it| !it.status.nominees().is_empty());
        Rounds { name: "rounds", takes: "[N] [TEXT]", about: "Speak or pass, and let N rounds run" }
            => act(Kind::Pass, parse::rounds).prompting("Rounds before the floor returns", "A number").when(Session::is_moderator);
        Until { name: "until", takes: "[CHECK] [TEXT]", about: "Run rounds until a check passes" }
            => act(Kind::Pass, attempts::until).choosing("Run rounds until this check passes", seat_names).when(Session::is_moderator);
        Steer { name: "steer", takes: "[TEXT]", about: "Send a note to the agent that is at work" }
            => act(Kind::Note, |words| Ok(Act::Steer { text: words.argument.into() })).prompting("Note", "What should it know?");
        Interrupt { name: "interrupt", keys: "esc", hint: "interrupt", about: "Stop the agent that is at work, and take the floor" }
            => act(Kind::Redirect, |words| words.bare(Act::TAKE_FLOOR)).when(Session::can_steer);
        Pause { name: "pause", keys: "ctrl+p", hint: "pause", about: "Pause the room" }
            => act(Kind::Pause, |words| words.bare(Act::Pause));
        Resume { name: "resume", keys: "ctrl+p", hint: "resume", about: "Resume the room" }
            => act(Kind::Resume, |words| words.bare(Act::Resume));
        Redirect { name: "redirect", takes: "[NAME] [TEXT]", keys: "ctrl+t", hint: "take floor", about: "Take the floor, or lend it to NAME" }
            => act(Kind::Redirect, parse::redirect).completing(seat_names);
        Ask { name: "ask", takes: "[NAME] [TEXT]", about: "Give a seat an extra turn, with a question" }
            => act(Kind::Redirect, parse::redirect).choosing("Give an extra turn to", seat_names);
        Skip { name: "skip", about: "Skip the seat that has the floor" }
            => act(Kind::Skip, |words| words.bare(Act::Skip));
        Topic { name: "topic", takes: "[TEXT]", about: "Change the topic" }
            => act(Kind::Redirect, |words| Ok(Act::change_topic(words.argument)))
                .prompting("New topic", "What should the room turn to?");
        Seat { name: "seat", takes: "[add|remove NAME]", about: "Add or remove a seat" }
            => respond(seats::change).writing(Kind::Seat).choosing("Seats", seats::changes);
        Agent { name: "agent", takes: "[NAME] [SEAT]", about: "Seat an agent, or a model as PROVIDER/MODEL" }
            => respond(super::handlers::agents::seat).writing(Kind::Seat).local();
        Blind { name: "blind", about: "Make the round after your next turn blind" }
            => act(Kind::Blind, |words| words.bare(Act::Blind));
        Poll { name: "poll", takes: "[QUESTION | A, B]", about: "Put a question to a blind vote" }
            => respond(commands::poll).writing(Kind::Poll);
        Council { name: "council", takes: "[QUESTION]", about: "Ask each seat alone, for one answer" }
            => respond(council::ask).writing(Kind::Redirect).prompting("Question for the council", "--deep and --judge NAME may come first");
        Attempt { name: "attempt", takes: "[TASK]", about: "Have agents compete on a task" }
            => respond(attempts::attempt).writing(Kind::Attempt).prompting("Task for the attempt", "such as: Fix the bug --with claude,codex --check \"pytest -q\"").local();
        Adopt { name: "adopt", takes: "[ENTRY]", keys: "A", hint: "adopt", about: "Apply an attempt's patch to your files" }
            => respond(attempts::adopt).writing(Kind::Adopt).on_entry("patch", attempts::has_patch).local();
        Decide { name: "decide", takes: "[TEXT]", about: "Record a decision; #11 in it cites entry 11" }
            => act(Kind::Decision, |words| Ok(Act::Decide { text: words.argument.into(), cites: cited(words.argument) }))
                .prompting("Decision", "such as: Drop XML in v3, as #11 and #14 argue");
        Decisions { name: "decisions", about: "Show the decisions" }
            => respond(commands::decisions).when(|it| !it.status.decisions.is_empty());
        Budget { name: "budget", takes: "[LIMITS]", about: "Pause after, say, 20 turns, 50k tokens, $5 or 30m" }
            => act(Kind::Budget, |words| parse::budget(words.argument)).prompting("Budget", "such as: 20 turns, 50k tokens, $5, 30m; or off");
        Summarize { name: "summarize", takes: "[NAME]", about: "Have a seat sum up the history for briefings" }
            => act(Kind::Summarize, |words| Ok(Act::Summarize { by: parse_name(words.argument)? })).choosing("Who should sum up?", seat_names);
        Invite { name: "invite", takes: "[NAME]", about: "Make a secret URL for a seat" }
            => respond(seats::invite).choosing("Invite someone as", other_names).local().when(|it| it.is_open() && it.is_moderator());
        Trust { name: "trust", takes: "[NAME]", about: "Review an agent's definition, and let it run" }
            => respond(seats::trust).local().when(|it| it.is_open() && it.is_moderator());
        End { name: "end", about: "End the room for good; asks first" }
            => respond(commands::end).writing(Kind::End);
        Run { name: "run", takes: "[ENTRY]", keys: "enter", hint: "open run", about: "Open the run behind an entry" }
            => full_screen(ScreenCommand::OpenRun).on_entry("run behind it", |entry| entry.work.run.is_some()).local();
        Unfold { name: "unfold", takes: "[ENTRY]", keys: "o enter", hint: "unfold", about: "Show all of an entry, or fold it again" }
            => full_screen(ScreenCommand::Unfold);
        Enter { name: "enter", keys: "enter", hint: "open", about: "Open the room that is chosen in the list", key_only: true }
            => full_screen(ScreenCommand::EnterRoom);
        Down { name: "down", keys: "j down", hint: "move", about: "The next entry, room or suggestion", key_only: true }
            => full_screen(ScreenCommand::Move(Movement::Down));
        Up { name: "up", keys: "k up", hint: "move", about: "The one before", key_only: true }
            => full_screen(ScreenCommand::Move(Movement::Up));
        ReplyTo { name: "reply-to", takes: "[ENTRY]", keys: "r", hint: "reply", about: "Start a reply to an entry" }
            => full_screen(ScreenCommand::ReplyTo).on_entry("text", |_| true).when(|it| it.is_open() && it.is_seated());
        Retry { name: "retry", takes: "[ENTRY] [AGENT]", keys: "R", hint: "retry", about: "Ask for an answer again, of its seat or another agent or model" }
            => respond(again::retry).writing(Kind::Retry).completing(seat_names);
        Amend { name: "amend", takes: "[#ENTRY] [TEXT]", keys: "e", hint: "amend", about: "Correct a message of yours, by default the last" }
            => respond(again::amend).writing(Kind::Amend);
        Changes { name: "changes", takes: "[ENTRY]", keys: "d", hint: "diff", about: "Show what the room changed in the files, or one turn did" }
            => respond(changes::show).on_entry("changed files", |entry| entry.work.has_files()).local();
        Revert { name: "revert", takes: "[ENTRY]", keys: "U", hint: "revert", about: "Put back a turn's files, or undo that" }
            => respond(changes::revert).on_entry("changed files", |entry| entry.work.has_files() && entry.work.patch.is_none()).local().when(Session::is_moderator);
        Commit { name: "commit", takes: "[MESSAGE]", about: "Commit just the room's changes to Git; shows them first" }
            => respond(changes::commit).local().when(Session::is_moderator);
        Copy { name: "copy", takes: "[ENTRY]", keys: "y", hint: "copy", about: "Copy an entry's text" }
            => full_screen(ScreenCommand::Copy).on_entry("text", |_| true);
        Compose { name: "compose", keys: "esc i", hint: "write", about: "Back to the composer and the latest entry", key_only: true }
            => full_screen(ScreenCommand::Move(Movement::Compose));
        Answers { name: "answers", takes: "[ENTRY]", keys: "v f2", hint: "side by side", about: "Read a blind round's answers or patches side by side" }
            => full_screen(ScreenCommand::Answers);
        Replay { name: "replay", keys: "ctrl+r", hint: "replay", about: "Replay the run under way, or the room's history" }
            => full_screen(ScreenCommand::Replay);
        Runs { name: "runs", about: "Browse the runs" }
            => full_screen(ScreenCommand::Runs).local();
        Search { name: "search", takes: "[TEXT]", keys: "ctrl+f /", hint: "search", about: "Search all rooms as you type" }
            => respond(|call| Ok(Response::Search(call.argument.into())));
        Goto { name: "goto", takes: "[ENTRY]", keys: "#", about: "Go to an entry by its number" }
            => respond(|call| call.entry(call.argument).map(Response::ShowEntry)).prompting("Go to entry", "Its number");
        Passes { name: "passes", keys: "p", about: "Show or hide passes" }
            => respond(|_| Ok(Response::TogglePasses));
        Side { name: "side", about: "Show or hide the side panes, in a wide terminal" }
            => full_screen(ScreenCommand::Side);
        Fork { name: "fork", takes: "[NAME] [ENTRY]", about: "Copy the room up to an entry, to try another path" }
            => respond(commands::fork).prompting("Fork", "The new room's name").local();
        Redact { name: "redact", takes: "[TEXT]", about: "Go on in a copy of the room with a secret blanked" }
            => respond(tidying::redact).prompting("Redact", "The text to blank").local().when(Session::is_moderator);
        Rename { name: "rename", takes: "[ROOM] [NAME]", keys: "r", hint: "rename", about: "Give this room, or ROOM, another name" }
            => respond(tidying::rename).local();
        Archive { name: "archive", takes: "[ROOM]", keys: "a", hint: "archive", about: "Leave a room out of lists" }
            => respond(tidying::archive).local();
        Unarchive { name: "unarchive", takes: "[ROOM]", keys: "a", hint: "unarchive", about: "List an archived room again" }
            => respond(tidying::unarchive).local();
        Delete { name: "delete", takes: "[ROOM]", keys: "D", hint: "delete", about: "Delete a room for good; asks first" }
            => respond(tidying::delete).local();
        Export { name: "export", takes: "[FILE]", about: "Save the room as .html, .md or .jsonl" }
            => respond(commands::export);
        Open { name: "open", takes: "[ROOM]", keys: "ctrl+o", about: "Go to another room" }
            => respond(commands::open).local();
        New { name: "new", keys: "ctrl+n", about: "Make a new room" }
            => full_screen(ScreenCommand::NewRoom).local();
        As { name: "as", takes: "[NAME]", about: "Take part under another participant's name" }
            => respond(commands::take_part_as).choosing("Take part as", other_names).local();
        Edit { name: "edit", keys: "ctrl+x", about: "Write the draft in $EDITOR" }
            => full_screen(ScreenCommand::Edit);
        Attach { name: "attach", takes: "[PATH | !COMMAND]", about: "Send a file, or a command's output, with your next message" }
            => respond(attachments::attach).prompting("Attach", "A path, or ! and a command").when(|it| it.is_open() && it.is_seated());
        Detach { name: "detach", takes: "[NAME]", about: "Take off what you have attached" }
            => respond(attachments::detach).when(|it| !it.attached.files().is_empty());
        Discard { name: "discard", about: "Empty the draft" }
            => respond(|_| Ok(Response::DiscardDraft));
        NextPane { name: "next-pane", keys: "tab", hint: "panes", about: "The next pane", key_only: true }
            => full_screen(ScreenCommand::Move(Movement::NextPane));
        PreviousPane { name: "previous-pane", keys: "shift+tab", about: "The pane before", key_only: true }
            => full_screen(ScreenCommand::Move(Movement::PreviousPane));
        PageUp { name: "page-up", keys: "pageup", about: "Scroll up a page", key_only: true }
            => full_screen(ScreenCommand::Move(Movement::PageUp));
        PageDown { name: "page-down", keys: "pagedown space", about: "Scroll down a page", key_only: true }
            => full_screen(ScreenCommand::Move(Movement::PageDown));
        Top { name: "top", keys: "home g ctrl+home", about: "To the first entry", key_only: true }
            => full_screen(ScreenCommand::Move(Movement::Top));
        Bottom { name: "bottom", keys: "end G ctrl+end", about: "To the latest entry, and follow", key_only: true }
            => full_screen(ScreenCommand::Move(Movement::Bottom));
    }
}

fn spelt<'a>(names: impl IntoIterator<Item = &'a Name>) -> Vec<String> {
    names.into_iter().map(Name::to_string).collect()
}

fn seat_names(status: &Status) -> Vec<String> {
    spelt(&status.seats)
}

fn other_names(status: &Status) -> Vec<String> {
    spelt(status.participants().filter(|name| Some(*name) != status.you.as_ref()))
}

impl Action {
    /// The words that can follow this command.
    pub fn choices(self, status: &Status) -> Vec<String> {
        (self.handler().choices)(status)
    }

    /// For a command that is about one entry.
    pub fn subject(self) -> Option<Subject> {
        self.handler().subject
    }

    /// For a command that plain mode does not have.
    pub fn screen_command(self) -> Option<ScreenCommand> {
        if let Run::FullScreen(command) = self.handler().run { Some(command) } else { None }
    }
}

impl Session {
    /// Whether the command is on offer to this person now.
    pub fn can(&self, action: Action) -> bool {
        let handler = action.handler();
        (handler.applies)(self)
            && (self.place.space.is_some() || !handler.needs_files)
            && handler.kind.is_none_or(|kind| self.may(kind))
    }

    /// Carries out a command, as far as that needs no screen.
    pub fn dispatch(
        &mut self,
        action: Action,
        argument: &str,
        view: &View,
        host: &dyn Host,
    ) -> Responded {
        let (handler, command) = (action.handler(), action.id().command());
        let subject = handler.subject;
        let mut call = Call { session: self, host, command, argument, view, subject };
        handler.dispatch(&mut call).map_err(|mut problem| {
            problem.hint = super::wording::with_slashes(problem.hint, Some(&self.status.room));
            problem
        })
    }
}

#[cfg(test)]
mod tests {
    use substrate_turns::ACTS;

    use super::*;

    #[test]
    fn every_act_has_a_command_on_both_screens() {
        // `say` is a line without a slash, and `seat_add` is `/seat add`.
        for act in ACTS.iter().filter(|act| act.name != "say") {
            let name = act.name.split('_').next();
            let action = Action::ALL.iter().find(|it| Some(it.id().command().name) == name);
            let action = action.unwrap_or_else(|| panic!("no row for `{}`", act.name));
            assert!(action.screen_command().is_none(), "plain mode lacks `{}`", act.name);
        }
    }
}
