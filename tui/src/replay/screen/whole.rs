//! Opens all that an event holds. For a start that is its input, which a record may only name.

use serde_json::Value;

use super::Screen;
use crate::app::{Cx, Outcome};
use crate::dialogs::Pager;
use crate::replay::panes::Outline;

const WIDEST: u16 = 120;

impl Screen {
    pub(super) fn open_whole(&self, cx: &mut Cx) -> Outcome {
        let (mut fed, seq, heading) =
            (self.player.feed.lock(), self.player.cursor, &self.player.heading);
        let row = fed.story.row(seq, seq);
        if let Some(record) = heading.record.clone().filter(|_| row.kind == "started") {
            let host = cx.host.clone();
            cx.spawn(
                move || host.input_of(&record, seq.into()),
                move |input, cx| {
                    cx.open(pager(format!("The input of {}", row.who), input?));
                    Ok(())
                },
            );
        } else {
            cx.open(pager(format!("{seq} {} {}", row.who, row.kind), fed.story.whole(seq)?));
        }
        Ok(())
    }
}

fn pager(title: String, whole: Value) -> Pager {
    let copied = copied(&whole);
    let pager = Pager::new(title, move |width, theme| Outline::whole(&whole, width, theme));
    pager.widened_to(WIDEST).copying(move || copied.clone())
}

/// A text as it is, and anything else as JSON.
pub fn copied(whole: &Value) -> String {
    whole.as_str().map_or_else(|| format!("{whole:#}"), str::to_owned)
}
