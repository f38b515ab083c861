name: retry_pipeline
about: Each try is told why the last one failed. After a few, a stronger model tries; after that, a person.
input:
  task: Write the subject line for a commit that stops the cache from serving expired sessions.
  longest: 40
  must_name: cache
  tries: 3
  stronger: default  # or --input stronger=PROVIDER/MODEL
producers:
  writer:
    model: default
    system: Answer with the line alone.
    prompt: |
      {{ run.input.task }}
      {% if input.fault %}"{{ input.text }}" was rejected: {{ input.fault }}{% endif %}
    soft_max_tokens: 40
  expert:
    model: "{{ run.input.stronger }}"
    system: Answer with the line alone.
    prompt: |
      {{ run.input.task }}
      {% for try in input.tries %}
      "{{ try.text }}" was rejected: {{ try.fault }}
      {% endfor %}
    soft_max_tokens: 40
  person:
    human: "No model managed this: {{ run.input.task }} The last try was “{{ input.text }}”: {{ input.fault }}"
  check:
    emit:
      kind: checked
      data:
        text: "{{ input.text }}"
        fault: >-
          {% if input.text | length > run.input.longest %}it has {{ input.text | length }} characters, and the limit is {{ run.input.longest }}
          {%- elif input.text is endingwith('.') %}it ends with a full stop
          {%- elif run.input.must_name not in input.text | lower %}it does not name the {{ run.input.must_name }}
          {%- endif %}
views:
  rejected: {collect: checked, when: event.data.fault}
start:
  - {producer: writer, input: {}}
triggers:
  - name: check
    after: answer
    from: [writer, expert, person]
    start: check
    input: {text: "{{ event.data.text | trim }}"}
  - name: try_again
    when: views.rejected | length < run.input.tries
    start: writer
  - name: escalate
    when: views.rejected | length == run.input.tries
    start: expert
    input: {tries: "{{ views.rejected }}"}
  - name: ask
    when: views.rejected | length > run.input.tries
    start: person
stop:
  after: checked
  when: not event.data.fault
  result: {text: "{{ event.data.text }}"}
