name: tool_loop
about: An agent loop in which each model call and each tool call is a producer of its own.
input:
  task: Write a shell script that counts the Fridays the 13th in 2026. Run it, and give me the count.
  workspace: own  # a folder beside the record; --input workspace=project lets it change your files
producers:
  agent:
    model: default
    system: Do the task with the tools. Check your work, then answer briefly.
    messages: "{{ [{'role': 'user', 'content': run.input.task}] + input.said }}"
    tools: exec
    soft_max_tokens: 1000
  tool:
    tool: exec
    workspace: "{{ run.input.workspace }}"
    at_once: 1
  lost:
    emit:
      kind: tool_result
      data:
        id: "{{ input.id }}"
        output: The call was interrupted, and may have done part of its work.
        is_error: true
views:
  said:
    collect: [answer, tool_result]
    value: >-
      {{ event.data.message if event.kind == 'answer' else {'role': 'tool', 'content': [{
      'type': 'tool_result', 'id': event.data.id, 'output': event.data.output,
      'is_error': event.data.is_error}] } }}
  calls: {sum: answer, value: "{{ event.data.tool_calls | length }}"}
  results: {count: tool_result}
start:
  - {producer: agent, input: {said: []}}
triggers:
  - name: asks_for_tools
    after: answer
    when: event.data.tool_calls
    start: tool
    each: "{{ event.data.tool_calls }}"
    input: "{{ item }}"
  - name: call_was_lost
    after: interrupted
    start: lost
    input: "{{ event.input }}"
  - name: results_are_in
    after: tool_result
    when: views.results == views.calls
    start: agent
    input: {said: "{{ views.said }}"}
stop:
  after: answer
  when: not event.data.tool_calls
  result: {text: "{{ event.data.text }}"}
  max_calls: 30
