//! Holds every command in a shell line against `process.allowedCommands`.
//!
//! This reads a plain subset of Bash: words, quotes, `$NAME`, `$(…)`, pipes, lists, subshells and
//! redirections. Anything else could hide a command, and is refused.

use std::iter::Peekable;
use std::str::Chars;

use crate::error::{Error, Result};

const MAX_DEPTH: usize = 32;

/// Put before a checked line. These builtins evaluate array subscripts, and so run the commands
/// in an argument such as `'a[$(rm x)]'`; the programs of the same names don't.
pub const PRELUDE: &str = "enable -n test [ printf; ";

pub fn check(line: &str, allowed: &[String]) -> Result<()> {
    Reader { rest: line.chars().peekable(), allowed }.list(0).map_err(|what| Error::NotAllowed {
        what,
        allowed: format!("Use plain lines made of these commands: {}.", allowed.join(", ")),
    })
}

/// The error names what was refused.
type Checked<T = ()> = std::result::Result<T, String>;

/// `None` stands for a word whose text is known only once it runs.
type Word = Option<String>;

struct Reader<'a> {
    rest: Peekable<Chars<'a>>,
    allowed: &'a [String],
}

impl Reader<'_> {
    /// Reads to the end of the line or, when nested, to the closing parenthesis.
    fn list(&mut self, depth: usize) -> Checked {
        if depth > MAX_DEPTH {
            return Err(format!("commands nested more than {MAX_DEPTH} deep"));
        }
        let mut words = Vec::new();
        while let Some(&next) = self.rest.peek() {
            if !" \t\n;&|()<>#".contains(next) {
                let mut ahead = self.rest.clone().skip(1);
                let is_descriptor =
                    next.is_ascii_digit() && matches!(ahead.next(), Some('<' | '>'));
                let word = self.word(depth)?;
                let before_redirection = matches!(self.rest.peek(), Some('<' | '>'));
                if before_redirection && next == '{' {
                    return Err("a redirection to a variable".into());
                }
                words.extend((!is_descriptor).then_some(word));
                continue;
            }
            self.rest.next();
            match next {
                ' ' | '\t' => {}
                '#' => while self.rest.next_if(|c| *c != '\n').is_some() {},
                '<' | '>' => self.redirection(next, depth)?,
                '&' if self.eat('>') => self.redirection('>', depth)?,
                '(' if words.is_empty() => self.nested(depth)?,
                '(' => return Err("a function definition or `(` inside a command".into()),
                ')' if depth > 0 => return self.command(&words),
                ')' => return Err("an unmatched `)`".into()),
                _ => self.command(&std::mem::take(&mut words))?,
            }
        }
        if depth > 0 { Err("an unmatched `(`".into()) } else { self.command(&words) }
    }

    fn nested(&mut self, depth: usize) -> Checked {
        if matches!(self.rest.peek(), Some('(' | '\\')) {
            return Err("arithmetic".into());
        }
        self.list(depth + 1)
    }

    fn command(&self, words: &[Word]) -> Checked {
        let begins_with = |entry: &String| {
            let mut words = words.iter();
            entry.split_whitespace().all(|part| words.next().and_then(Word::as_deref) == Some(part))
        };
        match words.first() {
            None => Ok(()),
            Some(_) if self.allowed.iter().any(begins_with) => Ok(()),
            Some(Some(name)) => Err(format!("this use of `{name}`")),
            Some(None) => Err("a command whose name is computed".into()),
        }
    }

    fn redirection(&mut self, direction: char, depth: usize) -> Checked {
        if direction == '<' && self.eat('<') {
            return Err("a here-document".into());
        }
        let copies_descriptor = self.eat('&');
        if !copies_descriptor {
            self.eat('>');
        }
        while self.eat(' ') || self.eat('\t') {}
        if self.rest.peek().is_none_or(|c| "\n;&|()<>#\\".contains(*c)) {
            return Err("a redirection without a plain file".into());
        }
        let target = self.word(depth)?;
        // Bash expands any other word after `>&` twice.
        let is_number = |text: String| text.chars().all(|c| c.is_ascii_digit() || c == '-');
        if copies_descriptor && !target.is_some_and(is_number) {
            return Err("`>&` before anything but a number".into());
        }
        Ok(())
    }

    fn word(&mut self, depth: usize) -> Checked<Word> {
        let (mut text, mut known, mut quoted) = (String::new(), true, false);
        while let Some(next) = self.rest.next_if(|c| quoted || !" \t\n;&|()<>".contains(*c)) {
            match next {
                '"' => quoted = !quoted,
                '`' => return Err("backticks; `$(…)` works".into()),
                '\\' => match self.rest.next() {
                    None | Some('\n') => return Err("a line continued with `\\`".into()),
                    Some(escaped) => {
                        known &= !quoted;
                        text.push(escaped);
                    }
                },
                '$' => {
                    known = false;
                    self.expansion(quoted, depth)?;
                }
                '\'' if !quoted => loop {
                    match self.rest.next() {
                        Some('\'') => break,
                        Some(c) => text.push(c),
                        None => return Err("an unclosed quote".into()),
                    }
                },
                _ => {
                    known &= quoted || !"*?{~".contains(next);
                    text.push(next);
                }
            }
        }
        if quoted { Err("an unclosed quote".into()) } else { Ok(known.then_some(text)) }
    }

    fn expansion(&mut self, quoted: bool, depth: usize) -> Checked {
        let in_name = |c: &char| c.is_ascii_alphanumeric() || *c == '_';
        if self.eat('(') {
            return self.nested(depth);
        }
        let plain = if self.eat('{') {
            while self.rest.next_if(in_name).is_some() {}
            self.eat('}')
        } else {
            let ends_quote = |c: &char| quoted && *c == '"';
            self.rest.peek().is_none_or(|c| in_name(c) || ends_quote(c) || " ?/|".contains(*c))
        };
        if plain { Ok(()) } else { Err("an expansion other than `$NAME` or `$(…)`".into()) }
    }

    fn eat(&mut self, wanted: char) -> bool {
        self.rest.next_if_eq(&wanted).is_some()
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    fn allows(line: &str) -> bool {
        check(line, &["ls".into(), "echo".into(), "git status".into()]).is_ok()
    }

    #[test]
    fn plain_lines_of_allowed_commands_pass() {
        for line in [
            "ls -l *.rs | echo",
            "ls && (echo \"$HOME ${X} $(ls)\" || ls) 2>&1 >> out; git  status -s",
            "echo 'rm x; $(rm x)' \"a;b$\" \\; rm # ; rm x",
            "'ls'\nl\"s\" &> log < in\n",
        ] {
            assert!(allows(line), "{line}");
        }
    }

    #[test]
    fn every_command_in_a_line_counts() {
        for line in [
            "ls; rm x",
            "ls $(rm x)",
            "ls `rm x`",
            "ls \"$(echo \")\"; rm x)\"",
            "ls & rm x",
            "ls\nrm x",
            "ls a#b; rm x",
            "ls # it's\nrm x # '",
            "ls <(rm x)",
            "ls > $(rm x)",
            "ls >&'$(rm x)'",
            "ls ${x:-$(rm x)}",
            "ls $((a[$(rm x)]))",
            "((ls))",
            "ls $\\\n(rm x)",
            "ls $'\\'' ; rm x #'",
            "ls {a['$(rm x)']}>f",
            "ls <<E\n$(rm x)\nE",
            "ls() (rm x); ls",
            "PATH=. ls",
            "./ls",
            "$X",
            ">ls rm x",
            "git push",
            "git $X status",
            "if ls; then rm x; fi",
        ] {
            assert!(!allows(line), "{line}");
        }
    }

    /// Bash is the judge: no accepted line may run the function `bad`.
    #[test]
    fn bash_runs_nothing_else_in_any_line_that_passes() {
        let parts = [
            "echo ", "echo ", "bad", "bad ", " ", "'", "\"", "\\", "$", "$(", "(", ")", ";", "\n",
            "#", "&&", "|", "${", "}", "{", "`", "<", "[", "]", "a", "=", "!",
        ];
        let mut random = StdRng::seed_from_u64(1);
        let mut script = String::from("bad() { echo ran >&3; }\n");
        let mut passed = 0;
        while passed < 400 {
            let length = random.random_range(3..10);
            let line: String = (0..length).map(|_| *parts.choose(&mut random).unwrap()).collect();
            if line.contains("bad") && allows(&line) {
                passed += 1;
                let quoted = line.replace('\'', "'\\''");
                script += &format!("(eval '{quoted}') 3>&1 >/dev/null 2>&1 </dev/null\n");
            }
        }
        let scratch = tempfile::tempdir().unwrap();
        let mut bash = std::process::Command::new("bash");
        let ran = bash.args(["-c", &script]).current_dir(&scratch).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&ran.stdout), "");
    }
}
