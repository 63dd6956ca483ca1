import gzip
import json

import gymnasium as gym
import numpy as np
import pytest

import pacbook as pb
from pacbook.agents.exact import outcomes
from pacbook.pacman.engine import EAST, NORTH, STOP, WEST
from pacbook.pacman.game import Game


def test_every_reference_step_is_a_possible_successor(reference):
    steps = 0
    with gzip.open(reference / "games.jsonl.gz") as lines:
        for record in map(json.loads, lines):
            game = Game(reference / "layouts" / f"{record['layout']}.lay", record["ghosts"])
            states = game.rules.start[None]
            assert matches(game.scene(states[0]), record["start"])
            for step in record["steps"]:
                _, actions, _, after = outcomes(game.rules, states)
                states = after[actions == step["action"]]
                states = states[[matches(game.scene(state), step) for state in states]]
                assert len(states), (record["layout"], step)
                steps += 1
            ending = {"win": "won", "loss": "lost"}[record["outcome"]]
            assert game.scene(states[0]).outcome == ending
    assert steps == 11_694


def matches(scene, recorded):
    ours = (list(scene.pacman), scene.ghosts.tolist(), scene.scared.tolist(), scene.score)
    return ours == tuple(recorded[name] for name in ("pacman", "ghosts", "scared", "score"))


def test_random_play_agrees_with_the_reference(reference):
    for case in json.loads((reference / "random_play.json").read_text()):
        layout = reference / "layouts" / f"{case['layout']}.lay"
        env = gym.make("pacbook/Pacman-v0", layout=layout, ghosts=case["ghosts"])
        runs = pb.rollout(env, pb.train("random", env), 30_000, seed=0)
        for name, ours in (("length", runs.lengths), ("score", runs.scores)):
            # Rare wins give the score a heavy tail, so resample rather than assume a normal.
            samples = np.random.default_rng(0).choice(ours, (1000, case["episodes"]))
            for statistic, values in (("mean", samples.mean(1)), ("sd", samples.std(1))):
                low, high = np.quantile(values, [0.005, 0.995])
                assert low < case[name][statistic] < high, (case["layout"], name, statistic)


def test_each_event_is_paid_when_it_happens(drawn):
    prices = {"time": 1, "food": 10, "capsule": 100, "ghost_eaten": 1000, "win": 10_000}
    env = drawn("%%%%%%%%", "%.Po. G%", "%%%%%%%%", rewards=prices | {"invalid_action": 0.5})
    actions = [NORTH, EAST, EAST, WEST, WEST, WEST]
    results = [env.step(action) for action in actions]
    assert [result[1] for result in results] == [1.5, 101, 1011, 1, 1, 10_011]
    assert [result[2] for result in results] == [False] * 5 + [True]
    assert results[-1][4]["score"] == -6 + 20 + 200 + 500 and results[-1][4]["is_success"]


def test_a_scared_ghost_moves_in_halves_and_snaps_upwards(drawn):
    env = drawn("%%%%%%%%%%%", "%.Po     G%", "%%%%%%%%%%%", scared_steps=3)
    ghosts = [env.step(action)[0]["ghosts"][0].tolist() for action in (EAST, STOP, STOP, STOP)]
    assert ghosts == [[8.5, 1, WEST, 2], [8, 1, WEST, 1], [8, 1, WEST, 0], [7, 1, WEST, 0]]


def test_the_last_pellet_wins_before_the_ghosts_move(drawn):
    _, reward, terminated, _, info = drawn("%%%%%", "%P.G%", "%%%%%").step(EAST)
    assert (reward, terminated, info["is_success"]) == (509, True, True)


def test_swapping_cells_with_a_ghost_loses(drawn):
    _, reward, terminated, _, info = drawn("%%%%%", "%.PG%", "%%%%%").step(EAST)
    assert (reward, terminated, info["is_success"]) == (-501, True, False)


def test_a_ghost_picks_uniformly_and_never_turns_back_at_a_junction():
    maze = pb.pacman.Maze.parse("%%%%%%%\n%% %%P%\n%G  %.%\n%% %%%%\n%%%%%%%")
    envs = gym.make_vec("pacbook/Pacman-v0", 3000, layout=maze)
    envs.reset(seed=0)
    envs.step([STOP] * 3000)
    headings = envs.step([STOP] * 3000)[0]["ghosts"][:, 0, 2].astype(int)
    assert np.bincount(headings, minlength=5) == pytest.approx([1000, 1000, 1000, 0, 0], rel=0.1)


def test_the_clock_truncates(drawn):
    env = drawn("%%%%", "%P.%", "%%%%")
    assert [env.step(STOP)[2:4] for _ in range(500)] == [(False, False)] * 499 + [(False, True)]


def test_return_equals_score_step_by_step():
    env = gym.make("pacbook/Pacman-v0")
    policy = pb.train("expectimax", env).with_epsilon(0.2).player(env)
    for seed in range(10):
        (observation, _), total = env.reset(seed=seed), 0
        while not env.unwrapped.scene.outcome:
            observation, reward, _, _, info = env.step(policy())
            total += reward
            assert total == info["score"] == observation["score"][0]
