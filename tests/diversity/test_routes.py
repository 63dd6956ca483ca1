import tracemalloc
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pytest

import pacbook as pb
from pacbook.diversity import clusters
from pacbook.diversity import routes as routes_module
from pacbook.diversity.routes import Routes
from pacbook.diversity.tracing import trace_positions

from ..benchmarks import route_cases as cases

LINE = abs(np.arange(9.0)[:, None] - np.arange(9))


def dawdle(route, generator, pauses=0.0, back_steps=0.0):
    walked = [route[0]]
    for state in route[1:]:
        walked += [state, walked[-1], state] if generator.random() < back_steps else [state]
        walked += [state] * (generator.geometric(1 - pauses) - 1)
    return walked


@pytest.mark.parametrize("count", range(1, 9))
@pytest.mark.parametrize("growth", [0, 4])
@pytest.mark.parametrize(("pauses", "back_steps"), [(0, 0), (0.3, 0), (0.3, 0.05)])
def test_disjoint_routes_are_counted(corridors, count, growth, pauses, back_steps):
    routes, distances = corridors(*(13 + growth * np.arange(count)))
    generator = np.random.default_rng(count)
    episodes = [dawdle(route, generator, pauses, back_steps) for route in routes * 8]
    assert pb.route_score(episodes, distances).score == pytest.approx(count, rel=0.05)


def test_a_reverse_is_another_route_and_shares_count(corridors):
    (a, b, c), distances = corridors(20, 20, 20)
    assert pb.route_score([a, a[::-1]], distances).score == pytest.approx(2, rel=0.01)
    uneven = pb.route_score([a] * 7 + [b] * 2 + [c], distances)
    assert uneven.score == pytest.approx(1 / (0.49 + 0.04 + 0.01), rel=0.01)


def test_a_trip_down_a_dead_end_is_part_of_the_route():
    assert pb.route_score([[0, 1], [*range(9), *range(7, 0, -1)]], LINE).score > 1.9


def test_pace_does_not_count_in_a_continuous_space():
    def arc(times, sign):
        return np.stack([np.cos(np.pi * times), sign * np.sin(np.pi * times)], axis=1)

    paces = [np.linspace(0, 1, 200), np.linspace(0, 1, 500) ** 3]
    episodes = [arc(times, sign) for times in paces for sign in (1, -1)]
    assert pb.route_score(episodes, "euclidean").score == pytest.approx(2, rel=0.02)


KNOWN = {
    "a straight line": cases.line,
    "still coordinates": partial(cases.arcs, still=20),
    "coordinates that barely move": partial(cases.arcs, routes=3, still=15, still_noise=0.01),
    "whole pixels": cases.pixels,
    "jitter at the goal": partial(cases.arcs, jitter=(0, 300), noise=0.02),
    "jitter at both ends": partial(cases.arcs, routes=3, jitter=(500, 1000), noise=0.03),
    "noise of a hundred steps": partial(cases.arcs, routes=3, points=1000, noise=0.1),
    "noise on few points": partial(cases.arcs, points=20, noise=0.04),
    "3 and 99 points": cases.sampling_rates,
    "uneven pace": cases.uneven_pace,
    "a controller that settles": cases.settling,
    "idle": cases.idle,
    "idle in 17 dimensions": partial(cases.idle, dimensions=17),
    "gaits": cases.gaits,
    "jerky gaits": partial(cases.gaits, noise=0.7),
    "wild samples": cases.wild,
    "wild samples among few": partial(cases.wild, points=12),
    "wild bursts": partial(cases.wild, burst=3),
    "leaked first states": cases.leaks,
}


@pytest.mark.parametrize("name", KNOWN)
@pytest.mark.parametrize("disguised", [False, True])
def test_known_routes_are_counted_and_grouped_by_default(name, disguised):
    rng = np.random.default_rng(100 + disguised)
    paths, labels = KNOWN[name](rng)
    found = pb.diversity.modes(cases.disguised(paths, rng) if disguised else paths)
    assert found.result.score == pytest.approx(len(set(labels)), rel=0.1)
    assert len(found) == len(set(labels)) == len(set(zip(labels, found.labels, strict=True)))


def wandering(seed, count=12):
    """Smooth paths at all distances from each other, so that no invariance holds by saturation."""
    waves = np.sin(np.pi * np.linspace(0, 1, 200)[:, None] * [0.5, 1, 2])
    rng = np.random.default_rng(seed)
    return list(waves @ (rng.normal(0, 0.1, (count, 3, 2)) + np.eye(3, 2) * [1, 0.4]))


