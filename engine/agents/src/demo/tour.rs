//! What the demo's guide suggests after each round.

pub(super) fn next_stop(stops_made: usize, has_decision: bool) -> &'static str {
    match stops_made {
        0 => {
            "**The floor is yours.** Try these:\n\n\
             - `Tab`, `↑`, `Enter` opens the run behind panel's entry, and `Space` plays it.\n\
             - Type a reply and press `Enter`, to start the next round.\n\
             - Press `Ctrl+T` while a seat is writing, to interrupt it.\n\
             - `/attempt Mend stuck.sh --with ann,bob,cy --check tests` has three seats compete."
        }
        1 if !has_decision => {
            "**Bring it to a result:**\n\n\
             - `/poll Drop XML? | yes, no` has all seats vote at once, blind.\n\
             - `/decide Drop it in v2` pins the outcome.\n\
             - `/changes` shows what a turn did to the files, and `/revert` takes it back.\n\n\
             `Ctrl+K` lists every command."
        }
        _ => {
            "**That's the tour.** `/quit`, and seat real agents in a project of your own:\n\n\
             ```sh\n\
             substrate agent add builder --preset claude\n\
             substrate agent add critic --model ollama/llama3.2\n\
             substrate new api --topic 'Should v2 drop XML?' --seats builder,critic\n\
             substrate\n\
             ```"
        }
    }
}
