//! The nineteen promises of the bus, one test each, numbered as in the manual, and its finer points.

mod bench;
mod ending;
mod listing;
mod order;
mod records;
mod scheduling;
mod templates;

#[allow(dead_code, reason = "the example's `main` would write in the source tree")]
mod tutorial {
    include!("../../examples/two_producers.rs");

    #[tokio::test]
    async fn the_tutorials_program_runs() {
        let bench = crate::bench::Bench::new();
        assert_eq!(longest_word(&bench.store).await.unwrap().result, "record");
    }
}
