//! Finds keys by their well-known forms. Hashes, ids and placeholders are none.
//!
//! It uses no regular expression, since compiling one would take longer than the rest of a `say`.

use std::ops::{Range, RangeInclusive};

/// A prefix, and then so many letters, digits, `-` and `_`.
struct Form {
    prefixes: &'static [&'static str],
    length: RangeInclusive<usize>,
    what: &'static str,
}

const LONGEST: usize = 1000;

/// The first that fits names the key.
#[rustfmt::skip]
const FORMS: &[Form] = &[
    Form { prefixes: &["sk-ant-"], length: 24..=LONGEST, what: "an Anthropic API key" },
    Form { prefixes: &["sk-or-v1-"], length: 32..=LONGEST, what: "an OpenRouter API key" },
    Form { prefixes: &["sk-proj-", "sk-svcacct-", "sk-admin-"], length: 20..=LONGEST, what: "an OpenAI API key" },
    Form { prefixes: &["sk-"], length: 32..=LONGEST, what: "an API key" },
    Form { prefixes: &["AIza"], length: 35..=35, what: "a Google API key" },
    Form { prefixes: &["GOCSPX-"], length: 28..=28, what: "a Google client secret" },
    Form { prefixes: &["AKIA", "ASIA"], length: 16..=16, what: "an AWS access key" },
    Form { prefixes: &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"], length: 30..=LONGEST, what: "a GitHub token" },
    Form { prefixes: &["glpat-"], length: 20..=LONGEST, what: "a GitLab token" },
    Form { prefixes: &["xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xapp-"], length: 24..=LONGEST, what: "a Slack token" },
    Form { prefixes: &["sk_live_", "rk_live_"], length: 20..=LONGEST, what: "a Stripe key" },
    Form { prefixes: &["hf_"], length: 30..=40, what: "a Hugging Face token" },
    Form { prefixes: &["gsk_"], length: 40..=LONGEST, what: "a Groq API key" },
    Form { prefixes: &["xai-"], length: 60..=LONGEST, what: "an xAI API key" },
    Form { prefixes: &["npm_"], length: 36..=36, what: "an npm token" },
    Form { prefixes: &["pypi-AgE"], length: 50..=LONGEST, what: "a PyPI token" },
];

const PEM_START: &str = "-----BEGIN ";
/// Written where a key would stand, in any case.
const PLACEHOLDERS: [&str; 6] =
    ["xxxxxx", "example", "placeholder", "redacted", "changeme", "yourapikey"];

#[derive(Debug, PartialEq, Eq)]
pub struct FoundKey {
    pub range: Range<usize>,
    /// Such as `an AWS access key`. It never shows the key.
    pub what: String,
}

/// In order, and without overlaps.
pub fn keys_in(text: &str) -> impl Iterator<Item = FoundKey> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let last_end = at;
        while at < text.len() {
            let (start, word) = next_word(text, at)?;
            at = start + word.len();
            let found = private_key(text, start, word).or_else(|| prefixed_key(text, start, word));
            if let Some(mut found) = found {
                // The dashes that close a private key could also open this one.
                found.range.start = found.range.start.max(last_end);
                at = found.range.end;
                return Some(found);
            }
        }
        None
    })
}

/// Where the end of a stream may be the start of a key, which the next piece would complete.
pub(crate) fn unfinished_key(text: &str) -> Option<usize> {
    let is_open = |start: &usize| {
        let (label, body) = label_and_body(&text[start + PEM_START.len()..]);
        body.is_empty() || label.contains("PRIVATE KEY") && body.matches("-----").count() < 2
    };
    // No key is as long as this, so a stream that never closes one goes on.
    let block = text.rfind(PEM_START).filter(|start| text.len() - start < 16 << 10).filter(is_open);
    let word = text.trim_end_matches(is_key_character).len();
    let last = text[word..].trim_start_matches(['-', '_']);
    let mut prefixes = FORMS.iter().flat_map(|form| form.prefixes);
    let may_be_key = last.len() <= 2 * LONGEST
        && prefixes.any(|prefix| prefix.starts_with(last) || last.starts_with(prefix));
    let header = (1..PEM_START.len()).rev().find(|n| text.ends_with(&PEM_START[..*n]));
    let starts = [block, may_be_key.then_some(word), header.map(|length| text.len() - length)];
    starts.into_iter().flatten().min().filter(|start| *start < text.len())
}

fn is_key_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '-' || c == '_'
}

/// It starts with a letter or a digit, since a diff puts `-` before a line.
fn next_word(text: &str, from: usize) -> Option<(usize, &str)> {
    let start = from + text[from..].find(|c: char| c.is_ascii_alphanumeric())?;
    let rest = &text[start..];
    Some((start, &rest[..rest.find(|c| !is_key_character(c)).unwrap_or(rest.len())]))
}

fn prefixed_key(text: &str, start: usize, word: &str) -> Option<FoundKey> {
    // In JSON or a URL, the word begins with the end of an escape such as `\n` or `%20`.
    let escape = match text.as_bytes()[..start].last() {
        Some(b'\\') => 1,
        Some(b'%') => 2,
        _ => 0,
    };
    [0, escape].into_iter().find_map(|skipped| {
        let key = word.get(skipped..).filter(|key| key.len() >= 20)?;
        let fits = |form: &&Form| {
            let mut rests = form.prefixes.iter().filter_map(|prefix| key.strip_prefix(prefix));
            rests.any(|rest| form.length.contains(&rest.len()) && looks_random(rest))
        };
        let what = FORMS.iter().find(fits)?.what.into();
        Some(FoundKey { range: start + skipped..start + word.len(), what })
    })
}

