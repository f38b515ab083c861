writer:
  - text: Fix an issue where the session cache could keep serving sessions after they had expired
  - text: Stop the cache serving old sessions.
  - text: Stop serving expired sessions
expert:
  - wait: 1100ms
    text: Check expiry before the cache serves a session
person:
  - wait: 2s
    text: Evict expired sessions from the cache
