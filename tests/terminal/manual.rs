//! The references in the manual are made from the tables that the app itself uses.

use std::path::Path;

use substrate_themes::Role;

const MARK: &str =
    "<!-- Generated from here on. UPDATE_DOCS=1 cargo test --test terminal manual -->\n";

#[track_caller]
fn hold(page: &str, generated: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(page);
    let text = substrate_text::read_file(&path, 1 << 20).unwrap();
    let (written, found) = text.split_once(MARK).unwrap();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(path, [written, MARK, generated].concat()).unwrap();
    }
    assert_eq!(found, generated, "{page} is out of date; run this test with UPDATE_DOCS=1");
}

#[test]
fn the_keys_page_lists_every_command() {
    hold("docs/keys.md", &substrate_tui::commands::reference());
}

#[test]
fn the_themes_page_lists_every_role() {
    let rows = Role::ALL.iter().map(|role| format!("| `{}` | {} |\n", role.name(), role.purpose()));
    hold(
        "docs/themes.md",
        &format!("\n| Role | Styles |\n|---|---|\n{}", rows.collect::<String>()),
    );
}
