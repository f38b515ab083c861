//! `substrate attachment`: prints a file that an entry attaches.

use std::io::{self, IsTerminal, Write};

use substrate_kernel::Problem;
use substrate_text::escape_controls;

use crate::context::Context;
use crate::output::{self, Outcome};
use crate::values;

pub const EXAMPLES: &str = "\
Examples:
  substrate attachment api 12 | git apply
  substrate attachment api 12 2 > screen.png";

#[derive(clap::Args)]
pub struct Attachment {
    /// A room's name, or an invite URL
    room: String,
    /// The entry
    #[arg(value_parser = values::seq)]
    seq: u64,
    /// Which of its attachments
    #[arg(default_value_t = 1)]
    number: usize,
}

impl Attachment {
    pub fn run(self, context: &Context) -> Outcome {
        let upload = context.seat(&self.room)?.attachment(self.seq, self.number)?;
        if context.json {
            return output::json(&upload.to_json());
        }
        let mut out = io::stdout();
        let written = match (out.is_terminal(), upload.text()) {
            (false, _) => out.write_all(upload.content()),
            (true, Some(text)) => out.write_all(escape_controls(text).as_bytes()),
            (true, None) => {
                let message = format!("{} can't be shown at a terminal.", upload.about());
                let hint = format!("Add `> FILE.{}`.", upload.about().media_type.extension());
                return Err(Problem::usage("usage", message, hint));
            }
        };
        written.and_then(|()| out.flush()).map_err(output::unwritable)
    }
}
