import subprocess
import sys

import numpy as np
import pytest

import pacbook as pb

both = pytest.mark.parametrize("measure", [pb.tvs, pb.route_score])
LINE = abs(np.arange(9.0)[:, None] - np.arange(9))


@both
@pytest.mark.parametrize("episodes", [[[3]], [[1, 2, 3]], [[4, 4, 4]] * 5, [[1, 2]] * 9])
def test_one_behaviour_scores_one(measure, episodes):
    result = measure(episodes, LINE)
    assert (result.score, result.lengths_only) == pytest.approx((1, 1))
    assert result.eigenvalues.tolist() == [1] + [0] * (len(episodes) - 1)


def test_the_control_is_the_score_of_blanked_trajectories():
    generator = np.random.default_rng(0)
    episodes = [generator.integers(9, size=generator.integers(5, 15)) for _ in range(30)]
    blanked = pb.tvs([episode * 0 for episode in episodes], LINE, q=1)
    assert pb.tvs(episodes, LINE, q=1).lengths_only == pytest.approx(blanked.score)
    assert blanked.score > 2 and pb.route_score(episodes, LINE).lengths_only == 1


@both
def test_a_result_agrees_with_its_own_matrix(measure):
    generator = np.random.default_rng(1)
    result = measure([generator.integers(3, size=3) for _ in range(40)], LINE)
    for q, score in result.profile().items():
        assert score == pytest.approx(pb.vendi_score(result.similarity, q))
    assert result.score == pytest.approx(pb.vendi_score(result.similarity), rel=1e-9)
    assert result.convergence()["score"].iloc[[0, -1]].tolist() == pytest.approx([1, result.score])
    assert result.quality_weighted([0, 1] * 20) == pytest.approx(result.score / 2)
    assert f"{result.score:.4g}" in result._repr_html_()


@both
@pytest.mark.parametrize(
    ("option", "value"),
    [("sigma", 0), ("sigma", -1), ("sigma", np.nan), ("band", 20), ("band", -1), ("q", -1)],
)
def test_bad_settings_are_named(measure, option, value):
    with pytest.raises(ValueError, match=f"{option} .* not {value}"):
        measure([[0, 1]], LINE, **{option: value})


@pytest.mark.parametrize("shares", [[0.25] * 4, [0.7, 0.2, 0.1], [0.98, 0.02], [1 / 12] * 12])
def test_intervals_cover_the_expected_score(shares):
    generator, apart = np.random.default_rng(3), 1 - np.eye(len(shares))
    truth = np.mean(1 / ((generator.multinomial(32, shares, 100_000) / 32) ** 2).sum(axis=1))
    covered, widths = [], []
    for _ in range(100):
        episodes = generator.choice(len(shares), (64, 1), p=shares).tolist()
        _, _, low, high = pb.tvs(episodes, apart, sigma=0.01).at_size(draws=40)
        covered.append(low <= truth <= high)
        widths.append(high - low)
    assert np.mean(covered) >= 0.9
    assert np.median(widths) < 0.6 * truth  # covering by being vague does not count


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's cap on memory")
def test_limits_refuse_before_the_memory_is_asked_for():
    script = """
import resource, numpy as np, pacbook as pb
pb.tvs([[0]], [[0.0]])
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**29,) * 2)
for shape in (40_000, 12), (2, 50_000):
    try:
        pb.tvs(np.random.default_rng(0).integers(9, size=shape), 1 - np.eye(9))
    except ValueError as error:
        print(error)
"""
    said = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "limit of 15,000" in said and "limit of 10,000" in said
