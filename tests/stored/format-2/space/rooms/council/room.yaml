topic: Which?
moderator: chair
seats: ["analyst","skeptic","pragmatist"]
floor: analyst
status: active
turn: 2
round: 1
head: 2
due: ["analyst","skeptic","pragmatist"]
order: fixed
rounds: 1
rounds_left: 2
turn_started: "2027-01-02T15:44:09.727Z"
stage: {"prompt":"Give your own answer, with your reasons.","blind":true}
plan: [{"prompt":"Name the weakest point in each of the other answers, and say what changed your mind."},{"prompt":"Whose answer should we adopt?","blind":true,"vote_for_seat":true}]
blind_since: 2
has_brief: true
head_at: "2027-01-02T15:44:09.727Z"
head_hash: 4daab9c626fb39064f25f9eb6dcc2c908211298d6e64c1843de968d3e17a4be6
marks: [{"name":"chair","seen":2}]
digest: 0c6bd4838bef6ad285da79765a25415058111c4ad7960afdcd78a3842b4d05c3
