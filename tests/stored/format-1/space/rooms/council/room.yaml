topic: Which?
moderator: chair
seats: ["analyst","skeptic","pragmatist"]
floor: analyst
status: active
turn: 2
round: 1
head: 2
due: ["analyst","skeptic","pragmatist"]
order: rotate
rounds: 1
rounds_left: 2
turn_started: "2027-01-02T05:58:05.253Z"
stage: {"prompt":"Give your own answer, with your reasons.","blind":true}
plan: [{"prompt":"Name the weakest point in each of the other answers, and say what changed your mind."},{"prompt":"Whose answer should we adopt?","blind":true,"options":["analyst","skeptic","pragmatist"]}]
blind_since: 2
has_brief: true
head_at: "2027-01-02T05:58:05.253Z"
head_hash: e1c7f6df8e11dc74294db5e011f041ea65db82a567df20056509e6b6d7fc8e91
marks: [{"name":"chair","seen":2}]
digest: f88fd3efda3594ccb061a1ec0a1bafd90e8f4174046310a6c41627c2e999d63f
