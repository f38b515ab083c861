//! Reads an answer to a poll. A wrong vote is worse than none, so any doubt means no vote.
//!
//! An answer claims an option in one of three ways: as JSON, by opening with it, or by declaring
//! it, as in "My vote: B". All its claims must agree, and nothing may point to another option.
//! One that only favours an option, as in "I prefer B", counts if it has no reservation at all.

use super::choices::{Choices, Mention, fold};
use super::phrases::{
    ASSENT, BREAK, CONDITION, CONTRAST, DECLARATION, DISMISSAL, INSTEAD_OF, JSON_FIELD, NO_CHOICE,
    NOUN, OBJECTION, OPTION_WORD, OWN_VOTE, PLAIN_AFTER, PLAIN_BEFORE, PLAIN_END, PRAISE_AFTER,
    PRAISE_BEFORE, REJECTION, RESERVATION, REVERSAL, SENTENCE, VERB,
};

/// The options whose reasons are bound to sound like reservations.
const REFUSALS: [&str; 6] = ["no", "nay", "reject", "against", "disagree", "abstain"];
/// How far around a mention its sense is looked for.
const CONTEXT_BYTES: usize = 48;

/// An option at the start of a piece of text.
#[derive(Clone, Copy)]
struct Lead<'t> {
    choice: usize,
    /// What parts it from the rest; empty if it ends the line.
    mark: &'t str,
    rest: &'t str,
}

/// The option, and the reason. An answer that `was_cut` may have been about to weigh another.
pub(super) fn read<'a>(
    text: &str,
    options: &'a [String],
    was_cut: bool,
) -> Option<(&'a str, String)> {
    let (text, choices) = (text.trim(), Choices::new(options.iter().map(String::as_str)));
    let has_json = JSON_FIELD.captures_iter(text).any(|it| !it[1].eq_ignore_ascii_case("reason"));
    let (choice, reason) = if has_json {
        in_json(text, &choices)
    } else {
        in_prose(text, &choices, was_cut).or_else(|| favoured(text, &choices).filter(|_| !was_cut))
    }?;
    Some((choices.name(choice), reason))
}

/// Reads by pattern, since the output limit may have cut the reason short.
fn in_json(text: &str, choices: &Choices) -> Option<(usize, String)> {
    let (before, json) = text.split_at(text.find('{')?);
    let (mut choice, mut reason, mut end) = (None, String::new(), 0);
    for field in JSON_FIELD.captures_iter(json) {
        let (value, span) = (serde_json::from_str(&format!("{}\"", &field[2])), field.get(0)?);
        if field[1].eq_ignore_ascii_case("reason") {
            reason = value.unwrap_or_else(|_| field[2][1..].to_owned());
        } else {
            // Cut short, `C#` would read as `C`. In an inner object, it may be one that lost.
            let is_sound = !field[3].is_empty() && !json[end.max(1)..span.start()].contains('{');
            let named = named(&value.ok().filter(|_| is_sound)?, choices)?;
            if choice.replace(named).is_some_and(|other| other != named) {
                return None;
            }
        }
        end = span.end();
    }
    let after = json[end..].split_once('}').map_or("", |(_, after)| after);
    let (choice, around) = (choice?, fold(&format!("{before}\n{after}")));
    let votes_otherwise =
        rivals(&fold(&reason), choice, choices).iter().any(|it| OWN_VOTE.is_match(tail(it.before)));
    let is_alone = !votes_otherwise && rivals(&around, choice, choices).is_empty();
    (is_alone && !RESERVATION.is_match(&around)).then_some((choice, reason))
}

