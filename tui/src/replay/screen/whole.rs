//! Opens all that an event holds. For a start that is its input, which a record may only name.

use std::rc::Rc;

use super::Screen;
use crate::app::{Cx, Outcome};
use crate::dialogs::Pager;
use crate::replay::payload::Payload;

const WIDEST: u16 = 120;

impl Screen {
    pub(super) fn open_whole(&self, cx: &mut Cx) -> Outcome {
        let (mut indexed, seq, heading) =
            (self.player.feed.lock(), self.player.cursor, &self.player.heading);
        let row = indexed.source.row(seq, seq);
        if let Some(record) = heading.record.clone().filter(|_| row.kind == "started") {
            let host = cx.host.clone();
            cx.spawn(
                move || Payload::of(host.input_of(&record, seq.into())?),
                move |input, cx| {
                    cx.open(pager(format!("The input of {}", row.who), input?));
                    Ok(())
                },
            );
        } else {
            cx.open(pager(format!("{seq} {} {}", row.who, row.kind), indexed.source.whole(seq)?));
        }
        Ok(())
    }
}

fn pager(title: String, payload: Payload) -> Pager {
    let payload = Rc::new(payload);
    let shown = payload.clone();
    Pager::in_parts(title, payload.parts(), move |part, width, theme| {
        shown.rows(part, width, theme)
    })
    .widened_to(WIDEST)
    .copying(move || payload.copied())
}
