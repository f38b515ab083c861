//! Which theme is in use: following the terminal, trying one out, and keeping a choice.

use std::rc::Rc;

use substrate_kernel::Problem;
use substrate_themes::{AUTO, Background, Catalog, Theme};

use super::cx::Effect;
use super::{Cx, Outcome};
use crate::commands::{Action, Global};
use crate::dialogs::{Item, Picker};

pub(super) struct ThemeChoice {
    catalog: Catalog,
    pub chosen: String,
    pub background: Background,
}

impl ThemeChoice {
    /// Most terminals are dark. The true answer follows the first frame within a moment.
    pub fn new() -> Self {
        let catalog = Catalog::for_stdout();
        Self { chosen: catalog.chosen(), catalog, background: Background::Dark }
    }

    pub fn load(&self, name: &str) -> Result<Rc<Theme>, Problem> {
        let loaded = self.catalog.load(name, self.background).map(Rc::new);
        loaded.map_err(|error| Problem::usage("bad_theme", error.to_string(), error.hint))
    }

    /// The chosen theme. A broken one is reported, and must not lock the user out.
    pub fn first(&mut self) -> (Rc<Theme>, Option<Problem>) {
        self.load(&self.chosen).map(|theme| (theme, None)).unwrap_or_else(|problem| {
            self.chosen = AUTO.into();
            (self.load(AUTO).unwrap_or_default(), Some(problem))
        })
    }

    pub(super) fn learn_background(&mut self, background: Background, cx: &mut Cx) -> Outcome {
        if background == self.background {
            return Ok(());
        }
        self.background = background;
        self.preview(None, cx)
    }

    /// `None` goes back to the chosen theme.
    pub(super) fn preview(&self, name: Option<&str>, cx: &mut Cx) -> Outcome {
        cx.theme = self.load(name.unwrap_or(&self.chosen))?;
        Ok(())
    }

    pub(super) fn choose(&mut self, name: &str, cx: &mut Cx) -> Outcome {
        self.preview(Some(name), cx)?;
        self.chosen = name.to_lowercase();
        self.catalog.choose(&self.chosen).map_err(|error| {
            let message = format!("The theme is in use, but could not be saved: {error}.");
            Problem::failed("config", message, "Set SUBSTRATE_THEME to keep it.")
        })
    }

    pub(super) fn pick(&self, cx: &mut Cx) {
        let names = self.catalog.names();
        let current = names.iter().position(|name| *name == self.chosen).unwrap_or(0);
        let items = names.into_iter().map(|name| {
            let detail = if name == AUTO { "dark or light, to match the terminal" } else { "" };
            Item::new(name.clone(), name).detail(detail)
        });
        let choose = |name: String, _: &str, cx: &mut Cx| {
            cx.run(Global::Theme.id(), &name);
            Ok(())
        };
        let picker = Picker::new("Theme", items, choose)
            .starting_at(current)
            .previewing(|name, cx| cx.later(Effect::PreviewTheme(name.cloned())));
        cx.open(picker);
    }
}
