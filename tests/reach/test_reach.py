import itertools
import json
import pickle

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial.distance import pdist, squareform

import pacbook as pb
from pacbook.reach import graphs, index_states, search
from pacbook.reach.visits import distinct

RING = np.zeros((3, 3), bool)
RING[1, 1] = True


def floyd(cells):
    steps = np.abs(cells[:, None] - cells).sum(axis=2).astype(float)
    steps[steps > 1] = np.inf
    for via in range(len(cells)):
        steps = np.minimum(steps, steps[:, [via]] + steps[via])
    return np.where(np.isinf(steps), steps[np.isfinite(steps)].max() + 1, steps)


@pytest.mark.parametrize("kept", [0, 1000])
@given(walls=arrays(bool, st.tuples(st.integers(1, 6), st.integers(1, 6))), data=st.data())
def test_grids_agree_with_floyds_algorithm(kept, walls, data):
    walls[0, 0] = False
    cells = np.argwhere(~walls)
    picks = data.draw(st.lists(st.integers(0, len(cells) - 1), min_size=1))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(graphs, "KEPT_TABLE_NODES", kept)
        indexed = pickle.loads(pickle.dumps(index_states([cells[picks]], walls)))
    expected = floyd(cells)[np.ix_(picks, picks)]
    assert indexed.states[indexed.codes].tolist() == cells[picks].tolist()
    assert (indexed.distances()[np.ix_(indexed.codes, indexed.codes)] == expected).all()
    assert (indexed.between(indexed.codes, indexed.codes[:1]) == expected[:, :1]).all()


def test_the_recorded_sigmas_follow_from_our_distances(reference):
    cases = json.loads((reference / "tvs_cases.json").read_text())
    for case in (case for case in cases if case["sigma_is_calibrated"]):
        env = gym.make("pacbook/Pacman-v0", layout=reference / "layouts" / f"{case['layout']}.lay")
        indexed = index_states(case["trajectories"], env)
        table = indexed.distances()
        rule = np.median(np.diff(indexed.offsets)) * np.median(table[table > 0]) / np.log(2)
        assert rule == pytest.approx(case["sigma"])


def test_a_large_space_is_searched_only_from_visited_states():
    walls = np.zeros((700, 700), bool)
    walls[350] = True
    table = pb.time_to_reach(walls).among([(0, 0), (349, 5), (351, 5)])
    assert table.tolist() == [[0, 354, 355], [354, 0, 355], [355, 355, 0]]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("two_way", [True, False])
def test_dissection_agrees_with_dijkstra(seed, two_way, monkeypatch):
    monkeypatch.setattr(search, "_SMALL_REGION", 4)
    monkeypatch.setattr(search, "_WIDE", 1e-9)
    monkeypatch.setattr(search, "_WHOLE_SPACE_NODES", 0)
    rng = np.random.default_rng(seed)
    graph = pb.time_to_reach(rng.random((24, 18)) < 0.06 * seed)._graph.tocoo()
    kept = two_way | (rng.random(graph.nnz) < 0.85)
    graph = sparse.csr_matrix((graph.data[kept], (graph.row[kept], graph.col[kept])), graph.shape)
    visited = np.flatnonzero(rng.random(graph.shape[0]) < 0.7)
    there = csgraph.dijkstra(graph)[np.ix_(visited, visited)]
    both = np.ma.masked_invalid([there, there.T]).max(axis=0)
    rows, columns = rng.integers(len(visited), size=(2, 150))
    found = search.Search(graph, visited)(rows, columns)
    assert (found == both.filled(both.max() + 1)[np.ix_(rows, columns)]).all()


def test_distances_past_sixteen_bits():
    cells = np.column_stack([np.arange(0, 70_000, 100), np.zeros(700, int)])
    table = pb.time_to_reach(np.zeros((70_000, 1), bool)).among(cells)
    assert (table == abs(cells[:, :1] - cells[:, 0])).all()


