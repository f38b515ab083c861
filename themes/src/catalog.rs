//! Finds themes by name, among the user's and the bundled, and remembers the user's choice.

use std::path::PathBuf;
use std::{env, fs, io};

use substrate_text::{did_you_mean, folders, read_file, yaml};

use crate::file::ThemeFile;
use crate::{Background, Depth, Error, Theme};

/// The choice that follows the terminal.
pub const AUTO: &str = "auto";

const BUNDLED: [(&str, &str); 5] = [
    ("dark", include_str!("../bundled/dark.yaml")),
    ("light", include_str!("../bundled/light.yaml")),
    ("terminal", include_str!("../bundled/terminal.yaml")),
    ("high-contrast", include_str!("../bundled/high-contrast.yaml")),
    ("mono", include_str!("../bundled/mono.yaml")),
];
const ROOT: &str = "terminal";

#[derive(Clone, Debug)]
pub struct Catalog {
    /// The user's config folder.
    config: Option<PathBuf>,
    depth: Depth,
}

impl Catalog {
    pub fn new(config: Option<PathBuf>, depth: Depth) -> Self {
        Self { config, depth }
    }

    pub fn for_stdout() -> Self {
        Self::new(folders::config(), Depth::of_stdout())
    }

    pub fn names(&self) -> Vec<String> {
        let mut names: Vec<String> = vec![AUTO.into()];
        names.extend(BUNDLED.map(|(name, _)| name.into()));
        for (name, _) in self.own_themes() {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }

    /// `SUBSTRATE_THEME`, else what `choose` saved, else `auto`.
    pub fn chosen(&self) -> String {
        let saved = || read_file(&self.config.as_ref()?.join("theme"), 1024).ok();
        let set = env::var("SUBSTRATE_THEME").ok().filter(|name| !name.is_empty());
        let name = set.or_else(saved).unwrap_or_default().trim().to_lowercase();
        if name.is_empty() { AUTO.into() } else { name }
    }

    pub fn choose(&self, name: &str) -> io::Result<()> {
        let config = self.config.as_ref().ok_or(io::ErrorKind::NotFound)?;
        fs::create_dir_all(config)?;
        fs::write(config.join("theme"), format!("{name}\n"))
    }

    pub fn load(&self, name: &str, background: Background) -> Result<Theme, Error> {
        let name = name.to_lowercase();
        let fitting = match (name.as_str(), background) {
            // A name that is no theme's is still refused, or it would be saved as the choice.
            _ if self.depth == Depth::NO_COLOUR && self.names().contains(&name) => "mono",
            (AUTO, _) if self.depth == Depth::SIXTEEN => ROOT,
            (AUTO, Background::Unknown) => ROOT,
            (AUTO, Background::Dark) => "dark",
            (AUTO, Background::Light) => "light",
            (name, _) => name,
        };
        let theme = self.merged(fitting, &mut self.own_themes())?.resolve(fitting)?;
        let theme = if name == AUTO { theme.on_own_background() } else { theme };
        Ok(theme.reduced_to(self.depth))
    }

    /// Each of the user's files is taken from `own` as it is used. So a file can inherit the
    /// bundled theme that it replaces, and a circle of themes comes to an end.
    fn merged(&self, name: &str, own: &mut Vec<(String, PathBuf)>) -> Result<ThemeFile, Error> {
        let Some(found) = own.iter().position(|(own_name, _)| own_name == name) else {
            return self.bundled(name, own);
        };
        let (_, path) = own.remove(found);
        let text = read_file(&path, yaml::MAX_BYTES).map_err(|e| Error::new(name, &e, e.hint()))?;
        let file: ThemeFile = yaml::parse(&text)
            .map_err(|error| Error::new(name, error, format!("Correct {}.", path.display())))?;
        let parent = file.inherits.as_deref().unwrap_or(ROOT).to_lowercase();
        Ok(file.over(self.merged(&parent, own)?))
    }

    fn bundled(&self, name: &str, own: &[(String, PathBuf)]) -> Result<ThemeFile, Error> {
        let Some((_, text)) = BUNDLED.iter().find(|(bundled, _)| *bundled == name) else {
            let names = self.names();
            if names.iter().any(|known| known == name) && name != AUTO {
                let hint = "Change `inherits` so that it leads to a bundled theme.";
                return Err(Error::new(name, "it inherits from itself", hint));
            }
            let near = BUNDLED.iter().map(|b| b.0).chain(own.iter().map(|o| o.0.as_str()));
            let hint = format!("{}The themes are {}.", did_you_mean(name, near), names.join(", "));
            return Err(Error::new(name, "there is no such theme", hint));
        };
        let file: ThemeFile = yaml::parse(text).expect("the bundled themes are valid");
        match file.inherits.clone() {
            Some(parent) => Ok(file.over(self.bundled(&parent, own)?)),
            None => Ok(file),
        }
    }

    fn own_themes(&self) -> Vec<(String, PathBuf)> {
        let files = self.config.iter().flat_map(|config| fs::read_dir(config.join("themes")));
        let named = files.flatten().flatten().filter_map(|file| {
            let name = file.file_name().to_str()?.to_lowercase();
            let stem = name.strip_suffix(".yaml").or(name.strip_suffix(".yml"))?;
            (!stem.starts_with('.')).then(|| (stem.to_owned(), file.path()))
        });
        let mut themes: Vec<_> = named.collect();
        themes.sort();
        themes
    }
}

/// The bundled dark theme in full colour.
impl Default for Theme {
    fn default() -> Self {
        let catalog = Catalog::new(None, Depth::TRUE_COLOUR);
        catalog.load("dark", Background::Dark).expect("the bundled themes are valid")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use ratatui::style::{Color, Style};

    use super::*;
    use crate::Role;

    fn load_own(files: &[(&str, &str)], name: &str) -> Result<Theme, Error> {
        let config = tempfile::tempdir().unwrap();
        fs::create_dir(config.path().join("themes")).unwrap();
        for (file, text) in files {
            fs::write(config.path().join("themes").join(file), text).unwrap();
        }
        Catalog::new(Some(config.path().into()), Depth::TRUE_COLOUR).load(name, Background::Dark)
    }

    fn colours(theme: &Theme) -> Vec<Color> {
        let styles = theme.styles.iter().flat_map(|style| [style.fg, style.bg]);
        styles.chain(theme.authors.iter().copied()).flatten().collect()
    }

    #[test]
    fn the_root_theme_styles_every_role() {
        let root = Catalog::new(None, Depth::TRUE_COLOUR).bundled(ROOT, &[]).unwrap();
        for role in Role::ALL {
            assert!(root.styles.contains_key(role.name()), "{}", role.name());
        }
    }

    #[test]
    fn every_theme_is_reduced_to_what_the_terminal_shows() {
        for (name, _) in BUNDLED {
            let at =
                |depth| colours(&Catalog::new(None, depth).load(name, Background::Dark).unwrap());
            assert_eq!(at(Depth::NO_COLOUR), []);
            assert!(!at(Depth::INDEXED).iter().any(|c| matches!(c, Color::Rgb(..))));
            assert!(
                !at(Depth::SIXTEEN).iter().any(|c| matches!(c, Color::Rgb(..) | Color::Indexed(_)))
            );
        }
    }

    #[test]
    fn auto_follows_the_background_and_leaves_it_unpainted() {
        let catalog = Catalog::new(None, Depth::TRUE_COLOUR);
        let light = catalog.load("light", Background::Dark).unwrap();
        let auto = catalog.load(AUTO, Background::Light).unwrap();
        assert_eq!(auto.style(Role::Accent), light.style(Role::Accent));
        assert_eq!(auto.style(Role::Background), Style::new());
        assert!(light.style(Role::Background).bg.is_some());
    }

    #[test]
    fn a_changed_palette_recolours_inherited_styles_however_the_file_was_saved() {
        let saved =
            "\u{feff}inherits: Dark\r\n\r\npalette:\r\n  Accent: \"#FF8800\"\r\n  bad: 196\r\n";
        let theme = load_own(&[("Dark.YML", saved)], "dark").unwrap();
        assert_eq!(theme.style(Role::BorderFocused).fg, Some(Color::Rgb(255, 136, 0)));
        assert_eq!(theme.style(Role::Error).fg, Some(Color::Indexed(196)));
        assert_eq!(theme.style(Role::Overlay), Theme::default().style(Role::Overlay));
    }

    #[test]
    fn a_mistake_is_named_with_its_cure() {
        let refusal = |text| {
            let error = load_own(&[("a.yaml", text), ("b.yaml", "inherits: a")], "a").unwrap_err();
            format!("{error} {}", error.hint)
        };
        assert!(refusal("styles: {floor.holdr: bold}").contains("Did you mean `floor.holder`?"));
        assert!(refusal("styles: {text: blod}").contains("Did you mean `bold`?"));
        assert!(refusal("palette:\n  accent: #ff8800").contains("in quotes"));
        assert!(refusal("inherits: b").contains("inherits from itself"));
        assert!(refusal("inherits: drak").contains("Did you mean `dark`?"));
        assert!(Catalog::new(None, Depth::NO_COLOUR).load("drak", Background::Dark).is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..Default::default() })]

        #[test]
        fn no_style_panics(style in "(on|bold|#|#12é456|[0-9]{1,4}|\\PC| ){0,8}") {
            let _ = load_own(&[("a.yaml", &format!("styles: {{text: {style:?}}}"))], "a");
        }
    }
}
