- injected: {scale: 0.01, trajectories: 6, proposals: 500}
  edited: |
    most = 4 * 10
    maze = "small"
