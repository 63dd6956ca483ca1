"""Files that earlier releases wrote. Add a folder for a new format, and never rewrite these."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import pacbook as pb

FOLDER = Path(__file__).with_name("format_1")


def test_a_stored_agent_replays_its_stored_games():
    env, stored = gym.make("pacbook/Pacman-v0"), pb.read_trajectories(FOLDER / "trajectories.npz")
    played = pb.rollout(env, pb.load_agent(FOLDER / "agent.npz", env), len(stored), seed=1)
    assert played.recorded().keys() == stored.recorded().keys()
    for name, column in stored.recorded().items():
        assert all(map(np.array_equal, column, getattr(played, name))), name


def test_a_stored_table_still_knows_its_raw_keys():
    env = gym.make("pacbook/Pacman-v0", layout="tiny")
    runs = pb.rollout(env, pb.load_agent(FOLDER / "raw_agent.npz", env), 20)
    assert runs.fallback_moves.sum() < 0.1 * runs.lengths.sum()


@pytest.mark.parametrize(("name", "tolerance"), [("exact", 1e-9), ("sampled", 0.15)])
def test_a_stored_posterior_opens(name, tolerance):
    world = pb.irl.GridWorld.parse("features: t tea, r rain\nr! . @ . t!")
    exact = pb.irl.exact_posterior(
        world, [("A3", "RIGHT"), ("A4", "RIGHT")], likelihood=pb.irl.DEFAULT_LIKELIHOOD, step=0.1
    )
    stored = pb.irl.load_posterior(FOLDER / f"{name}.npz")
    assert stored.summary()["mean"].to_dict() == pytest.approx(
        dict(zip(["tea", "rain"], exact.mean, strict=True)), abs=tolerance
    )
