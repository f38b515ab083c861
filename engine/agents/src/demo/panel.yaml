name: panel
about: Three readers each study one side of the question, and a judge weighs what they found.
producers:
  usage: PRODUCER
  terms: PRODUCER
  cost: PRODUCER
  judge: PRODUCER
views:
  findings: {collect: answer, from: [usage, terms, cost]}
start:
  - {producer: usage, input: {prompt: "{{ run.input.briefing }}"}}
  - {producer: terms, input: {prompt: "{{ run.input.briefing }}"}}
  - {producer: cost, input: {prompt: "{{ run.input.briefing }}"}}
triggers:
  - name: all_three_in
    after: answer
    from: [usage, terms, cost]
    when: views.findings | length == 3
    start: judge
    input:
      prompt: |
        {{ run.input.briefing }}
        Your readers found:
        {% for finding in views.findings %}
        - {{ finding.text | trim }}
        {% endfor %}
stop: {after: answer, from: judge}