/// Not words between dashes, nor one character repeated, nor a known placeholder.
fn looks_random(rest: &str) -> bool {
    let longest = rest.split(['-', '_']).max_by_key(|part| part.len()).unwrap_or_default();
    let is_word = longest.len() < 16
        && (longest.bytes().all(|b| b.is_ascii_lowercase())
            || longest.bytes().all(|b| b.is_ascii_uppercase()));
    let lowercase = rest.to_ascii_lowercase();
    longest.len() >= 10
        && !is_word
        && !is_uuid(rest)
        && longest.bytes().any(|b| b != longest.as_bytes()[0])
        && !PLACEHOLDERS.iter().any(|word| lowercase.contains(word))
}

fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
}

/// A PEM block, up to its last line, or as far as its Base64 goes if it was cut short.
fn private_key(text: &str, word_start: usize, word: &str) -> Option<FoundKey> {
    let start = word_start.checked_sub("-----".len()).filter(|_| word == "BEGIN")?;
    let rest = text.get(start..)?.strip_prefix(PEM_START)?;
    let rest = &rest[..rest.floor_char_boundary(16 << 10)];
    let (label, body) = label_and_body(rest);
    if label.len() > 40 || !label.contains("PRIVATE KEY") {
        return None;
    }
    let is_base64 = |c: char| c.is_ascii_alphanumeric() || "+/=".contains(c);
    let is_data = |run: &str| run.len() >= 40 && looks_random(run);
    let (inside, after) = body.split_once("-----").unwrap_or((body, ""));
    let last_data = inside.split(|c| !is_base64(c)).rfind(|run| is_data(run))?;
    let length = match after.strip_prefix("END ").map(label_and_body) {
        Some((_, beyond)) => body.len() - beyond.len(),
        None => inside.rfind(last_data)? + last_data.len(),
    };
    let end = start + PEM_START.len() + rest.len() - body.len() + length;
    Some(FoundKey { range: start..end, what: "a private key".into() })
}

/// Splits what follows `BEGIN` or `END`. A key that lost some dashes when it was copied is still a key.
fn label_and_body(rest: &str) -> (&str, &str) {
    let after = rest.trim_start_matches(|c: char| matches!(c, 'A'..='Z' | '0'..='9' | ' '));
    let dashes = after.bytes().take(5).take_while(|byte| *byte == b'-').count();
    (&rest[..rest.len() - after.len()], &after[dashes..])
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Keys are put together here, so that no scanner takes this file for a leak.
    fn random(length: usize) -> String {
        "q7Zp2LmX9vKd4RtB8nWc3HsJ6yFg".chars().cycle().take(length).collect()
    }

    fn found(text: &str) -> Vec<&str> {
        keys_in(text).map(|key| &text[key.range]).collect()
    }

    #[test]
    fn every_form_is_found_wherever_it_stands() {
        for form in FORMS {
            for prefix in form.prefixes {
                let key = format!("{prefix}{}", random(*form.length.start()));
                for around in ["@", "é@é", "KEY=\"@\".", "-@\n", "a\\n@\\n", "Bearer%20@&", "`@`"]
                {
                    assert_eq!(found(&around.replace('@', &key)), [&key], "{around}");
                }
                assert_eq!(keys_in(&key).next().unwrap().what, form.what);
            }
        }
    }

    #[test]
    fn a_private_key_is_found_whole_or_cut_short() {
        let start = format!("{PEM_START}RSA PRIVATE KEY-----\n{0}\n{0}", random(64));
        let whole = format!("{start}\nAb==\n-----END RSA PRIVATE KEY-----");
        assert_eq!(found(&format!("Here:\n{whole}\nThanks")), [&whole]);
        assert_eq!(found(&format!("{start}\nand so on")), [&start]);
        let short_of_a_dash = whole.replacen("KEY-----", "KEY----", 1);
        assert_eq!(found(&short_of_a_dash), [&short_of_a_dash]);
        assert_eq!(unfinished_key(&short_of_a_dash[..80]), Some(0));
        assert!(found(&whole.replace("RSA PRIVATE", "PUBLIC")).is_empty());
    }

    #[test]
    fn private_keys_that_touch_do_not_overlap() {
        let open = format!("{PEM_START}PRIVATE KEY-----\n{}\n-----END PRIVATE KEY", random(64));
        let (short, whole) = (format!("{open}----"), format!("{open}-----"));
        assert_eq!(found(&format!("{short}\n{whole}")), [&short, &whole]);
        assert_eq!(found(&format!("{open}{whole}")), [&whole, &whole[5..]]);
    }

    #[test]
    fn hashes_ids_and_placeholders_pass() {
        let texts = [
            "9f2c5e1a7b3d4f6081a2b3c4d5e6f708192a3b4c5d6e7f8091a2b3c4d5e6f708".into(),
            "sk-550e8400-e29b-41d4-a716-446655440000 550e8400-e29b-41d4-a716-446655440000".into(),
            format!("task-{0} disk_sk-{0} toolu_01{0} sha512-{0}", random(40)),
            format!("sk-ant-api03-{} ghp_{}", "x".repeat(95), "0".repeat(36)),
            "sk-ant-api03-… sk-ant-api03-YOUR_ANTHROPIC_API_KEY_GOES_HERE sk-proj-<key>".into(),
            "sk-learn-compatible-estimators-for-classification AKIAIOSFODNN7EXAMPLE".into(),
            "hf_hub_download_with_authentication_retry npm_package_config_installation_folder12"
                .into(),
            format!("{PEM_START}PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----"),
        ];
        for text in texts {
            assert_eq!(found(&text), [""; 0]);
        }
    }
}
