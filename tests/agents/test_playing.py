import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pacbook as pb
from pacbook.agents import LABELS, LEARNERS
from pacbook.agents.replays import engine_states
from pacbook.io.files import load_archive, save_archive
from pacbook.pacman import Maze, engine

PACMAN = "pacbook/Pacman-v0"


def quickly(method, env, **settings):
    return pb.train(method, env, **({"episodes": 300} if method in LEARNERS else {}), **settings)


def assert_same_games(one, other):
    for field in ("states", "actions", "returns", "scores", "wins"):
        assert all(map(np.array_equal, getattr(one, field), getattr(other, field))), field


@pytest.mark.parametrize("method", LABELS)
def test_compiled_play_equals_stepping_the_env(method):
    env = gym.make(PACMAN, rewards={"time": -2})
    agent, wrapped = quickly(method, env).with_epsilon(0.05), gym.Wrapper(env)
    assert agent.play(wrapped, [0], [0], None) is None
    runs = pb.rollout(env, agent, 6, seed=9)
    assert_same_games(runs, pb.rollout(wrapped, agent, 6, seed=9))
    assert (runs.returns == runs.scores - runs.lengths).all()  # so no move was illegal


@pytest.mark.parametrize("method", LABELS)
def test_a_saved_agent_plays_the_same(method, tmp_path):
    env = gym.make(PACMAN)
    agent = quickly(method, env).with_epsilon(0.1).with_fallback("random")
    agent.save(tmp_path / "agent.npz")
    loaded = pb.load_agent(tmp_path / "agent.npz", env)
    assert_same_games(pb.rollout(env, agent, 5), pb.rollout(env, loaded, 5))


def test_an_agent_that_does_not_fit_is_refused(tmp_path):
    agent = quickly("sarsa", gym.make(PACMAN), encoding="food_bitmask")
    agent.save(tmp_path / "a.npz")
    with pytest.raises(ValueError, match=r"does not fit.*another maze"):
        pb.load_agent(tmp_path / "a.npz", gym.make(PACMAN, layout="medium"))
    with pytest.raises(ValueError, match="ghosts=2, not 1"):
        pb.rollout(gym.make(PACMAN, ghosts=1), pb.load_agent(tmp_path / "a.npz"))


def test_damaged_files_are_refused(tmp_path):
    path = tmp_path / "a.npz"
    quickly("sarsa", gym.make(PACMAN)).save(path)
    details, arrays = load_archive(path, "agent", 2)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(ValueError, match="cut off"):
        pb.load_agent(path)
    for broken in ({}, arrays | {"q": arrays["q"][1:]}, arrays | {"q": arrays["q"] * np.nan}):
        save_archive(path, "agent", 2, details, broken)
        with pytest.raises(ValueError, match="damaged agent"):
            pb.load_agent(path)


def test_an_empty_table_is_its_fallback():
    env = gym.make(PACMAN)
    runs = pb.rollout(env, pb.agents.Agent("q_learning"), 20)
    assert (runs.fallback_moves == runs.lengths).all()
    assert_same_games(runs, pb.rollout(env, pb.train("heuristic", env), 20))


def test_epsilon_is_the_share_of_random_moves():
    env = gym.make(PACMAN, layout=Maze.parse("%%%%\n%P.%\n%%%%"))
    runs = pb.rollout(env, pb.train("heuristic", env).with_epsilon(0.4), 20_000)
    assert (runs.lengths > 1).mean() == pytest.approx(0.4 / 2, abs=0.01)


def test_the_heuristic_flees_only_a_near_ghost():
    for row, first_move in (("%  P.G%", engine.WEST), ("%P.  G%", engine.EAST)):
        env = gym.make(PACMAN, layout=Maze.parse(f"%%%%%%%\n{row}\n%%%%%%%"))
        assert pb.rollout(env, pb.train("heuristic", env), 1).actions[0][0] == first_move


def test_the_planner_cannot_foresee_the_ghosts():
    env = gym.make(PACMAN)
    agent, game = pb.train("expectimax", env), env.unwrapped.game
    states = engine_states(env, agent, 1, seed=0).states[0][:-1]
    reseeded = states.copy()
    reseeded[:, engine.SEED] += 2
    values = [agent.decide(game, each).values for each in (states, reseeded)]
    assert np.array_equal(*values, equal_nan=True)


