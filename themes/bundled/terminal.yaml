# The terminal's own sixteen colours. Every other bundled theme inherits its styles from here.
palette:
  accent: cyan
  good: green
  caution: yellow
  bad: red
  link: blue
  special: magenta
  line: bright-black
authors: [cyan, green, magenta, yellow, blue, red]
styles:
  background: ""
  overlay: ""
  backdrop: dim
  text: ""
  text.strong: bold
  text.muted: dim
  text.faint: dim
  accent: accent
  success: good
  warning: caution
  error: bad
  border: line
  border.focused: accent
  title: dim
  title.focused: bold accent
  selection: reversed
  match: bold underlined
  badge: bold reversed accent
  hint.key: bold accent
  hint.label: dim

  floor.holder: bold
  floor.yours: bold good
  floor.paused: bold caution
  floor.ended: dim
  entry.author: bold
  entry.detail: dim
  entry.act: dim
  entry.decision: bold caution

  markdown.heading: bold accent
  markdown.strong: bold
  markdown.emphasis: italic
  markdown.struck: crossed-out
  markdown.link: underlined link
  markdown.quote: italic
  markdown.marker: accent
  markdown.rule: line
  code: ""
  code.inline: caution
  code.keyword: special
  code.string: good
  code.comment: italic dim
  code.constant: caution
  code.function: link
  code.type: accent
  diff.added: good
  diff.removed: bad
  diff.hunk: accent

  state.waiting: dim
  state.running: bold accent
  state.done: good
  state.failed: bold bad
  state.cancelled: caution
  graph.edge: line
  graph.edge.active: accent
  event.kind: link
  event.decision: special
  scrubber: line
  scrubber.played: accent
  scrubber.cursor: bold caution
