import numpy as np
import pytest
from scipy import stats

from pacbook.intervals import mean_interval, share_interval


def test_the_mean_interval_is_the_t_tests():
    values = np.random.default_rng(0).normal(size=7)
    expected = stats.ttest_1samp(values, 0).confidence_interval(0.9)
    assert mean_interval(values, 0.9) == pytest.approx(tuple(expected))


def test_a_perfect_record_still_leaves_doubt():
    assert share_interval([True] * 20) == pytest.approx((20 / (20 + 1.96**2), 1), abs=1e-4)