fn in_prose(text: &str, choices: &Choices, was_cut: bool) -> Option<(usize, String)> {
    let text = unfenced(text);
    let (first, below) = text.split_once('\n').unwrap_or((text, ""));
    let opening = lead(first, choices);
    let is_firm = |lead: &Lead| {
        let mark = lead.mark.trim();
        let is_own_sentence =
            mark.starts_with(['.', '!', '。']) || mark.ends_with(char::is_alphabetic);
        !first.starts_with('#') && (is_own_sentence || lead.mark.is_empty())
    };
    let (mut declared, mut labels) = (None::<(Lead, usize)>, Vec::new());
    let past_opening = opening.as_ref().map_or(0, |it| first.trim_end().len() - it.rest.len());
    for (start, line) in sentences(text, choices.reach * 2).filter(|it| it.0 >= past_opening) {
        let Some(words) = DECLARATION.find(line) else {
            labels.extend(lead(line, choices).map(|it| it.choice));
            continue;
        };
        let named = match line[words.end()..].trim_matches([' ', '*', '_', '\r']) {
            "" => text[start + line.len()..].trim_start().lines().next()?,
            _ => &line[words.end()..],
        };
        let Some(new) = lead(named, choices) else {
            // After a plain opening, "I choose it for its size" is a reason. "I vote against" is not.
            if opening.as_ref().is_some_and(is_firm) && !NO_CHOICE.is_match(named) {
                continue;
            }
            return None;
        };
        if is_conditional(&new, choices) {
            return None;
        }
        if declared.get_or_insert((new, start)).0.choice != new.choice {
            return None;
        }
    }
    let reason_after = |lead: &Lead| {
        let is_part = |mark: &&str| mark.starts_with(|c: char| c == '(' || c.is_alphabetic());
        let mark = Some(lead.mark.trim_start()).filter(is_part).unwrap_or_default();
        format!("{mark}{}\n{below}", lead.rest).trim().to_owned()
    };
    let (choice, reason, scope) = match (declared, opening) {
        (Some((it, _)), Some(opening)) if opening.choice != it.choice && is_firm(&opening) => {
            return None;
        }
        (Some((it, 0)), _) => {
            let whole = DECLARATION.find(first).and_then(|it| lead(&first[it.end()..], choices));
            (it.choice, whole.map_or(text.into(), |whole| reason_after(&whole)), text)
        }
        // What comes before a declaration is the weighing that led to it.
        (Some((it, start)), _) => (it.choice, text.into(), &text[start..]),
        (None, opening) => {
            let opening = opening?;
            let choice = opening.choice;
            // Options that each head a passage are being compared.
            if labels.iter().any(|label| *label != choice) {
                return None;
            }
            let reason = reason_after(&opening);
            let is_plain = is_firm(&opening) || !was_cut && is_unreserved(&reason, choice, choices);
            is_plain.then_some((choice, reason, &text[past_opening..]))?
        }
    };
    let is_heading = first.starts_with(['*', '_', '#']);
    (!is_contradicted(scope, choice, choices, is_heading)).then_some((choice, reason))
}

fn favoured(text: &str, choices: &Choices) -> Option<(usize, String)> {
    let folded = fold(unfenced(text));
    let Mention { choice, before, after } =
        choices.mentions(&folded).into_iter().min_by_key(|it| it.before.len())?;
    let is_introduced = PLAIN_BEFORE.is_match(before);
    let opens = before.trim_start_matches("option").trim_matches([' ', '*', '_', '`']).is_empty();
    let is_plain = match INSTEAD_OF.find(after) {
        Some(words) => {
            is_introduced
                && named(&after[words.end()..], choices).is_some_and(|other| other != choice)
        }
        None => {
            (is_introduced && PLAIN_END.is_match(after) || opens && PLAIN_AFTER.is_match(after))
                && is_unreserved(after, choice, choices)
                && !is_contradicted(after, choice, choices, false)
                // The first item of a list may be the first of several that are weighed.
                && (before.contains(char::is_alphabetic) || opens || !after.contains('\n'))
                && !sentences(text, choices.reach).any(|it| it.0 > 0 && DECLARATION.is_match(it.1))
        }
    };
    is_plain.then(|| (choice, text.into()))
}

