//! The keys that all dialogs share.

use crate::commands::commands;

commands! {
    pub enum Dialog in "dialogs", "Lists, forms and questions" {
        Accept { name: "accept", keys: "enter", hint: "choose", about: "Choose, or go on", key_only: true }
        Yes { name: "yes", keys: "y Y", hint: "yes", about: "Answer yes", key_only: true }
        Up { name: "up", keys: "up ctrl+p shift+tab k", hint: "move", about: "Up", key_only: true }
        Down { name: "down", keys: "down ctrl+n tab j", hint: "move", about: "Down", key_only: true }
        Previous { name: "previous", keys: "left", hint: "change", about: "The previous choice in a form", key_only: true }
        Next { name: "next", keys: "right space", hint: "change", about: "The next choice in a form", key_only: true }
        PageUp { name: "page-up", keys: "pageup", about: "A page up", key_only: true }
        PageDown { name: "page-down", keys: "pagedown space", about: "A page down", key_only: true }
        Top { name: "top", keys: "home g", about: "To the start of a text", key_only: true }
        Bottom { name: "bottom", keys: "end G", about: "To the end of a text", key_only: true }
        Copy { name: "copy", keys: "c", hint: "copy", about: "Copy the text", key_only: true }
        Cancel { name: "cancel", keys: "esc ctrl+c q n", hint: "cancel", about: "Close, or answer no", key_only: true }
    }
}
