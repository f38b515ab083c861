//! The handlers of the commands about the files that turns changed.

use substrate_kernel::Problem;
use substrate_turns::Details;

use crate::host::Commit;
use crate::session::handler::Call;
use crate::session::response::{Confirmation, Content, Grounds, Page, Responded, Response};

/// Of the entry that is named or selected, or else of the whole room.
pub(in crate::session) fn show(call: &mut Call) -> Responded {
    let is_selected = call.view.selected.is_some() && call.entry("").is_ok();
    if call.argument.is_empty() && !is_selected {
        let diff = call.host.room_diff(call.session.space()?, &*call.session.place.seat)?;
        let content = Content::Diff { subject: "the room's changes".into(), warning: None, diff };
        return Ok(Response::Show(Page { title: "All changes of the room".into(), content }));
    }
    let entry = call.entry(call.argument)?;
    let diff = call.host.diff(call.session.space()?, &entry)?;
    let seq = if let Details::Revert { reverts } = entry.details { reverts } else { entry.seq };
    let (title, subject) = match entry.work.patch {
        Some(_) => (format!("Patch of #{seq}"), format!("the patch of #{seq}")),
        None => (format!("Changes of #{seq}"), format!("the changes of #{seq}")),
    };
    Ok(Response::Show(Page { title, content: Content::Diff { subject, warning: None, diff } }))
}

pub(in crate::session) fn commit(call: &mut Call) -> Responded {
    call.session.require_moderator()?;
    let (space, seat) = (call.session.space()?, &*call.session.place.seat);
    let typed = Some(call.argument).filter(|it| !it.is_empty());
    let Commit { message, diff, make } = call.host.plan_commit(space, seat, typed)?;
    let message: String = message.lines().map(|line| format!(" {line}\n")).collect();
    let warning = typed.is_none().then_some("For another message, type it after /commit.");
    let subject = "the room's uncommitted changes".into();
    let grounds = Grounds::Page(Content::Diff { subject, warning, diff: message + &diff });
    Confirmation::new("Commit these changes?", grounds, "commit", |_, _| {
        Response::background("Committing…", make, |said, _, _| Response::say(said))
    })
    .ask()
}

/// Fails at once if the revert would be refused, so that nobody is asked in vain.
pub(in crate::session) fn revert(call: &mut Call) -> Responded {
    let entry = call.entry(call.argument)?;
    call.session.require_moderator()?;
    let (seq, space, seat) =
        (entry.seq, call.session.space()?.clone(), call.session.place.seat.clone());
    let revert = call.host.preview_revert(&space, &entry)?;
    if !revert.touched.is_empty() {
        let message =
            format!("These files have changed since #{seq}: {}.", revert.touched.join(", "));
        let hint = "Revert the later turns first, or change them by hand.";
        return Err(Problem::usage("touched", message, hint));
    }
    let (question, verb, done) = match revert.is_undo {
        true => {
            (format!("Undo the revert of #{seq}?"), "put them back", "The turn's changes are back.")
        }
        false => (format!("Revert #{seq}?"), "revert", "The turn's changes are reverted."),
    };
    let warning = Some("This is what will be done to your files. /revert again undoes it.");
    let subject = format!("what reverting #{seq} would do");
    let grounds = Grounds::Page(Content::Diff { subject, warning, diff: revert.diff.clone() });
    Confirmation::new(question, grounds, verb, move |_, host| {
        host.revert(&space, &entry, &revert, &*seat)?;
        Response::say(done)
    })
    .ask()
}
