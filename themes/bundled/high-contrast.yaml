inherits: dark
palette:
  paper: "#000000"
  surface: "#000000"
  ink: "#ffffff"
  muted: "#e4e4e4"
  faint: "#d0d0d0"
  line: "#c6c6c6"
  accent: "#5fffff"
  good: "#5fff5f"
  caution: "#ffff5f"
  bad: "#ff8787"
  link: "#87d7ff"
  special: "#ffafff"
  teal: "#5fffd7"
authors: ["#5fffff", "#5fff5f", "#ffd75f", "#ffafff", "#87d7ff", "#ffaf87"]
styles:
  backdrop: "#808080"
  selection: bold paper on ink
  match: bold underlined
  border.focused: bold accent
