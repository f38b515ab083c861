//! A key with its modifiers, in one form however the terminal or the user wrote it.

use std::fmt;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    pub code: KeyCode,
    pub modifiers: KeyModifiers,
}

/// Each key's name in `keys.yaml`, and on screen.
const NAMED: [(KeyCode, &str, &str); 15] = [
    (KeyCode::Enter, "enter", "Enter"),
    (KeyCode::Esc, "esc", "Esc"),
    (KeyCode::Tab, "tab", "Tab"),
    (KeyCode::Char(' '), "space", "Space"),
    (KeyCode::Backspace, "backspace", "Backspace"),
    (KeyCode::Delete, "delete", "Del"),
    (KeyCode::Insert, "insert", "Ins"),
    (KeyCode::Home, "home", "Home"),
    (KeyCode::End, "end", "End"),
    (KeyCode::PageUp, "pageup", "PgUp"),
    (KeyCode::PageDown, "pagedown", "PgDn"),
    (KeyCode::Up, "up", "↑"),
    (KeyCode::Down, "down", "↓"),
    (KeyCode::Left, "left", "←"),
    (KeyCode::Right, "right", "→"),
];
const MODIFIERS: [(KeyModifiers, &str); 3] =
    [(KeyModifiers::CONTROL, "Ctrl"), (KeyModifiers::ALT, "Alt"), (KeyModifiers::SHIFT, "Shift")];

/// The letters of other keyboard layouts, each under the Latin letter whose key it is on: Russian,
/// Ukrainian, Greek, Hebrew, Arabic, Korean and Thai.
const LAYOUTS: [&str; 8] = [
    "qwertyuiopasdfghjklzxcvbnm",
    "йцукенгшщзфывапролдячсмить",
    "           і              ",
    " ςερτυθιοπασδφγηξκλζχψωβνμ",
    "  קראטוןםפשדגכעיחלךזסבהנמצ",
    "ضصثقفغعهخحشسيبلاتنمئءؤر ىة",
    "ㅂㅈㄷㄱㅅㅛㅕㅑㅐㅔㅁㄴㅇㄹㅎㅗㅓㅏㅣㅋㅌㅊㅍㅠㅜㅡ",
    "ๆไำพะ\u{e31}\u{e35}รนยฟหกดเ\u{e49}\u{e48}าสผปแอ\u{e34}\u{e37}ท",
];

/// The Latin letter on the same key, in the same case. Any other character stays as it is.
fn latin(letter: char) -> char {
    let small = letter.to_lowercase().next().unwrap_or(letter);
    let place = LAYOUTS.iter().find_map(|layout| layout.chars().position(|it| it == small));
    match place.filter(|_| !letter.is_ascii()).and_then(|place| LAYOUTS[0].chars().nth(place)) {
        Some(latin) if letter.is_uppercase() => latin.to_ascii_uppercase(),
        latin => latin.unwrap_or(letter),
    }
}

impl Key {
    pub fn new(mut code: KeyCode, mut modifiers: KeyModifiers) -> Self {
        // With the kitty protocol, Ctrl+C arrives as Ctrl and whatever letter the layout has there.
        if let KeyCode::Char(letter) = &mut code
            && modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT)
        {
            *letter = latin(*letter);
        }
        let control = modifiers.contains(KeyModifiers::CONTROL);
        let code = match code {
            KeyCode::BackTab => {
                modifiers |= KeyModifiers::SHIFT;
                KeyCode::Tab
            }
            // Terminals send one byte for all three.
            KeyCode::Char('7' | '/' | '_') if control => {
                modifiers -= KeyModifiers::SHIFT;
                KeyCode::Char('_')
            }
            KeyCode::Char(letter) if control => KeyCode::Char(letter.to_ascii_lowercase()),
            KeyCode::Char(letter) if modifiers.contains(KeyModifiers::SHIFT) => {
                modifiers -= KeyModifiers::SHIFT;
                KeyCode::Char(letter.to_ascii_uppercase())
            }
            other => other,
        };
        Self { code, modifiers }
    }

    /// Reads forms such as `ctrl+p`, `Alt+Enter`, `f1`, `G` and `+`.
    pub fn parse(written: &str) -> Option<Self> {
        let mut rest = written;
        let mut modifiers = KeyModifiers::NONE;
        while let Some((word, after)) =
            rest.split_once(['+', '-']).filter(|(word, _)| !word.is_empty())
        {
            modifiers |= MODIFIERS.iter().find(|(_, name)| name.eq_ignore_ascii_case(word))?.0;
            rest = after;
        }
        let named = NAMED.iter().find(|(_, name, shown)| {
            name.eq_ignore_ascii_case(rest) || shown.eq_ignore_ascii_case(rest)
        });
        let code = match (named, rest.parse::<char>()) {
            (Some((code, ..)), _) => *code,
            (None, Ok(letter)) => KeyCode::Char(letter),
            (None, Err(_)) => KeyCode::F(rest.strip_prefix(['f', 'F'])?.parse().ok()?),
        };
        Some(Self::new(code, modifiers))
    }

    /// The character that this key types, if it types one.
    pub fn text(self) -> Option<char> {
        self.code.as_char().filter(|_| self.modifiers.is_empty())
    }

    /// For a letter that is bound to nothing itself, and is not being typed.
    pub fn on_latin_layout(self) -> Self {
        self.text().map_or(self, |letter| Self { code: KeyCode::Char(latin(letter)), ..self })
    }

    /// The form for the hint bar, where room is short.
    pub fn short(self) -> String {
        self.to_string().replace("Ctrl+", "^")
    }
}

impl From<KeyEvent> for Key {
    fn from(event: KeyEvent) -> Self {
        Self::new(event.code, event.modifiers)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (_, name) in MODIFIERS.iter().filter(|(modifier, _)| self.modifiers.contains(*modifier))
        {
            write!(out, "{name}+")?;
        }
        match (NAMED.iter().find(|(code, ..)| *code == self.code), self.code) {
            (Some((_, _, shown)), _) => out.write_str(shown),
            (None, KeyCode::Char(letter)) if self.modifiers.contains(KeyModifiers::CONTROL) => {
                write!(out, "{}", letter.to_ascii_uppercase())
            }
            (None, code) => write!(out, "{code}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_key_is_the_same_however_it_is_written() {
        let shown = |written| Key::parse(written).map(|key| key.to_string());
        assert_eq!(shown("CTRL-P"), shown("ctrl+p"));
        assert_eq!(shown("shift+g").unwrap(), "G");
        assert_eq!(shown("alt++").unwrap(), "Alt++");
        assert_eq!(shown("f12").unwrap(), "F12");
        assert_eq!(Key::parse("shift+tab"), Some(Key::new(KeyCode::BackTab, KeyModifiers::SHIFT)));
        assert_eq!(shown("hyper+x"), None);
    }

    #[test]
    fn a_key_is_the_same_under_any_layout() {
        assert!(LAYOUTS.iter().all(|layout| layout.chars().count() == 26));
        for (other, latin) in
            [("ctrl+с", "ctrl+c"), ("ctrl+ψ", "ctrl+c"), ("ctrl+ב", "ctrl+c"), ("alt+Я", "alt+Z")]
        {
            assert_eq!(Key::parse(other), Key::parse(latin));
        }
        assert_eq!(Key::parse("с").unwrap().text(), Some('с'));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn what_is_shown_reads_back(written in "(ctrl|alt|shift|[+-]|f|[0-9]|up|\\PC){0,4}") {
            if let Some(key) = Key::parse(&written) {
                prop_assert_eq!(Key::parse(&key.to_string()), Some(key));
            }
        }
    }
}
