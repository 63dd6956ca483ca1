"""What `seed` means in every call.

A whole number from 0, a list of them or a `SeedSequence` gives the same result every time. A
`Generator` is drawn from, and so moves on. None is fresh randomness.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

Seed: TypeAlias = (
    int | np.integer | Sequence[int] | np.random.SeedSequence | np.random.Generator | None
)


def generator(seed: Seed) -> np.random.Generator:
    """The random numbers that `seed` stands for."""
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise ValueError(
            f"seed must be a whole number from 0, a NumPy Generator or None, not {seed!r}"
        ) from None


def seed_number(seed: Seed) -> int:
    """`seed` as one number below 2**63, for Gymnasium and compiled code. Such a number is kept."""
    drawn = int(generator(seed).integers(2**63))
    return int(seed) if isinstance(seed, int | np.integer) and seed < 2**63 else drawn
