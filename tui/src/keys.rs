//! Every screen's table of commands, with the user's keys for them, and docs/keys.md.

use std::fmt::Write;

use substrate_kernel::Problem;

use crate::commands::{Action, Global, Keymap, Table};

/// Every table, in the order of the manual.
const TABLES: &[&Table] = &[
    Global::TABLE,
    crate::session::Action::TABLE,
    crate::welcome::Action::TABLE,
    crate::diff::Action::TABLE,
    crate::replay::StepAction::TABLE,
    crate::replay::Action::TABLE,
    crate::replay::Browse::TABLE,
    crate::dialogs::Compare::TABLE,
    crate::editor::Edit::TABLE,
    crate::dialogs::Dialog::TABLE,
];

/// The default keys, as changed by the user's `keys.yaml`.
pub fn load() -> Result<Keymap, Problem> {
    Keymap::load(TABLES)
}

/// The tables of docs/keys.md.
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::commands::Key;

    #[test]
    fn every_default_key_is_valid_and_every_name_is_unique_in_its_table() {
        for table in TABLES {
            for (index, command) in table.commands.iter().enumerate() {
                assert!(
                    command.keys.split_whitespace().all(|key| Key::parse(key).is_some()),
                    "{command:?}"
                );
                assert!(
                    table.commands[..index].iter().all(|other| other.name != command.name),
                    "{command:?}"
                );
            }
        }
    }
}
