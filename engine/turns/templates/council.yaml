about: Blind answers, a round of critique, then a poll
seats: [analyst, skeptic, pragmatist]
roles:
  analyst: Reason from evidence and first principles, and say how sure you are.
  skeptic: Look for what could go wrong, and for what everyone takes for granted.
  pragmatist: Weigh cost, effort and what can be done first.
opening: >
  This is a council. Each seat first answers alone, then criticises the other answers, and then
  votes for the best one. The moderator records the decision.
steps:
  - prompt: Give your own answer, with your reasons.
    blind: true
  - prompt: Name the weakest point in each of the other answers, and say what changed your mind.
  - prompt: Whose answer should we adopt?
    vote_for_seat: true
