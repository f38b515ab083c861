//! The tables of docs/keys.md.

use std::fmt::Write;

use super::{Keymap, TABLES};

pub fn reference() -> String {
    let keymap = Keymap::default();
    let mut page = String::new();
    for table in TABLES {
        let _ = writeln!(page, "\n## {}\n\nSection `{}`.\n", table.title, table.name);
        page.push_str("| Command | Keys | What it does |\n|---|---|---|\n");
        for id in table.ids() {
            let command = id.command();
            let name = if command.key_only { command.name.to_owned() } else { command.usage() };
            let keys: Vec<_> = keymap.keys(id).iter().map(|key| format!("`{key}`")).collect();
            let cells = [format!("`{name}`"), keys.join(" "), command.about.to_owned()];
            let _ =
                writeln!(page, "| {} |", cells.map(|cell| cell.replace('|', "\\|")).join(" | "));
        }
    }
    page
}
