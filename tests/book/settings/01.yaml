- injected: {ghosts: 0, episodes: 1, maze: medium}
- edited: |
    maze = "tiny"
    episodes = 2 * 5
