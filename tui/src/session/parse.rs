//! Reads the words after a command's name: entry numbers, choices, and the acts that they stand for.

use substrate_kernel::Problem;
use substrate_text::quantity;
use substrate_turns::{Act, Name, Status, parse_duration, parse_name};

use crate::commands::Command;

/// All that an act is made from.
pub struct Words<'a> {
    pub command: &'static Command,
    pub argument: &'a str,
    /// The text for a command that ends the turn and was given none.
    pub draft: &'a str,
    pub status: &'a Status,
}

impl Words<'_> {
    /// For a command without an argument, after which words would be lost without a trace.
    pub fn bare(&self, act: Act) -> Result<Act, Problem> {
        if self.argument.is_empty() { Ok(act) } else { Err(self.command.misused()) }
    }

    pub(super) fn text_or_draft(&self, text: &str) -> Option<String> {
        [text, self.draft].into_iter().find(|text| !text.trim().is_empty()).map(str::to_owned)
    }

    fn answer(&self, text: &str, rounds: Option<u32>, next: Option<Name>) -> Act {
        match self.text_or_draft(text) {
            Some(text) => Act::Say { text, rounds, next, until: None },
            None => Act::Pass { rounds, next, until: None },
        }
    }
}

pub(super) fn next(words: &Words) -> Result<Act, Problem> {
    let (name, text) = first_word(words.argument);
    Ok(words.answer(text, None, Some(parse_name(name)?)))
}

pub(super) fn rounds(words: &Words) -> Result<Act, Problem> {
    let (count, text) = first_word(words.argument);
    Ok(words.answer(text, Some(count.parse().map_err(|_| words.command.misused())?), None))
}

pub(super) fn poll_options(status: &Status) -> Vec<String> {
    status.poll().map(|poll| poll.options.clone()).unwrap_or_default()
}

pub(super) fn vote(words: &Words) -> Result<Act, Problem> {
    let options = poll_options(words.status);
    let (option, reason) = leading_choice(words.argument, options.iter().map(String::as_str))
        .map_or(first_word(words.argument), |(index, reason)| (&options[index], reason));
    Ok(Act::Vote { option: option.into(), text: words.text_or_draft(reason) })
}

pub(super) fn redirect(words: &Words) -> Result<Act, Problem> {
    if words.argument.is_empty() {
        return Ok(Act::TAKE_FLOOR);
    }
    let (name, text) = first_word(words.argument);
    let to = parse_name(name.trim_start_matches('@').trim_end_matches([':', ',']))?;
    Ok(Act::ask([to], text))
}

pub(super) fn seat(words: &Words) -> Result<Act, Problem> {
    let (verb, name) = first_word(words.argument);
    match verb.to_lowercase().as_str() {
        "add" => Ok(Act::SeatAdd { name: parse_name(name)? }),
        "remove" => Ok(Act::SeatRemove { name: parse_name(name)? }),
        _ => Err(words.command.misused()),
    }
}

pub(super) fn poll(words: &Words) -> Result<Act, Problem> {
    let (question, options) =
        words.argument.rsplit_once('|').ok_or_else(|| words.command.misused())?;
    Ok(Act::Poll {
        question: question.into(),
        options: options.split(',').map(Into::into).collect(),
    })
}

pub(super) fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.trim().split_once(char::is_whitespace).unwrap_or((text.trim(), ""));
    (word, rest.trim_start())
}

/// `12` or `#12`.
pub fn entry_number(typed: &str) -> Result<u64, Problem> {
    typed.trim().trim_start_matches('#').parse().map_err(|_| {
        let message = if typed.is_empty() {
            "Which entry?".into()
        } else {
            format!("`{typed}` is not an entry's number.")
        };
        Problem::usage("bad_entry", message, "Each entry shows its number, such as #12.")
    })
}

/// Which of `choices` the text starts with, in any letter case, and what follows it. A choice may
/// have spaces, so the longest is taken.
pub fn leading_choice<'a, 'b>(
    text: &'a str,
    choices: impl Iterator<Item = &'b str>,
) -> Option<(usize, &'a str)> {
    let splits = choices.enumerate().filter_map(|(index, choice)| {
        let (start, rest) = text.split_at_checked(choice.len())?;
        let is_whole = rest.chars().next().is_none_or(char::is_whitespace);
        (is_whole && start.to_lowercase() == choice.to_lowercase())
            .then_some((index, rest.trim_start()))
    });
    splits.min_by_key(|(_, rest)| rest.len())
}

pub(super) fn budget(argument: &str) -> Result<Act, Problem> {
    let wrong = || {
        let hint = "Write it like `20 turns, 50k tokens, $5, 30m`, or `off`.";
        Problem::usage("bad_budget", format!("`{argument}` is not a budget."), hint)
    };
    let (mut turns, mut tokens, mut usd, mut time_ms) = (None, None, None, None);
    // A comma parts limits only before a space, so that 50,000 stays one number.
    for limit in argument.to_lowercase().split(", ").map(str::trim).filter(|limit| *limit != "off")
    {
        let dollars =
            ["usd", "dollars", "dollar", "$"].iter().find_map(|unit| limit.strip_suffix(unit));
        if let Some(amount) = dollars.or(limit.strip_prefix('$')) {
            if usd.replace(amount.parse().map_err(|_| wrong())?).is_some() {
                return Err(wrong());
            }
            continue;
        }
        let (slot, value) = match limit.trim_end_matches('s') {
            limit if let Some(count) = limit.strip_suffix("turn") => {
                (&mut turns, quantity::count(count))
            }
            limit if let Some(count) = limit.strip_suffix("token") => {
                (&mut tokens, quantity::count(count))
            }
            // A bare number could mean any of them.
            _ if limit.parse::<f64>().is_ok() => return Err(wrong()),
            _ => (&mut time_ms, parse_duration(limit).ok().map(|time| time.as_millis() as u64)),
        };
        if slot.replace(value.ok_or_else(wrong)?).is_some() {
            return Err(wrong());
        }
    }
    Ok(Act::Budget { turns, tokens, usd, time_ms })
}