CHANGES = {
    "waits": (lambda path, rng: path.repeat(rng.integers(1, 9, len(path)), axis=0), 1e-6),
    "pace": (
        lambda path, rng: cases.along(path, np.linspace(0, 1, 150) ** rng.uniform(1, 3)),
        0.02,
    ),
    "sampling": (
        lambda path, rng: cases.along(path, np.linspace(0, 1, rng.integers(25, 900))),
        0.02,
    ),
    "noise": (lambda path, rng: path + rng.normal(0, 0.01, path.shape), 0.05),
    "integers": (lambda path, rng: np.rint(path * 1000).astype(np.int16), 0.01),
    "tiny units": (lambda path, rng: path * 1e-30, 1e-4),
    "map coordinates": (lambda path, rng: path * 50 + 4e6, 1e-4),
    "rotation": (lambda path, rng: path @ [[0.6, 0.8], [-0.8, 0.6]], 1e-4),
    "still coordinates": (lambda path, rng: np.c_[path, rng.normal(7, 1e-6, (200, 9))], 1e-3),
    "a wild sample": (lambda path, rng: np.insert(path, rng.integers(201), 40, axis=0), 1e-6),
}


@pytest.mark.parametrize("name", CHANGES)
@pytest.mark.parametrize("seed", range(3))
def test_the_score_is_invariant(name, seed):
    (change, tolerance), rng, paths = CHANGES[name], np.random.default_rng(seed), wandering(seed)
    before = pb.route_score(paths).score
    assert 1.5 < before < 8
    assert pb.route_score([change(path, rng) for path in paths]).score == pytest.approx(
        before, rel=tolerance
    )


def test_sigma_is_a_distance_in_the_units_of_the_reach():
    lanes = [[(x, y) for x in range(30)] for y in (0, 3)]
    for reach in ("euclidean", "cityblock", np.zeros((30, 4), bool)):
        result = pb.route_score(lanes, reach, sigma=3)
        assert result.similarity[0, 1] == pytest.approx(1 / np.e, rel=1e-4)
    assert "sigma 3 moves, given" in repr(result)
    assert "sigma 3.2 moves, from the world" in repr(pb.route_score(lanes, reach))
    assert "3.48 units, from the paths' extent" in repr(pb.route_score(lanes, "euclidean"))
    assert "from the noise" in repr(pb.route_score(cases.idle(np.random.default_rng(0))[0]))


@pytest.mark.parametrize("band", [1, 0.1])
def test_the_distance_is_the_best_of_all_orders_of_passing_the_stations(band):
    def from_leg(point, start, end):
        share = np.clip(
            (point - start) @ (end - start) / ((end - start) @ (end - start) or 1), 0, 1
        )
        return np.sum((start + share * (end - start) - point) ** 2)

    turns = np.random.default_rng(0).normal(size=(2, 4, 5)).cumsum(axis=1)
    a, b = (trace_positions(path).stations for path in turns)

    @cache
    def least(i, j):
        if abs(i - j) > np.ceil(32 * band) or min(i, j) < 0:
            return np.inf
        leg_a, leg_b = a[[max(i - 1, 0), min(i, 31)]], b[[max(j - 1, 0), min(j, 31)]]
        costs = from_leg(a[i - 1], *leg_b), from_leg(b[j - 1], *leg_a)
        return min(least(i - 1, j) + costs[0], least(i, j - 1) + costs[1]) if i + j else 0

    found = pb.route_score(list(turns), band=band).distances[0, 1]
    assert found == pytest.approx(np.sqrt(least(32, 32) / 64), rel=1e-5)


def test_a_pair_has_one_distance_whatever_else_is_scored():
    paths = wandering(0, 150)
    routes = Routes.of(paths, None)
    whole = routes.distances()
    assert (whole == whole.T).all() and not whole.diagonal().any()
    assert routes.distances([140, 3], [5, 149]) == pytest.approx(whole[[140, 3]][:, [5, 149]], 1e-4)
    alone = Routes.of([paths[3], paths[149], 100 * paths[0]], None).distances()
    assert alone[0, 1] == pytest.approx(whole[3, 149], rel=1e-3)
    assert (replace(routes, sigma=1e3).similarities() > 0.999).all()


def test_idle_episodes_do_not_set_the_default_sigma():
    rng = np.random.default_rng(0)
    paths = cases.arcs(rng, routes=2, each=5)[0]
    assert pb.route_score(paths + cases.idle(rng)[0]).sigma == pb.route_score(paths).sigma


def test_laps_are_told_apart_by_their_sense_and_not_by_their_number():
    def laps(count, sense):
        angles = np.arange(0, 2 * np.pi * count, 0.3) + count
        return np.c_[np.cos(angles), sense * np.sin(angles)]

    assert pb.route_score([laps(count, 1) for count in (5, 8.3, 60)]).score < 1.05
    assert pb.route_score([laps(20, 1), laps(20, -1)]).score > 1.95


