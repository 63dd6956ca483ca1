import runpy

import gymnasium as gym
import numpy as np
import pytest

import pacbook as pb
from pacbook.agents import LEARNERS, ExactGame, td_learning
from pacbook.pacman import MODES, Maze
from pacbook.pacman.game import game_seeds

PACMAN = "pacbook/Pacman-v0"


@pytest.fixture(params=["small", "smallClassic"])
def benchmark_maze(request):
    if request.param == "small":
        return gym.make(PACMAN)
    layout = request.getfixturevalue("reference") / "layouts" / "smallClassic.lay"
    return gym.make(PACMAN, layout=layout)


def test_the_learners_win_by_themselves(benchmark_maze):
    env = benchmark_maze
    runs = [pb.rollout(env, pb.train(method, env), 1000, seed=42) for method in LEARNERS]
    rates = [games.wins.mean() for games in runs]
    assert min(rates) >= 0.97
    assert all(games.fallback_moves.sum() < 0.01 * games.lengths.sum() for games in runs)


def test_expectimax_is_the_ceiling(benchmark_maze):
    env = benchmark_maze
    assert pb.rollout(env, pb.train("expectimax", env), 1000, seed=42).wins.mean() >= 0.99


@pytest.mark.parametrize("maze", ["100", "104"])
def test_learners_keep_up_with_expectimax_among_dead_ends(checkout, maze):
    trial = runpy.run_path(checkout / "tests/benchmarks/dead_ends.py")["trial"]
    rates = trial(maze, 1, 150, ["q_learning", "value_iteration"], episodes=8000)
    assert rates["worst run"] >= rates["expectimax"] - 0.03


def test_the_key_does_not_play_by_itself():
    def played(episodes, **rewards):
        env = gym.make(PACMAN, rewards=rewards)
        agent = pb.train("q_learning", env, episodes=episodes).with_fallback("random")
        return pb.rollout(env, agent, 100).wins.mean()

    assert played(1) < 0.3 and played(2000) > 0.9
    assert played(2000, food=-10, win=0) == 0 and played(2000, loss=5000) < 0.3


def test_caution_multiplies_a_loss():
    env = gym.make(PACMAN, layout=Maze.parse("%%%%%\n%.PG%\n%%%%%"))
    for settings, value in (({}, -1501), ({"caution": 1}, -501), ({"encoding": "raw"}, -501)):
        assert pb.train("q_learning", env, episodes=200, **settings).knowledge.q.min() == value


def test_the_defaults_carry_over_to_a_larger_maze(reference):
    env = gym.make(PACMAN, layout=reference / "layouts" / "mediumClassic.lay")
    assert pb.rollout(env, pb.train("q_learning", env), 1000, seed=42).wins.mean() >= 0.8


@pytest.mark.parametrize("method", LEARNERS)
def test_values_in_a_corridor_match_the_closed_form(method):
    env = gym.make(PACMAN, layout=Maze.parse("%%%%%%\n%P  .%\n%%%%%%"))
    settings = {"encoding": "raw", "discount": 0.5, "epsilon_start": 0.5, "epsilon_end": 1e-4}
    agent = pb.train(method, env, episodes=3000, **settings)
    values = np.nanmax(pb.agents.replay(env, agent).values, axis=1)
    assert values == pytest.approx([-1.5 + 509 / 4, -1 + 509 / 2, 509], rel=0.01)


def test_sarsa_values_its_exploration_and_q_learning_does_not():
    env = gym.make(PACMAN, layout=Maze.parse("%%%%%\n%P .%\n%%%%%"))
    settings = {"encoding": "raw", "discount": 0.5, "epsilon_start": 1, "epsilon_end": 1}
    exact = ExactGame(env, discount=0.5)
    uniform = pb.mdp.evaluate_policy(exact.mdp, exact.shares(pb.train("random", env)))
    for method, q in (("q_learning", exact.optimum.q), ("sarsa", exact.mdp.q_values(uniform))):
        learned = pb.agents.replay(env, pb.train(method, env, **settings)).values[0]
        assert learned[[2, 4]] == pytest.approx(q[0, [2, 4]], rel=0.03)


