//! The user's own folders, outside any project. They follow the XDG variables on every system.

use std::path::PathBuf;

use etcetera::BaseStrategy;

/// Themes and key bindings. `None` when the user has no home folder.
pub fn config() -> Option<PathBuf> {
    Some(etcetera::choose_base_strategy().ok()?.config_dir().join("substrate"))
}

/// Approvals and tokens, which a cloned project must not be able to bring along.
pub fn state() -> Option<PathBuf> {
    Some(etcetera::choose_base_strategy().ok()?.state_dir()?.join("substrate"))
}
