name: debate
about: For and against speak in turn, until they agree or the rounds run out.
input:
  motion: A small team should keep all of its code in one repository.
  rounds: 3
producers:
  pro:
    model: default
    system: You argue for the motion, in three sentences. Write AGREED once you accept the other side's terms.
    prompt: |
      Motion: {{ run.input.motion }}
      {% for speech in input.speeches %}
      {{ speech.side }}: {{ speech.text }}
      {% endfor %}
    soft_max_tokens: 120
  con:
    model: default
    system: You argue against the motion, in three sentences. Write AGREED once you accept the other side's terms.
    prompt: |
      Motion: {{ run.input.motion }}
      {% for speech in input.speeches %}
      {{ speech.side }}: {{ speech.text }}
      {% endfor %}
    soft_max_tokens: 120
  referee:  # the convergence test
    emit:
      - kind: round
        data: {number: "{{ input.round }}", agreed: "{{ 'AGREED' in input.pro and 'AGREED' in input.con }}"}
  chair:
    model: default
    system: You chair a debate. Say what was settled and what is still open, in three sentences.
    prompt: |
      {% for speech in input.speeches %}
      {{ speech.side }}: {{ speech.text }}
      {% endfor %}
    soft_max_tokens: 150
views:
  speeches:
    collect: answer
    from: [pro, con]
    value: {side: "{{ event.producer }}", text: "{{ event.data.text }}"}
start:
  - {producer: pro, input: {speeches: []}}
triggers:
  - name: rebut
    after: answer
    from: pro
    start: con
    input: {speeches: "{{ views.speeches }}"}
  - name: compare
    after: answer
    from: con
    start: referee
    input:
      round: "{{ views.speeches | length // 2 }}"
      pro: "{{ views.speeches[-2].text }}"
      con: "{{ event.data.text }}"
  - name: next_round
    after: round
    when: not event.data.agreed and event.data.number < run.input.rounds
    start: pro
    input: {speeches: "{{ views.speeches }}"}
  - name: sum_up
    after: round
    when: event.data.agreed or event.data.number >= run.input.rounds
    start: chair
    input: {speeches: "{{ views.speeches }}"}
stop:
  after: answer
  from: chair
  result: {text: "{{ event.data.text }}"}
