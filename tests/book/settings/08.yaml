- injected: {error: 0, runs: 1, draws: 1, games: 1, scared_steps: 1}
- edited: |
    error = 1 / 2
    runs = 1
    games = 2
    scared_steps = 2
  replace: {'"heuristic", *pb.agents.LEARNERS': '"random", "sarsa"'}
