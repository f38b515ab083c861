inherits: dark
palette:
  paper: "#fcfcfa"
  surface: "#f0f1f3"
  raised: "#dae4f2"
  ink: "#24292f"
  muted: "#57606a"
  faint: "#727b86"
  line: "#bcc3cc"
  accent: "#0b62c4"
  good: "#1a7535"
  caution: "#8f5c00"
  bad: "#c4232f"
  link: "#1b57c9"
  special: "#7a3fcf"
  teal: "#07727a"
authors: ["#0b62c4", "#1a7535", "#b04a06", "#7a3fcf", "#07727a", "#b62f7d", "#6f6a00", "#4a4fb5"]