fn unfenced(text: &str) -> &str {
    let inner = text.strip_prefix("```").and_then(|it| it.strip_suffix("```")?.split_once('\n'));
    inner.map(|(_, inner)| inner.trim()).filter(|it| !it.contains("```")).unwrap_or(text)
}

/// Where each sentence outside quotations and code begins, and up to `most` bytes of its line.
fn sentences(text: &str, most: usize) -> impl Iterator<Item = (usize, &str)> {
    let (mut end, mut in_code) = (0, false);
    let own = text.split_inclusive('\n').filter_map(move |line| {
        end += line.len();
        in_code ^= line.trim_start().starts_with("```");
        (!in_code && !line.trim_start().starts_with('>'))
            .then_some((end - line.len(), line.trim_end()))
    });
    own.flat_map(move |(start, line)| {
        let (mut seen, mut is_quoted) = (0, false);
        SENTENCE.find_iter(line).filter_map(move |before| {
            is_quoted ^= line[seen..before.end()].matches(['"', '“', '”']).count() % 2 == 1;
            seen = before.end();
            let rest = &line[seen..];
            let is_own = !is_quoted || !rest.contains(['"', '”']);
            is_own.then(|| (start + seen, &rest[..rest.floor_char_boundary(most)]))
        })
    })
}

fn named(text: &str, choices: &Choices) -> Option<usize> {
    choices.named(text).or_else(|| choices.named(&text[OPTION_WORD.find(text)?.end()..]))
}

/// The option must stand apart: "No doubt, yes" does not open with "no". The longest one counts.
fn lead<'t>(line: &'t str, choices: &Choices) -> Option<Lead<'t>> {
    let line = line.trim();
    if let Some(choice) = named(line, choices) {
        return Some(Lead { choice, mark: "", rest: "" });
    }
    if let Some(label) = line.trim_end_matches(['*', '_']).strip_suffix(':')
        && let Some(choice) = named(label, choices)
    {
        return Some(Lead { choice, mark: ":", rest: "" });
    }
    let breaks = BREAK.find_iter(&line[..line.floor_char_boundary(choices.reach)]);
    let leads = breaks.filter_map(|mark| {
        let choice = named(&line[..mark.start()], choices)?;
        Some(Lead { choice, mark: mark.as_str(), rest: &line[mark.end()..] })
    });
    leads.last()
}

/// "A, if we can afford it", or "A, B", which repeats the list and chooses none.
fn is_conditional(first: &Lead, choices: &Choices) -> bool {
    let is_same_sentence = !first.mark.starts_with(['.', '!', '。']);
    is_same_sentence && CONDITION.is_match(&fold(first.rest)) && !is_refusal(first.choice, choices)
        || lead(first.rest, choices).is_some_and(|next| next.choice != first.choice)
}

fn is_refusal(choice: usize, choices: &Choices) -> bool {
    REFUSALS.iter().any(|word| word.eq_ignore_ascii_case(choices.name(choice)))
}

/// "A: it is cheap" is a vote. "A: solid, but too heavy" is only the start of one.
fn is_unreserved(reason: &str, choice: usize, choices: &Choices) -> bool {
    let reason = fold(reason);
    let doubt = if is_refusal(choice, choices) { &ASSENT } else { &RESERVATION };
    !doubt.is_match(&reason) && rivals(&reason, choice, choices).is_empty()
}

