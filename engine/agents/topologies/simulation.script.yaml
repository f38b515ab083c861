fisher:
  # Six to a season: cautious, greedy, copycat, thrifty, indebted, elder.
  - {wait: 250ms, text: LINE. A full lake is no reason to empty it.}
  - {wait: 120ms, text: NET. One net will never be noticed.}
  - {wait: 700ms, text: LINE. That is what people seem to do here.}
  - {wait: 330ms, text: LINE. Nets cost money.}
  - {wait: 180ms, text: NET. The boat is not paid for.}
  - {wait: 520ms, text: LINE. I remember the last empty year.}

  - {wait: 420ms, text: "LINE. The stock fell, so I take no more."}
  - {wait: 100ms, text: NET. It worked last time.}
  - {wait: 610ms, text: NET. Two of them did and nothing happened.}
  - {wait: 800ms, text: NET. My line now pays for their nets.}
  - {wait: 200ms, text: NET. The bank does not count fish.}
  - {wait: 350ms, text: LINE. We need to talk about this.}

  - {wait: 300ms, text: LINE. Half the lake is gone.}
  - {wait: 150ms, text: NET. Better me than someone else.}
  - {wait: 750ms, text: LINE. People have started to stare.}
  - {wait: 400ms, text: LINE. An empty lake is the dearest of all.}
  - {wait: 900ms, text: "LINE. With no fish, the boat is worth nothing."}
  - {wait: 220ms, text: LINE. I will count the nets at the dock.}

  - {wait: 200ms, text: LINE. It is still falling.}
  - {wait: 950ms, text: LINE. Nobody will sell me bait any more.}
  - {wait: 480ms, text: LINE. Everyone else is.}
  - {wait: 300ms, text: LINE. I have sold the net.}
  - {wait: 560ms, text: LINE. I have asked the bank for time.}
  - {wait: 380ms, text: "LINE. Even this is too much now: we stopped too late."}
