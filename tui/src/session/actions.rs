//! The commands of a room, and which of them this person can use now.

use substrate_turns::{Kind, Phase};

use super::Session;
use crate::commands::commands;

commands! {
    pub enum Action in "room", "In a room" {
        Complete { name: "complete", keys: "tab", hint: "complete", about: "Complete a typed command", key_only: true }
        Send { name: "send", keys: "enter", hint: "send", about: "Send the draft, or run a typed command", key_only: true }
        Pass { name: "pass", about: "Give up your turn" }
        Vote { name: "vote", takes: "[OPTION] [REASON]", about: "Vote in the open poll" }
        Hand { name: "hand", about: "Raise your hand for the floor, or lower it" }
        Next { name: "next", takes: "[NAME] [TEXT]", about: "Speak or pass, and name who is next" }
        Rounds { name: "rounds", takes: "[N] [TEXT]", about: "Speak or pass, and let N rounds run" }
        Pause { name: "pause", keys: "ctrl+p", hint: "pause", about: "Pause the room" }
        Resume { name: "resume", keys: "ctrl+p", hint: "resume", about: "Resume the room" }
        Redirect { name: "redirect", takes: "[NAME] [TEXT]", keys: "ctrl+t", hint: "take floor", about: "Take the floor, or lend it to NAME" }
        Ask { name: "ask", takes: "[NAME] [TEXT]", about: "Give a seat an extra turn, with a question" }
        Skip { name: "skip", about: "Skip the seat that has the floor" }
        Topic { name: "topic", takes: "[TEXT]", about: "Change the topic" }
        Seat { name: "seat", takes: "[add|remove NAME]", about: "Add or remove a seat" }
        Agent { name: "agent", takes: "[NAME]", about: "Seat an agent that is on this machine" }
        Blind { name: "blind", about: "Make the round after your next turn blind" }
        Poll { name: "poll", takes: "[QUESTION | A, B]", about: "Put a question to a blind vote" }
        Decide { name: "decide", takes: "[TEXT]", about: "Record a decision; #11 in it cites entry 11" }
        Decisions { name: "decisions", about: "Show the decisions" }
        Budget { name: "budget", takes: "[LIMITS]", about: "Pause after, say, 20 turns, 50k tokens, $5 or 30m" }
        Summarize { name: "summarize", takes: "[NAME]", about: "Have a seat sum up the history for briefings" }
        Invite { name: "invite", takes: "[NAME]", about: "Make a secret URL for a seat" }
        Trust { name: "trust", takes: "[NAME]", about: "Review an agent's definition, and let it run" }
        End { name: "end", about: "End the room for good; asks first" }
        Run { name: "run", takes: "[ENTRY]", keys: "enter", hint: "open run", about: "Open the run behind an entry" }
        Enter { name: "enter", keys: "enter", hint: "open", about: "Open the room that is chosen in the list", key_only: true }
        Down { name: "down", keys: "j down", hint: "move", about: "The next entry, room or suggestion", key_only: true }
        Up { name: "up", keys: "k up", hint: "move", about: "The one before", key_only: true }
        Changes { name: "changes", takes: "[ENTRY]", keys: "d", hint: "diff", about: "Show the files that a turn changed" }
        Revert { name: "revert", takes: "[ENTRY]", keys: "U", hint: "revert", about: "Put back a turn's files, or undo that" }
        Copy { name: "copy", takes: "[ENTRY]", keys: "y", hint: "copy", about: "Copy an entry's text" }
        Compose { name: "compose", keys: "esc i", hint: "write", about: "Back to the composer and the latest entry", key_only: true }
        Replay { name: "replay", keys: "ctrl+r", hint: "replay", about: "Replay the run under way, or the room's history" }
        Runs { name: "runs", about: "Browse the runs" }
        Search { name: "search", takes: "[TEXT]", keys: "ctrl+f /", hint: "search", about: "Search all rooms as you type" }
        Goto { name: "goto", takes: "[ENTRY]", keys: "#", about: "Go to an entry by its number" }
        Passes { name: "passes", keys: "p", about: "Show or hide passes" }
        Fork { name: "fork", takes: "[NAME] [ENTRY]", about: "Copy the room up to an entry, to try another path" }
        Export { name: "export", takes: "[FILE]", about: "Save the room as .html, .md or .jsonl" }
        Open { name: "open", takes: "[ROOM]", keys: "ctrl+o", about: "Go to another room" }
        New { name: "new", keys: "ctrl+n", about: "Make a new room" }
        As { name: "as", takes: "[NAME]", about: "Take part under another participant's name" }
        Edit { name: "edit", keys: "ctrl+x", about: "Write the draft in $EDITOR" }
        Discard { name: "discard", about: "Empty the draft" }
        NextPane { name: "next-pane", keys: "tab", hint: "panes", about: "The next pane", key_only: true }
        PreviousPane { name: "previous-pane", keys: "shift+tab", about: "The pane before", key_only: true }
        PageUp { name: "page-up", keys: "pageup", about: "Scroll up a page", key_only: true }
        PageDown { name: "page-down", keys: "pagedown space", about: "Scroll down a page", key_only: true }
        Top { name: "top", keys: "home g ctrl+home", about: "To the first entry", key_only: true }
        Bottom { name: "bottom", keys: "end G ctrl+end", about: "To the latest entry, and follow", key_only: true }
    }
}

impl Action {
    /// The kind of entry that it writes, if any.
    pub fn kind(self) -> Option<Kind> {
        Some(match self {
            Self::Pass | Self::Next | Self::Rounds => Kind::Pass,
            Self::Vote => Kind::Vote,
            Self::Pause => Kind::Pause,
            Self::Resume => Kind::Resume,
            Self::Redirect | Self::Ask | Self::Topic => Kind::Redirect,
            Self::Skip => Kind::Skip,
            Self::Seat | Self::Agent => Kind::Seat,
            Self::Blind => Kind::Blind,
            Self::Poll => Kind::Poll,
            Self::Decide => Kind::Decision,
            Self::Budget => Kind::Budget,
            Self::Summarize => Kind::Summarize,
            Self::End => Kind::End,
            _ => return None,
        })
    }
}

impl Session {
    pub fn can(&self, action: Action) -> bool {
        let (status, is_local) = (&self.status, self.place.space.is_some());
        let is_open = status.status != Phase::Ended;
        let applies = match action {
            Action::Next => !status.nominees().is_empty(),
            Action::Rounds => self.is_moderator(),
            Action::Hand => {
                is_open && self.is_seated() && !self.is_moderator() && !status.your_turn
            }
            Action::Decisions => !status.decisions.is_empty(),
            Action::Invite | Action::Trust => is_local && is_open && self.is_moderator(),
            Action::Revert => is_local && self.is_moderator(),
            Action::Run | Action::Changes | Action::Runs | Action::Agent => is_local,
            Action::Fork | Action::Open | Action::New | Action::As => is_local,
            _ => true,
        };
        applies && action.kind().is_none_or(|kind| self.may(kind))
    }
}