@pytest.mark.parametrize("reach", ["walls", None, "ids"])
def test_strays_in_a_grid_make_no_route(reach):
    ring = np.zeros((21, 15), bool)
    ring[1:-1, 1:-1] = True
    low = [(x, 0) for x in range(21)] + [(20, y) for y in range(1, 15)]
    high = [(0, y) for y in range(15)] + [(x, 14) for x in range(1, 21)]
    strays = [[*low, (0, 0)], [*high, (0, 0)], [(20, 14), *low], [*low[:18], (0, 14), *low[19:]]]
    episodes = [np.array(path) for path in [low, high] * 8 + strays + [high] * 2]
    episodes = [path @ [15, 1] for path in episodes] if reach == "ids" else episodes
    found = pb.diversity.modes(episodes, ring if reach == "walls" else None)
    assert len(found) == 2 and found.result.score == pytest.approx(2, rel=0.01)


def test_jitter_at_the_goal_of_a_grid_makes_no_route():
    rng, moves = np.random.default_rng(0), np.array([(0, 1), (0, -1), (1, 0), (-1, 0)])
    episodes = [[np.array((x, 1)) for x in range(30)] for _ in range(16)]
    for cells in episodes:
        for move in rng.choice(moves, rng.integers(400)):
            cells.append(np.clip(cells[-1] + move, (28, 0), (30, 2)))
    found = pb.diversity.modes(episodes, np.zeros((31, 3), bool))
    assert len(found) == 1 and found.result.score < 1.1


def test_the_matrix_is_semidefinite_and_gives_the_same_score_at_every_order():
    paths = wandering(0, 80)
    result = pb.route_score([*paths, *paths[:9], -paths[0]])
    assert np.linalg.eigvalsh(result.distinct).min() < -0.1
    matrix = result.similarity
    assert np.linalg.eigvalsh(matrix).min() > -1e-10 and (matrix.diagonal() == 1).all()
    assert abs(matrix[-1, :-1]).max() < 1e-6  # a route that is like no other stays so
    assert pb.vendi_score(matrix) == pytest.approx(result.score, rel=1e-8)
    assert pb.route_score(paths, q=1).score == pytest.approx(pb.route_score(paths).profile()[1])


def test_a_true_count_is_a_plateau():
    paths = cases.lanes(np.random.default_rng(0), count=6, each=4, gap=0.04, noise=0.001)[0]
    result = pb.route_score(paths)
    table = result.by_sigma()
    assert (abs(table["route score"] - 6) < 0.1).sum() >= 4
    assert table.set_index("sigma")["route score"][result.sigma] == result.score < 2
    assert table["route score"].is_monotonic_decreasing
    with pytest.raises(ValueError, match="sigmas must be positive"):
        result.by_sigma([1, 0])


def test_repeats_cost_no_memory():
    episodes = [np.arange(9), np.arange(9)[::-1]] * 7500
    pb.diversity.modes(episodes[:2], LINE)
    tracemalloc.start()
    found = pb.diversity.modes(episodes, LINE)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.table["episodes"].tolist() == [7500, 7500] and peak < 5e7


def test_too_many_routes_give_a_labelled_estimate(monkeypatch):
    paths = cases.crossing(np.random.default_rng(0), count=700)[0]
    routes = Routes.of(paths, None)
    exact = clusters.modes_of_routes(routes)
    monkeypatch.setattr(routes_module, "MAX_EXACT_ROUTES", 600)
    monkeypatch.setattr(routes_module, "_TILE", 40)
    for module in (routes_module, clusters):
        monkeypatch.setattr(module, "SAMPLE", 300)
    found = clusters.modes_of_routes(routes)
    result = found.result
    assert repr(found).startswith("Estimated") and repr(result).startswith("Estimated")
    assert not exact.estimated and "700 trajectories" in repr(result)
    assert result.low < exact.result.score < result.high < 1.2 * result.low
    assert result.by_sigma([result.sigma])["route score"][0] == pytest.approx(result.score)
    assert found.effective == pytest.approx(exact.effective, rel=0.05)
    alone = [(modes.table["episodes"] == 1).sum() for modes in (found, exact)]
    assert alone[0] >= 0.7 * alone[1] > 0
    with pytest.raises(ValueError, match="too many for a matrix"):
        result.similarity  # noqa: B018
    with pytest.raises(ValueError, match="q=2 takes any number"):
        routes.score(q=1)


def test_a_bad_state_is_named_by_its_own_episode():
    paths = [np.array([[0, 0.5], [1, 1]])] * 600 + [np.array([[0, np.inf], [1, 1]])]
    with pytest.raises(ValueError, match="episode 600, step 0"):
        pb.route_score(paths)


@pytest.mark.parametrize("reach", [None, "cosine"])
@pytest.mark.parametrize("steps", [4, 12, 20])
def test_embeddings_of_the_same_steps_in_other_orders_are_other_routes(reach, steps):
    rng = np.random.default_rng(0)
    sentences = rng.normal(size=(steps, 96))
    plans = [sentences, sentences[::-1], np.roll(sentences, steps // 2, axis=0)]
    found = pb.diversity.modes([p + rng.normal(0, 0.03, p.shape) for p in plans * 6], reach)
    assert len(found) == 3 and found.result.score == pytest.approx(3, rel=0.05)
