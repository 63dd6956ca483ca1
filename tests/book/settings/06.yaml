- edited: |
    seeds = 1 + 1
    weights = "0, 0, 0, 0, 0"
    error = 0.5
  injected: {baseline_seeds: 1}
- injected: {seeds: 1, baseline_seeds: 1, observations: 1, error: 0, start: A2}
