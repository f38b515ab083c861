//! Which theme is in use: following the terminal, trying one out, and keeping a choice.

use std::rc::Rc;

use substrate_kernel::Problem;
use substrate_themes::{AUTO, Background, Catalog, Theme};

use super::{App, Cx, Outcome};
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
}

impl App {
    pub(super) fn learn_background(&mut self, background: Background) -> Outcome {
        if background == self.look.background {
            return Ok(());
        }
        self.look.background = background;
        self.show_theme(&self.look.chosen.clone())
    }

    fn show_theme(&mut self, name: &str) -> Outcome {
        self.cx.theme = self.look.load(name)?;
        Ok(())
    }

    pub(super) fn choose_theme(&mut self, name: &str) -> Outcome {
        self.show_theme(name)?;
        self.look.chosen = name.to_lowercase();
        self.look.catalog.choose(&self.look.chosen).map_err(|error| {
            let message = format!("The theme is in use, but could not be saved: {error}.");
            Problem::failed("config", message, "Set SUBSTRATE_THEME to keep it.")
        })
    }

    pub(super) fn pick_theme(&mut self) {
        let names = self.look.catalog.names();
        let current = names.iter().position(|name| *name == self.look.chosen).unwrap_or(0);
        let items = names.into_iter().map(|name| {
            let detail = if name == AUTO { "dark or light, to match the terminal" } else { "" };
            Item::new(name.clone(), name).detail(detail)
        });
        let choose = |name: String, _: &str, cx: &mut Cx| {
            cx.later(move |app| app.choose_theme(&name));
            Ok(())
        };
        let picker =
            Picker::new("Theme", items, choose).starting_at(current).previewing(|name, cx| {
                let name = name.cloned();
                cx.later(|app| app.show_theme(&name.unwrap_or(app.look.chosen.clone())));
            });
        self.cx.open(picker);
    }
}
