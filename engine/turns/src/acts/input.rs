//! Checks on the words that go into an entry, whether an act or a new room brings them.

use substrate_kernel::Problem;
use substrate_rooms::MAX_BODY_BYTES;
use unicode_normalization::UnicodeNormalization;

/// For a topic, a poll's question, a prompt or a reason.
pub(crate) const MAX_LINE_BYTES: usize = 4096;
const MAX_OPTIONS: usize = 100;
const MAX_OPTION_BYTES: usize = 255;

/// LF line ends, and no trailing blank space.
pub(crate) fn clean_body(text: String) -> Result<String, Problem> {
    let mut body = substrate_text::unix_line_ends(text).into_owned();
    body.truncate(body.trim_end().len());
    if body.len() > MAX_BODY_BYTES {
        let message = format!("The text is {} bytes long, and the limit is 1 MiB.", body.len());
        return Err(Problem::usage(
            "too_large",
            message,
            "Shorten it, or save it as a file and post the path.",
        ));
    }
    Ok(body)
}

/// A short text that must say something. `what` names it in an error.
pub(crate) fn line(what: &str, text: &str) -> Result<String, Problem> {
    let text = substrate_text::unix_line_ends(text.trim());
    at_most(&format!("The {what} has"), text.len(), MAX_LINE_BYTES, "bytes")?;
    present(what, text.into_owned())
}

pub(crate) fn present(what: &str, text: String) -> Result<String, Problem> {
    if text.is_empty() {
        return Err(Problem::usage(
            "empty",
            format!("The {what} is empty."),
            "Put it in a few words.",
        ));
    }
    Ok(text)
}

pub(crate) fn at_most(
    subject: &str,
    count: usize,
    limit: usize,
    unit: &str,
) -> Result<(), Problem> {
    if count > limit {
        let message = format!("{subject} {count} {unit}, and the limit is {limit}.");
        return Err(Problem::usage("too_large", message, "Shorten it."));
    }
    Ok(())
}

pub(crate) fn poll_options(typed: &[String]) -> Result<Vec<String>, Problem> {
    at_most("The poll has", typed.len(), MAX_OPTIONS, "options")?;
    let mut options: Vec<String> = Vec::new();
    for option in typed.iter().map(|option| option.trim()).filter(|option| !option.is_empty()) {
        at_most("An option has", option.len(), MAX_OPTION_BYTES, "bytes")?;
        if options.iter().any(|known| same_option(known, option)) {
            let message = format!("The option `{option}` is given twice.");
            return Err(Problem::usage("bad_options", message, "Give each option once."));
        }
        options.push(option.into());
    }
    if options.len() < 2 {
        let hint = "List them with commas between, as in `yes,no`.";
        return Err(Problem::usage("bad_options", "A poll needs at least two options.", hint));
    }
    Ok(options)
}

pub(crate) fn same_option(a: &str, b: &str) -> bool {
    a.to_lowercase().nfc().eq(b.to_lowercase().nfc())
}
