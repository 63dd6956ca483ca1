- edited: |
    episodes = 2 + 3
    distance = "cityblock"
  injected: {scored: wins}
- injected: {episodes: 1, seed: 3, scored: all, route_sigma: 50}
