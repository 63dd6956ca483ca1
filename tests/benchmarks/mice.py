"""How well does the default posterior predict real mice in a labyrinth?

    python tests/benchmarks/mice.py features|nodes [thirsty|sated]

The choices are from Rosenberg et al. (2021), as prepared for "Dynamic Inverse Reinforcement
Learning for Characterizing Animal Behavior" (97aditi/dynamic_irl), with that paper's split. They
are read from ../shared/reference/real/mice.csv.gz.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from pacbook import irl, mdp

DATA = Path(__file__).resolve().parents[3] / "shared" / "reference" / "real" / "mice.csv.gz"
NODES, HOME, WATER = 127, 0, 100
ACTIONS = ("left", "right", "back", "stay")


def landing(node, action):
    """The labyrinth is a binary tree, in which a move that leads nowhere stays."""
    target = np.choose(action, [2 * node + 1, 2 * node + 2, (node - 1) // 2, node])
    return np.where((target >= 0) & (target < NODES), target, node)


def labyrinth(landings, features, names=None):
    moves = sparse.eye_array(len(landings), format="csr")[landings.ravel()]
    return irl.World(mdp.MDP(moves, discount=0.9), features, names, action_names=ACTIONS)


def with_nodes():
    """A state is a node, and each has a reward of its own."""
    return labyrinth(landing(*np.indices((NODES, 4))), np.eye(NODES))


def with_features():
    """A state is a node and whether the mouse has been at the water before, as node + 127."""
    state, action = np.indices((2 * NODES, 4))
    drunk, node = state >= NODES, state % NODES
    target = landing(node, action)
    features = {
        "first drink": (node == WATER) & ~drunk,
        "at the water again": (node == WATER) & drunk,
        "home before drinking": (node == HOME) & ~drunk,
        "home after drinking": (node == HOME) & drunk,
        "at a dead end": node >= NODES // 2,
        "goes deeper": target > node,
        "goes right": target == 2 * node + 2,
        "pauses on the way": (action == 3) & (node != HOME) & (node != WATER),
        "walks into a wall": (action != 3) & (target == node),
    }
    landings = target + NODES * (drunk | (node == WATER))
    return labyrinth(landings, np.stack(list(features.values()), axis=2), list(features))


def runs(world, table):
    """Each episode, with the memory of the water filled in from its earlier steps alone."""
    found = []
    for _, steps in table.groupby("episode"):
        nodes, actions = steps["state"].to_numpy(), steps["action"].to_numpy()
        assert (landing(nodes, actions)[:-1] == nodes[1:]).all()
        drunk = np.append(False, np.cumsum(nodes == WATER)[:-1] > 0) & (world.mdp.states > NODES)
        found.append(irl.Demonstration(world, nodes + NODES * drunk, actions))
    return found


def trial(world, group, path=DATA, iterations=None):
    """The posterior of the train split, and its mean log2 chance of a choice in each split."""
    table = pd.read_csv(path).query("group == @group")
    splits = {name: runs(world, rows) for name, rows in table.groupby("split")}
    posterior = irl.infer(world, splits["train"], iterations=iterations, warn=False)
    return posterior, {name: posterior.score(found) for name, found in splits.items()}


if __name__ == "__main__":
    world = {"features": with_features, "nodes": with_nodes}[sys.argv[1]]()
    for group in sys.argv[2:] or ("thirsty", "sated"):
        start = time.process_time()
        posterior, bits = trial(world, group)
        seconds = time.process_time() - start
        scores = ", ".join(f"{name} {each:.3f}" for name, each in bits.items())
        print(f"{group}: {scores} bits a choice, in {seconds:.0f} s\n{posterior}\n", flush=True)
