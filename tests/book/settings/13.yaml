- edited: |
    maze = "tiny"
    conditions = 2
    repeats = 1 + 1
    training_episodes = 20
  injected: {training_runs: 3}
- injected: {ghosts: 0, conditions: 1, repeats: 2, training_runs: 1, training_episodes: 20}
