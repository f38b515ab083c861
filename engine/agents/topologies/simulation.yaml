name: simulation
about: On every tick a crowd of fishers moves, one producer owns the lake, and a warden writes to the greedy.
input:
  fishers: [cautious, greedy, copycat, thrifty, indebted, elder]
  ticks: 4
  stock: 300
producers:
  lake:  # the only producer that changes the world: what is left grows by a third
    emit:
      kind: tick
      data:
        tick: "{{ input.tick }}"
        caught: "{{ input.caught }}"
        stock: "{{ [[input.stock - input.caught, 0] | max * 4 // 3, run.input.stock] | min }}"
  fisher:
    model: default
    system: >-
      You are the {{ input.nature }} fisher on a shared lake. Answer LINE (10 fish) or NET (30 fish),
      and say why in one short sentence.
    prompt: "Season {{ input.lake.tick }}, {{ input.nature }} fisher: {{ input.lake.stock }} fish. Last catch: {{ input.lake.caught }}."
    soft_max_tokens: 40
  warden:  # a message waits in that fisher's mailbox, and is part of its prompt in the next season
    emit:
      kind: message
      data:
        target: {actor: "{{ input.fisher }}"}
        payload: {data: "You were seen with a net in season {{ input.season }}. The others know."}
views:
  world: {last: tick}
  catches: {collect: answer, value: "{{ 30 if event.data.text | trim | upper is startingwith('NET') else 10 }}"}
start:
  - producer: lake
    input: {tick: 1, stock: "{{ run.input.stock }}", caught: 0}
triggers:
  - name: everyone_moves
    after: tick
    start: fisher
    each: "{{ run.input.fishers }}"
    key: "{{ item | replace(' ', '_') }}"
    input: {nature: "{{ item }}", lake: "{{ event.data }}"}
  - name: seen_with_a_net
    after: answer
    when: views.catches[-1] == 30 and views.world.tick < run.input.ticks
    start: warden
    input: {fisher: "{{ event.sender }}", season: "{{ views.world.tick }}"}
  - name: all_moved
    when: views.catches | length % run.input.fishers | length == 0
    start: lake
    input:
      tick: "{{ views.world.tick + 1 }}"
      stock: "{{ views.world.stock }}"
      caught: "{{ views.catches[-(run.input.fishers | length):] | sum }}"
stop:
  after: tick
  when: event.data.tick > run.input.ticks or event.data.stock == 0
  result:
    text: "After {{ event.data.tick - 1 }} seasons, {{ event.data.stock }} of {{ run.input.stock }} fish are left."