def test_learning_bootstraps_through_the_time_limit():
    env = gym.make(PACMAN, layout=Maze.parse("%%%%%\n%P .%\n%%%%%"), max_steps=2)
    agent = pb.train("q_learning", env, encoding="raw", discount=0.5, epsilon_end=0.5)
    assert pb.agents.replay(env, agent).values[1, 4] == pytest.approx(-1 + 509 / 2, rel=0.01)


@pytest.mark.parametrize("method", ["q_learning", "value_iteration", "policy_iteration"])
def test_whole_state_tables_reach_the_tiny_optimum(method):
    env = gym.make(PACMAN, layout="tiny")
    settings = {"step_size": 0.1} if method == "q_learning" else {}
    agent = pb.train(method, env, encoding="raw", discount=0.99, epsilon_start=1, **settings)
    exact = ExactGame(env)
    assert exact.expected_return(agent) == pytest.approx(exact.optimum.values[0], abs=3)


@pytest.mark.parametrize("mode", MODES)
def test_an_observation_key_has_one_row_for_each_observation(mode):
    env = gym.make(PACMAN, layout="tiny", ghosts=0, observation=mode)
    seen = set()

    def note(observation):
        parts = [v.tobytes() for k, v in observation.items() if k not in ("score", "steps")]
        if not env.unwrapped.scene.outcome:
            seen.add(b"".join(parts))
        return 0

    pb.rollout(env, pb.train("random", env), 300, state=note)
    agent = pb.train("sarsa", env, encoding=mode, episodes=300, epsilon_start=1, epsilon_end=1)
    assert len(agent.knowledge.keys) == len(seen) > 20


def test_a_table_does_not_insist_on_the_only_move_that_it_tried():
    env = gym.make(PACMAN, layout=Maze.parse("%%%%%\n%.PG%\n%%%%%"))
    agents = [pb.train("q_learning", env, seed, episodes=1, encoding="raw") for seed in range(8)]
    assert any(agent.knowledge.q.min() < -500 for agent in agents)
    assert all(pb.rollout(env, agent, 1).wins.all() for agent in agents)


def test_training_depends_on_the_seed_and_not_on_the_chunks(monkeypatch):
    env = gym.make(PACMAN)
    first, other = (pb.train("sarsa", env, seed, episodes=200).knowledge.q for seed in (1, 2))
    monkeypatch.setattr(td_learning, "_CHUNK", 37)
    assert np.array_equal(first, pb.train("sarsa", env, 1, episodes=200).knowledge.q)
    assert not np.array_equal(first, other)


def test_training_games_are_never_test_games():
    training, test = (game_seeds(np.random.default_rng(0), 1000, flag) for flag in (True, False))
    assert (training % 2 == 1).all() and (test % 2 == 0).all()


def test_lessons_put_the_table_in_words():
    env = gym.make(PACMAN, layout=Maze.parse("%%%%%%\n%P ..%\n%%%%%%"))
    lessons = pb.train("q_learning", env, episodes=500).lessons()
    assert set(lessons["exit"]) == {"safe, elsewhere", "safe, food", "safe, last pellet"}
    lessons = pb.train("q_learning", env, episodes=500, encoding="safe_steps").lessons()
    assert set(lessons["exit"]) == {"safe", "safe, food", "safe, last pellet"}


@pytest.mark.parametrize(
    ("method", "settings", "message"),
    [
        ("dqn", {}, "unknown method 'dqn'"),
        ("q_learning", {"alpha": 0.1}, "unexpected keyword argument 'alpha'"),
        ("value_iteration", {"step_size": 0.1}, "no setting 'step_size'"),
        ("sarsa", {"episodes": 0}, "episodes must be"),
        ("sarsa", {"discount": 1.5}, "discount must be"),
        ("sarsa", {"encoding": "pixels"}, "unknown encoding"),
        ("expectimax", {"depth": 99}, "depth: 99 is past the limit"),
        ("wanderer", {"wander": -1}, "wander must be"),
    ],
)
def test_bad_settings(method, settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        pb.train(method, gym.make(PACMAN), **settings)


def test_training_refuses_what_it_would_silently_bypass():
    with pytest.raises(ValueError, match="TransformReward"):
        pb.train("sarsa", gym.wrappers.TransformReward(gym.make(PACMAN), np.sign))
    with pytest.raises(TypeError, match="needs one Pacman env"):
        pb.train("sarsa", gym.make("FrozenLake-v1"))
