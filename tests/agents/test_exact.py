import gymnasium as gym
import numpy as np
import pytest

import pacbook as pb
from pacbook.agents import ExactGame, exact
from pacbook.pacman import Maze

PACMAN = "pacbook/Pacman-v0"


@pytest.fixture(scope="module")
def tiny():
    env = gym.make(PACMAN, layout="tiny")
    return env, ExactGame(env)


def test_a_coin_toss_by_hand():
    # The ghost's first move decides it: towards Pacman it catches him, and away it is too late.
    env = gym.make(PACMAN, layout=Maze.parse("%%%%%%\n%. P%%\n%%G  %\n%%%%%%"))
    game = ExactGame(env)
    west = np.where(game.mdp.legal[:, 3], 3, 4)
    assert game.win_probability(west) == 0.5
    assert game.expected_events(west) == pytest.approx([1.5, 0.5, 0, 0, 0.5, 0.5])


@pytest.mark.parametrize("method", ["random", "heuristic", "expectimax"])
def test_exact_figures_agree_with_play(tiny, method):
    env, game = tiny
    agent = pb.train(method, env).with_epsilon(0.2)
    runs = pb.rollout(env, agent, 20_000, seed=1)
    for value, sample in (
        (game.win_probability(agent), runs.wins),
        (game.expected_return(agent), runs.returns),
        (game.expected_events(agent)[0], runs.lengths),
    ):
        assert value == pytest.approx(sample.mean(), abs=4 * sample.std() / len(sample) ** 0.5)


def test_the_time_limit_counts():
    env = gym.make(PACMAN, layout=Maze.parse("%%%%\n%P.%\n%%%%"), max_steps=3)
    assert ExactGame(env).win_probability(pb.train("random", env)) == 1 - 0.5**3


def test_the_optimum_is_attained_and_every_event_occurs(tiny):
    env, game = tiny
    best = game.optimum.values[0]
    assert game.expected_return(game.optimum.policy) == pytest.approx(best)
    assert best - 1 < game.expected_return(pb.train("expectimax", env)) <= best
    assert game.features.any(axis=(0, 1)).all() and game.mdp.states < 5000


def test_demonstrations_follow_the_policy_and_the_transitions(tiny):
    env, game = tiny
    heuristic = pb.train("heuristic", env)
    for player in (heuristic, game.optimum.policy):
        shares = game.shares(player)
        for states, actions in (pairs.T for pairs in game.demonstrations(player, 10, seed=2)):
            after = np.append(states[1:], game.mdp.states - 1)
            assert states[0] == 0 and shares[states, actions].all()
            assert game.mdp.transitions[states * 5 + actions, after].all()


def test_refusals(tiny, monkeypatch):
    env, game = tiny
    with pytest.raises(ValueError, match="wanderer"):
        game.win_probability(pb.train("wanderer", env))
    with pytest.raises(ValueError, match="legal actions in state 0"):
        game.win_probability(np.zeros(game.mdp.states, dtype=int))
    monkeypatch.setattr(exact, "MAX_EXACT_STATES", 1000)
    with pytest.raises(ValueError, match="too large"):
        ExactGame(env)
