//! The question and its attachments, from arguments, files and a pipe.

use std::io::{self, IsTerminal};

use substrate_kernel::Problem;
use substrate_turns::Upload;

use crate::context::Context;
use crate::rooms::attach::{self, AllowSecret, Attach};
use crate::rooms::{input, unsent};

pub struct Question {
    pub text: String,
    pub attachments: Vec<Upload>,
    /// What came down a pipe can't be read again.
    is_text_piped: bool,
    piped: Option<Upload>,
}

impl Question {
    /// A pipe holds the question if `typed` does not, and otherwise an attachment.
    pub fn read(
        typed: Option<String>,
        attach: &Attach,
        secrets: AllowSecret,
    ) -> Result<Option<Self>, Problem> {
        let is_text_piped = match typed.as_deref() {
            Some("-") if attach.takes_stdin() => return Err(attach::stdin_twice()),
            None if attach.takes_stdin() => return Err(no_question()),
            Some(text) => text == "-",
            None => !io::stdin().is_terminal(),
        };
        let is_meant = typed.is_some() || !attach.is_empty();
        let mut attachments = attach.read()?;
        let text = match typed {
            _ if is_text_piped => secrets.check_file("-".as_ref()).and_then(|()| input::stdin())?,
            typed => input::argument(typed.unwrap_or_default())?,
        };
        if text.trim().is_empty() {
            return if is_meant { Err(no_question()) } else { Ok(None) };
        }
        let mut piped = attach.piped(&attachments).cloned();
        if !is_text_piped && piped.is_none() {
            piped = attach::from_pipe()?;
            attachments.splice(..0, piped.clone());
        }
        Upload::list(&attachments)?;
        Ok(Some(Self { text, attachments, is_text_piped, piped }))
    }

    /// Saves what was piped, and says where in the hint.
    pub fn keep(&self, context: &Context, problem: Problem) -> Problem {
        match self.is_text_piped {
            true => unsent::keep_text(context, None, "question", &self.text, problem),
            false => unsent::keep_upload(context, None, self.piped.as_ref(), problem),
        }
    }
}

pub fn no_question() -> Problem {
    let hint = "Put it in quotes: `substrate ask \"Is this safe to ship?\"`.";
    Problem::usage("empty", "There is no question.", hint)
}
