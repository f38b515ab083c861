about: Measures some words in parallel, then names the longest.

# Defaults. Override one with: --input words='[one, three]'
input:
  words: [bus, record, replay]

# The jobs. Each has one of these keys:
#   emit: {kind: …, data: …}           pure; made of templates
#   command: [python3, step.py]        input on stdin; {"kind": …, "data": …} lines are events
#   model: default                     with `prompt`; `default` is what --model names
#   human: A question?                 pauses the run until someone answers
#   topology: other.yaml               a whole run, with its own record
producers:
  measure:
    emit:
      kind: measured
      data: {word: "{{ input.word }}", letters: "{{ input.word | length }}"}
  announce:
    emit:
      kind: longest
      data: {text: "The longest word is {{ input.word }}."}

# Folds over the log: collect, count, last, sum or fold.
views:
  measures: {collect: measured}

# The opening set.
start:
  - producer: measure
    each: "{{ run.input.words }}"
    input: {word: "{{ item }}"}

# Nothing else starts a producer. Also: `from`, `once`, `each`, `cancel`.
triggers:
  - name: all_measured
    after: measured
    when: views.measures | length == run.input.words | length
    start: announce
    input: "{{ views.measures | sort(attribute='letters') | last }}"

# Without `stop`, the run ends when nothing is left to do. Also: `when`, `quiet`, `result`, and
# budgets such as `max_calls` and `max_time`.
stop: {after: longest}
