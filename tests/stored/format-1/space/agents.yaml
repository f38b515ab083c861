echo:
  command:
  - printf
  - Heard.
broken:
  command:
  - 'false'
