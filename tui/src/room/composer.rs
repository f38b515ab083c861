//! The composer: its frame says whose turn it is, and a typed command gets suggestions above it.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Span;
use ratatui::widgets::{Borders, Padding};
use substrate_themes::{Role, Theme};
use substrate_turns::{Act, Kind, Name, Phase, Time};

use super::{Focus, RoomScreen};
use crate::app::{Cx, Offer};
use crate::dialogs::Item;
use crate::editor::Edit;
use crate::figures::clock;
use crate::session::{Action, Typed, completions};
use crate::{fit, pane};

const MAX_SUGGESTIONS: usize = 8;

impl RoomScreen {
    /// Each value is what the draft becomes when it is taken.
    pub(super) fn suggestions(&self) -> Vec<Item<String>> {
        if self.composer.text().starts_with('/') {
            self.commands_begun()
        } else {
            self.names_begun()
        }
    }

    /// For an `@` in the draft's last word.
    fn names_begun(&self) -> Vec<Item<String>> {
        let (draft, session) = (self.composer.text(), &self.session);
        let word = draft.rsplit(|c: char| c.is_whitespace() || c == ',').next().unwrap_or_default();
        let Some(begun) = word.strip_prefix('@').filter(|_| self.focus == Focus::Composer) else {
            return Vec::new();
        };
        let (before, begun) = (&draft[..draft.len() - word.len()], begun.to_lowercase());
        let fits = |name: &&Name| **name != session.me && name.key().starts_with(&begun);
        let mut names: Vec<_> = session.status.participants().filter(fits).collect();
        names.sort_by_key(|name| name.key() != begun);
        names
            .iter()
            .map(|name| Item::new(format!("{before}@{name} "), format!("@{name}")))
            .collect()
    }

