topic: Which?
moderator: chair
seats: ["a","c"]
floor: c
status: active
turn: 7
round: 2
head: 7
due: ["c"]
order: fixed
rounds: 1
rounds_left: 1
turn_started: "2027-01-02T14:57:03.507Z"
stage: {"prompt":"Name the weakest point in each of the other answers, and say what changed your mind."}
plan: [{"prompt":"Whose answer should we adopt?","blind":true,"options":["a","b"]}]
has_brief: true
head_at: "2027-01-02T14:57:03.507Z"
head_hash: 0b0c7ade4fc7bce7bd6acc89fa79709c2b30d3d3be1382ae56f01b1c60a29431
marks: [{"name":"chair","seen":4},{"name":"a","seen":7,"recent":[7,5]},{"name":"c","seen":4,"recent":[6]}]
progress: {"spoken":true}
digest: 73854b51ad008b618f765f2192973f281ecf76dae7dc4aaab161e76305a908b9
