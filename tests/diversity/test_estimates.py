import numpy as np
import pytest

import pacbook as pb


def test_the_estimate_corrects_for_the_small_sample():
    episodes = np.random.default_rng(4).integers(100, size=(20_000, 1)).tolist()
    exact = pb.tvs(episodes, 1 - np.eye(100), sigma=0.01).score
    estimate = pb.diversity.estimate(episodes, 1 - np.eye(100), sigma=0.01, sample=300, repeats=8)
    assert estimate.low < exact < estimate.high and repr(estimate).startswith("Estimated")
    assert estimate.score == pytest.approx(exact, rel=0.05)  # 300 alone score about 75
