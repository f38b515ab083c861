name: panel
about: Three readers each study one side of the question, and a judge weighs what they found.
producers:
  traffic: PRODUCER
  contracts: PRODUCER
  effort: PRODUCER
  judge: PRODUCER
views:
  findings: {collect: answer, from: [traffic, contracts, effort]}
start:
  - {producer: traffic, input: {prompt: "{{ run.input.briefing }}"}}
  - {producer: contracts, input: {prompt: "{{ run.input.briefing }}"}}
  - {producer: effort, input: {prompt: "{{ run.input.briefing }}"}}
triggers:
  - name: all_three_in
    after: answer
    from: [traffic, contracts, effort]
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
