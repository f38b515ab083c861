agent:
  - text: I will let `date` name the weekday of each 13th.
    tool_calls:
      - id: write
        name: Write
        input:
          path: fridays.sh
          content: |
            for month in {1..12}; do
              date -d "2026-$month-13" '+%a %B'
            done | grep Friday
      - {id: run, name: Bash, input: {command: bash fridays.sh}}
  - text: No line matched. `%a` is the short name, so the lines say "Fri".
    tool_calls:
      - {id: fix, name: Edit, input: {path: fridays.sh, oldString: "%a", newString: "%A"}}
      - {id: again, name: Bash, input: {command: bash fridays.sh}}
  - text: Three, in February, March and November.