@given(st.integers(0, 2**32), st.sampled_from(["expectimax", "wanderer", "heuristic"]))
def test_without_ghosts_no_player_stalls(seed, method):
    grid = np.random.default_rng(seed).choice(list("%. o"), (5, 8), p=[0.2, 0.4, 0.35, 0.05])
    grid[0, :2] = "P", "."
    rows = ["".join(row) for row in np.pad(grid, 1, constant_values="%")]
    try:
        env = gym.make(PACMAN, layout=Maze.parse("\n".join(rows)))
    except ValueError:
        return
    assert pb.rollout(env, pb.train(method, env), 2, seed).wins.all()


def test_the_wanderer_is_both_good_and_diverse():
    env = gym.make(PACMAN)
    runs = {name: pb.rollout(env, pb.train(name, env), 256, 42) for name in (*LEARNERS, "wanderer")}
    table = pb.compare(runs, env, scored="wins")
    best, wanderer = table.loc[table["return"][:-1].idxmax()], table.loc["wanderer"]
    assert wanderer["win rate"] >= 0.97 and wanderer["return"] >= best["return"]
    assert wanderer["route score at n"] >= 2 * best["route score at n"]


def test_a_player_refuses_a_finished_game():
    env = gym.make(PACMAN, layout=Maze.parse("%%%%\n%P.%\n%%%%"))
    next_move, _ = pb.train("heuristic", env).player(env), env.reset()
    assert env.step(next_move())[2]
    with pytest.raises(gym.error.ResetNeeded):
        next_move()


@pytest.mark.parametrize("method", ["random", "q_learning", "wanderer"])
@pytest.mark.parametrize("settings", [{"repeats": 3}, {"same_start": True}, {"max_steps": 7}])
def test_both_paths_agree_on_every_plan(method, settings):
    env = gym.make(PACMAN)
    agent = quickly(method, env).with_epsilon(0.1)
    compiled, stepped = (pb.rollout(e, agent, 6, 3, **settings) for e in (env, gym.Wrapper(env)))
    assert_same_games(compiled, stepped)
    assert len({actions.tobytes() for actions in compiled.actions}) > 1


@pytest.mark.parametrize("method", LABELS)
def test_only_agents_with_dice_differ_within_a_condition(method):
    env = gym.make(PACMAN)
    runs = pb.rollout(env, quickly(method, env), 8, seed=1, repeats=2)
    games = [actions.tobytes() for actions in runs.actions]
    assert (games[::2] == games[1::2]) == (method not in ("random", "wanderer"))
    assert len(set(games)) > 2 and len(set(runs.conditions)) == 4


def test_no_move_shifts_a_ghosts_later_dice():
    def second_ghost(first_ghosts_pen, agent):
        rows = ["%%%%%%%%%%%%%", f"%P  %{first_ghosts_pen}%2  %", "%   %% %%   %", "%%%%%%%%%%%%%"]
        rows.insert(3, "%  .%%%%%   %")
        env = gym.make(PACMAN, layout=Maze.parse("\n".join(rows)), max_steps=30)
        return [scene.ghosts[1].tolist() for scene in pb.agents.replay(env, agent, 5).scenes]

    dithering = lambda seen: int(seen["steps"][0] % 4)  # noqa: E731
    path = second_ghost("1  ", lambda _: engine.STOP)
    assert path == second_ghost("%1%", dithering) and len(set(map(tuple, path))) > 4


def test_max_episode_steps_ends_games_on_every_path():
    env, short = gym.make(PACMAN, max_episode_steps=9), gym.make(PACMAN, max_steps=9)
    learner = quickly("sarsa", env)
    assert np.array_equal(learner.knowledge.q, quickly("sarsa", short).knowledge.q)
    for each in (env, gym.Wrapper(env), gym.make_vec(PACMAN, 2, max_episode_steps=9)):
        assert pb.rollout(each, learner, 4).lengths.max() == 9
    assert pb.agents.replay(env, learner).scenes[-1].outcome == "out of time"
    corridor = gym.make(PACMAN, layout=Maze.parse("%%%%\n%P.%\n%%%%"), max_episode_steps=3)
    assert pb.agents.ExactGame(corridor).win_probability(pb.train("random", env)) == 1 - 0.5**3
    with pytest.warns(UserWarning, match="give gym.make max_steps=900"):
        pb.train("heuristic", gym.make(PACMAN, max_episode_steps=900))


def test_an_agent_of_format_1_keeps_its_key_when_saved_again(checkout, tmp_path):
    env = gym.make(PACMAN)
    old = pb.load_agent(checkout / "tests/stored/format_1/agent.npz")
    old.save(tmp_path / "again.npz")
    again = pb.load_agent(tmp_path / "again.npz")
    assert old.encoding == again.encoding == "safe_steps"
    assert_same_games(pb.rollout(env, old, 5), pb.rollout(env, again, 5))
