name: coding_flow
about: Each finished definition is checked while the model writes the rest, and a fault stops it early.
input:
  task: Write `slug(title)`, which makes the last part of a URL from a title, and `unique(slugs)`, which numbers repeats.
  tries: 3
producers:
  coder:
    model: default
    system: >-
      Answer with one Python file and nothing else. Give every function full type hints, define it
      before it is used, and end with pytest tests.
    prompt: |
      {{ run.input.task }}
      {% if input.fault %}
      Your last try failed its checks:
      {{ input.fault }}
      {% endif %}
    soft_max_tokens: 1000
  extract:  # models wrap code in a fence, however they are asked
    emit:
      kind: code
      data:
        path: "{{ input.path }}"
        content: >-
          {% set parts = input.text | split('```') | list -%}
          {{ (parts[1] | lines)[1:] | join('\n') | trim if parts | length > 1 else input.text | trim }}{{ '\n' }}
  save: {tool: write, workspace: own}
  check: {tool: exec, workspace: own, at_once: 1}
  give_up:  # a failure that no trigger takes up fails the run
    command: [sh, -c, cat >&2; exit 1]
views:
  faults: {collect: tool_result, when: event.data.is_error}
  file: {last: code, value: "{{ event.data.content }}"}
start:
  - {producer: coder, input: {}}
triggers:
  - name: definition_finished  # this piece of text began another one
    after: delta
    when: >-
      event.text | split('\ndef ') | length >
      [2, event.text[:-(event.data.text | length)] | split('\ndef ') | length] | max
    start: extract
    input:
      path: draft_{{ event.seq }}.py
      text: "{{ (event.text | split('\\ndef ') | list)[:-1] | join('\\ndef ') }}"
  - name: file_finished
    after: answer
    start: extract
    input: {path: solution.py, text: "{{ event.data.text }}"}
  - name: save
    after: code
    start: save
    input: {id: "{{ event.data.path }}", name: Write, input: "{{ event.data }}"}
  - name: check
    after: tool_result
    from: save
    when: not event.data.is_error
    start: check
    input:
      id: "{{ event.data.id }}"
      name: Bash
      input:  # a draft's imports may be for what is still to come
        command: >-
          export RUFF_NO_CACHE=true MYPY_CACHE_DIR=/tmp/mypy PYTHONDONTWRITEBYTECODE=1;
          {% if event.data.id == 'solution.py' -%}
          ruff check solution.py && mypy --strict solution.py && pytest -q -p no:cacheprovider solution.py
          {%- else -%}
          ruff check --ignore F401 {{ event.data.id }} && mypy --strict {{ event.data.id }}
          {%- endif %}
  - name: try_again
    after: tool_result
    when: event.data.is_error and event.data.exit_code | default(127) != 127 and views.faults | length < run.input.tries
    cancel: [coder, extract, save, check]
    start: coder
    input: {fault: "{{ event.data.output }}"}
  - name: give_up  # status 127 means that a checker is not installed
    after: tool_result
    when: event.data.is_error and (event.data.exit_code | default(127) == 127 or views.faults | length >= run.input.tries)
    cancel: [coder, extract, save, check]
    start: give_up
    input:
      cause: >-
        {{ 'ruff, mypy and pytest must be on PATH, and the sandbox must work'
        if event.data.exit_code | default(127) == 127 else 'No try passed its checks' }}
      output: "{{ event.data.output }}"
stop:
  after: tool_result
  from: check
  when: not event.data.is_error and event.data.id == 'solution.py'
  result: {text: "{{ views.file }}"}
