- edited: |
    boats = 2 * 2
    noise = 15.0
  injected: {glitches: 0}
- injected: {boats: 1, noise: 0, glitches: 1}
