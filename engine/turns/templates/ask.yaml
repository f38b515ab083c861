about: Blind answers; the majority's stands, or else a judge decides
seats: [first, second, third]
steps:
  - council: answer
  - council: judge
