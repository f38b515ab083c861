//! The handlers of the commands about the files that a turn changed.

use substrate_kernel::Problem;
use substrate_turns::Details;

use super::handler::Call;
use super::response::{Confirmation, Content, Grounds, Page, Responded, Response};

pub(super) fn show(call: &mut Call) -> Responded {
    let entry = call.entry(call.argument)?;
    let diff = call.host.diff(call.session.space()?, &entry)?;
    let seq = if let Details::Revert { reverts } = entry.details { reverts } else { entry.seq };
    let title = format!("Changes of #{seq}");
    let subject = format!("the changes of #{seq}");
    Ok(Response::Show(Page { title, content: Content::Diff { subject, warning: None, diff } }))
}

/// Fails at once if the revert would be refused, so that nobody is asked in vain.
pub(super) fn revert(call: &mut Call) -> Responded {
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
