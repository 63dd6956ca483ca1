"""Compiled sweeps of Bellman backups over a sparse matrix."""

import numpy as np

from pacbook.jit import compiled


@compiled(error_model="numpy")
def policy_sweeps(
    starts: np.ndarray,
    ends: np.ndarray,
    targets: np.ndarray,
    chances: np.ndarray,
    discount: float,
    rewards: np.ndarray,
    values: np.ndarray,
    precision: float,
    sweeps: int,
) -> bool:
    """Gauss-Seidel sweeps of a Markov chain's values, to and fro. Returns whether they settled."""
    for sweep in range(sweeps):
        change, scale = 0.0, 0.0
        for turn in range(len(values)):
            state = np.uint64(len(values) - 1 - turn if sweep % 2 else turn)
            ahead, stay = 0.0, 0.0
            for entry in range(np.uint64(starts[state]), np.uint64(ends[state])):
                target = np.uint64(targets[entry])
                if target == state:
                    stay += chances[entry]
                else:
                    ahead += chances[entry] * values[target]
            value = (rewards[state] + discount * ahead) * (1 / (1 - discount * stay))
            change, scale = max(change, abs(value - values[state])), max(scale, abs(value))
            values[state] = value
        if change <= precision * scale:
            return True
    return False


@compiled()
def optimal_sweep(
    starts: np.ndarray,
    targets: np.ndarray,
    chances: np.ndarray,
    discount: float,
    rewards: np.ndarray,
    values: np.ndarray,
    backwards: int,
) -> float:
    states, actions = rewards.shape
    change, scale = 0.0, 1e-300
    for turn in range(states):
        state = states - 1 - turn if backwards else turn
        best = -np.inf
        for action in range(actions):
            pair, ahead = state * actions + action, 0.0
            for entry in range(np.uint64(starts[pair]), np.uint64(starts[pair + 1])):
                ahead += chances[entry] * values[np.uint64(targets[entry])]
            best = max(best, rewards[state, action] + discount * ahead)
        if best > -np.inf:
            change, scale = max(change, abs(best - values[state])), max(scale, abs(best))
            values[state] = best
    return change / scale