    /// Who will answer the draft, or why it can't be sent.
    fn audience(&self, theme: &Theme) -> Option<Span<'static>> {
        let (session, draft) = (&self.session, self.composer.text());
        let can_send = session.may(Kind::Message) || session.may(Kind::Redirect);
        let Ok(Typed::Message(text)) = Typed::read(draft) else { return None };
        if text.trim().is_empty() || !can_send || session.trouble.is_some() {
            return None;
        }
        if let Some(act) = session.to_agent("") {
            let words = match (act, session.open_request()) {
                (Act::Reply { seq, .. }, _) if session.is_asked_to_allow() => {
                    format!("your reply to #{seq}, which allows nothing")
                }
                (Act::Reply { seq, .. }, _) => format!("your reply to #{seq}"),
                (_, Some(open)) => format!("a note, while #{} still waits", open.seq),
                (_, None) => format!("a note to {}", session.status.floor),
            };
            return Some(theme.span(Role::Accent, format!("→ {words}")));
        }
        // The names are at the start, and a long draft is not copied for each frame.
        match session.who_answers(&text[..text.floor_char_boundary(4 << 10)]) {
            _ if draft.starts_with('@') && !self.suggestions().is_empty() => None,
            Ok(words) => Some(theme.span(Role::Accent, format!("→ {}", words?))),
            Err(problem) => Some(theme.span(Role::Warning, problem.message)),
        }
    }

    fn commands_begun(&self) -> Vec<Item<String>> {
        let typed = self
            .composer
            .text()
            .strip_prefix('/')
            .filter(|typed| typed.len() < 200 && !typed.contains('\n'));
        let Some(typed) = typed.filter(|_| self.focus == Focus::Composer).map(str::to_lowercase)
        else {
            return Vec::new();
        };
        let usable = Typed::commands()
            .filter(|id| id.action().is_none_or(|action| self.offer_of(action) > Offer::No));
        let Some((name, begun)) = typed.split_once(' ') else {
            let mut named: Vec<_> = usable
                .map(|id| id.command())
                .filter(|command| command.name.starts_with(&typed))
                .collect();
            named.sort_by_key(|command| command.name != typed);
            let item = |command: &crate::commands::Command| {
                Item::new(format!("/{} ", command.name), command.usage()).detail(command.about)
            };
            return named.into_iter().map(item).collect();
        };
        let action =
            usable.filter(|id| id.command().name == name).find_map(|id| id.action::<Action>());
        if action == Some(Action::Attach) {
            return self.paths();
        }
        let choices = action.map(|action| action.choices(&self.session.status)).unwrap_or_default();
        let begun = choices.into_iter().filter(|choice| choice.to_lowercase().starts_with(begun));
        begun.map(|choice| Item::new(format!("/{name} {choice} "), choice)).collect()
    }

    /// For `/attach`. A file's whole name needs no suggestion, so that Enter attaches it.
    fn paths(&self) -> Vec<Item<String>> {
        let (_, begun) = self.composer.text().split_once(' ').unwrap_or_default();
        let found = completions(begun, &self.folder).into_iter().filter(|path| path != begun);
        let item = |path: String| {
            let above = path.trim_end_matches('/').rfind('/').map_or(0, |slash| slash + 1);
            Item::new(format!("/attach {path}"), &path[above..])
        };
        found.map(item).collect()
    }

    /// Takes a row off the bottom of `area` for the files that will go with the next message, and
    /// returns the rest.
    pub(super) fn draw_attached(&self, frame: &mut Frame, area: Rect, cx: &Cx) -> Rect {
        let attached = &self.session.attached;
        if attached.files().is_empty() || area.height < 2 {
            return area;
        }
        let start = vec![
            cx.theme.span(Role::Accent, format!(" {} attached: ", attached.files().len())),
            cx.theme.span(Role::Text, attached.in_words()),
        ];
        let end = vec![cx.theme.span(Role::HintKey, " /detach ")];
        let row = Rect { y: area.bottom() - 1, height: 1, ..area };
        frame.render_widget(fit::spread(start, end, area.width.into()), row);
        Rect { height: area.height - 1, ..area }
    }

    pub(super) fn draw_composer(
        &mut self,
        frame: &mut Frame,
        area: Rect,
        has_frame: bool,
        cx: &Cx,
    ) {
        let (theme, session, status) = (&cx.theme, &self.session, &self.session.status);
        let focused = self.focus == Focus::Composer && !cx.is_covered();
        let is_asked = status.your_turn || session.open_request().is_some();
        let is_awaited = is_asked && session.trouble.is_none();
        let role = match status.status {
            Phase::Ended => Role::FloorEnded,
            _ if session.trouble.is_some() => Role::Error,
            Phase::Paused => Role::FloorPaused,
            Phase::Active if is_awaited => Role::FloorYours,
            Phase::Active if focused => Role::TitleFocused,
            Phase::Active => Role::Title,
        };
        let mut title =
            vec![theme.span(
                role,
                format!("{}{}", if is_awaited { "▶ " } else { "" }, session.whose_turn()),
            )];
        if let Some(deadline) = status.deadline().or(status.request_expires()) {
            title.push(
                theme
                    .span(Role::Warning, format!(" · {} left", clock(deadline.since(Time::now())))),
            );
        }
        if !is_awaited
            && !session.can_steer()
            && !self.composer.text().is_empty()
            && !self.composer.text().starts_with('/')
        {
            title.push(theme.span(Role::Muted, " · your draft is kept"));
        }
        let mut audience = self.audience(theme);
        if let Some(audience) = audience.take_if(|_| !has_frame) {
            title.extend([Span::raw(" "), audience]);
        }
        let title =
            fit::cut(title, usize::from(area.width).saturating_sub(if has_frame { 4 } else { 2 }))
                .spans;
        let name = match &session.place.space {
            _ if session.is_seated() => format!("as {}", session.me),
            Some(_) => format!("watching as {}", session.me),
            None => "watching".into(),
        };
        let has_room = fit::line_width(&title) + fit::width(&name) + 8 < area.width.into();
        let mut block = pane::block("", focused, theme)
            .title(pane::label(title))
            .padding(Padding::horizontal(1));
        if has_room {
            block =
                block.title(pane::label(vec![theme.span(Role::EntryDetail, name)]).right_aligned());
        }
        if let Some(audience) = audience {
            block = block.title_bottom(pane::label(vec![audience]));
        }
        if is_awaited && focused {
            block = block.border_style(theme.style(Role::FloorYours).not_bold());
        }
        if !has_frame {
            block = block.borders(Borders::TOP);
        }
        let inside = block.inner(area);
        frame.render_widget(block, area);
        let placeholder = self.placeholder(cx);
        let cursor = self.composer.draw(frame, inside, &placeholder, theme);
        if focused && !inside.is_empty() {
            frame.set_cursor_position(cursor);
        }
    }

    fn placeholder(&self, cx: &Cx) -> String {
        let (session, status) = (&self.session, &self.session.status);
        if status.status == Phase::Ended {
            "Type / for commands. /fork goes on in a copy.".into()
        } else if !session.is_seated() && session.place.space.is_none() {
            "This link only lets you read. Type / for commands.".into()
        } else if !session.is_seated() {
            "You have no seat here. /as takes part under one of the names.".into()
        } else if session.is_asked_to_allow() {
            let [allow, refuse] = [Action::Allow, Action::Refuse].map(|it| cx.keymap.how_to(it));
            format!("{allow} to review and allow it once, {refuse} to refuse, or write a reply.")
        } else if session.open_request().is_some() {
            format!(
                "Write your reply. {} leaves it to the agent.",
                cx.keymap.how_to(Action::Refuse)
            )
        } else if session.can_steer() {
            format!("Write a note, which {} gets as it works.", status.floor)
        } else if session.may(Kind::Vote) {
            format!(
                "Give a reason if you like. {} lists the options, and /pass abstains.",
                cx.keymap.how_to(Action::Send)
            )
        } else if status.your_turn && session.is_moderator() && status.seats.len() > 1 {
            format!(
                "Write a message, or /pass. @NAME asks one seat. {} breaks the line.",
                cx.keymap.how_to(Edit::NewLine)
            )
        } else if status.your_turn {
            format!(
                "Write a message, or /pass. {} breaks the line.",
                cx.keymap.how_to(Edit::NewLine)
            )
        } else {
            "Write ahead, or type / for commands.".into()
        }
    }

    /// Over the bottom of `area`, which ends where the composer begins.
    pub(super) fn draw_suggestions(&mut self, frame: &mut Frame, area: Rect, cx: &Cx) {
        let items = self.suggestions();
        let height =
            items.len().min(MAX_SUGGESTIONS).min(usize::from(area.height.saturating_sub(2))) as u16;
        if height == 0 || cx.is_covered() {
            return;
        }
        let is_argument = self.composer.text().contains([' ', '@']);
        let width = area.width.min(if is_argument { 40 } else { 88 });
        let outer = Rect { y: area.bottom() - height - 2, height: height + 2, width, ..area };
        let inside = pane::overlay(frame, outer, pane::block("", false, &cx.theme), &cx.theme);
        let chosen = self.suggestion.unwrap_or(0).min(items.len() - 1);
        let widths = (Item::column(&items, inside.width.into()), inside.width.into());
        let shown = items.iter().enumerate().skip(pane::keep_in_view(0, chosen, height.into()));
        for (place, (index, item)) in inside.rows().zip(shown) {
            frame.render_widget(item.row(index == chosen, widths, "", &cx.theme), place);
        }
    }
}
