//! What the demo's guide suggests after each round.

use super::script::Scene;

pub(super) fn next_stop(scene: &Scene) -> &'static str {
    match scene.messages_by("guide") {
        0 => {
            "**The floor is yours.** Try these:\n\n\
             - Type a reply and press `Enter`, to start the next round.\n\
             - Press `Tab`, pick panel's entry with `↑`, and press `Enter` to replay its run.\n\
             - Press `Ctrl+T` while a seat is writing, to interrupt it."
        }
        1 if !scene.has(" act=\"decision\"") => {
            "**Bring it to a result:**\n\n\
             - `/poll` puts a question to the vote. All seats answer at once, blind.\n\
             - `/decide` pins the outcome.\n\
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
