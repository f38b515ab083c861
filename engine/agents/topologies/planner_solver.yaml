name: planner_solver
about: A task is split, and each part is solved or split again.
input:
  task: Move our service from a rented server to a managed platform.
  depth: 2
producers:
  planner:
    model: default
    system: >-
      If the task fits in one step, answer SIMPLE. Otherwise list two or three parts, each on a line
      that starts with "- ".
    prompt: "Task: {{ input.task }}"
    soft_max_tokens: 120
  sorter:  # reads a plan
    emit:
      - {kind: split, when: input.parts, data: {parts: "{{ input.parts }}", depth: "{{ input.depth }}"}}
      - {kind: simple, when: not input.parts, data: {task: "{{ input.task }}"}}
  solver:
    model: default
    system: Say how to do this, in one or two sentences.
    prompt: "Task: {{ input.task }}"
    soft_max_tokens: 100
  writer:
    model: default
    system: Put these steps in order, as one short plan.
    prompt: "{{ input.steps | join('\n') }}"
    soft_max_tokens: 300
views:
  steps: {collect: answer, from: solver, value: "{{ event.data.text }}"}
  open:  # a split closes one task and opens its parts; a solution closes one
    fold: [split, answer]
    from: [sorter, solver]
    initial: 1
    value: "{{ view - 1 + event.data.parts | default([]) | length }}"
start:
  - producer: planner
    input: {task: "{{ run.input.task }}", depth: 1}
triggers:
  - name: read_plan
    after: answer
    from: planner
    start: sorter
    input:
      task: "{{ event.input.task }}"
      depth: "{{ event.input.depth }}"
      parts: "{{ (event.data.text | lines | select('startingwith', '- ') | map('trim', '- ') | list)[:3] }}"
  - name: plan_parts
    after: split
    when: event.data.depth < run.input.depth
    start: planner
    each: "{{ event.data.parts }}"
    input: {task: "{{ item }}", depth: "{{ event.data.depth + 1 }}"}
  - name: solve_parts
    after: split
    when: event.data.depth >= run.input.depth
    start: solver
    each: "{{ event.data.parts }}"
    input: {task: "{{ item }}"}
  - name: solve
    after: simple
    start: solver
  - name: all_solved
    when: views.open == 0
    start: writer
    input: {steps: "{{ views.steps }}"}
stop:
  after: answer
  from: writer
  result: {text: "{{ event.data.text }}"}
