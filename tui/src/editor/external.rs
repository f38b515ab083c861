//! Lets the user write a text in their own editor.

use std::process::Command;
use std::{env, fs};

use substrate_kernel::Problem;
use substrate_text::read_file;

/// Well above what a message may be, so that a draft that is too long can still be cut down.
const MAX_BYTES: u64 = 16 << 20;

/// Without a `command`, it is the one in VISUAL or EDITOR.
pub fn edit_in(command: Option<String>, draft: &str) -> Result<String, Problem> {
    let named = ["VISUAL", "EDITOR"]
        .into_iter()
        .flat_map(env::var)
        .find(|editor| !editor.trim().is_empty());
    let editor = command.or(named).unwrap_or_else(|| "vi".into());
    let failed = |cause: String| {
        let message = format!("The editor `{editor}` failed: {cause}.");
        Problem::failed("editor", message, "Nothing is changed. EDITOR names the editor to use.")
    };
    let file = tempfile::Builder::new().prefix("draft-").suffix(".md").tempfile();
    let path = file.map_err(|error| failed(error.to_string()))?.into_temp_path();
    fs::write(&path, draft).map_err(|error| failed(error.to_string()))?;
    // Through the shell, as git does, since the variable may hold arguments.
    let status =
        Command::new("sh").arg("-c").arg(format!("{editor} \"$1\"")).arg("sh").arg(&path).status();
    match status.map_err(|error| failed(error.to_string()))? {
        status if status.success() => {}
        status => return Err(failed(status.to_string())),
    }
    match read_file(&path, MAX_BYTES) {
        Ok(text) => Ok(text.trim_end().to_owned()),
        Err(error) => {
            let kept = path.keep().unwrap_or_default();
            let message =
                format!("What you wrote is in {}, but cannot be used: {error}.", kept.display());
            Err(Problem::failed("editor", message, error.hint()))
        }
    }
}
