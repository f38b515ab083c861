//! Whether a message only repeats its author. The answer is stored on the entry, so this test can
//! change without changing how any stored room replays.

use std::collections::HashSet;

use substrate_rooms::{Error, Room};

pub(crate) fn repeats(room: &Room, body: &str, earlier: &[u64]) -> Result<bool, Error> {
    if earlier.is_empty() {
        return Ok(false);
    }
    let earlier = earlier.iter().map(|seq| Ok(room.entry_or_marked(*seq, None)?.body));
    Ok(adds_nothing(body, &earlier.collect::<Result<Vec<_>, Error>>()?))
}

/// At most one word in ten is new, and no new word holds a figure, since a changed figure can be
/// the whole news.
fn adds_nothing(body: &str, earlier: &[String]) -> bool {
    let body = body.to_lowercase();
    let mut new: HashSet<&str> = words(&body).collect();
    let all = new.len();
    if all == 0 {
        return earlier.contains(&body);
    }
    for message in earlier {
        words(&message.to_lowercase()).for_each(|word| _ = new.remove(word));
    }
    new.len() * 10 <= all && !new.iter().any(|word| word.contains(char::is_numeric))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_same_words_in_another_form_add_nothing() {
        let earlier = ["Thank you, critic!".into(), "You are welcome.".into(), "👍".into()];
        for body in ["thank you", "You are welcome, critic. Thank you!!", "👍"] {
            assert!(adds_nothing(body, &earlier), "{body}");
        }
        assert!(!adds_nothing("Thank you, but the test fails.", &earlier));
    }

    #[test]
    fn a_new_figure_is_news() {
        let report = |count| {
            format!(
                "The suite ran again on the main branch of our project and {count} tests failed"
            )
        };
        assert!(!adds_nothing(&report(2), &[report(3)]));
    }
}
