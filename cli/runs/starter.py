from substrate.api import Event, Topology, run


def topology(t: Topology) -> None:
    @t.producer(effect="pure")
    def measure(word: str):
        yield Event("measured", {"word": word, "letters": len(word)})

    @t.producer
    async def announce(word: str):
        yield Event("longest", word.upper())

    t.view("measures", collect="measured")
    t.start(measure, each=["bus", "record", "log"])
    t.trigger(
        after="measured",
        when=lambda event, views: len(views.measures) == 3,
        start=announce,
        input=lambda event, views: max(views.measures, key=lambda m: m["letters"])["word"],
    )
    t.stop(after="longest")


if __name__ == "__main__":
    print(run(topology).result)