@given(
    arrays(float, st.tuples(st.integers(1, 20), st.just(3)), elements=st.sampled_from([0, 0.5, 2]))
)
def test_distinct_rows_are_numpys(states):
    for ours, theirs in zip(
        distinct(states), np.unique(states, axis=0, return_inverse=True), strict=True
    ):
        assert (ours == theirs).all()


def test_only_a_world_has_an_extent():
    sources = RING, [[0, 2, np.inf], [2, 0, np.inf], [np.inf, np.inf, 0]], "euclidean"
    assert [pb.time_to_reach(source).extent for source in sources] == [4, 2, None]
    assert pb.time_to_reach(pb.Trajectories([[1, 2]])).extent is None
    assert pb.time_to_reach(np.zeros((60, 60), bool)).extent == pytest.approx(118, rel=0.1)


def test_an_object_with_walls_of_its_own_is_not_taken_for_a_maze():
    class Taxicab:
        walls = RING

        def __call__(self, first, second):
            return 7 * (first != second)

    assert pb.time_to_reach(Taxicab())((1, 0), (1, 2)) == 7


def test_scales_and_fits():
    path = np.array([(0, 0), (3, 400), (6, 800.5)])
    scaled = pb.time_to_reach("euclidean", scale=[1, 100])
    assert scaled.positions([path])[0] == pytest.approx(path / [1, 100])
    indexed = scaled.index([path])
    assert indexed.paired(indexed.codes[:1], indexed.codes[1:2]) == pytest.approx([5])
    fitted = pb.time_to_reach("seuclidean").fitted([path])
    assert fitted((0, 0), (30, 0)) == pytest.approx(10)
    with pytest.raises(ValueError, match="does not fit the scale"):
        scaled((0, 0, 0), (1, 1, 1))


def test_walls_may_be_zeros_and_ones():
    assert pb.time_to_reach(RING.astype(int))((1, 0), (1, 2)) == 4


def test_a_matrix_is_made_symmetric_and_filled_without_being_changed():
    given = np.array(
        [[0, 1, 7, np.inf], [3, 0, np.inf, np.inf], [np.inf, 2, 0, np.inf], [np.inf] * 3 + [0]]
    )
    before = given.copy()
    table = pb.time_to_reach(given).among(range(4))
    assert table.tolist() == [[0, 3, 7, 8], [3, 0, 2, 8], [7, 2, 0, 8], [8, 8, 8, 0]]
    assert (given == before).all()


def test_a_function_gets_plain_states():
    lookup = {("a", "b"): 2, ("b", "a"): 5}
    assert pb.time_to_reach(lambda s, t: lookup.get((s, t), 0))("a", "b") == 5
    assert pb.time_to_reach(lambda s, t: len({s, t}) - 1)((0, 1), (1, 1)) == 1
    assert pb.time_to_reach(lambda s, t: abs(s - t).sum())((0.5, 1), (1, 2)) == 1.5


@pytest.mark.parametrize(
    "metric", ["euclidean", "cityblock", "cosine", "seuclidean", "mahalanobis"]
)
def test_metrics_agree_with_scipy_whatever_the_block(metric):
    points = np.random.default_rng(0).normal(size=(30, 3)) @ [[1, 5, 0], [0, 2, 0], [1, 0, 0.1]]
    indexed = index_states([points[:10], points[10:]], metric)
    expected = squareform(pdist(points, metric))
    assert indexed.continuous
    assert indexed.between(indexed.codes[:2], indexed.codes[5:8]) == pytest.approx(
        expected[:2, 5:8]
    )


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_a_constant_coordinate_does_not_count(metric):
    reach = pb.time_to_reach(metric)
    assert reach.among([(0, 0.1), (1, 0.1), (2, 0.1)])[0] == pytest.approx([0, 1, 2])
    assert reach.among([(0.5, 0.1)]).tolist() == [[0]]


