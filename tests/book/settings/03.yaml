- edited: |
    maze = "tiny"
    ghosts = 0
    policies = "sarsa, wanderer"
    training_episodes = 2 * 50
    episodes = 12
    q = np.inf
    epsilons = "0,1"
  injected: {scored: all}
- injected:
    {policies: random, episodes: 1, band: 0, q: 0, epsilons: "0.5", jitters: "0.1"}
