import gymnasium as gym
import numpy as np
import pytest


class Countdown(gym.Env):
    """Observes (steps so far, steps to take, a die), and wins at the end of 1 or of 20 steps."""

    observation_space = gym.spaces.Box(0, 100, (3,))
    action_space = gym.spaces.Discrete(20)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen = np.float32([0, self.np_random.choice([1, 20]), self.np_random.random()])
        return self.seen.copy(), {"action_mask": self.legal()}

    def legal(self):
        return (np.arange(20) == self.seen[0] % 20).astype(np.int8)

    def step(self, action):
        self.seen[::2] = self.seen[0] + 1, self.np_random.random()
        done = bool(self.seen[0] == self.seen[1])
        info = {"action_mask": self.legal()} | ({"is_success": True} if done else {})
        return self.seen.copy(), 2.0, done, False, info


@pytest.fixture(scope="session")
def countdown():
    return Countdown


@pytest.fixture(scope="session")
def assert_whole():
    """Checks that each episode of a Countdown runs from its true start to its true end."""

    def check(runs, episodes, cut=20):
        assert len(runs) == episodes
        for states, won, total in zip(runs, runs.wins, runs.returns, strict=True):
            steps = min(states[0, 1], cut)
            assert states[:, :2].tolist() == [[t, states[0, 1]] for t in range(int(steps) + 1)]
            assert (won, total) == (steps == states[0, 1], 2 * steps)

    return check
