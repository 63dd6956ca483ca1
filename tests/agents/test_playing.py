import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pacbook as pb
from pacbook.agents import LABELS, LEARNERS
from pacbook.agents.features import paths_of
from pacbook.agents.replays import engine_states
from pacbook.agents.safe_steps import SIGHT, doubtful_exits, safe_steps, threats_of
from pacbook.io.files import load_archive, save_archive
from pacbook.pacman import Maze, engine
from pacbook.pacman.game import MOVES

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


def test_safe_steps_equal_a_brute_force_search():
    @engine.kernel
    def measured(rules, paths, threats, state, move):
        wary = doubtful_exits(rules, paths, threats, state) >> move & 1
        return safe_steps(rules, threats, state[engine.PACMAN], move) if wary else SIGHT

    maze = Maze.parse(str(Maze.load("small")).replace("o", " "))
    env = gym.make(PACMAN, layout=maze)
    game = env.unwrapped.game

    def onward(cell, heading):
        ways = [(tuple(cell + MOVES[move]), move) for move in range(4)]
        ways = [way for way in ways if not maze.walls[way[0]]]
        return [way for way in ways if way[1] != heading ^ 1] or ways

    def expected(scene, move):
        ghosts = set(zip(map(tuple, scene.ghosts.astype(int)), scene.headings, strict=True))
        walks = {(tuple(scene.pacman + MOVES[move]), move)}
        for steps in range(SIGHT):
            moved = {way for ghost in ghosts for way in onward(*ghost)}
            walks = {walk for walk in walks if walk[0] not in {cell for cell, _ in ghosts | moved}}
            if not walks:
                return steps
            ghosts, walks = moved, {way for walk in walks for way in onward(*walk)}
        return SIGHT

    answers = set()
    for state in np.concatenate(engine_states(env, pb.train("heuristic", env), 4, 0).states):
        scene = game.scene(state)
        for _, move in onward(scene.pacman, 4) if scene.food.sum() > 1 else ():
            answers.add(answer := expected(scene, move))
            assert measured(game.rules, paths_of(maze), threats_of(maze), state, move) == answer
    assert answers == set(range(SIGHT + 1))


def test_a_player_refuses_a_finished_game():
    env = gym.make(PACMAN, layout=Maze.parse("%%%%\n%P.%\n%%%%"))
    next_move, _ = pb.train("heuristic", env).player(env), env.reset()
    assert env.step(next_move())[2]
    with pytest.raises(gym.error.ResetNeeded):
        next_move()
