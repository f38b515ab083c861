inherits: terminal
palette:
  paper: "#16181d"
  surface: "#21252d"
  raised: "#303745"
  ink: "#d7dbe3"
  muted: "#939cad"
  faint: "#6f788a"
  line: "#414958"
  accent: "#6cb6f5"
  good: "#87cf8e"
  caution: "#e6c177"
  bad: "#f2838b"
  link: "#7fb0ff"
  special: "#c5a1f2"
  teal: "#62cfc6"
authors: ["#6cb6f5", "#87cf8e", "#f0a571", "#c5a1f2", "#62cfc6", "#f094c0", "#d6cf72", "#a3aef7"]
styles:
  background: ink on paper
  overlay: ink on surface
  backdrop: line
  text.muted: muted
  text.faint: faint
  title: muted
  selection: on raised
  match: bold caution
  badge: bold paper on accent
  hint.label: muted
  floor.ended: muted
  entry.detail: faint
  entry.act: muted
  markdown.quote: italic muted
  code: on surface
  code.inline: caution
  code.comment: italic faint
  code.type: teal
  state.waiting: faint
  graph.edge: faint
