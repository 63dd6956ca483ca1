- edited: |
    maze = "tiny"
    ghosts = 0
    episodes = 2 * 5
    games = 9
  injected: {trials: 2}
- injected: {episodes: 1, games: 1, trials: 1, wanders: "5", maze: tiny}
