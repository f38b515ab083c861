//! The dialogs that ask for what a command still needs, and then run it.

use super::RoomScreen;
use crate::app::{Cx, Layer, Outcome};
use crate::commands::Action as _;
use crate::dialogs::{Field, Form, Item, Picker, Prompt};
use crate::visit::{Action, Question};

/// Runs a command again with what a dialog has gathered. If it fails, the words are not lost.
pub(super) fn answer(action: Action, argument: String, cx: &mut Cx) -> Outcome {
    cx.with(move |room: &mut RoomScreen, cx| {
        room.run(action, &argument, cx).inspect_err(|_| {
            if room.composer.text().is_empty() {
                let name = action.id().command().name;
                let _ = room.set_draft(&format!("/{name} {argument}"));
            }
        })
    });
    Ok(())
}

pub(super) fn ask(question: Question, action: Action, so_far: &str, cx: &mut Cx) {
    let so_far = so_far.to_owned();
    match question {
        Question::Choose { title, choices } => {
            let items = choices.into_iter().map(|choice| Item::new(choice.clone(), choice));
            cx.open(Picker::new(title, items, move |choice: String, rest, cx| {
                answer(action, format!("{choice} {rest}").trim_end().to_owned(), cx)
            }));
        }
        Question::Write { title, example } => {
            cx.open(Prompt::new(title, example, move |text, cx| match text {
                "" => Ok(()),
                text => answer(action, format!("{so_far} {text}").trim_start().to_owned(), cx),
            }))
        }
    }
}

pub(super) fn poll_form() -> Form {
    let fields = vec![
        Field::text(
            "Question",
            "",
            "such as: Should v2 drop XML?",
            "Each seat votes without seeing the other votes.",
        ),
        Field::text(
            "Options",
            "yes, no",
            "",
            "Two or more, with commas between them. A pass abstains.",
        ),
    ];
    Form::new("Poll", "open the poll", fields, |answers, cx| {
        answer(Action::Poll, answers.join(" | "), cx)
    })
}
