"""Proposals on the lattice. Each is as likely as its reverse, so the Metropolis ratio is plain."""

from collections.abc import Callable
from functools import partial
from typing import Literal

import numpy as np

Moves = Literal["mixed", "plain"]

# The share of mixed moves up to each kind: single steps, leaps, and shortened differences.
_STEPS, _LEAPS, _SHORTENED = 0.05, 0.25, 0.8


def proposer(
    moves: Moves, levels: int, rng: np.random.Generator
) -> Callable[[np.ndarray, int], np.ndarray]:
    """A function from known points `[chain, point, feature]` and a count to that many moves."""
    if moves not in ("mixed", "plain"):
        raise ValueError(f"moves is 'mixed' or 'plain', not {moves!r}")
    return partial(_neighbours, rng) if moves == "plain" else partial(_mixed, rng, levels)


def _neighbours(rng: np.random.Generator, history: np.ndarray, count: int) -> np.ndarray:
    chains, _, features = history.shape
    steps = np.eye(features, dtype=np.int16)
    return np.vstack([steps, -steps]).take(rng.integers(2 * features, size=(chains, count)), axis=0)


def _mixed(rng: np.random.Generator, levels: int, history: np.ndarray, count: int) -> np.ndarray:
    chains, known, features = history.shape
    kind, size = rng.random((2, chains, count, 1), dtype=np.float32)
    leaps = np.where(kind < _STEPS, 1, 1 + size * (levels // 2)).astype(np.int16)
    ends = rng.integers(known, size=(2, chains, count)) + known * np.arange(chains)[:, None]
    first, second = history.reshape(-1, features).take(ends, axis=0)
    # Whole differences hop between modes. Shortened ones, in some of the weights, move within one.
    some = rng.random(first.shape, dtype=np.float32) < 0.6
    scale = np.where(kind < _SHORTENED, some * (1 + 2 * size) / features**0.5, 1)
    differences = np.rint(scale * (first - second)).astype(np.int16)
    along_one = (kind < _LEAPS) | ~differences.any(axis=-1, keepdims=True)
    return np.where(along_one, leaps * _neighbours(rng, history, count), differences)
