//! The two things that the screen can do to a run: answer its question, and cancel it.

use substrate_bus::{Delivery, Record};
use substrate_kernel::Problem;

use super::Screen;
use crate::app::{Cx, Outcome};
use crate::dialogs::{Confirm, Pager, Prompt};
use crate::replay::panes::Outline;
use crate::replay::player::Goal;
use crate::replay::source::Heading;

pub fn answer(heading: &Heading, typed: &str, cx: &mut Cx) -> Outcome {
    let (Some(record), Some((who, _))) = (heading.record.clone(), &heading.question) else {
        return Ok(());
    };
    if !typed.is_empty() {
        return send(record, typed, cx);
    }
    let title = format!("Answer {who}");
    cx.open(Prompt::new(title, "Your answer", move |typed, cx| send(record.clone(), typed, cx)));
    Ok(())
}

fn send(record: Record, text: &str, cx: &mut Cx) -> Outcome {
    if text.is_empty() {
        return Err(Problem::usage("usage", "The answer is empty.", "Type one, or press Esc."));
    }
    let (text, host) = (text.to_owned(), cx.host.clone());
    let deliver = move || {
        let touched = match record.answer(&text)? {
            Delivery::Delivered => None,
            Delivery::NotLive => Some(host.what_a_resume_uses(&record)?),
        };
        Ok((record, text, touched))
    };
    cx.spawn(deliver, |delivered: Result<_, Problem>, cx| {
        match delivered? {
            (_, _, None) => follow(cx),
            (record, text, Some(touched)) if touched.is_empty() => resume(record, text, cx),
            // A record can come from anywhere, and going on with it runs what it names.
            (record, text, Some(touched)) => {
                let lead = "Your answer resumes it, and it may use:\n\n";
                let shown = format!("{lead}{}", touched.join("\n"));
                let pager = Pager::new("Resume the run?", move |width, theme| {
                    let mut outline = Outline::unbounded(width, theme);
                    outline.passage(0, &shown);
                    outline.into_lines()
                });
                cx.open(pager.asking("resume", move |cx| {
                    resume(record, text, cx);
                    Ok(())
                }));
            }
        }
        Ok(())
    });
    Ok(())
}

fn resume(record: Record, answer: String, cx: &mut Cx) {
    let host = cx.host.clone();
    follow(cx);
    cx.spawn(move || host.resume_run(&record, &answer), |resumed, _| resumed);
}

pub fn cancel(heading: &Heading, cx: &mut Cx) {
    let Some(record) = heading.record.clone() else { return };
    let text = "What is running is stopped, and the run can't be resumed. Its record stays.";
    cx.open(Confirm::new("Cancel the run?", text, "cancel the run", move |cx| {
        let cancel = move || record.cancel("cancelled from the replay screen");
        cx.spawn(cancel, |cancelled, cx| Ok(cancelled.map(|()| follow(cx))?));
        Ok(())
    }));
}

fn follow(cx: &mut Cx) {
    cx.with::<Screen>(|screen, _| {
        screen.player.jump(Goal::End);
        screen.player.feed.wake();
        Ok(())
    });
}
