- edited: |
    error = 1 / 2
    runs = 1
    scared_steps = 2
  replace: {'"heuristic", *pb.agents.LEARNERS': '"random", "sarsa"'}
  injected: {games: 2}
- injected: {error: 0, runs: 1, draws: 1, games: 1, scared_steps: 1}
