- edited: |
    error = 1 / 2
    seed = 3
  injected: {lottery_runs: 1, runs: 1}
- injected: {error: 0, confidence: 0.5, lottery_runs: 1, runs: 1}
