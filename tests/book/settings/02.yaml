- edited: |
    maze = "tiny"
    episodes = 2 * 5
    training_episodes = 200
    ablation_episodes = 20
    tiny_episodes = 200
  replace: {'replay(env, agents["Q-learning"]': 'replay(env, agents["Heuristic"]'}
  injected: {seeds: 1}
- injected: {ghosts: 0, episodes: 1, training_episodes: 1, ablation_episodes: 1, tiny_episodes: 1, seeds: 1}
