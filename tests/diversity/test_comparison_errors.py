"""A few trials of tests/benchmarks/comparison_errors.py."""

import runpy
from pathlib import Path

import numpy as np
import pytest

TRIALS = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "comparison_errors.py"))


def test_equal_methods_are_seldom_told_apart_and_unequal_ones_usually():
    random = np.random.default_rng(0)
    steady = TRIALS["run_scores"]("every run keeps 4 routes", 8, random)
    shaky = TRIALS["run_scores"]("half the runs collapse", 16, random)
    assert TRIALS["rejections"](shaky, shaky, (3, 10), 1000, random) < 0.07
    assert TRIALS["rejections"](steady, np.r_[steady, np.ones(8)], (10, 10), 200, random) > 0.5


@pytest.mark.parametrize("agent", list(TRIALS["AGENTS"]))
def test_intervals_over_conditions_cover(agent):
    random = np.random.default_rng(1)
    assert TRIALS["choice_coverage"](agent, (32, 8), 100, random) >= 0.9
    assert TRIALS["score_coverage"](agent, (32, 8), 0.5, 40, random) >= 0.875
