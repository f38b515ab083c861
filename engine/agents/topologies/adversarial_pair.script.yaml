drafter:
  - text: |-
      1. Add `full_name`, nullable.
      2. Copy `name` into it with one UPDATE.
      3. Deploy code that reads and writes `full_name`.
      4. Drop `name` in the same release, so that nothing can use it by mistake.
  - text: |-
      1. Add `full_name`, nullable.
      2. Deploy code that writes both columns and reads `name`.
      3. Backfill in batches of 1,000 rows, then check that no row differs.
      4. Deploy code that reads `full_name`. Rolling back is still safe.
      5. A release later, stop writing `name`. A release after that, drop it.
hunter:
  - wait: 450ms
    text: |-
      - Writes that land between the copy and the deploy are lost.
      - One big UPDATE locks the table.
      - Old and new code run side by side during a deploy.
      - NOT NULL on the new column breaks old inserts.
  - text: >-
      Three of the four. Step 2 locks every row. A name changed between steps 2 and 3 is lost. Step 4
      breaks each old server that is still running, and leaves no way back.