@pytest.mark.parametrize(
    ("episodes", "source", "message"),
    [
        ([[(0, 0)], [(0, 0), (1, 1)]], RING, r"episode 1, step 1: state \(1, 1\) is on a wall"),
        ([[(0, 0), (0, -1)]], RING, "episode 0, step 1: .* outside the 3 x 3 grid"),
        ([[(0, 3)]], RING, "outside the 3 x 3 grid"),
        ([[(0, 0), (0, 0.5)]], RING, r"step 1: state \(0.0, 0.5\) is not an \(x, y\) cell"),
        ([[0, 1]], RING, r"state 0 is not an \(x, y\) cell"),
        ([[(0, 0), (np.nan, np.nan), (0, 1)]], RING, "step 1: .* missing"),
        ([[0, None, 1]], np.zeros((2, 2)), "step 1: .* missing"),
        ([[0, 2]], np.zeros((2, 2)), "step 1: state 2 is outside the 2 x 2 matrix"),
        ([[0, -1]], np.zeros((2, 2)), "state -1 is outside"),
        ([[0, 1e300]], np.zeros((2, 2)), "step 1: .* is not an index"),
        ([[(0, 1)]], np.zeros((2, 2)), "is not an index"),
        ([[0]], np.zeros((2, 3)), "must be square"),
        ([[0]], [[0, -1], [1, 0]], "from state 0 to 1 is -1"),
        ([[0]], [[0, 1], [np.nan, 0]], "from state 1 to 0 is nan"),
        ([[0]], [[1, 0.5], [0.5, 1]], "to itself is 1"),
        ([[0]], [[0], [0, 1]], "rectangular"),
        ([[0]], np.ones((2, 2), bool), "every cell is a wall"),
        ([[0]], "small", "not a SciPy metric"),
        ([["a"]], "euclidean", "needs coordinates"),
        ([[(0, 0), (1, 1)]], "cosine", "undefined"),
        ([[0, 16]], gym.make("FrozenLake-v1"), "outside the env's states, 0 to 15"),
        (pb.Trajectories([[(1, 1)]], names=["x7"], agents=["A"]), RING, "episode x7 of A, step 0"),
    ],
)
def test_bad_input_names_the_cause_and_the_place(episodes, source, message):
    with pytest.raises(ValueError, match=message):
        index_states(episodes, source).distances()


def test_an_env_without_a_model_says_what_to_do():
    with pytest.raises(TypeError, match="Estimate them from episodes"):
        pb.time_to_reach(gym.make("CartPole-v1"))


def test_minigrid_goes_round_walls_and_lava():
    pytest.importorskip("minigrid")
    env = gym.make("MiniGrid-DistShift1-v0")  # lava at x = 3 to 5, y = 1 and 2
    reach = pb.time_to_reach(env)
    assert env.unwrapped.agent_pos is None
    assert (reach((2, 1), (6, 1)), reach((2, 1), (3, 1))) == (8, 1)
    runs = pb.rollout(env, lambda _: env.action_space.sample(), 5)
    for cells in runs:
        assert cells[0].tolist() == [1, 1]
        assert all(reach(a, b) <= 1 for a, b in itertools.pairwise(cells))


@pytest.mark.parametrize("env_id", ["MiniGrid-FourRooms-v0", "MiniGrid-LavaCrossingS9N1-v0"])
def test_minigrid_episodes_must_share_a_layout(env_id):
    pytest.importorskip("minigrid")
    env, rng = gym.make(env_id), np.random.default_rng(0)

    def wander(_):
        return rng.choice([0, 1, 2, 2, 2])

    with pytest.raises(ValueError, match=r"layout.*same_start=True"):
        index_states(pb.rollout(env, wander, 20), env)
    runs = pb.rollout(env, wander, 5, seed=3, same_start=True)
    indexed = index_states(runs, env)
    assert len(set(indexed.codes[indexed.offsets[:-1]])) == 1
