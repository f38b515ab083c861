echo:
  command:
  - printf
  - Heard.
broken:
  command:
  - 'false'
writer:
  command:
  - sh
  - -c
  - echo new >note.txt; echo Written.
  tools: write
priced:
  topology: priced.yaml
model:
  model: openai/gpt-5.6
  key_env: ROUTER_KEY
  api: responses
  effort: low
  price: 5,30
coder:
  preset: claude
  fresh: true
