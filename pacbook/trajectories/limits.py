"""How much may be collected or read."""

MAX_EPISODES = 1_000_000
MAX_STEPS = 100_000  # in one episode
MAX_VALUES = 200_000_000  # states x coordinates, over all episodes


def check_size(episodes: int, steps: int = 0, values: int = 0) -> None:
    """Refuse a count of episodes, a longest episode or a total of numbers past the limits."""
    for count, limit, what in (
        (episodes, MAX_EPISODES, "episodes"),
        (steps, MAX_STEPS, "steps in one episode"),
        (values, MAX_VALUES, "numbers (states x coordinates)"),
    ):
        if count > limit:
            raise ValueError(f"{count:,} {what} is past the limit of {limit:,}")
