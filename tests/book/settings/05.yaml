- edited: |
    map_name = pb.__path__[0] + "/../data/office.map"
    weights = "1, -0.5, 0, 0.5"
    start = "A1"
    error = 1 / 4
    step = 0.5
  injected: {trials: 2}
- injected: {weights: "0, 0, 0, 0, 0", observations: 1, error: 0, step: 0.05, trials: 1}
