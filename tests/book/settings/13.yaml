- injected: {ghosts: 0, conditions: 1, repeats: 2, training_runs: 1, training_episodes: 20}
- edited: |
    maze = "tiny"
    conditions = 2
    repeats = 1 + 1
    training_runs = 3
    training_episodes = 20
