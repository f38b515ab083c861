//! Refuses expressions that would overflow the stack of minijinja's compiler. It limits nesting, but
//! recurses without a limit on a chain such as `a + a + a`, and on `elif`.

use super::Mistake;

const MAX_OPERATORS: usize = 500;
const WORDS: [&str; 6] = ["and", "or", "not", "if", "is", "in"];

pub(super) fn check_expression(source: &str) -> Result<(), Mistake> {
    check_tag(source, None).map(drop)
}

/// For text with `{{ }}` and `{% %}` in it.
pub(super) fn check_text(mut rest: &str) -> Result<(), Mistake> {
    let mut branches = 0;
    while let Some((_, after)) = rest.split_once('{') {
        let past = |end| after.split_once(end).map_or("", |parts| parts.1);
        let word = after.get(1..).unwrap_or_default().trim_start_matches(['-', '+']).trim_start();
        rest = match after.bytes().next() {
            Some(b'#') => past("#}"),
            Some(b'%') if word.starts_with("raw") => past("endraw"),
            Some(b'%') => {
                branches += usize::from(word.starts_with("elif"));
                at_most(branches)?;
                check_tag(&after[1..], Some("%}"))?
            }
            Some(b'{') => check_tag(&after[1..], Some("}}"))?,
            _ => after,
        };
    }
    Ok(())
}

/// Returns the text after `end`.
fn check_tag<'a>(code: &'a str, end: Option<&str>) -> Result<&'a str, Mistake> {
    let (mut count, mut braces, mut quote, mut word) = (0, 0, None, 0);
    let mut characters = code.char_indices();
    while let Some((at, character)) = characters.next() {
        if quote.is_none() && character.is_ascii_alphabetic() {
            continue;
        }
        count += usize::from(quote.is_none() && WORDS.contains(&&code[word..at]));
        word = at + character.len_utf8();
        match (quote, character) {
            (Some(_), '\\') => drop(characters.next()),
            (Some(open), _) => quote = Some(open).filter(|open| *open != character),
            _ if braces == 0 && end.is_some_and(|end| code[at..].starts_with(end)) => {
                return Ok(&code[at + 2..]);
            }
            (_, '"' | '\'') => quote = Some(character),
            (_, '{') => braces += 1,
            (_, '}') => braces -= 1,
            _ => count += usize::from(".|[(+-*/%~".contains(character)),
        }
        at_most(count)?;
    }
    Ok("")
}

fn at_most(count: usize) -> Result<(), Mistake> {
    if count <= MAX_OPERATORS {
        return Ok(());
    }
    let message = format!("an expression has more than {MAX_OPERATORS} operators or branches");
    Err(Mistake::new(message, "Split it, or pass its data as input."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_code_counts() {
        let prose = "It is a.b - or (not). ".repeat(600);
        for text in [
            format!("{{{{ a }}}} {prose} {{% if a %}} {prose}"),
            format!("{{{{ '\\' {prose}' ~ {{'a': {{'b': 1}}}} }}}} {prose}"),
            format!("{{% raw %}} {{{{ {prose} {{% endraw %}} {{# {{{{ {prose} #}}"),
        ] {
            assert!(check_text(&text).is_ok());
            assert!(check_text(&format!("{text} {{{{ a{} }}}}", " or 1".repeat(501))).is_err());
        }
    }
}
