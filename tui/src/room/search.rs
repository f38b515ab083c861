//! Search as you type. One search runs at a time, off the drawing thread, and whatever was typed
//! meanwhile is searched for next.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use substrate_kernel::Problem;
use substrate_turns::{Found, Name};

use super::RoomScreen;
use crate::app::{Cx, Outcome};
use crate::dialogs::{Item, Picker};
use crate::session::{excerpt, how_many};

struct Hit {
    room: Name,
    seq: u64,
    text: String,
}

#[derive(Clone)]
struct Searcher<F> {
    search: F,
    busy: Arc<AtomicBool>,
}

impl<F: Fn(&str) -> Result<Vec<Found>, Problem> + Clone + Send + 'static> Searcher<F> {
    fn start(&self, query: &str, cx: &mut Cx) {
        if self.busy.swap(true, Ordering::Relaxed) {
            return;
        }
        let (this, search, query) = (self.clone(), self.search.clone(), query.to_owned());
        let work = move || (if query.is_empty() { Ok(Vec::new()) } else { search(&query) }, query);
        cx.spawn(work, move |(found, query), cx| {
            this.busy.store(false, Ordering::Relaxed);
            cx.with(move |picker: &mut Picker<Hit>, cx| {
                picker.set_items(found.iter().flatten().map(item));
                picker.note = found
                    .as_deref()
                    .ok()
                    .filter(|found| !found.is_empty())
                    .map(how_many)
                    .unwrap_or_default();
                if picker.query() != query {
                    picker.await_items();
                    this.start(picker.query(), cx);
                }
                found.map(drop)
            });
            Ok(())
        });
    }
}

fn item(found: &Found) -> Item<Hit> {
    let Found { room, entry, line, span } = found;
    let hit = Hit { room: room.clone(), seq: entry.seq, text: line[span.clone()].to_owned() };
    Item::new(hit, format!("{room} #{} {}", entry.seq, entry.author)).detail(excerpt(found))
}

impl RoomScreen {
    pub(super) fn search(&mut self, query: &str, cx: &mut Cx) -> Outcome {
        let searcher = Searcher { search: self.session.searcher(), busy: Arc::default() };
        let picker = Picker::new("Search", [], |hit: Hit, _, cx| {
            cx.with(move |screen: &mut Self, cx| {
                if hit.room != screen.session.status.room {
                    screen.go_to(
                        screen.session.elsewhere(hit.room.as_str(), screen.session.me.clone())?,
                        cx,
                    )?;
                }
                screen.jump(hit.seq, &hit.text);
                Ok(())
            });
            Ok(())
        });
        searcher.start(query, cx);
        cx.open(picker.searching(query, move |query, cx| searcher.start(query, cx)));
        Ok(())
    }
}
