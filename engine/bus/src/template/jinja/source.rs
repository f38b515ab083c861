//! What must be settled before minijinja compiles a source. Its compiler recurses without a limit
//! on a chain such as `a + a + a` and on `elif`, and each `set` can wrap the one before.

use minijinja::machinery::{Token, tokenize};

use super::environment::ENVIRONMENT;
use crate::Mistake;

const MAX_OPERATORS: usize = 500;
/// Tokens in the tags that give a value a name.
const MAX_NAMING: usize = 10_000;
/// With those limits, more tokens than this lie side by side, and add no depth.
const MAX_DEPTH: usize = 16_000;

/// A filter that does nothing, and that `code` takes out again. The compiler computes constants with
/// no fuel, so `['a long text'] * 100000000 ~ ''` must not look like one.
pub(super) const UNFOLDED: &str = "_unfolded";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Expression,
    /// Text with `{{ }}` and `{% %}` in it.
    Text,
}

pub(super) struct Checked {
    /// The source to compile.
    pub text: String,
    /// How many of its tokens can each add a level to its code, or to a value.
    pub depth: usize,
}

pub(super) fn check(source: &str, form: Form) -> Result<Checked, Mistake> {
    let (mut text, mut copied) = (String::new(), 0);
    let (mut tokens, mut operators, mut branches, mut naming) = (0, 0, 0, 0);
    let (mut before, mut tag, has_list) = (Token::VariableStart, "", source.contains('['));
    // The parser stops at the same bad token, and says what is wrong with it.
    let all = tokenize(source, form == Form::Expression, ENVIRONMENT.syntax().clone());
    for (token, span) in all.map_while(Result::ok) {
        match (&before, &token) {
            (_, Token::VariableEnd | Token::BlockEnd) => (operators, tag) = (0, ""),
            (Token::BlockStart, Token::Ident(word)) => {
                tag = word;
                branches += usize::from(tag == "elif");
            }
            _ => operators += usize::from(is_operator(&token)),
        }
        naming += usize::from(["set", "with", "for"].contains(&tag));
        if operators.max(branches) > MAX_OPERATORS {
            let message =
                format!("an expression has more than {MAX_OPERATORS} operators or branches");
            return Err(Mistake::new(message, "Split it, or pass its data as input."));
        }
        if naming > MAX_NAMING {
            let message =
                format!("its `set`, `with` and `for` tags have more than {MAX_NAMING} tokens");
            return Err(Mistake::new(message, "Split it, or pass its data as input."));
        }
        let spreads = matches!(before, Token::ParenOpen | Token::Comma);
        if matches!(token, Token::Mul) && has_list && !spreads {
            let at = span.start_offset as usize;
            text.extend([&source[copied..at], "|", UNFOLDED]);
            copied = at;
        }
        (before, tokens) = (token, tokens + 1);
    }
    Ok(Checked { text: text + &source[copied..], depth: MAX_DEPTH.min(tokens) })
}

fn is_operator(token: &Token) -> bool {
    use Token::*;
    matches!(token, Ident("and" | "or" | "not" | "if" | "is" | "in"))
        || matches!(token, Dot | Pipe | BracketOpen | ParenOpen | Tilde)
        || matches!(token, Plus | Minus | Mul | Div | FloorDiv | Pow | Mod)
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
            assert!(check(&text, Form::Text).is_ok());
            let chain = format!("{text} {{{{ a{} }}}}", " or 1".repeat(501));
            assert!(check(&chain, Form::Text).is_err());
        }
    }
}
