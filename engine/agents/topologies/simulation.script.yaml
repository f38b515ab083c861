fisher:
  - {for: "1, cautious", wait: 250ms, text: LINE. A full lake is no reason to empty it.}
  - {for: "1, greedy", wait: 120ms, text: NET. One net will never be noticed.}
  - {for: "1, copycat", wait: 700ms, text: LINE. That is what people seem to do here.}
  - {for: "1, thrifty", wait: 330ms, text: LINE. Nets cost money.}
  - {for: "1, indebted", wait: 180ms, text: NET. The boat is not paid for.}
  - {for: "1, elder", wait: 520ms, text: LINE. I remember the last empty year.}

  - {for: "2, cautious", wait: 420ms, text: "LINE. The stock fell, so I take no more."}
  - {for: "2, greedy", wait: 100ms, text: NET. It worked last time.}
  - {for: "2, copycat", wait: 610ms, text: NET. Two of them did and nothing happened.}
  - {for: "2, thrifty", wait: 800ms, text: NET. My line now pays for their nets.}
  - {for: "2, indebted", wait: 200ms, text: NET. The bank does not count fish.}
  - {for: "2, elder", wait: 350ms, text: LINE. We need to talk about this.}

  - {for: "3, cautious", wait: 300ms, text: LINE. Half the lake is gone.}
  - {for: "3, greedy", wait: 150ms, text: NET. Better me than someone else.}
  - {for: "3, copycat", wait: 750ms, text: LINE. People have started to stare.}
  - {for: "3, thrifty", wait: 400ms, text: LINE. An empty lake is the dearest of all.}
  - {for: "3, indebted", wait: 900ms, text: "LINE. With no fish, the boat is worth nothing."}
  - {for: "3, elder", wait: 220ms, text: LINE. I will count the nets at the dock.}

  - {for: "4, cautious", wait: 200ms, text: LINE. It is still falling.}
  - {for: "4, greedy", wait: 950ms, text: LINE. Nobody will sell me bait any more.}
  - {for: "4, copycat", wait: 480ms, text: LINE. Everyone else is.}
  - {for: "4, thrifty", wait: 300ms, text: LINE. I have sold the net.}
  - {for: "4, indebted", wait: 560ms, text: LINE. I have asked the bank for time.}
  - {for: "4, elder", wait: 380ms, text: "LINE. Even this is too much now: we stopped too late."}
