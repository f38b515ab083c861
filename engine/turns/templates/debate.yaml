about: Opening statements, rebuttals and closing words, for and against
seats: [pro, con]
roles:
  pro: Argue for the motion, as strongly as the facts allow.
  con: Argue against the motion, as strongly as the facts allow.
order: rotate
opening: >
  This is a debate on the topic. Each side opens, rebuts and closes, and the sides take turns to go
  first. The moderator judges.
steps:
  - prompt: Make your opening statement.
  - prompt: Answer the other side's strongest point.
  - prompt: Close briefly, and say what you concede.
