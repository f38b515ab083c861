//! The levels of `--tools`, in words.

pub use substrate_tools::Rights;

pub(crate) fn least() -> Rights {
    Rights::Read
}

pub(crate) fn name(rights: Option<Rights>) -> &'static str {
    match rights {
        None => "none",
        Some(Rights::Read) => "read",
        Some(Rights::Write) => "write",
        Some(Rights::Exec) => "exec",
    }
}

/// Completes "It may …".
pub(crate) fn allowed(rights: Rights) -> &'static str {
    match rights {
        Rights::Read => "read the project's files",
        Rights::Write => "read and change the project's files",
        Rights::Exec => "read and change the project's files, and run commands",
    }
}
