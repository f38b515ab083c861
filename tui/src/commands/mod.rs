//! Commands are declared once, in tables. Keys, the palette, typed `/commands`, the hint bar, help
//! and docs/keys.md are all made from those tables.

mod key;
mod keymap;

pub use key::Key;
pub use keymap::Keymap;
use substrate_kernel::Problem;

#[derive(Debug)]
pub struct Command {
    /// Typed after a slash, and used in `keys.yaml`.
    pub name: &'static str,
    /// What may follow the name, such as `[NAME]`.
    pub takes: &'static str,
    /// The default keys, with spaces between them.
    pub keys: &'static str,
    /// A word or two for the hint bar. Neighbours with the same hint share one place there.
    pub hint: &'static str,
    pub about: &'static str,
    /// Left out of the palette, as moving about is.
    pub key_only: bool,
}

impl Command {
    pub const BLANK: Self =
        Self { name: "", takes: "", keys: "", hint: "", about: "", key_only: false };

    pub fn usage(&self) -> String {
        format!("/{} {}", self.name, self.takes).trim_end().to_owned()
    }

    pub fn misused(&self) -> Problem {
        let hint = format!("Type `{}`.", self.usage());
        Problem::usage("usage", format!("That is not how /{} is used.", self.name), hint)
    }
}

#[derive(Debug)]
pub struct Table {
    /// The table's section in `keys.yaml`.
    pub name: &'static str,
    pub title: &'static str,
    pub commands: &'static [Command],
}

impl Table {
    pub fn ids(&'static self) -> impl Iterator<Item = CommandId> {
        (0..self.commands.len()).map(move |index| CommandId { table: self, index })
    }
}

/// A command of any table.
#[derive(Clone, Copy, Debug)]
pub struct CommandId {
    pub table: &'static Table,
    pub index: usize,
}

impl CommandId {
    pub fn command(self) -> &'static Command {
        &self.table.commands[self.index]
    }

    pub fn action<A: Action>(self) -> Option<A> {
        (self.table.name == A::TABLE.name).then(|| A::ALL[self.index])
    }
}

/// An enum with one variant for each command of a table. `commands!` writes it.
pub trait Action: Copy + 'static {
    const TABLE: &'static Table;
    const ALL: &'static [Self];

    fn id(self) -> CommandId;
}

/// Declares a table and its enum. Each variant lists the fields of its `Command` that it needs.
/// Where commands share a key, the first that is on offer gets it. A table that is `handled by` a
/// type ends each row with a value of that type, which `handler` returns.
macro_rules! commands {
    ($visibility:vis enum $action:ident in $name:literal, $title:literal, handled by $type:ty {
        $($variant:ident $fields:tt => $handler:expr;)*
    }) => {
        $crate::commands::commands! {
            $visibility enum $action in $name, $title { $($variant $fields)* }
        }

        impl $action {
            pub(super) fn handler(self) -> $type {
                match self {
                    $(Self::$variant => $handler,)*
                }
            }
        }
    };
    ($visibility:vis enum $action:ident in $name:literal, $title:literal {
        $($variant:ident { $($field:ident: $value:expr),* $(,)? })*
    }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        $visibility enum $action {
            $($variant,)*
        }

        impl $crate::commands::Action for $action {
            #[allow(clippy::needless_update)]
            const TABLE: &'static $crate::commands::Table = &$crate::commands::Table {
                name: $name,
                title: $title,
                commands: &[$($crate::commands::Command {
                    $($field: $value,)*
                    ..$crate::commands::Command::BLANK
                },)*],
            };
            const ALL: &'static [Self] = &[$(Self::$variant,)*];

            fn id(self) -> $crate::commands::CommandId {
                $crate::commands::CommandId { table: Self::TABLE, index: self as usize }
            }
        }
    };
}
pub(crate) use commands;

commands! {
    pub enum Global in "everywhere", "Everywhere" {
        Palette { name: "commands", keys: "ctrl+k :", hint: "commands", about: "List the commands that you can use now", key_only: true }
        Help { name: "help", keys: "f1 ?", hint: "help", about: "Show the keys and commands" }
        Theme { name: "theme", takes: "[NAME]", about: "Choose a theme" }
        Mouse { name: "mouse", about: "Hand the mouse to the terminal for selecting text, or take it back" }
        Redraw { name: "redraw", keys: "ctrl+l", about: "Draw the screen again", key_only: true }
        Suspend { name: "suspend", keys: "ctrl+z", about: "Go to the shell; `fg` comes back", key_only: true }
        Quit { name: "quit", keys: "ctrl+q ctrl+c", about: "Quit; your draft is kept" }
    }
}
