//! Opens all that an event holds. For a start that is its input, which a record may only name.

use super::Screen;
use crate::app::{Cx, Outcome};
use crate::replay::payload::Payload;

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
                    cx.open(input?.pager(format!("The input of {}", row.who)));
                    Ok(())
                },
            );
        } else {
            cx.open(indexed.source.whole(seq)?.pager(format!("{seq} {} {}", row.who, row.kind)));
        }
        Ok(())
    }
}
