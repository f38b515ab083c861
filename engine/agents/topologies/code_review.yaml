name: code_review
about: Small reviewers work in parallel. Once enough have reported, a judge rules and the rest are cancelled.
input:
  code: |
    def withdraw(db, account, amount):
        balance = db.query(f"SELECT balance FROM accounts WHERE id = '{account}'")
        if balance > amount:
            db.update(account, balance - amount)
        return True
  angles: [correctness, security, concurrency, performance, style]
  enough: 3
  judge: default  # or a larger model: --input judge=PROVIDER/MODEL
producers:
  reviewer:
    model: default
    system: You review code for {{ input.angle }} only. Name the worst fault in two sentences.
    prompt: "{{ run.input.code }}"
    soft_max_tokens: 150
  judge:
    model: "{{ run.input.judge }}"
    system: You decide whether code may be merged. Give your verdict, then the changes that it needs.
    prompt: |
      {{ run.input.code }}
      {% for review in input.reviews %}
      Review {{ loop.index }}: {{ review }}
      {% endfor %}
    soft_max_tokens: 300
views:
  reviews: {collect: answer, from: reviewer, value: "{{ event.data.text }}"}
start:
  - producer: reviewer
    each: "{{ run.input.angles }}"
    input: {angle: "{{ item }}"}
triggers:
  - name: enough_reviews
    when: views.reviews | length >= run.input.enough
    once: true
    cancel: reviewer
    start: judge
    input: {reviews: "{{ views.reviews }}"}
stop:
  after: answer
  from: judge
  result: {text: "{{ event.data.text }}"}
