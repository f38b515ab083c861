//! Who a message is for. One that starts with `@NAME` goes to those it names, and to nobody else.

use substrate_kernel::Problem;
use substrate_text::did_you_mean;
use substrate_turns::{Act, Name, Status};

use super::Session;
use super::parse::first_word;

/// What people write for the whole room. A seat of such a name comes first.
const EVERYONE: [&str; 3] = ["all", "everyone", "here"];

/// The names that `text` starts with, as in `@a, @b and @c: why?`, and the text after them.
fn leading_names(text: &str) -> (Vec<Name>, &str) {
    let (mut names, mut rest) = (Vec::new(), text);
    loop {
        let (word, after) = first_word(rest);
        let is_link = !names.is_empty() && ["and", "&", ","].contains(&word);
        let Some(typed) = if is_link { after } else { rest.trim_start() }.strip_prefix('@') else {
            return (names, rest);
        };
        let is_end = |c: char| c.is_whitespace() || ",:;?!@，：、？".contains(c);
        let (name, after) = typed.split_at(typed.find(is_end).unwrap_or(typed.len()));
        let Ok(name) = name.trim_end_matches('.').parse() else { return (names, rest) };
        if !names.contains(&name) {
            names.push(name);
        }
        // The first line's indentation belongs to the text, as in pasted code.
        rest = after.trim_start_matches([',', ':', ';', '，', '：', '、', ' ', '\t']);
        rest = rest.trim_start_matches(['\r', '\n']);
    }
}

fn message(text: &str, me: &Name, status: &Status) -> Result<Act, Problem> {
    let (mut names, question) = leading_names(text);
    if *me != status.moderator {
        let hands_back = names.first() == Some(&status.moderator) && status.blind_since.is_none();
        let next = hands_back.then(|| status.moderator.clone());
        return Ok(Act::Say { text: text.into(), rounds: None, next, until: None });
    }
    names.retain(|name| name != me);
    match names.iter().find(|name| status.participant(name).is_none()) {
        Some(name) if EVERYONE.contains(&&*name.key()) => Ok(Act::say(text)),
        // A slip must not start a round of everyone.
        Some(name) => {
            let guess = did_you_mean(name.as_str(), status.seats.iter().map(Name::as_str));
            let hint = guess + "To send this to everyone, start it with @all.";
            Err(Problem::usage("not_seated", format!("{name} has no seat here."), hint))
        }
        None if names.is_empty() => Ok(Act::say(text)),
        None => Ok(Act::ask(names, question)),
    }
}

impl Session {
    /// The act that sends `text`.
    pub fn message(&self, text: &str) -> Result<Act, Problem> {
        message(text, &self.me, &self.status)
    }

    /// What would follow from sending `text`, in a few words, where that is worth saying.
    pub fn who_answers(&self, text: &str) -> Result<Option<String>, Problem> {
        let status = &self.status;
        let spelt = |name| status.participant(name).map_or("", Name::as_str);
        let act = self.message(text)?;
        let (names, is_all): (Vec<_>, _) = match &act {
            Act::Redirect { to, also, .. } => (to.iter().chain(also).map(spelt).collect(), false),
            Act::Say { next: Some(next), .. } => return Ok(Some(format!("back to {next}"))),
            _ if !self.is_moderator() => return Ok(None),
            _ if status.your_turn && !status.extra => {
                (status.seats.iter().map(spelt).collect(), true)
            }
            _ => {
                let asked = status.asked.iter().filter(|_| status.floor == self.me);
                (asked.chain(&status.due).map(spelt).collect(), true)
            }
        };
        let only = if is_all { "" } else { "only " };
        Ok(Some(match names.len() {
            0 => "nobody answers; the floor stays yours".into(),
            1 => format!("{only}{} answers", names[0]),
            2..=4 => format!("{only}{} answer", names.join(", ")),
            count => format!("{count} seats answer"),
        }))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn only_the_names_at_the_start_count() {
        for (text, names, rest) in [
            ("@a why, @b?", "a", "why, @b?"),
            (" @A, @b and @gpt-4.1: why?", "A b gpt-4.1", "why?"),
            ("@a,@b @a\r\n    code", "a b", "    code"),
            ("@a and then?", "a", "and then?"),
            ("@张三，为什么", "张三", "为什么"),
            ("@types/node is old", "", "@types/node is old"),
            ("@@ -1 +1 @@", "", "@@ -1 +1 @@"),
        ] {
            let (found, after) = leading_names(text);
            let found: Vec<_> = found.iter().map(Name::as_str).collect();
            assert_eq!((&*found.join(" "), after), (names, rest));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_text_without_names_stays_whole(text in "(@|and|[ ,.\n]|é|\\PC){0,12}") {
            let (names, rest) = leading_names(&text);
            prop_assert!(!names.is_empty() || rest == text);
        }
    }
}
