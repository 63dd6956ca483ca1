- injected: {episodes: 1, seed: 3, scored: all, route_sigma: 50}
- edited: |
    episodes = 2 + 3
    distance = "cityblock"
    scored = "wins"
