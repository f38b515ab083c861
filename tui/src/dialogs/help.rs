//! The palette and the help page, both made from the command tables.

use ratatui::text::Line;
use substrate_themes::{Role, Theme};

use super::{Item, Pager, Picker};
use crate::app::{AnyLayer, Cx, Offer};
use crate::commands::{Action, CommandId, Global, Key, Table};
use crate::editor::Edit;
use crate::{fit, markdown};

/// Only what the user may do now.
pub fn palette(layer: &dyn AnyLayer, cx: &Cx) -> Picker<CommandId> {
    let own = layer.table().ids().filter(|id| layer.offer_any(*id) > Offer::No);
    let items = own.chain(Global::TABLE.ids()).filter(|id| !id.command().key_only).map(|id| {
        let key = cx.keymap.keys(id).first().map(Key::to_string).unwrap_or_default();
        let command = id.command();
        Item::new(id, command.name).taking(command.takes).detail(command.about).aside(key)
    });
    Picker::new("Commands", items, |id, argument, cx| {
        cx.run(id, argument);
        Ok(())
    })
}

struct Row {
    keys: String,
    typed: String,
    about: &'static str,
}

/// Every command of the screen, whether or not it can be used now.
pub fn help(layer: &dyn AnyLayer, cx: &Cx) -> Pager {
    let section = |table: &'static Table| {
        let rows = table.ids().map(|id| {
            let keys: Vec<_> = cx.keymap.keys(id).iter().take(2).map(Key::to_string).collect();
            let command = id.command();
            let typed = if command.key_only { String::new() } else { format!("/{}", command.name) };
            Row { keys: keys.join(" "), typed, about: command.about }
        });
        (table.title, rows.collect::<Vec<_>>())
    };
    let sections = [layer.table(), Global::TABLE, Edit::TABLE].map(section);
    let introduction = layer.introduction();
    let lay_out = move |width, theme: &Theme| {
        let mut lines = markdown::render(introduction, width, theme);
        for (title, rows) in &sections {
            lines.extend((!lines.is_empty()).then(Line::default));
            lines.push(theme.span(Role::Heading, *title).into());
            lines.extend(columns(rows, width, theme));
        }
        lines
    };
    Pager::new("Help", lay_out).widened_to(100)
}

fn columns(rows: &[Row], width: usize, theme: &Theme) -> Vec<Line<'static>> {
    let widest = |part: fn(&Row) -> &str| {
        rows.iter().map(|row| fit::width(part(row)) + 2).max().unwrap_or(0)
    };
    let (keys, typed) = (widest(|row| &row.keys), widest(|row| &row.typed));
    let mut lines = Vec::new();
    for row in rows {
        let mut start = fit::column(theme.span(Role::HintKey, &row.keys), keys);
        start.extend(fit::column(theme.span(Role::Text, &row.typed), typed));
        let room = width.saturating_sub(keys + typed).max(12);
        for about in fit::paragraph(Role::Muted, row.about, room, theme) {
            let start = std::mem::replace(&mut start, vec![fit::spaces(keys + typed)]);
            lines.push(Line::from([start, about.spans].concat()));
        }
    }
    lines
}