fn is_contradicted(text: &str, choice: usize, choices: &Choices, is_heading: bool) -> bool {
    let text = fold(text);
    let rivals = rivals(&text, choice, choices);
    // An objection that comes before any other option is named is one to this option.
    let own_part = rivals.iter().map(|it| it.before).min_by_key(|before| before.len());
    let objects = own_part.is_some_and(|part| OBJECTION.is_match(part))
        || REJECTION.is_match(own_part.unwrap_or(&text));
    if objects && !is_refusal(choice, choices) {
        return true;
    }
    let points_to_it = |Mention { before, after, .. }: Mention| {
        let (before, after) = (tail(before), &after[..after.floor_char_boundary(CONTEXT_BYTES)]);
        let ends_line = !after.lines().next().unwrap_or("").contains(char::is_alphanumeric);
        let is_set_off = before.trim_end_matches(' ').ends_with([':', '*', '→', '>']);
        let ends_answer = !after.contains(char::is_alphanumeric);
        // No list holds every way to say "make it B", so a last word needs a sign that it lost.
        let sentence = before.rsplit(['.', '!', '?', '\n', '。']).next().unwrap_or(before);
        let is_last_word = ends_answer && (is_heading || !CONTRAST.is_match(sentence));
        let is_conclusion = ends_line && is_set_off || is_last_word;
        is_conclusion || PRAISE_BEFORE.is_match(before) || PRAISE_AFTER.is_match(after)
    };
    REVERSAL.is_match(&text) || rivals.into_iter().any(points_to_it)
}

/// The mentions of other options, except where they are set aside, as in "simpler than B".
fn rivals<'t>(text: &'t str, choice: usize, choices: &Choices) -> Vec<Mention<'t>> {
    let mut mentions = choices.mentions(text);
    mentions.retain(|it| {
        // In "a queue" and "no client", the word is not the option.
        let is_article =
            ["a", "no"].iter().any(|word| word.eq_ignore_ascii_case(choices.name(it.choice)))
                && NOUN.is_match(it.after)
                && !VERB.is_match(it.after);
        it.choice != choice && !is_article && !DISMISSAL.is_match(tail(it.before))
    });
    mentions
}

fn tail(text: &str) -> &str {
    &text[text.floor_char_boundary(text.len().saturating_sub(CONTEXT_BYTES))..]
}

#[cfg(test)]
mod tests {
    use super::*;

    const DATABASES: &str = "Postgres|SQLite";
    const YES_NO: &str = "yes|no|no, later";

    fn vote(options: &str, text: &str) -> Option<(String, String)> {
        let options: Vec<_> = options.split('|').map(String::from).collect();
        read(text, &options, false).map(|(option, reason)| (option.into(), reason))
    }

