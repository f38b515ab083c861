//! The dialogs that ask for what a command still needs, and then run it.

use substrate_kernel::Problem;
use substrate_text::OrLog;

use super::RoomScreen;
use crate::app::{Cx, Layer, Outcome};
use crate::commands::Action as _;
use crate::dialogs::{Field, Form, Item, Picker, Prompt};
use crate::session::{Action, Question};

/// Runs a command again with what a list has gathered. If it fails, an empty composer gets it.
fn answer(action: Action, argument: String, cx: &mut Cx) -> Outcome {
    let typed = format!("/{} {argument}", action.id().command().name);
    answer_or(action, argument, cx, move |room, _| {
        if room.composer.text().is_empty() {
            room.set_draft(&typed).or_log("save the draft");
        }
    })
}

/// If the command fails, `keep` sees to it that the user's words are not lost.
fn answer_or(
    action: Action,
    argument: String,
    cx: &mut Cx,
    keep: impl FnOnce(&mut RoomScreen, &mut Cx) + 'static,
) -> Outcome {
    cx.with(move |room: &mut RoomScreen, cx| {
        room.run(action, &argument, cx).inspect_err(|_| keep(room, cx))
    });
    Ok(())
}

/// `written` is an answer that was refused, to be mended.
pub(super) fn ask(
    room: &RoomScreen,
    question: Question,
    action: Action,
    so_far: String,
    written: &str,
    cx: &mut Cx,
) {
    match question {
        Question::Choose { title, choices } => {
            let items = choices.into_iter().map(|it| Item::new(it.clone(), it).taking(""));
            cx.open(Picker::new(title, items, move |choice: String, rest, cx| {
                answer(action, format!("{choice} {rest}").trim_end().to_owned(), cx)
            }));
        }
        Question::Write { title, example } => {
            let prompt = Prompt::new(title, example, move |text, cx| {
                if text.is_empty() {
                    return Ok(());
                }
                let (so_far, text) = (so_far.clone(), text.to_owned());
                answer_or(
                    action,
                    format!("{so_far} {text}").trim_start().to_owned(),
                    cx,
                    move |room, cx| {
                        ask(room, Question::Write { title, example }, action, so_far, &text, cx)
                    },
                )
            });
            cx.open(prompt.filled(written));
        }
        Question::Pick { title, choices } => {
            let items =
                choices.into_iter().map(|(it, about)| Item::new(it.clone(), it).detail(about));
            cx.open(Picker::new(title, items, move |choice, _, cx| answer(action, choice, cx)));
        }
        Question::Room => {
            let items = room.rooms.items(&room.session.me);
            cx.open(Picker::new("Rooms", items, move |name, _, cx| answer(action, name, cx)));
        }
        Question::Poll => cx.open(poll_form("", "yes, no")),
        Question::Model => cx.open(model_form(["", "", "", ""])),
    }
}

fn poll_form(question: &str, options: &str) -> Form {
    let blind = "Each seat votes without seeing the other votes.";
    let fields = vec![
        Field::text("Question", question, "such as: Should v2 drop XML?", blind),
        Field::text(
            "Options",
            options,
            "",
            "Two or more, with commas between them. A pass abstains.",
        ),
    ];
    Form::new("Poll", "open the poll", fields, |answers, cx| {
        let &[question, options] = answers else { return Ok(()) };
        if options.contains('|') {
            return Err(Problem::usage(
                "usage",
                "An option cannot hold `|`.",
                "Put commas between the options.",
            ));
        }
        let again = poll_form(question, options);
        answer_or(Action::Poll, format!("{question} | {options}"), cx, |_, cx| cx.open(again))
    })
}

fn model_form([model, name, server, key]: [&str; 4]) -> Form {
    const OWN: &str = "all my projects";
    let providers = "The providers: openai, anthropic, gemini, openrouter, deepseek, groq, mistral, xai and ollama.";
    let variable =
        "The name of the environment variable that holds the key. The key itself is never stored.";
    let places = vec![
        ("this project".into(), "It goes into .substrate/agents.yaml, which is committed.".into()),
        (OWN.into(), "It is yours alone, and takes only the seats that you give it.".into()),
    ];
    let fields = vec![
        Field::text("Model", model, "PROVIDER/MODEL", providers),
        Field::text("Name", name, "made from the model's", "What the agent is called."),
        Field::text(
            "Server",
            server,
            "the provider's own",
            "The URL of another server that speaks the provider's API.",
        ),
        Field::text("Key in", key, "such as OPENAI_API_KEY", variable),
        Field::choice("For", places),
    ];
    Form::new("New model", "define and seat", fields, |answers, cx| {
        let &[model, name, server, key, place] = answers else { return Ok(()) };
        cx.host.name_of_model(model)?;
        let options = [["--name", name], ["--base-url", server], ["--key-env", key]];
        let given = options.into_iter().filter(|[_, value]| !value.is_empty()).flatten();
        let words = [model].into_iter().chain(given).chain((place == OWN).then_some("--user"));
        let again = model_form([model, name, server, key]);
        answer_or(Action::Agent, shell_words::join(words), cx, |_, cx| cx.open(again))
    })
}
