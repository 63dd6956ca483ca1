# Gates so wide that an untrained policy finishes, and every section has wins to score.
- edited: |
    bonuses = [0, 1e-2]
    seeds = 3
    updates = 1
    episodes = 4 * 10
    sigma = 1
    demonstrations = 20
  replace: {"HALF_GATE, CLIMB = 0.3,": "HALF_GATE, CLIMB = 1.2,"}
  injected: {batches: 30}
- injected: {bonuses: [0.0, 0.1], seeds: 1, updates: 1, episodes: 5, demonstrations: 1, batches: 5}
