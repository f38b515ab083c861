//! The references in the manual are made from the tables that the app itself uses.

use substrate_test_support::hold_page;
use substrate_themes::Role;

#[test]
fn the_keys_page_lists_every_command() {
    hold_page("docs/keys.md", &substrate_tui::keys::reference());
}

#[test]
fn the_themes_page_lists_every_role() {
    let rows = Role::ALL.iter().map(|role| format!("| `{}` | {} |\n", role.name(), role.purpose()));
    hold_page(
        "docs/themes.md",
        &format!("\n| Role | Styles |\n|---|---|\n{}", rows.collect::<String>()),
    );
}
