//! Text from an argument, a file or standard input.

use std::io::{self, IsTerminal};
use std::path::Path;

use substrate_kernel::Problem;
use substrate_text::ReadError;
use substrate_turns::{MAX_BODY_BYTES, Name, parse_name};

/// A full body may be saved as UTF-16 with CRLF.
const MAX_INPUT_BYTES: u64 = 4 * MAX_BODY_BYTES as u64 + 2;

/// `-` is standard input.
pub fn file(path: &Path) -> Result<String, Problem> {
    if path == Path::new("-") {
        return stdin();
    }
    substrate_text::read_file(path, MAX_INPUT_BYTES)
        .map_err(|error| unreadable(&path.display().to_string(), &error))
}

pub fn stdin() -> Result<String, Problem> {
    if io::stdin().is_terminal() {
        crate::output::note("Type the text, then Ctrl+D on a line of its own.");
    }
    substrate_text::read(io::stdin(), MAX_INPUT_BYTES)
        .map_err(|error| unreadable("The input", &error))
}

fn unreadable(source: &str, error: &ReadError) -> Problem {
    let (code, cause) = match error {
        ReadError::TooLarge { .. } => ("too_large", "it is larger than the limit of 1 MiB".into()),
        ReadError::Encoding => ("bad_encoding", error.to_string()),
        ReadError::Io(_) => ("bad_file", error.to_string()),
    };
    Problem::usage(code, format!("{source} cannot be read: {cause}."), error.hint())
}

/// Text may begin with a dash, as a list does. A mistyped option must still not be posted for good.
pub fn argument(text: String) -> Result<String, Problem> {
    let name = text.split('=').next().unwrap_or_default().trim_start_matches('-');
    let is_option = text.starts_with('-')
        && name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    if is_option && !std::env::args_os().any(|word| word == "--") {
        let hint = "See `--help` for the options. To post it as text, put `--` before it.";
        return Err(Problem::usage("usage", format!("There is no option `{text}`."), hint));
    }
    Ok(text)
}

pub fn name(typed: Option<String>) -> Result<Option<Name>, Problem> {
    typed.as_deref().map(parse_name).transpose()
}
