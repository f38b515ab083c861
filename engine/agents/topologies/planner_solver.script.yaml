planner:
  - for: Package the service
    wait: 400ms
    text: SIMPLE
  - for: Move the data
    text: |-
      - Copy the database without stopping it
      - Copy the uploaded files
      - Prove that the copies are whole
  - for: Switch the traffic
    wait: 900ms
    text: |-
      - Prepare DNS
      - Cut over, with a way back
  - text: |-
      - Package the service
      - Move the data
      - Switch the traffic
solver:
  - for: Package the service
    text: Build one container image in CI, and read every setting from the environment.
  - for: Copy the database
    wait: 500ms
    text: Restore last night's dump on the platform, then follow the old server by logical replication until the lag is under a second.
  - for: uploaded files
    text: Sync them to object storage now, and write new uploads to both places.
  - for: copies are whole
    wait: 700ms
    text: Compare row counts and checksums for each table, and hashes for the files.
  - for: Prepare DNS
    text: Lower the TTL to 60 seconds two days ahead.
  - wait: 600ms
    text: Stop writes, wait for zero lag, reset the sequences, and move DNS. Replicate backwards for a week.
writer:
  - text: |-
      1. Now: build the image, and lower the DNS TTL to 60 s.
      2. This week: replicate the database, and write uploads to both places.
      3. The day before: compare counts and checksums.
      4. Cutover: stop writes, wait for zero lag, reset sequences, move DNS.
      5. Keep the old server as a replica for a week, then cancel it.
