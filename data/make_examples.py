"""Write runs.csv and demonstrations.csv beside this file."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import pandas as pd

import pacbook as pb

HERE = Path(__file__).parent
NORTH, SOUTH, EAST, STOP = 0, 1, 2, 4
AISLES = {
    "top": [EAST] + [NORTH] * 3 + [EAST] * 12 + [SOUTH] * 3 + [EAST],
    "middle": [EAST] * 14,
    "bottom": [EAST] + [SOUTH] * 3 + [EAST] * 12 + [NORTH] * 3 + [EAST],
}
WEIGHTS = {"coffee": 1.0, "stairs": -0.6, "noise": -0.3, "window": 0.0}


def courier(env: gym.Env, aisles: list[str], pauses: float) -> Callable[[Any], int]:
    """Picks one of these aisles in each game, and stands still on this share of its steps."""
    rng = np.random.default_rng(0)
    start = pb.pacman.Maze.load(HERE / "warehouse.lay").pacman
    plan: list[int] = []

    def policy(observation: Any) -> int:
        if env.unwrapped.position == start:
            plan[:] = AISLES[rng.choice(aisles)]
        return STOP if rng.random() < pauses else plan.pop(0)

    return policy


def runs() -> pb.Trajectories:
    env = gym.make("pacbook/Pacman-v0", layout=HERE / "warehouse.lay", ghosts=1)
    couriers = {
        "Brisk": courier(env, ["middle"], pauses=0),
        "Hesitant": courier(env, ["middle"], pauses=0.4),
        "Roaming": courier(env, list(AISLES), pauses=0),
    }
    played = {name: pb.rollout(env, policy, 60, seed=0) for name, policy in couriers.items()}
    return pb.Trajectories.join(played)


def demonstrations() -> pd.DataFrame:
    tutor = pb.irl.Tutor(pb.irl.GridWorld.load(HERE / "office.map"), WEIGHTS, error=0.05)
    rows = [
        (number, step, cell, action)
        for number, start in enumerate(["A1", "C2", "A4", "D5", "D1", "A8"])
        for step, (cell, action) in enumerate(tutor.demonstrate(start, steps=8, seed=number))
    ]
    return pd.DataFrame(rows, columns=["demonstration", "step", "cell", "action"])


if __name__ == "__main__":
    table = runs().to_frame().drop(columns=["score", "saved_order"]).astype({"success": int})
    table.to_csv(HERE / "runs.csv", index=False, float_format="%g")
    demonstrations().to_csv(HERE / "demonstrations.csv", index=False)