    #[test]
    fn the_reason_is_what_follows_the_option() {
        for (text, option, reason) in [
            ("Yes\r\n\r\nIt is cheap.", "yes", "It is cheap."),
            ("**Vote:** NO", "no", ""),
            ("**no** — too soon", "no", "too soon"),
            ("No, later. Busy.", "no, later", "Busy."),
            ("yes: it is cheap", "yes", "it is cheap"),
            ("I vote for no", "no", ""),
            ("My vote is **yes** because it's old.", "yes", "because it's old."),
            ("It is old.\nMy vote: yes", "yes", "It is old.\nMy vote: yes"),
            (r#"{"choice": "no", "reason": "a \"b\" cu"#, "no", "a \"b\" cu"),
        ] {
            assert_eq!(vote(YES_NO, text), Some((option.into(), reason.into())), "{text}");
        }
    }

    #[test]
    fn a_clear_vote_counts_however_it_is_dressed() {
        for (options, text, option) in [
            (DATABASES, "**Postgres**: solid, but too heavy.\n\nMy vote: SQLite", "SQLite"),
            (DATABASES, "Postgres: heavy. SQLite: light. So I choose **SQLite**.", "SQLite"),
            (DATABASES, "**SQLite**\n\nPostgres is too heavy for us.", "SQLite"),
            (DATABASES, "SQLite\nWe don't need Postgres.", "SQLite"),
            (DATABASES, "SQLite\nI choose it for its size.", "SQLite"),
            (DATABASES, "SQLite — simpler than Postgres", "SQLite"),
            (DATABASES, "SQLite because Postgres is too heavy.", "SQLite"),
            (DATABASES, "**My vote:**\n\nSQLite", "SQLite"),
            (DATABASES, "```\nsqlite\n```", "SQLite"),
            (DATABASES, "# SQLite", "SQLite"),
            (DATABASES, "I'd go with SQLite.", "SQLite"),
            (DATABASES, "I prefer SQLite because it is simple.", "SQLite"),
            (DATABASES, "SQLite is the better choice here.", "SQLite"),
            (DATABASES, "I'm voting for SQLite.", "SQLite"),
            (DATABASES, "**Decision:** SQLite", "SQLite"),
            (DATABASES, "- SQLite", "SQLite"),
            (DATABASES, "{'choice': 'SQLite'}", "SQLite"),
            (DATABASES, "{\"answer\": \"SQLite\"}", "SQLite"),
            (DATABASES, "<vote>SQLite</vote>", "SQLite"),
            (DATABASES, "\\boxed{SQLite}", "SQLite"),
            (DATABASES, "After weighing both, my vote is SQLite.", "SQLite"),
            (DATABASES, "Postgres is heavy, so I vote for SQLite.", "SQLite"),
            (DATABASES, "The answer is SQLite.", "SQLite"),
            (DATABASES, "I vote for SQLite over Postgres.", "SQLite"),
            (DATABASES, "I vote SQLite, not Postgres.", "SQLite"),
            (DATABASES, "SQLite\nWe can move later to Postgres.", "SQLite"),
            (DATABASES, "SQLite\nIt spares us the upkeep of Postgres.", "SQLite"),
            (DATABASES, "SQLite\nPostgres needs a server.", "SQLite"),
            ("A|B", "Option B is better.", "B"),
            ("C|C#", "C＃", "C#"),
            (YES_NO, "no\nI am against it.", "no"),
            (YES_NO, "yes\nNo client sends XML, so no work is lost.", "yes"),
            ("C|C#|C++", "**C#**", "C#"),
            ("C|C#|C++", "## C#.", "C#"),
            ("C|C#|C++", "C\\#", "C#"),
            ("C|C#|C++", "`C++`: fast", "C++"),
            ("C|C#|C++", "**C**", "C"),
            ("A|A*", "**A***", "A*"),
            ("id|_id", "_id_", "id"),
            ("id|_id", "`_id`", "_id"),
            ("init|__init__", "**__init__**", "__init__"),
            ("NET|.NET", "**.NET**", ".NET"),
            ("3.1|3.10", "3.10.", "3.10"),
            ("data_lead|ops", "data\\_lead", "data_lead"),
            ("café|thé", "CAFE\u{301}", "café"),
            ("是|否", "否。太早了。", "否"),
            (DATABASES, "SQLite: it needs no server.", "SQLite"),
            ("A|B", "B) it is fast", "B"),
            ("A|B", "Option B", "B"),
            ("A|B", "B\nWe can use a queue.", "B"),
            ("A|B", "I choose option **B**.", "B"),
            ("A|B", "```json\n{\"choice\": \"B\", \"reason\": \"Not A.\"}\n```", "B"),
            ("A|B", "Here is a vote:\n{\"reason\": \"{A}\", \"Choice\": \"option b\"}", "B"),
        ] {
            assert_eq!(vote(options, text).map(|it| it.0).as_deref(), Some(option), "{text}");
        }
    }

    #[test]
    fn a_doubtful_vote_is_no_vote() {
        for (options, text) in [
            (YES_NO, "No doubt, yes"),
            (YES_NO, "I can't say yes."),
            (YES_NO, "yes or no"),
            (YES_NO, "yes, no"),
            (YES_NO, "Yes?"),
            (YES_NO, "Yes, it is old, but clients need it."),
            (YES_NO, "No, wait. Yes."),
            (YES_NO, "I vote against yes"),
            (YES_NO, r#"{"choice": "maybe"}"#),
            (DATABASES, "**Postgres**: solid, but too heavy."),
            (DATABASES, "Postgres: solid. SQLite is lighter."),
            (DATABASES, "Postgres - heavy. I'd take the other one."),
            (DATABASES, "Postgres: no. Sorry."),
            (DATABASES, "Postgres. No. I prefer the smaller one."),
            (DATABASES, "**Postgres**\nSolid, but too heavy. SQLite covers all we need."),
            (DATABASES, "Postgres\nSQLite"),
            (DATABASES, "**Postgres**\nSolid.\n\n**SQLite**\nLight."),
            (DATABASES, "## Postgres\nHeavy, and SQLite would do."),
            (DATABASES, "Postgres. Heavy. SQLite. Light."),
            (DATABASES, "Postgres\n\nMy vote: SQLite"),
            (DATABASES, "Postgres\nIt is too heavy. SQLite is the better fit."),
            (DATABASES, "Postgres\nIt is too heavy, so I'd go with SQLite here."),
            (DATABASES, "Postgres\nOn second thought, it is too heavy."),
            (DATABASES, "**Postgres**\nZu schwer. Ich stimme für SQLite."),
            (DATABASES, "Postgres\n太重了。我的选择：SQLite"),
            (DATABASES, "I vote for Postgres. Actually, SQLite."),
            (DATABASES, "My vote: Postgres\nMy vote: SQLite"),
            (DATABASES, "My vote: Postgres, if we can afford it"),
            (DATABASES, "Postgres\nMy vote: neither"),
            (DATABASES, "Ann wrote:\n> My vote: Postgres"),
            (DATABASES, "Ann's vote: Postgres"),
            (DATABASES, "~~Postgres~~"),
            (DATABASES, "Postgres: eliminated."),
            (DATABASES, "Postgres: ❌"),
            (DATABASES, "Postgres: 2/10"),
            (DATABASES, "Postgres\n\nThat is the one to avoid."),
            (DATABASES, "Postgres\nRejected."),
            (DATABASES, "Postgres.\nNah. I'm picking SQLite."),
            (DATABASES, "Postgres\nSorry, I mean SQLite"),
            (DATABASES, "Postgres\nZu schwer. Lieber SQLite."),
            (DATABASES, "I vote Postgres, she said."),
            (DATABASES, "Ann said \"It scales. I vote for Postgres.\""),
            (DATABASES, "{\"choice\": \"Postgres\", \"reason\": \"Actually I vote SQLite\"}"),
            (DATABASES, "{\"option\": \"Postgres\", \"verdict\": \"reject\"}"),
            (DATABASES, "I prefer Postgres. Here SQLite is enough."),
            (DATABASES, "I'd go with Postgres if we had the staff."),
            (DATABASES, "I would pick Postgres. But it is too much."),
            (DATABASES, "I prefer Postgres.\nMy vote: neither"),
            (DATABASES, "Postgres is better at scale."),
            (DATABASES, "I would pick Postgres.\nExcept we have no staff."),
            (DATABASES, "I vote for Postgres, not Postgres"),
            (DATABASES, "- Postgres\n- Something embedded"),
            (YES_NO, "No, I have no objection."),
            ("C|Rust", "I prefer C#."),
            (DATABASES, r#"{"choice": "Postgres"} {"choice": "SQLite"}"#),
            (DATABASES, r#"{"rejected": {"choice": "Postgres"}}"#),
            (DATABASES, "Not {\"choice\": \"Postgres\"}"),
            (DATABASES, "{\"choice\": \"Postgres\"}\nMy vote: SQLite"),
            ("C|Rust", "**C#**"),
            ("C|C#", r#"{"choice": "C"#),
            ("A|B", "Option A: slow.\nOption B: fast."),
            ("A|B", "A good question."),
        ] {
            assert_eq!(vote(options, text), None, "{text}");
        }
        assert_eq!(read("A: solid", &["A".into(), "B".into()], true), None);
    }
}
