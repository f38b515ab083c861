reviewer:
  - wait: 350ms
    text: >-
      It returns True even when the balance is too low, so the caller hands out money that was never
      debited. And `>` should be `>=`: nobody can empty their account.
  - wait: 220ms
    text: >-
      `account` goes into the SQL as text, so `x' OR '1'='1` reads someone else's balance.
      Bind it as a parameter.
  - wait: 700ms
    text: >-
      The read and the write are separate steps. Two withdrawals of 80 from 100 both see 100, both
      pass the check, and the bank pays out 160.
  - wait: 1100ms
    pace: 9
    text: >-
      There are two round trips to the database where one would do, and the statement's text changes
      with each account, so its plan is never cached. Under load this is the first query that I would
      look at, though an index on the id hides most of the cost for now.
  - wait: 1700ms
    pace: 8
    text: >-
      The function has no docstring and no type hints, and its name does not say which currency unit
      `amount` is in. I would also rename `account` to `account_id`, since it is not an account.
judge:
  - wait: 500ms
    text: |-
      Do not merge. All three faults can lose money, and one statement mends them:

      ```sql
      UPDATE accounts SET balance = balance - :amount
      WHERE id = :account AND balance >= :amount
      ```

      It binds its parameters, checks and debits in one step, and allows an exact withdrawal. Return
      whether it changed a row. No reviewer said so, but also refuse a negative `amount`.
