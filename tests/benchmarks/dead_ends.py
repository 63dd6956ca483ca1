"""Win rates of the four learners against expectimax, on mazes with dead ends.

    python tests/benchmarks/dead_ends.py [MAZE ...] [--seeds 3] [--encoding safe_steps]

A maze is a number, which generates one, a built-in name or a .lay file. The compact key was tuned
on mazes 0 to 15, so the default is 100 to 119.
"""

import argparse

import gymnasium as gym
import numpy as np
import pandas as pd
from scipy import ndimage

import pacbook as pb


def generated(seed):
    """Even seeds carve corridors and open a few loops. Odd ones scatter walls over a room."""
    dice = np.random.default_rng(seed)
    shape = 2 * dice.integers(3, 6) + 1, 2 * dice.integers(7, 11) + 1
    free = (room if seed % 2 else corridors)(np.zeros(shape, dtype=bool), dice)
    grid, cells = np.where(free, ".", "%"), dice.permutation(np.argwhere(free))
    far = np.abs(cells - cells[0]).sum(axis=1) > 6
    for cell, symbol in zip([cells[0], *cells[far]], "PGG" + "o" * dice.integers(3), strict=False):
        grid[tuple(cell)] = symbol
    return pb.pacman.Maze.parse("\n".join(map("".join, grid)), f"maze {seed}")


def room(free, dice):
    free[1:-1, 1:-1] = dice.random(free[1:-1, 1:-1].shape) > 0.3
    regions, _ = ndimage.label(free)
    return regions == np.bincount(regions[free]).argmax()


def corridors(free, dice):
    path, free[1, 1] = [(1, 1)], True
    while path:
        y, x = path[-1]
        ways = [(y + 2, x), (y - 2, x), (y, x + 2), (y, x - 2)]
        ways = [(v, u) for v, u in ways if 0 < v < len(free) and 0 < u < len(free.T)]
        if ways := [way for way in ways if not free[way]]:
            v, u = ways[dice.integers(len(ways))]
            free[v, u] = free[(y + v) // 2, (x + u) // 2] = True
            path.append((v, u))
        else:
            path.pop()
    between = np.indices(free.shape).sum(axis=0) % 2 == 1
    free[1:-1, 1:-1] |= (between & (dice.random(free.shape) < dice.uniform(0.1, 0.35)))[1:-1, 1:-1]
    return free


def trial(maze, seeds, games=1000, methods=pb.agents.LEARNERS, **settings):
    """Expectimax's win rate, each learner's mean over training seeds, and the worst single run."""
    env = gym.make("pacbook/Pacman-v0", layout=generated(int(maze)) if maze.isdigit() else maze)

    def win_rate(agent):
        return pb.rollout(env, agent, games, seed=42).wins.mean()

    rates = pd.DataFrame(
        {m: win_rate(pb.train(m, env, seed, **settings)) for m in methods} for seed in range(seeds)
    )
    planned = win_rate(pb.train("expectimax", env))
    return {"expectimax": planned, **rates.mean(), "worst run": rates.min(axis=None)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mazes", nargs="*", default=[str(seed) for seed in range(100, 120)])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--games", type=int, default=1000)
    parser.add_argument("--encoding", default="compact")
    given = parser.parse_args()
    rows = {}
    for maze in given.mazes:
        rows[maze] = trial(maze, given.seeds, given.games, encoding=given.encoding)
        print(maze, *(f"{name} {rate:.3f}" for name, rate in rows[maze].items()), flush=True)
    print(pd.DataFrame(rows).T.describe().loc[["mean", "min"]].round(3))
