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
turn_started: "2027-01-02T15:44:14.064Z"
stage: {"prompt":"Name the weakest point in each of the other answers, and say what changed your mind."}
plan: [{"prompt":"Whose answer should we adopt?","blind":true,"vote_for_seat":true}]
has_brief: true
head_at: "2027-01-02T15:44:14.064Z"
head_hash: 05b3d022c1b09bac4aefdc19f8d1f59218ae5e755de7c2da8113d03faefeda97
marks: [{"name":"chair","seen":4},{"name":"a","seen":7,"recent":[7,5]},{"name":"c","seen":4,"recent":[6]}]
progress: {"spoken":true}
candidates: ["a","c"]
digest: 954006610cf54015fda1049680e227543ae30aa52c8c1813487dc837acb34daa
