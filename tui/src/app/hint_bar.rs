//! The bottom row: the keys that matter now.

use ratatui::text::Span;
use substrate_themes::{Role, Theme};

use super::{AnyLayer, Cx, Offer};
use crate::commands::{Action, CommandId, Global};
use crate::fit;

pub(super) struct Hint {
    pub id: CommandId,
    keys: String,
    label: String,
}

impl Hint {
    pub fn width(&self) -> usize {
        fit::width(&self.keys) + 1 + fit::width(&self.label) + 2
    }

    pub fn spans(&self, theme: &Theme) -> [Span<'static>; 2] {
        [
            theme.span(Role::HintKey, &self.keys),
            theme.span(Role::HintLabel, format!(" {}  ", self.label)),
        ]
    }
}

/// As many as fit. The palette and help come last but are the last to go, as they lead to the rest.
pub(super) fn hints(layer: &dyn AnyLayer, width: usize, cx: &Cx) -> Vec<Hint> {
    let hint = |id: CommandId| {
        let mut keys = cx.keymap.keys(id).into_iter();
        let key = keys.find(|key| key.text().is_none() || !layer.is_typing_any())?;
        let label = layer.hint_any(id).unwrap_or(id.command().hint);
        (!label.is_empty()).then(|| Hint { id, keys: key.short(), label: label.to_owned() })
    };
    let hinted = layer.table().ids().filter(|id| layer.offer_any(*id) == Offer::Hinted);
    let mut hints: Vec<Hint> = hinted.filter_map(hint).collect();
    hints.dedup_by(|next, first| {
        let same = next.label == first.label;
        if same {
            let are_arrows = !first.keys.is_ascii() && !next.keys.is_ascii();
            first.keys = [first.keys.as_str(), &next.keys].join(if are_arrows { "" } else { " " });
        }
        same
    });
    let global = Global::TABLE.ids().filter(|_| !layer.is_dialog());
    let global: Vec<Hint> = global.filter_map(hint).collect();
    let mut used = global.iter().map(Hint::width).sum::<usize>();
    hints.retain(|hint| {
        used += hint.width();
        used <= width + 2
    });
    hints.extend(global);
    if hints.iter().map(Hint::width).sum::<usize>() > width + 2 {
        hints.pop();
    }
    hints
}
