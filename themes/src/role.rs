//! The one table of roles: everything on screen that a theme can style.

macro_rules! roles {
    ($($role:ident $name:literal $purpose:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Role {
            $(#[doc = $purpose] $role,)*
        }

        impl Role {
            pub const ALL: &[Role] = &[$(Role::$role,)*];

            /// As written in a theme file.
            pub fn name(self) -> &'static str {
                [$($name,)*][self as usize]
            }

            pub fn purpose(self) -> &'static str {
                [$($purpose,)*][self as usize]
            }
        }
    };
}

// A new role also needs a style in bundled/terminal.yaml, which all other themes inherit.
roles! {
    Background "background" "The whole screen"
    Overlay "overlay" "Pickers, forms and help"
    Backdrop "backdrop" "The screen behind one of those"
    Text "text" "Ordinary text"
    Strong "text.strong" "Names and topics"
    Muted "text.muted" "Secondary text"
    Faint "text.faint" "Placeholders and separators"
    Accent "accent" "Pointers and counts"
    Success "success" "Something that worked"
    Warning "warning" "Something that needs attention"
    Error "error" "Something that failed"
    Border "border" "A pane's border"
    BorderFocused "border.focused" "The border of the pane that gets the keys"
    Title "title" "A pane's title"
    TitleFocused "title.focused" "The title of the pane that gets the keys"
    Selection "selection" "The chosen row, and selected text"
    Match "match" "Text that matches a search"
    Badge "badge" "The name at the top left"
    HintKey "hint.key" "A key in the hint bar and in help"
    HintLabel "hint.label" "What that key does"

    FloorHolder "floor.holder" "Whoever has the floor"
    FloorYours "floor.yours" "Your own turn"
    FloorPaused "floor.paused" "A paused room"
    FloorEnded "floor.ended" "An ended room"
    EntryAuthor "entry.author" "An author's name, under that author's colour"
    EntryDetail "entry.detail" "An entry's time, number and usage"
    EntryAct "entry.act" "A pause, redirect or other act"
    EntryDecision "entry.decision" "A decision"

    Heading "markdown.heading" "Headings"
    Bold "markdown.strong" "Strong emphasis"
    Emphasis "markdown.emphasis" "Emphasis"
    Struck "markdown.struck" "Struck-out text"
    Link "markdown.link" "Links"
    Quote "markdown.quote" "Block quotes"
    Marker "markdown.marker" "Bullets, numbers and check boxes"
    Rule "markdown.rule" "Rules, and the lines of tables and quotes"
    Code "code" "Code blocks"
    CodeInline "code.inline" "Code within a line"
    CodeKeyword "code.keyword" "Keywords"
    CodeString "code.string" "Strings"
    CodeComment "code.comment" "Comments"
    CodeConstant "code.constant" "Numbers and other constants"
    CodeFunction "code.function" "Function names and keys"
    CodeType "code.type" "Type names"
    DiffAdded "diff.added" "Added lines"
    DiffRemoved "diff.removed" "Removed lines"
    DiffHunk "diff.hunk" "The place of a change"

    StateWaiting "state.waiting" "A producer that has not started"
    StateRunning "state.running" "A producer at work"
    StateDone "state.done" "A producer that finished"
    StateFailed "state.failed" "A producer that failed"
    StateCancelled "state.cancelled" "A producer that was cancelled"
    GraphEdge "graph.edge" "An edge of a topology"
    GraphEdgeActive "graph.edge.active" "The edge that was last taken"
    EventKind "event.kind" "An event's kind"
    EventDecision "event.decision" "An event in which the runtime decided something"
    Scrubber "scrubber" "The scrubber after the cursor"
    ScrubberPlayed "scrubber.played" "The scrubber before the cursor"
    ScrubberCursor "scrubber.cursor" "The cursor, on the scrubber and in the lanes"
}
