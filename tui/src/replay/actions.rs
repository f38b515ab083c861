//! The commands of the replay screen. Two runs side by side take those that make sense there.

use crate::commands::commands;

commands! {
    pub enum Action in "replay", "Replay screen" {
        Answer { name: "answer", takes: "[TEXT]", keys: "a", hint: "answer", about: "Answer the run's question" }
        Play { name: "play", keys: "space", hint: "play", about: "Play, or pause" }
        Previous { name: "previous", keys: "left h", hint: "step", about: "The event before", key_only: true }
        Next { name: "next", keys: "right l", hint: "step", about: "The event after", key_only: true }
        Open { name: "open", keys: "enter", hint: "open", about: "Open the run behind the event, the chosen node, or the chosen cause" }
        Follow { name: "follow", keys: "f", hint: "follow", about: "Stay at the end as events arrive" }
        Why { name: "why", keys: "w", hint: "why", about: "Show why the event happened; again, go to its cause" }
        Back { name: "back", keys: "esc q", hint: "back", about: "Leave the zoom, the node, the filter, and then the screen" }
        PreviousDecision { name: "previous-decision", keys: "[", hint: "decisions", about: "The decision or failure before", key_only: true }
        NextDecision { name: "next-decision", keys: "]", hint: "decisions", about: "The decision or failure after", key_only: true }
        Faster { name: "faster", keys: "+ =", hint: "speed", about: "Play twice as fast", key_only: true }
        Slower { name: "slower", keys: "-", hint: "speed", about: "Play half as fast", key_only: true }
        Filter { name: "filter", takes: "[WORDS]", keys: "/", hint: "filter", about: "List only the events with these words; -WORD leaves some out" }
        Diff { name: "diff", keys: "d", hint: "diff", about: "Show this run beside another, from where they part" }
        NextPane { name: "next-pane", keys: "tab", hint: "panes", about: "Give the keys to the next pane", key_only: true }
        PreviousPane { name: "previous-pane", keys: "shift+tab", about: "Give the keys to the pane before", key_only: true }
        Cancel { name: "cancel", keys: "x", hint: "cancel run", about: "Cancel the run, after asking" }
        Search { name: "search", takes: "[WORDS]", keys: "s ctrl+f", about: "Go to the next event with these words" }
        NextMatch { name: "next-match", keys: "n", about: "The next event that the search finds", key_only: true }
        PreviousMatch { name: "previous-match", keys: "N", about: "The event before that the search finds", key_only: true }
        Speed { name: "speed", takes: "TIMES", about: "Play at any speed, such as 3 or 1/100" }
        GoTo { name: "go", takes: "[EVENT]", keys: "#", about: "Go to an event by its number" }
        Return { name: "return", keys: "backspace", about: "Go back to where the last jump began" }
        Data { name: "data", keys: "i", about: "Show what the event holds" }
        Views { name: "views", keys: "v", about: "Show the views, or the room, as of the event" }
        Whole { name: "whole", keys: "o", about: "Open the whole event, however large" }
        Copy { name: "copy", keys: "c", about: "Copy the event" }
        Zoom { name: "zoom", keys: "z", about: "Give the pane the whole screen, or give it back" }
        Closer { name: "closer", keys: ">", about: "Show a shorter stretch of time in the lanes" }
        Further { name: "further", keys: "<", about: "Show a longer stretch of time in the lanes" }
        Up { name: "up", keys: "up k", about: "Up in the pane that has the keys", key_only: true }
        Down { name: "down", keys: "down j", about: "Down in the pane that has the keys", key_only: true }
        PageUp { name: "page-up", keys: "pageup", about: "A page up", key_only: true }
        PageDown { name: "page-down", keys: "pagedown", about: "A page down", key_only: true }
        First { name: "first", keys: "home g", about: "The first event", key_only: true }
        Last { name: "last", keys: "end G", about: "The last event", key_only: true }
    }
}
