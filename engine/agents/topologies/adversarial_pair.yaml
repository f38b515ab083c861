name: adversarial_pair
about: One model drafts while another, started with it, works out where the draft will go wrong.
input:
  task: Plan how to rename the column `users.name` to `full_name` with no downtime.
producers:
  drafter:
    model: default
    system: You write short, concrete plans.
    prompt: |
      {{ run.input.task }}
      {% if input.faults %}
      Your draft: {{ input.draft }}
      Write it again without these faults: {{ input.faults }}
      {% endif %}
    soft_max_tokens: 300
  hunter:
    model: default
    system: You hunt for faults. Be brief and exact, and praise nothing.
    prompt: |
      Task: {{ run.input.task }}
      {% if input.draft %}
      The traps that you expected: {{ input.traps }}
      Which of them does this draft fall into? {{ input.draft }}
      {% else %}
      Someone is writing an answer now. List the traps that they are likely to fall into.
      {% endif %}
    soft_max_tokens: 200
views:
  drafts: {collect: answer, from: drafter, value: "{{ event.data.text }}"}
  findings: {collect: answer, from: hunter, value: "{{ event.data.text }}"}
start:
  - {producer: drafter, input: {}}
  - {producer: hunter, input: {}}
triggers:
  - name: attack
    when: views.drafts and views.findings
    once: true
    start: hunter
    input: {draft: "{{ views.drafts[0] }}", traps: "{{ views.findings[0] }}"}
  - name: revise
    when: views.findings | length == 2
    start: drafter
    input: {draft: "{{ views.drafts[0] }}", faults: "{{ views.findings[1] }}"}
stop:
  when: views.drafts | length == 2
  result: {text: "{{ views.drafts[-1] }}"}
