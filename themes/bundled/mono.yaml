# No colour at all. NO_COLOR selects it.
inherits: terminal
palette:
  accent: default
  good: default
  caution: default
  bad: default
  link: default
  special: default
  line: default
authors: [default]
styles:
  border: dim
  border.focused: bold
  warning: bold
  error: bold
  code.inline: italic
  code.keyword: bold
  diff.added: bold
  diff.removed: dim
  graph.edge: dim
  graph.edge.active: bold
  scrubber: dim
  scrubber.played: bold
