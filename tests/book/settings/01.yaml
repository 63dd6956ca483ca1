- edited: |
    maze = "tiny"
    episodes = 2 * 5
  injected: {seed: 1}
- injected: {ghosts: 0, episodes: 1, maze: medium}
