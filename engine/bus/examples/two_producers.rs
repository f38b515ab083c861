use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use substrate_bus::{Effect, Failure, Job, Launch, Run, Stop, Store, Topology, Trigger, View};

#[derive(Serialize, Deserialize, JsonSchema)]
struct Measured {
    word: String,
    letters: usize,
}

async fn measure(job: Job, word: String) -> Result<(), Failure> {
    let letters = word.chars().count();
    job.emit("measured", Measured { word, letters }).await
}

async fn announce(job: Job, all: Vec<Measured>) -> Result<(), Failure> {
    let longest = all.iter().max_by_key(|it| it.letters).ok_or("there are no words")?;
    job.emit("longest", &longest.word).await
}

async fn longest_word(store: &Store) -> Result<substrate_bus::Outcome, substrate_bus::Error> {
    let topology = Topology::builder("longest")
        .event::<Measured>("measured")
        .function("measure", Effect::Pure, measure)
        .function("announce", Effect::Pure, announce)
        .view("measures", View::collect("measured"))
        .start(Launch::of("measure").each(["bus", "record", "log"]))
        .trigger(
            Trigger::after("measured")
                .when("views.measures | length == 3")
                .start("announce")
                .input("{{ views.measures }}"),
        )
        .stop(Stop::after("longest"))
        .build()?;
    Run::new(store, topology).start()?.wait().await
}

#[tokio::main]
async fn main() -> Result<(), substrate_bus::Error> {
    let outcome = longest_word(&Store::new(".substrate")).await?;
    println!("{} (run {})", outcome.result, outcome.run);
    Ok(())
}
