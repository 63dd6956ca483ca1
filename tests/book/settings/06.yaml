- injected: {seeds: 1, baseline_seeds: 1, observations: 1, error: 0, start: A2}
- edited: |
    seeds = 1 + 1
    baseline_seeds = 1
    weights = "0, 0, 0, 0, 0"
    error = 0.5
