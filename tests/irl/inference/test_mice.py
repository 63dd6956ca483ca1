"""A short run of tests/benchmarks/mice.py."""

import runpy
from pathlib import Path

import pytest

MICE = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "mice.py"))


@pytest.mark.parametrize(("group", "target"), [("thirsty", -0.45), ("sated", -1.10)])
def test_named_features_predict_real_mice(reference, group, target):
    world = MICE["with_features"]()
    posterior, bits = MICE["trial"](world, group, reference / "real/mice.csv.gz", iterations=200)
    drink = posterior.mean[world.feature_names.index("first drink")]
    assert len(world.feature_names) <= 10
    assert bits["test"] > target
    assert (drink > 0.5) == (group == "thirsty")
