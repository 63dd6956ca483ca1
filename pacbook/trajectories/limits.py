"""How much may be collected or read."""

from pacbook.checks import limit

MAX_EPISODES = 1_000_000
MAX_STEPS = 100_000  # in one episode
MAX_VALUES = 200_000_000  # states x coordinates, over all episodes


def check_size(episodes: int, steps: int = 0, values: int = 0) -> None:
    """Refuse a count of episodes, a longest episode or a total of numbers past the limits."""
    limit("episodes", episodes, MAX_EPISODES)
    limit("steps in one episode", steps, MAX_STEPS)
    limit("numbers (states x coordinates)", values, MAX_VALUES)
