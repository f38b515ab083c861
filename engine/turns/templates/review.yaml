about: Independent findings, a comparison, then a verdict
seats: [correctness, security, clarity]
roles:
  correctness: Find inputs and situations for which the work gives a wrong result.
  security: Find ways in which the work could lose or leak data, or be misused.
  clarity: Find what a newcomer would misread, and what could be simpler.
opening: >
  This is a review. Each seat first lists its findings alone. The findings are then compared, and
  the seats vote on the work.
steps:
  - prompt: List your findings, the most serious first, each with its place and a fix.
    blind: true
  - prompt: Say which of the other findings you confirm, and which you dispute.
  - prompt: Is the work ready?
    options: [approve, revise, reject]
